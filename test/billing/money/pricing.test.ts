import { describe, expect, test } from 'vitest'
import { postgresTest } from '../../helpers/databases.js'
import { openShop } from '../../helpers/shop.js'
import {
  addPlan,
  BY_INVOICE,
  balanceOf,
  chargeVat,
  expectBooksToAgree,
  expectRefusal,
  lastInvoice,
  outcomesOf,
  sell,
} from './books.js'

const totals = async (shop, id) => (await shop.invoices(id)).map(({ total }) => total)
const linesOf = ({ lines }) => lines.map(({ kind, amount }) => [kind, amount])

describe('tax', () => {
  test('follows the country, the region and the status of the customer', async () => {
    const shop = await openShop()
    const { taxRates, customers } = shop.billing
    await taxRates.create({ name: 'GST', percent: '5', country: 'CA' })
    await taxRates.create({ name: 'QST', percent: '9.975', country: 'CA', region: 'QC' })
    await addPlan(shop, 'gross', 11_498, { taxInclusive: true })
    const quebec = { address: { country: 'ca', region: 'qc' } }
    const buyers = [
      [quebec, 'pro', [100, 200], 2300],
      [quebec, 'gross', [500, 998], 11_498],
      [{ address: { country: 'CA', region: 'AB' } }, 'pro', [100], 2100],
      [{ address: { country: 'US' } }, 'pro', [], 2000],
      [{ ...quebec, taxStatus: 'exempt' }, 'pro', [], 2000],
      [{ ...quebec, taxStatus: 'reverse_charge', taxId: 'CA1' }, 'gross', [], 10_000],
    ]
    for (const [details, planId, taxes, total] of buyers) {
      const customer = await customers.create({ email: 'buyer@example.com', ...details })
      const { invoice, payment } = await sell(shop, { customerId: customer.id, planId })
      expect([invoice.lines[0].taxes.map(({ amount }) => amount), payment.amount]).toEqual([taxes, total])
    }
    await expectBooksToAgree(shop)
  })

  test('at a new rate starts with the next invoice, and a credit note keeps the old one', async () => {
    const shop = await openShop()
    await chargeVat(shop)
    const { id, invoice } = await sell(shop)
    await shop.billing.taxRates.create({ name: 'VAT', percent: '25', country: 'GB', replaces: 'vat' })
    await shop.runAfter('P1M')
    expect(await totals(shop, id)).toEqual([2400, 2500])
    expect(await shop.billing.creditNotes.create({ invoiceId: invoice.id })).toMatchObject({ tax: 400, total: 2400 })
  })

  test.each([
    ['line', 14_499],
    ['invoice', 14_500],
  ])('is rounded per %s by setting', async (taxRounding, tax) => {
    const shop = await openShop({ invoices: { taxRounding } })
    await chargeVat(shop)
    await addPlan(shop, 'rack', 24_167, { setupFee: 24_167 })
    await addPlan(shop, 'power', 24_167)
    expect((await sell(shop, { planId: 'rack', addOns: [{ planId: 'power' }] })).invoice.tax).toBe(tax)
  })
})

test('yen reach the gateway as they are', async () => {
  const shop = await openShop()
  await addPlan(shop, 'yen', 80, { currency: 'JPY' })
  await shop.subscribe({ planId: 'yen' })
  expect(shop.gateway.taken).toMatchObject([{ amount: 80, currency: 'JPY' }])
})

describe('a coupon', () => {
  test('lasts once, for its number of periods, or always', async () => {
    const shop = await openShop()
    const { coupons } = shop.billing
    await addPlan(shop, 'daily', 1000, { interval: 'day' })
    await coupons.create({ id: 'once', amountOff: 300, currency: 'USD' })
    await coupons.create({ id: 'thrice', percentOff: 50, duration: 'repeating', periods: 3 })
    await coupons.create({ id: 'always', percentOff: '12.5', duration: 'forever' })
    for (const couponId of ['once', 'thrice', 'always'])
      await shop.subscribe({ id: couponId, planId: 'daily', couponId })
    await coupons.expire('always')
    for (let day = 0; day < 3; day++) await shop.runAfter('P1D')
    expect(await totals(shop, 'once')).toEqual([700, 1000, 1000, 1000])
    expect(await totals(shop, 'thrice')).toEqual([500, 500, 500, 1000])
    expect(await totals(shop, 'always')).toEqual([875, 875, 875, 875])
  })

  test('that makes the first period free still lets the paid renewal extend the service', async () => {
    const shop = await openShop({ at: '2027-03-01' })
    await shop.billing.coupons.create({ id: 'free', percentOff: 100 })
    const id = await shop.subscribe({ couponId: 'free' })
    expect(shop.gateway.requests).toEqual([])
    await shop.runAt('2027-04-01')
    expect(await totals(shop, id)).toEqual([0, 2000])
    expect(await shop.get(id)).toMatchObject({ status: 'active', nextBillingAt: '2027-05-01T00:00:00.000Z' })
  })

  test('is refused from the moment it expires', async () => {
    const shop = await openShop()
    await shop.billing.coupons.create({ id: 'january', percentOff: 10, expiresAt: '2027-02-01' })
    await shop.billing.clock.set('2027-01-31T23:59:59Z')
    await shop.subscribe({ couponId: 'january' })
    await shop.billing.clock.set('2027-02-01')
    await expectRefusal(shop.subscribe({ couponId: 'january' }), 'coupon_expired')
  })

  postgresTest('is redeemed no more often than its limit by sign-ups at once', async () => {
    const shop = await openShop()
    await shop.billing.coupons.create({ id: 'launch', percentOff: 50, maxRedemptions: 3 })
    const outcomes = await outcomesOf(Array.from({ length: 9 }, () => shop.subscribe({ couponId: 'launch' })))
    expect(outcomes).toEqual([...Array(6).fill('coupon_exhausted'), 'ok', 'ok', 'ok'])
    expect(await shop.billing.coupons.get('launch')).toMatchObject({ redemptions: 3 })
    expect(shop.gateway.taken.map(({ amount }) => amount)).toEqual([1000, 1000, 1000])
  })
})

test('a set-up fee and an item are billed once, add-ons every period, and a coupon spares the one-offs', async () => {
  const shop = await openShop()
  const { subscriptions, coupons } = shop.billing
  await addPlan(shop, 'vps', 1000, { setupFee: 500 })
  await addPlan(shop, 'ip', 200)
  await coupons.create({ id: 'half', percentOff: 50, duration: 'forever' })
  const id = await shop.subscribe({ planId: 'vps', addOns: [{ planId: 'ip', quantity: 3 }], couponId: 'half' })
  const restore = { id: 'restore', description: 'Restore from backup', unitAmount: 750, quantity: 2 }
  await subscriptions.addItem(id, restore)
  await subscriptions.addItem(id, { id: 'mistake', description: 'Mistake', unitAmount: 1 })
  await subscriptions.removeItem(id, 'mistake')
  await shop.runAfter('P1M')
  await subscriptions.addItem(id, restore)
  await shop.runAfter('P1M')

  const recurring = Object.entries({ plan: 500, add_on: 300 })
  expect((await shop.invoices(id)).map(linesOf)).toEqual([
    [...recurring, ['setup', 500]],
    [...recurring, ['item', 1500]],
    recurring,
  ])
})

describe('a change of terms', () => {
  test('to a higher quantity is prorated like an upgrade', async () => {
    const shop = await openShop({ at: '2027-04-01' })
    const id = await shop.subscribe()
    await shop.billing.clock.set('2027-04-16')
    await shop.billing.subscriptions.upgrade(id, { quantity: 3 })
    expect((await lastInvoice(shop, id)).lines.map(({ amount }) => amount)).toEqual([-1000, 3000])
    await shop.runAt('2027-05-01')
    expect(shop.gateway.taken.map(({ amount }) => amount)).toEqual([2000, 2000, 6000])
  })

  test('credits what was paid, not the list price', async () => {
    const shop = await openShop()
    await addPlan(shop, 'business', 10_000)
    await addPlan(shop, 'enterprise', 18_000)
    await shop.billing.coupons.create({ id: 'fifth', percentOff: 20 })
    const id = await shop.subscribe({ planId: 'business', couponId: 'fifth' })
    await shop.billing.subscriptions.upgrade(id, { planId: 'enterprise' })
    expect((await lastInvoice(shop, id)).lines.map(({ amount }) => amount)).toEqual([-8000, 18_000])
    expect(shop.gateway.taken.map(({ amount }) => amount)).toEqual([8000, 10_000])
  })

  test("to a cheaper plan leaves a balance in the customer's favour", async () => {
    const shop = await openShop()
    await addPlan(shop, 'lite', 1879)
    const id = await shop.subscribe()
    await shop.billing.subscriptions.upgrade(id, { planId: 'lite' })
    expect(await balanceOf(shop)).toBe(121)
    await shop.runAfter('P1M')
    expect(shop.gateway.taken.map(({ amount }) => amount)).toEqual([2000, 1758])
    await expectBooksToAgree(shop)
  })
})

test('a pause stops the service, waives the periods inside it and keeps the billing day', async () => {
  const shop = await openShop()
  const id = await shop.subscribe()
  await shop.runAt('2027-01-20')
  await shop.billing.subscriptions.pause(id, { until: '2027-04-01' })
  await shop.runAt('2027-03-15')
  expect(shop.panel.stateOf(id)).toBe('suspended')
  await shop.runAt('2027-04-01')
  expect(shop.panel.stateOf(id)).toBe('running')
  expect((await shop.invoices(id)).map(({ periodStart }) => periodStart.slice(0, 10))).toEqual([
    '2027-01-01',
    '2027-04-01',
  ])
})

test('payment terms and a longer grace delay the suspension of that subscription alone', async () => {
  const shop = await openShop()
  const usual = await shop.subscribe(BY_INVOICE)
  const slow = await shop.subscribe({ ...BY_INVOICE, paymentTerms: 'P20D', grace: 'P10D' })
  expect((await lastInvoice(shop, slow)).dueAt).toBe('2027-01-21T00:00:00.000Z')
  const statesAt = async (day) => {
    await shop.runAt(day)
    return [shop.panel.stateOf(usual), shop.panel.stateOf(slow)]
  }
  expect(await statesAt('2027-01-14')).toEqual(['running', 'running'])
  expect(await statesAt('2027-01-15')).toEqual(['suspended', 'running'])
  expect(await statesAt('2027-01-30')).toEqual(['suspended', 'running'])
  expect(await statesAt('2027-01-31')).toEqual(['suspended', 'suspended'])
})

test('the event of a set-up fee that is taken off has only the fields that it declares', async () => {
  const shop = await openShop()
  await addPlan(shop, 'vps', 1000, { setupFee: 500, trialDays: 7 })
  await shop.billing.subscriptions.removeItem(await shop.subscribe({ planId: 'vps' }), 'setup')
  const { data } = await shop.billing.events.list({ type: 'subscription.item_removed' })
  expect(data.map(({ data }) => data.item)).toEqual([
    { id: 'setup', kind: 'setup', description: expect.any(String), unitAmount: 500, quantity: 1 },
  ])
})
