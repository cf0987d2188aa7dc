import { expect, test } from 'vitest'
import { openShop } from '../../helpers/shop.js'
import { openAccount } from '../combined/account.js'

// April has 30 days, so Pro costs 10.00 until the 16th.
const at = '2027-03-01'
const taken = (shop) => shop.gateway.taken.map(({ amount }) => amount)
const totals = async (shop, id) => (await shop.invoices(id)).filter((it) => it.status !== 'void').map((it) => it.total)
const credit = async (shop) =>
  (await shop.sql("select coalesce(sum(amount), 0)::int as amount from balances where customer_id = 'c1'"))[0].amount
async function runOn(shop, ...days) {
  for (const day of days) await shop.runAt(`2027-${day}`)
}

test('a last period that is cut short is prorated, as the preview and the forecast say', async () => {
  const shop = await openShop({ at })
  const id = await shop.subscribe({ unitAmount: 1800 })
  const preview = await shop.billing.subscriptions.previewCancel(id, { at: '2027-04-16' })
  await shop.billing.subscriptions.cancel(id, { at: '2027-04-16' })
  expect(preview.invoices).toMatchObject([{ total: 900, periodEnd: preview.endsAt }])
  expect((await shop.billing.forecast({ days: 200 })).invoices).toEqual(preview.invoices)
  await runOn(shop, '04-01', '04-15')
  expect(shop.panel.stateOf(id)).toBe('running')
  await runOn(shop, '04-16', '06-01')
  expect(taken(shop)).toEqual([1800, 900])
  expect(await shop.get(id)).toMatchObject({ status: 'ended', endedAt: preview.endsAt, negotiated: true })
  expect(shop.panel.stateOf(id)).toBe('suspended')
})

test('a fixed term bills its periods after the trial, also if no run came in time', async () => {
  const shop = await openShop({ at: '2027-01-21' })
  const id = await shop.subscribe({ periods: 3, trialDays: 10 })
  await runOn(shop, '09-01')
  expect(taken(shop)).toEqual([2000, 2000, 2000])
  expect(await shop.get(id)).toMatchObject({ status: 'ended', endedAt: '2027-04-30T00:00:00.000Z' })
})

test('paid time past the end date is credited once, with its upgrade and less its credit note', async () => {
  const shop = await openShop({ at: '2027-04-01' })
  const { subscriptions, creditNotes } = shop.billing
  const id = await shop.subscribe()
  await subscriptions.cancel(id, { at: '2027-04-10' })
  await subscriptions.resume(id)
  await subscriptions.cancel(id, { at: '2027-04-16' })
  await creditNotes.create({ invoiceId: (await shop.invoices(id))[0].id, amount: 1000 })
  await subscriptions.upgrade(id, { quantity: 2 })
  const { invoices } = await subscriptions.previewCancel(id, { at: '2027-04-16' })
  await runOn(shop, '04-16', '05-01')
  expect(invoices.map(({ total }) => total)).toEqual([-1500])
  expect(await totals(shop, id)).toEqual([2000, 2000, -1500])
  expect(await credit(shop)).toBe(1500)
})

test('after a resume the rest of a cut period is billed, with one coupon period and one allowance', async () => {
  const shop = await openShop({ at })
  const { subscriptions, coupons, plans, usage } = shop.billing
  const meters = [{ key: 'calls', included: '100', pricing: { model: 'unit', unitAmount: '1' } }]
  await plans.create({ id: 'api', name: 'API', amount: 2000, currency: 'USD', interval: 'month', meters })
  await coupons.create({ id: 'twice', percentOff: 10, duration: 'repeating', periods: 2 })
  const id = await shop.subscribe({ planId: 'api', couponId: 'twice', cancelAt: '2027-04-11' })
  const use = (key) => usage.record([{ id: key, subscriptionId: id, meter: 'calls', quantity: '80' }])
  await runOn(shop, '04-01')
  await use('first')
  await subscriptions.cancel(id, { at: '2027-04-21' })
  await runOn(shop, '04-11')
  await subscriptions.resume(id)
  await runOn(shop, '04-21')
  await use('second')
  await runOn(shop, '05-01')
  expect(taken(shop)).toEqual([1800, 600, 600, 600, 2060])
  expect(await shop.get(id)).toMatchObject({ cancelAt: null, nextBillingAt: '2027-06-01T00:00:00.000Z' })
})

test('an upgrade in a cut period pays for the days that are left', async () => {
  const shop = await openShop({ at: '2027-04-01' })
  const { subscriptions, plans } = shop.billing
  await plans.create({ id: 'year', name: 'Year', amount: 20000, currency: 'USD', interval: 'year' })
  const id = await shop.subscribe({ cancelAt: '2027-04-16' })
  await runOn(shop, '04-13')
  await subscriptions.upgrade(id, { quantity: 2 })
  await expect(subscriptions.upgrade(id, { planId: 'year' })).rejects.toThrow('past the end date')
  await runOn(shop, '05-01')
  expect(await totals(shop, id)).toEqual([1000, 200])
})

test('seats that wait for the next invoice are billed only until the end date', async () => {
  const shop = await openShop({ at: '2027-04-01' })
  const [paid, unpaid] = [await shop.subscribe(), await shop.subscribe({ collection: 'invoice', paymentTerms: 'P30D' })]
  for (const id of [paid, unpaid]) {
    await shop.billing.subscriptions.upgrade(id, { quantity: 4, payment: 'next_invoice' })
    await shop.billing.subscriptions.cancel(id, { at: '2027-04-16' })
  }
  await runOn(shop, '04-16')
  for (const id of [paid, unpaid]) expect(await totals(shop, id)).toEqual([2000, 2000])
})

test('an unpaid invoice ahead follows the end date both ways, and a paid one is credited at the end', async () => {
  const shop = await openShop({ at })
  const { subscriptions } = shop.billing
  const [open, paid, never] = [
    await shop.subscribe({ invoiceAhead: 'P14D' }),
    await shop.subscribe({ invoiceAhead: 'P14D' }),
    await shop.subscribe({ invoiceAhead: 'P14D' }),
  ]
  await runOn(shop, '03-20')
  for (const id of [paid, never]) await shop.payOpenInvoice(id)
  for (const id of [open, paid]) await subscriptions.cancel(id, { at: '2027-04-16' })
  await subscriptions.cancel(never, { at: '2027-04-01' })
  await shop.run()
  expect(await totals(shop, open)).toEqual([2000, 1000])
  await subscriptions.resume(open)
  await shop.run()
  expect(await totals(shop, open)).toEqual([2000, 2000])
  await shop.payOpenInvoice(open)
  await runOn(shop, '04-01', '04-16')
  expect(await totals(shop, paid)).toEqual([2000, 2000, -1000])
  expect(await credit(shop)).toBe(3000)
})

test('on a combined invoice only the part that ends is prorated or credited', async () => {
  const shop = await openAccount({ at, gap: null })
  const [cut, credited] = shop.ids
  await shop.billing.subscriptions.cancel(cut, { at: '2027-04-16' })
  await runOn(shop, '04-01')
  await shop.billing.subscriptions.cancel(credited, { at: '2027-04-16' })
  await runOn(shop, '04-16', '05-01')
  expect(shop.amountsTaken()).toEqual([5000, 1000])
})

test('what is owed on 30 days outlasts the end, less the unused time and with the time not yet billed', async () => {
  const shop = await openShop({ at: '2027-04-01' })
  const terms = { collection: 'invoice', paymentTerms: 'P60D' }
  const [early, late] = [await shop.subscribe(terms), await shop.subscribe({ ...terms, cancelAt: '2027-05-16T12:00Z' })]
  await shop.billing.subscriptions.cancel(early, { at: '2027-04-16' })
  await runOn(shop, '04-16', '05-01', '05-17')
  expect(await shop.invoices(early)).toMatchObject([{ status: 'open', amountDue: 1000, amountCredited: 1000 }])
  expect(await shop.invoices(late)).toMatchObject([{ status: 'open', amountDue: 2000 }, { amountDue: 1000 }])
  await shop.payOpenInvoice(early)
  expect(await shop.get(early)).toMatchObject({ status: 'ended', openInvoiceIds: [] })
  await runOn(shop, '08-01')
  expect(await shop.get(late)).toMatchObject({ status: 'ended', billingState: 'past_due' })
})

test('a declined last period is still retried after the end', async () => {
  const shop = await openShop({ at })
  const id = await shop.subscribe({ cancelAt: '2027-04-04' })
  await shop.billing.subscriptions.update(id, { instrumentId: 'card-declined' })
  await runOn(shop, '04-01', '04-04')
  await shop.billing.subscriptions.update(id, { instrumentId: 'card-ok' })
  await shop.run()
  expect(taken(shop)).toEqual([2000, 200])
  expect(await shop.get(id)).toMatchObject({ status: 'ended', service: { applied: 'suspended' } })
})

test('dates that cannot be are refused', async () => {
  const shop = await openShop({ at })
  const refusals = [
    [{ startAt: '2027-02-01' }, 'startAt: must not be in the past'],
    [{ startAt: '2027-05-01', cancelAt: '2027-04-01' }, 'cancelAt: must be after the start'],
    [{ periods: 2, cancelAt: '2027-04-01' }, 'periods: cannot go with cancelAt'],
  ]
  for (const [fields, cause] of refusals) await expect(shop.subscribe(fields)).rejects.toThrow(cause)
  const id = await shop.subscribe()
  await expect(shop.billing.subscriptions.cancel(id, { at: '2027-02-01' })).rejects.toThrow(
    'at: must not be in the past',
  )
  await expect(shop.billing.subscriptions.update(id, { trialEndsAt: '2027-05-01' })).rejects.toThrow('not in a trial')
})

test('a last period that was moved, changed and credited in full leaves nothing to give back, nor to audit', async () => {
  const shop = await openShop()
  const { plans, subscriptions, creditNotes } = shop.billing
  await plans.create({ id: 'small', name: 'Small', amount: 700, currency: 'USD', interval: 'month' })
  const id = await shop.subscribe({ cancelAt: '2027-02-04T00:00:00Z' })
  await subscriptions.reschedule(id, { nextBillingAt: '2027-02-20T00:00:00Z', prorate: true })
  await shop.runAt('2027-01-14')
  await subscriptions.upgrade(id, { planId: 'small' })
  const [first] = await shop.invoices(id)
  await creditNotes.create({ invoiceId: first.id })
  await shop.runAt('2027-02-05')
  expect(await shop.get(id)).toMatchObject({ status: 'ended' })
  // All that they paid is theirs again, and no more.
  expect(await shop.billing.customers.balances('c1')).toMatchObject([{ amount: 2000 }])
})

async function meteredShop() {
  const shop = await openShop({ at })
  const meters = [{ key: 'calls', included: '100', pricing: { model: 'unit', unitAmount: '1' } }]
  await shop.billing.plans.create({ id: 'api', name: 'API', amount: 3000, currency: 'USD', interval: 'month', meters })
  const use = (id, quantity) => shop.billing.usage.record([{ id, subscriptionId: 's1', meter: 'calls', quantity }])
  return { shop, use }
}

test('usage has the allowance of its own period, although the rest of a cut one has not been started', async () => {
  const { shop, use } = await meteredShop()
  const id = await shop.subscribe({ planId: 'api', cancelAt: '2027-04-29', invoiceAhead: 'P5D' })
  await runOn(shop, '04-01')
  await use('before the cut', '80')
  await shop.billing.subscriptions.resume(id)
  await runOn(shop, '04-25')
  await shop.billing.clock.set('2027-04-30')
  await use('after the cut', '80')
  await shop.billing.clock.set('2027-05-02')
  await use('early in May', '80')
  await runOn(shop, '05-03')
  await use('later in May', '90')
  await runOn(shop, '06-01', '07-01')
  const lines = (await shop.invoices(id)).flatMap((invoice) => invoice.lines.filter(({ kind }) => kind === 'usage'))
  expect(lines.map(({ amount }) => amount).filter(Boolean)).toEqual([60, 70])
})

test('usage on a last period that is waived after the end gets an invoice of its own', async () => {
  const { shop, use } = await meteredShop()
  const id = await shop.subscribe({ planId: 'api', cancelAt: '2027-04-04' })
  await runOn(shop, '03-02')
  await use('March', '600')
  await shop.billing.subscriptions.update(id, { instrumentId: 'card-stolen' })
  await runOn(shop, '04-01', '04-04')
  const [last] = (await shop.billing.invoices.list({ subscriptionId: id, status: 'open' })).data
  await shop.billing.invoices.void(last.id)
  await runOn(shop, '04-05')
  expect([last.total, await totals(shop, id)]).toEqual([800, [3000, 500]])
})
