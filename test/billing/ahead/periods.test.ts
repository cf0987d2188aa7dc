import { describe, expect, it } from 'vitest'
import { openShop } from '../../helpers/shop.js'

const day = (date) => `2027-${date}T00:00:00.000Z`
const BY_HAND = { collection: 'invoice', connector: null, instrumentId: null }

/** January is paid, and February was invoiced today, 18 January. */
async function invoicedAhead({ paid = false, ...fields } = {}, options = {}) {
  const shop = await openShop(options)
  await shop.billing.plans.create({ id: 'lite', name: 'Lite', amount: 1000, currency: 'USD', interval: 'month' })
  await shop.billing.plans.create({ id: 'max', name: 'Max', amount: 5100, currency: 'USD', interval: 'month' })
  await shop.billing.plans.create({ id: 'year', name: 'Year', amount: 24000, currency: 'USD', interval: 'year' })
  const id = await shop.subscribe({ invoiceAhead: 'P14D', ...fields })
  if (fields.collection) await shop.payOpenInvoice(id)
  await shop.runAt('2027-01-18')
  const invoiceId = (await shop.get(id)).comingInvoice.id
  const payment = paid ? await shop.payOpenInvoice(id) : null
  return {
    ...{ shop, id, invoiceId, payment, billing: shop.billing, subscriptions: shop.billing.subscriptions },
    invoice: () => shop.billing.invoices.get(invoiceId),
    charged: async () => (await shop.charges(id)).map(({ amount }) => amount).slice(1),
    credit: async () => (await shop.sql('select coalesce(sum(amount), 0)::int as amount from balances'))[0].amount,
  }
}

describe('issue, pay and start', () => {
  it('a card is invoiced ahead, and charged only when the period starts', async () => {
    const { shop, id, invoice, charged, subscriptions } = await invoicedAhead()
    expect(await invoice()).toMatchObject({ status: 'open', issuedAt: day('01-18'), periodStart: day('02-01') })
    for (const instrumentId of ['card-declined', 'card-ok']) await subscriptions.update(id, { instrumentId })
    await shop.runAt('2027-01-31T23:59Z')
    expect(await charged()).toEqual([])
    await shop.runAt('2027-02-01')
    expect(await charged()).toEqual([2000])
    expect(await shop.get(id)).toMatchObject({ nextBillingAt: day('03-01'), comingInvoice: null })
    expect(await shop.invoices(id)).toHaveLength(2)
  })

  it('a decline at the start has the whole grace', async () => {
    const { shop, id, subscriptions } = await invoicedAhead()
    await subscriptions.update(id, { instrumentId: 'card-stolen' })
    await shop.runAt('2027-02-01')
    expect(await shop.get(id)).toMatchObject({ billingState: 'past_due', suspendAt: day('02-08') })
  })

  it('paying early closes the invoice, and the date moves at the start', async () => {
    const { shop, id, charged } = await invoicedAhead({ paid: true })
    await shop.run()
    expect(await shop.get(id)).toMatchObject({ nextBillingAt: day('02-01'), comingInvoice: { status: 'paid' } })
    await shop.runAt('2027-02-01')
    expect(await shop.get(id)).toMatchObject({ nextBillingAt: day('03-01') })
    expect(await charged()).toEqual([])
  })

  it.each([
    ['P7D', '02-01', '02-08'],
    ['P20D', '02-07', '02-14'],
  ])('with terms of %s an invoice paid by hand is due on %s', async (paymentTerms, due, suspension) => {
    const { shop, id, invoice } = await invoicedAhead({ ...BY_HAND, paymentTerms })
    expect((await invoice()).dueAt).toBe(day(due))
    await shop.runAt('2027-01-31')
    expect((await shop.get(id)).billingState).toBe('current')
    await shop.runAt('2027-02-01')
    await shop.runAt(day(due))
    expect(await shop.get(id)).toMatchObject({ billingState: 'past_due', suspendAt: day(suspension) })
  })

  it('a lead longer than the period reaches to its start, and a trial has none', async () => {
    const shop = await openShop({ invoices: { ahead: { month: 'P90D' } } })
    const id = await shop.subscribe({ trialDays: 31 })
    await shop.runAt('2027-01-31')
    expect(await shop.invoices(id)).toEqual([])
    await shop.runAt('2027-02-01')
    await shop.runAt('2027-02-28')
    expect(await shop.invoices(id)).toMatchObject([
      { status: 'paid', periodStart: day('02-01') },
      { status: 'open', periodStart: day('03-01'), issuedAt: day('02-01') },
    ])
  })

  it.each(['void', 'writeOff'])('%s moves the date only at the start', async (correction) => {
    const { shop, id, invoiceId, billing, charged } = await invoicedAhead()
    await billing.invoices[correction](invoiceId)
    await shop.runAt('2027-01-31')
    expect((await shop.get(id)).nextBillingAt).toBe(day('02-01'))
    await shop.runAt('2027-02-01')
    expect((await shop.get(id)).nextBillingAt).toBe(day('03-01'))
    expect([await charged(), (await shop.invoices(id)).length]).toEqual([[], 2])
  })

  it('money goes to what is due first, not to what was issued first', async () => {
    const { shop, billing, invoice } = await invoicedAhead(BY_HAND)
    const later = await shop.subscribe(BY_HAND)
    await billing.payments.record({ customerId: 'c1', currency: 'USD', amount: 2500, reference: 'bank' })
    expect(await shop.invoices(later)).toMatchObject([{ status: 'paid' }])
    expect((await invoice()).amountDue).toBe(1500)
  })
})

describe('with the coming invoice unpaid', () => {
  it('a cancellation withdraws it, keeps the paid days, and can be taken back', async () => {
    const { shop, id, invoiceId, invoice, billing, subscriptions, credit, charged } = await invoicedAhead()
    await billing.payments.record({ invoiceId, amount: 500, reference: 'part' })
    expect(await subscriptions.cancel(id)).toMatchObject({ status: 'active', comingInvoice: null, openInvoiceIds: [] })
    expect([(await invoice()).status, await credit()]).toEqual(['void', 500])
    await shop.runAt('2027-01-25')
    await subscriptions.resume(id)
    await shop.run()
    await shop.runAt('2027-02-01')
    expect(await charged()).toEqual([1500])
  })

  it.each([
    ['a downgrade', ({ subscriptions, id }) => subscriptions.scheduleDowngrade(id, { planId: 'lite' }), [1000]],
    ['a new price', ({ subscriptions, id }) => subscriptions.update(id, { unitAmount: 2500 }), [2500]],
    ['an upgrade', ({ subscriptions, id }) => subscriptions.upgrade(id, { planId: 'max' }), [1400, 5100]],
    ['a year', ({ subscriptions, id }) => subscriptions.upgrade(id, { planId: 'year' }), [24000 - 903]],
    ['a pause', ({ subscriptions, id }) => subscriptions.pause(id, { at: 'period_end' }), []],
    ['an end', ({ subscriptions, id }) => subscriptions.end(id), []],
  ])('%s withdraws it', async (_, change, amounts) => {
    const scene = await invoicedAhead()
    await change(scene)
    expect((await scene.invoice()).status).toBe('void')
    await scene.shop.run()
    await scene.shop.runAt('2027-02-01')
    expect(await scene.charged()).toEqual(amounts)
  })

  it('a page that is open holds the withdrawal up only until it is closed', async () => {
    const { shop, id, invoiceId, invoice, billing, subscriptions } = await invoicedAhead(
      { connector: 'test' },
      { publicUrl: 'https://billing.example.com' },
    )
    await billing.invoices.checkout(invoiceId, { returnUrl: 'https://example.com' })
    await subscriptions.cancel(id)
    expect((await invoice()).status).toBe('open')
    await shop.runAfter('PT1H')
    expect((await invoice()).status).toBe('void')
    await shop.runAt('2027-02-01')
    expect(await shop.get(id)).toMatchObject({ endReason: 'cancelled', endedAt: day('02-01') })
  })

  it.each([
    ['reissued', ({ billing, invoiceId }) => billing.invoices.reissue(invoiceId), [2000]],
    ['partly credited', ({ billing, invoiceId }) => billing.creditNotes.create({ invoiceId, amount: 500 }), [1500]],
    ['credited in full', ({ billing, invoiceId }) => billing.creditNotes.create({ invoiceId }), []],
  ])('one that is %s still waits for the start', async (_, correct, amounts) => {
    const scene = await invoicedAhead()
    await correct(scene)
    await scene.shop.runAt('2027-01-31')
    expect([await scene.charged(), (await scene.shop.get(scene.id)).nextBillingAt]).toEqual([[], day('02-01')])
    await scene.shop.runAt('2027-02-01')
    expect([await scene.charged(), (await scene.shop.get(scene.id)).nextBillingAt]).toEqual([amounts, day('03-01')])
  })

  it('one that is credited in full and then withdrawn does not stay open for a remainder that it carried', async () => {
    const shop = await openShop()
    const { credits, creditNotes, subscriptions } = shop.billing
    shop.gateway.minimumAmount = () => 50
    await credits.grant({ customerId: 'c1', amount: 1970, currency: 'USD', reason: 'Goodwill' })
    const id = await shop.subscribe({ invoiceAhead: 'P14D' })
    await shop.runAt('2027-01-18')
    await creditNotes.create({ invoiceId: (await shop.get(id)).comingInvoice.id })
    await subscriptions.cancel(id)
    expect((await shop.get(id)).openInvoiceIds).toEqual([])
    await subscriptions.resume(id)
    await shop.runAt('2027-02-01')
    expect((await shop.charges(id)).map(({ amount }) => amount)).toEqual([2030])
  })

  it('a coupon counts once, however often the invoice is issued', async () => {
    const { shop, id, billing, subscriptions, charged } = await invoicedAhead()
    await billing.coupons.create({ id: 'half', percentOff: 50, duration: 'once' })
    await subscriptions.update(id, { couponId: 'half' })
    await shop.run()
    await subscriptions.update(id, { unitAmount: 3000 })
    for (const date of ['01-19', '02-01', '02-15', '03-01']) await shop.runAt(day(date))
    expect(await charged()).toEqual([1500, 3000])
  })

  it('its items and usage wait again, and usage is billed a period later', async () => {
    const { shop, billing, subscriptions } = await invoicedAhead()
    const meters = [{ key: 'gb', aggregate: 'sum', pricing: { model: 'unit', unitAmount: '10' } }]
    await billing.plans.create({ id: 'gb', name: 'GB', amount: 1000, currency: 'USD', interval: 'month', meters })
    const id = await shop.subscribe({ planId: 'gb', invoiceAhead: 'P14D' })
    const use = (quantity) => billing.usage.record([{ id: `u${quantity}`, subscriptionId: id, meter: 'gb', quantity }])
    await use(3)
    await shop.runAt('2027-02-04')
    await shop.runAt('2027-02-18')
    await use(4)
    await subscriptions.addItem(id, { description: 'Work', unitAmount: 500 })
    await shop.runAt('2027-03-04')
    await subscriptions.cancel(id)
    await shop.runAt('2027-03-18')
    const totals = (await shop.invoices(id)).map(({ status, total }) => `${status} ${total}`)
    expect(totals).toEqual(['paid 1000', 'paid 1000', 'void 1530', 'paid 570'])
  })
})

describe('with the coming invoice paid', () => {
  it('one that is withdrawn takes back what an upgrade billed for it, although that is still unpaid', async () => {
    const { shop, id, subscriptions } = await invoicedAhead({ paid: true, ...BY_HAND })
    await subscriptions.upgrade(id, { quantity: 2, payment: 'after' })
    const upgrade = (await shop.invoices(id)).at(-1)
    await subscriptions.upgrade(id, { quantity: 3, payment: 'next_invoice' })
    expect((await shop.billing.invoices.get(upgrade.id)).amountCredited).toBe(2000)
  })

  it('a cancellation ends it after the prepaid period', async () => {
    const { shop, id, subscriptions } = await invoicedAhead({ paid: true })
    await subscriptions.cancel(id)
    await shop.runAt('2027-02-28')
    expect(shop.panel.stateOf(id)).toBe('running')
    await shop.runAt('2027-03-01')
    expect(await shop.get(id)).toMatchObject({ endReason: 'cancelled', endedAt: day('03-01') })
  })

  it('a downgrade and a new price apply one period later', async () => {
    const { shop, id, subscriptions, charged } = await invoicedAhead({ paid: true })
    await subscriptions.scheduleDowngrade(id, { planId: 'lite' })
    await subscriptions.update(id, { unitAmount: 900 })
    await shop.runAt('2027-02-15')
    expect((await shop.get(id)).planId).toBe('pro')
    await shop.runAt('2027-03-01')
    expect([(await shop.get(id)).planId, await charged()]).toEqual(['lite', [900]])
  })

  it('an upgrade bills the difference for it too, and a later change credits what was paid', async () => {
    const { shop, id, subscriptions, charged, credit } = await invoicedAhead({ paid: true })
    expect((await subscriptions.previewUpgrade(id, { planId: 'max' })).total).toBe(1400 + 3100)
    await subscriptions.upgrade(id, { planId: 'max' })
    await shop.runAt('2027-02-01')
    expect(await shop.get(id)).toMatchObject({ planId: 'max', nextBillingAt: day('03-01'), scheduledChange: null })
    await shop.billing.clock.set('2027-02-15')
    await subscriptions.upgrade(id, { planId: 'lite' })
    expect([await charged(), await credit()]).toEqual([[4500], (5100 - 1000) / 2])
  })

  it('an end credits it in full, with the difference that an upgrade billed', async () => {
    const { id, subscriptions, credit } = await invoicedAhead({ paid: true })
    await subscriptions.upgrade(id, { planId: 'max' })
    await subscriptions.end(id)
    expect(await credit()).toBe(5100)
  })

  it('a change of interval credits it in full', async () => {
    const { shop, id, subscriptions, credit, invoice } = await invoicedAhead({ paid: true })
    await subscriptions.upgrade(id, { planId: 'year' })
    await shop.runAt('2027-02-01')
    expect([await credit(), (await invoice()).amountCredited]).toEqual([2000, 2000])
    expect((await shop.get(id)).nextBillingAt).toBe('2028-01-18T00:00:00.000Z')
  })

  it.each([
    ['02-10', 0],
    ['03-10', 2000],
  ])('a pause until %s credits %i', async (until, credited) => {
    const { shop, id, subscriptions, invoice, charged } = await invoicedAhead({ paid: true })
    await subscriptions.pause(id, { until: day(until) })
    for (const date of ['02-01', '02-10', '03-01', '03-10']) await shop.runAt(day(date))
    expect((await invoice()).amountCredited).toBe(credited)
    expect([await charged(), (await shop.get(id)).nextBillingAt]).toEqual([credited ? [] : [2000], day('04-01')])
  })

  it('a suspension that lasts the whole period credits it, which pays the debt', async () => {
    const { shop, id, billing, invoice } = await invoicedAhead({ paid: true })
    await billing.disputes.record({ paymentId: (await shop.payments(id))[0].id, reference: 'January' })
    for (const date of ['01-25', '02-01', '02-28']) await shop.runAt(day(date))
    expect(shop.panel.stateOf(id)).toBe('suspended')
    await shop.runAt('2027-03-01')
    expect([(await invoice()).amountCredited, shop.panel.stateOf(id)]).toEqual([2000, 'running'])
  })

  it('a refund leaves the period unpaid, not free', async () => {
    const { shop, billing, payment, charged } = await invoicedAhead({ paid: true })
    await billing.refunds.create({ paymentId: payment.id })
    await shop.runAt('2027-02-01')
    expect(await charged()).toEqual([2000])
  })

  it('a dispute is no debt before the start, and an end does not give its money back again', async () => {
    const { shop, id, billing, payment, credit } = await invoicedAhead({ paid: true })
    await billing.disputes.record({ paymentId: payment.id, reference: 'returned' })
    await shop.runAt('2027-01-31')
    expect((await shop.get(id)).billingState).toBe('current')
    await billing.subscriptions.end(id)
    expect(await credit()).toBe(0)
  })
})
