import { expect, test } from 'vitest'
import { ChargeResult } from '../../../src/index.js'
import { openGatewayShop } from '../../billing/gateways/shop.js'
import { startStripe } from '../../stand-ins/stripe.js'
import { ORIGIN, openPortalShop, withPortal } from './customer.js'

const PLANS = { portal: { planGroups: [['pro', 'max', 'ultra']] } }
const METERS = [{ key: 'gb', aggregate: 'sum', pricing: { model: 'unit', unitAmount: '100' } }]
const wayBack = (gatewayPage) => new URL(gatewayPage.url).searchParams.get('returnUrl')

async function shopWithPlans(shop) {
  await shop.addPlan('max', 3200)
  await shop.addPlan('ultra', 9000)
  return {
    ...shop,
    preview: async (id, plan) => (await (await shop.service(id)).click('Change plan')).click(`Choose ${plan}`),
  }
}

test('a message shows once, and only for what the request did', async () => {
  const shop = await shopWithPlans(await openPortalShop(PLANS))
  const id = await shop.subscribe({ planId: 'max' })
  const scheduled = await (await shop.preview(id, 'Pro')).press('Confirm the change')
  const question = await scheduled.click('Cancel this service')
  expect(question.text).toContain('The change to Pro does not take place')
  const cancelled = await question.press('Confirm the cancellation')
  expect(cancelled.text).toContain('Your cancellation is confirmed')
  expect(cancelled.text).not.toMatch(/Changes to|Keep my present plan/)
  expect((await cancelled.go(`${cancelled.url}&message=cancelled`)).text).not.toContain('confirmed')
  expect((await question.press('Confirm the cancellation')).text).toContain('was already cancelled')
  expect((await cancelled.press('Resume')).text).toMatch(/cancellation is withdrawn.*Changes to Pro/)
  expect((await cancelled.press('Resume')).text).toContain('was not cancelled')
  await shop.runAt('2027-01-01T12:00:00Z')
  expect((await scheduled.press('Keep my present plan')).text).toContain('You stay on your present plan')
  expect((await scheduled.press('Keep my present plan')).text).toContain('No change of plan was waiting')

  const domain = await (await shop.service(await shop.addDomain('xn--mnchen-3ya.com'))).click('Turn auto-renew off')
  expect((await domain.press('Turn it off')).text).toContain('Auto-renew is off. münchen.com')
  expect((await domain.press('Turn it off')).text).toContain('Auto-renew was already off')
  expect((await shop.open(`${ORIGIN}/portal?sent=1`)).text).not.toContain('on its way')
  const noSetup = await shop.open(`${await shop.link()}/return?id=${id}&from=setup`)
  expect(noSetup.text).toContain('No new payment method has been confirmed')
})

test('before a payment, the page gives all that is then taken today', async () => {
  const shop = await openPortalShop()
  const owing = { connector: 'test', instrumentId: 'card-ok' }
  const [id, other] = [await shop.subscribe(owing), await shop.subscribe(owing)]
  await shop.run()
  for (const each of [id, other]) await shop.billing.subscriptions.update(each, { instrumentId: 'card-stolen' })
  await shop.runAt('2027-02-01')
  expect((await shop.service(id)).text).not.toContain('If you pay')
  await shop.runAt('2027-02-09')
  await shop.runAt('2027-03-05')
  const page = await shop.service(id)
  expect(page.text).toContain(
    'If you pay, $40.00 will be taken today: $20.00 for this invoice and $20.00 for 1 Mar 2027 – 31 Mar 2027',
  )
  expect(page.text).toContain('With a new one, $40.00 will be taken today')
  const back = await (await page.press('Pay $20.00 now')).press('Pay with a test card')
  expect(back.text).not.toContain('Nothing is left')
  const question = await back.click('Use your Visa ending in 4242 for other services')
  expect(question.text).toContain('If you switch, $40.00 will be taken today from your Visa ending in 4242')
  expect((await question.press('Make it the default for')).text).toContain('2 more services will follow it. Payment')
  expect((await question.press('Make it the default for')).text).toContain('Nothing was changed')
  for (const each of [id, other])
    expect((await shop.payments(each)).map(({ amount }) => amount)).toEqual([2000, 2000, 2000])
})

test('prices hold the tax and the coupon, and days are those of the customer', async () => {
  const shop = await shopWithPlans(await openPortalShop({ ...PLANS, at: '2027-02-16T02:15:00Z' }))
  const { billing } = shop
  await billing.taxRates.create({ name: 'VAT', percent: '19', country: 'DE' })
  await billing.customers.update('c1', { address: { country: 'DE' } })
  await billing.coupons.create({ id: 'half', percentOff: 50, duration: 'forever' })
  await billing.coupons.create({ id: 'three', percentOff: 50, duration: 'repeating', periods: 3 })
  const id = await shop.subscribe({
    planId: 'max',
    timeZone: 'America/Los_Angeles',
    metadata: { hostname: 'db.example.com' },
  })
  const [lasting, passing] = [await shop.subscribe({ couponId: 'half' }), await shop.subscribe({ couponId: 'three' })]
  expect((await shop.portal()).text).toMatch(/max: db.example.com.{0,80}\$38.08 per month/)
  const page = await shop.service(id)
  expect(page.text).toContain('Price $38.08 per month, including $6.08 tax')
  expect(page.text).toContain('INV-000001 15 Feb 2027')
  expect((await page.click('INV-000001')).text).toMatch(/Issued on 15 Feb 2027.*15 Feb 2027 – 14 Mar 2027/)
  expect((await shop.service(passing)).text).toContain('$11.90 per month for the next 2 periods, then $23.80')
  const preview = await shop.preview(lasting, 'max')
  expect(preview.text).toContain('the plan costs $19.04 per month, including $3.04 tax')
  await preview.press('Pay $')

  const [payment] = await shop.payments(id)
  await billing.refunds.create({ paymentId: payment.id, amount: 808 })
  expect((await (await shop.portal()).click('Invoices')).text).toMatch(/Partly refunded.*CN-000001 For INV-000001/)
  await billing.clock.set('2027-03-16T01:00:00Z')
  expect((await shop.preview(lasting, 'ultra')).text).toContain('its invoice of $53.55 follows today as well')
  await shop.runAt('2027-03-17')
  expect((await shop.invoices(lasting)).at(-1).total).toBe(1904)
})

test('a cancellation shows the last invoice that then comes, at the end of the period or at once', async () => {
  const shop = await openPortalShop()
  const { billing } = shop
  await shop.addPlan('metered', 1000, { meters: METERS })
  const [id, unpaid] = [await shop.subscribe({ planId: 'metered' }), await shop.subscribe({ planId: 'metered' })]
  await billing.subscriptions.update(unpaid, { instrumentId: 'card-stolen' })
  await shop.runAt('2027-02-01')
  await billing.clock.advance('P1D')
  for (const [subscriptionId, when, button] of [
    [id, 'on 1 Mar 2027', 'Confirm the cancellation'],
    [unpaid, 'today', 'End it now'],
  ]) {
    await billing.usage.record([{ id: subscriptionId, subscriptionId, meter: 'gb', quantity: '19' }])
    await billing.subscriptions.addItem(subscriptionId, { description: 'Migration', unitAmount: 10000 })
    const question = await (await shop.service(subscriptionId)).click('Cancel this service')
    expect(question.text).toMatch(new RegExp(`Your last invoice, ${when}.*Migration.*We will charge \\$119.00`))
    await question.press(button)
  }
  expect((await shop.service(id)).text).toMatch(/Last invoice \$119.00 on 1 Mar 2027.*gb metered, 1 Feb 2027 – 28 Feb/)
  await shop.runAt('2027-03-01')
  for (const each of [id, unpaid]) expect((await shop.invoices(each)).at(-1).total).toBe(11900)
})

test('an unpaid upgrade is withdrawn or replaced at once, unless its page was paid first', async () => {
  const shop = await shopWithPlans(withPortal(await openGatewayShop(startStripe, { publicUrl: ORIGIN, ...PLANS })))
  const id = await shop.subscribe()
  const statuses = async () => (await shop.invoices(id)).map(({ status }) => status).join(' ')
  const leave = (preview) => preview.press('Use another payment method')
  const [max, ultra] = [await shop.preview(id, 'max'), await shop.preview(id, 'ultra')]
  await leave(max)
  const waiting = await max.go(max.url)
  expect(waiting.text).toMatch(/Change of plan not yet paid.*For a change to max.*Next invoice \$20.00/)
  const plans = await waiting.press('Choose another plan')
  expect(plans.text).toMatch(/is withdrawn.*Choose ultra/)
  expect((await shop.charges(id)).at(-1).status).toBe('void')
  expect((await waiting.press('Withdraw this change')).text).toContain('No change of plan was waiting')

  await leave(max)
  await leave(ultra)
  expect(await statuses()).toBe('paid void void open')
  const cancelled = await (await (await shop.service(id)).click('Cancel this service')).press(
    'Confirm the cancellation',
  )
  expect(await statuses()).toBe('paid void void void')
  await cancelled.press('Resume')

  const { location } = await leave(await shop.preview(id, 'max'))
  const tooLate = await shop.service(id)
  shop.remote.completePage(location)
  expect((await tooLate.press('Withdraw this change')).text).toContain('had already been paid')
  expect(await shop.get(id)).toMatchObject({ planId: 'max' })
  expect(shop.remote.taken()).toBe(3200)

  const seats = await shop.subscribe(null, { collection: 'invoice' })
  const [first] = await shop.invoices(seats)
  const { url, fields } = tooLate.forms.find(({ text }) => text === 'Withdraw this change')
  const request = { method: 'POST', body: new URLSearchParams(fields) }
  expect((await shop.open(url.replace(/id=.*/, `id=${first.id}`), request)).status).toBe(404)
})

test('the way back from a gateway keeps a long link, and carries a short one over, once', async () => {
  const shop = await openPortalShop()
  const { clock } = shop.billing
  const id = await shop.subscribe({ connector: 'test' })
  const leave = async (url) => (await shop.open(`${url}/service?id=${id}`)).press('Change payment method')
  const long = await shop.link('c1', { expiresAfter: 'P30D' })
  const gateway = await leave(long)
  expect((await shop.open(wayBack(gateway))).url).toContain(long)
  expect((await shop.open(wayBack(gateway).replace(/\/return.*/, ''))).status).toBe(404)
  await clock.advance('PT3H')
  expect((await gateway.press('Save a card that pays')).url).toContain(long)
  const otherBrowser = await shop.open(wayBack(gateway))
  expect(otherBrowser).toMatchObject({ status: 200, text: expect.stringMatching(/method is saved.*Welcome back/) })
  expect(otherBrowser.html).not.toMatch(/INV-|\/service/)

  const short = await shop.link('c1', { expiresAfter: 'PT5M' })
  const slow = await leave(short)
  await clock.advance('PT1H')
  const back = await slow.press('Save a card that pays')
  expect(back.text).toMatch(/method is saved.*INV-000001/)
  const again = await back.press('Change payment method')
  await clock.advance('PT1H')
  expect((await again.press('Save a card that pays')).text).toMatch(/method is saved.*Welcome back/)
  expect((await shop.open(back.url)).status).toBe(410)
})

test('the details form saves only its edits, and not over a newer value', async () => {
  const shop = await openPortalShop()
  const { customers } = shop.billing
  const shown = { name: 'Old Ltd', line1: '1 Old Street', city: 'Bern', country: 'CH' }
  const { name, ...address } = shown
  await customers.update('c1', { name, address })
  const form = await (await shop.portal()).click('Billing details')
  expect((await form.press('Save', shown)).text).toContain('Nothing was changed')
  await customers.update('c1', { name: 'New Ltd', address: { line1: '2 New Street' } })
  expect((await form.press('Save', { ...shown, city: 'Basel' })).text).toContain('Your details are saved')
  const expected = { name: 'New Ltd', address: { line1: '2 New Street', city: 'Basel', country: 'CH' } }
  expect(await customers.get('c1')).toMatchObject(expected)

  const refused = await form.press('Save', { ...shown, name: 'Mine Ltd' })
  expect(refused).toMatchObject({ status: 409, text: expect.stringContaining('Name or company is now New Ltd') })
  expect(await customers.get('c1')).toMatchObject(expected)
  expect((await refused.press('Save', { postalCode: 'x'.repeat(600) })).text).toContain(
    'Postal code: must have at most',
  )
  await refused.press('Save', { name: 'Mine Ltd' })
  expect(await customers.get('c1')).toMatchObject({ ...expected, name: 'Mine Ltd' })
})

test('a debtor is told when the subscription ends, and one whose money we hold is not threatened', async () => {
  const shop = await openPortalShop({ dunning: { endAfter: 'P5D' } })
  const { customers, mail, payments, subscriptions } = shop.billing
  const byInvoice = { collection: 'invoice', connector: null, instrumentId: null }
  const transfer = (id) => payments.record({ id, customerId: 'c1', currency: 'USD', amount: 2000, reference: 'rent' })
  const sent = async (subscriptionId) => {
    const { data } = await mail.list({ subscriptionId, status: 'kept' })
    return Object.fromEntries(await Promise.all(data.map(async ({ id, kind }) => [kind, (await mail.get(id)).text])))
  }
  const [paying, pausing] = [await shop.subscribe(byInvoice), await shop.subscribe()]
  await transfer('jan')
  await subscriptions.pause(pausing, { at: 'period_end', until: '2027-04-01' })
  await shop.run()
  expect((await shop.service(pausing)).text).toMatch(/paused from 1 Feb\w* 2027 until 1 Apr\w* 2027/)
  await customers.create({ id: 'c2', email: 'c2@example.com' })
  await shop.runAt('2027-02-01')
  await transfer('feb')
  const owing = await shop.subscribe({ ...byInvoice, customerId: 'c2' })
  await shop.run()
  for (const day of ['09', '12', '14']) await shop.runAt(`2027-02-${day}`)

  const { overdue, suspension_warning: warning } = await sent(owing)
  for (const text of [overdue, warning])
    expect(text).toMatch(/suspended on 13 February 2027.*unpaid on 13 February 2027, your subscription ends/s)
  expect((await shop.get(owing)).endReason).toBe('unpaid')
  expect(Object.keys(await sent(paying))).toEqual(['receipt', 'invoice', 'overdue'])
  expect((await sent(paying)).overdue).not.toMatch(/suspended|ends/)
  expect((await shop.service(paying)).text).toContain('the service stays on')
  await payments.clearFlag('jan')
  expect((await shop.service(paying)).text).toMatch(/unpaid on 13 Feb\w* 2027, the subscription ends/)
})

test('a service says what its billing date brings, when that is no plain renewal', async () => {
  const shop = await openPortalShop()
  await shop.addPlan('taster', 2000, { trialDays: 14, trialEnd: 'end' })
  await shop.addPlan('billed', 2000, { trialDays: 14 })
  await shop.addPlan('free', 0, { trialDays: 14, trialEnd: 'end' })
  const trial = (planId) => shop.subscribe({ planId, instrumentId: undefined })
  const [taster, billed, free] = [await trial('taster'), await trial('billed'), await trial('free')]
  const [pausing, cardless] = [await shop.subscribe(), await shop.subscribe()]
  await shop.run()
  await shop.billing.subscriptions.pause(pausing, { at: 'period_end', until: '2027-04-01' })
  await shop.billing.subscriptions.update(cardless, { instrumentId: null })
  const textOf = async (id) => (await shop.service(id)).text

  expect(await textOf(taster)).toContain('The trial ends on 15 Jan 2027. The service ends with it, unless')
  expect(await textOf(taster)).not.toContain('Next invoice')
  expect(await textOf(billed)).toMatch(/we will send you an invoice to pay.*Next invoice \$20.00 on 15 Jan 2027/)
  expect(await textOf(free)).toContain('The trial ends and billing starts')
  expect(await textOf(cardless)).toContain('It renews on 1 Feb 2027. It needs a payment method by then')
  expect(await textOf(pausing)).toContain('It is paused from 1 Feb 2027 until 1 Apr 2027')
  expect(await textOf(pausing)).not.toMatch(/It renews|Next invoice/)
  await shop.runAt('2027-02-01')
  const statuses = await Promise.all([taster, free, pausing].map(async (id) => (await shop.get(id)).status))
  expect(statuses).toEqual(['ended', 'active', 'paused'])
  expect(await shop.invoices(billed)).toMatchObject([{ status: 'open', amountDue: 2000 }])
})

test('a cancellation during a debit is for the end of the period that it pays', async () => {
  const shop = await openPortalShop()
  const id = await shop.dueSubscription({ instrumentId: 'debit-returned' })
  await shop.run()
  const question = await (await shop.service(id)).click('Cancel this service')
  expect(question.text).toMatch(/ends on 1 Mar 2027.*If it fails, the service ends then instead/)
  expect(question.text).not.toContain('stays unpaid')
  const { text } = await question.press('Confirm the cancellation')
  expect(text).toMatch(/cancellation is confirmed.*It ends on 1 Mar 2027, and is not renewed. If the payment/)
  expect(await shop.get(id)).toMatchObject({ status: 'active', cancelAtPeriodEnd: true })
  await shop.runAfter('P3D')
  expect((await shop.service(id)).text).toContain('It ended on 4 Feb 2027')
})

test('an invoice reads as refunded once a second refund has made up for one that failed', async () => {
  const shop = await openPortalShop()
  const [{ id: paymentId, amount }] = await shop.payments(await shop.subscribe())
  shop.gateway.refunds.onNextCall(async () => ChargeResult.pending('re_1'))
  const { id } = await shop.billing.refunds.create({ paymentId })
  await shop.billing.refunds.resolve(id, ChargeResult.failed({ message: 'The account is closed' }))
  expect((await shop.portal()).text).not.toContain('Refunded')
  await shop.billing.refunds.create({ paymentId, amount })
  const overview = await shop.portal()
  expect(overview.text).toContain('Refunded')
  expect((await overview.click('INV-000001')).text).toContain('INV-000001 Refunded')
})
