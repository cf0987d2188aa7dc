import { expect, test } from 'vitest'
import { exported, load } from '../../files/import/files.js'
import { openShop } from '../../helpers/shop.js'
import { openAccount } from './account.js'

const AHEAD = { invoices: { ahead: 'P14D' } }

test('a part that was declined before its start is not charged again at it, unless it has a new card', async () => {
  const shop = await openAccount({ dunning: { retryAfter: [] } })
  await shop.useCard('card-declined')
  await shop.runAt('2027-02-01')
  await shop.billing.subscriptions.update('s3', { instrumentId: 'card-ok' })
  for (const hour of ['02', '04']) await shop.runAt(`2027-02-01T${hour}:00:00Z`)
  expect(shop.gateway.requests.map(({ amount }) => amount)).toEqual([6000, 2000])
  expect(await shop.column('billingState')).toEqual(['past_due', 'past_due', 'current'])
})

test('a refund on the billing day is not charged again when the later parts start', async () => {
  const shop = await openAccount()
  await shop.runAt('2027-02-01')
  await shop.billing.refunds.create({ paymentId: (await shop.payments()).at(-1).id })
  await shop.runAt('2027-02-02')
  expect([shop.amountsTaken(), await shop.column('billingState')]).toEqual([[6000], Array(3).fill('current')])
})

test("credit that comes later meets the gateway's minimum over the whole invoice", async () => {
  const shop = await openAccount(AHEAD)
  shop.gateway.minimumAmount = () => 50
  await shop.runAt('2027-01-18')
  await shop.billing.credits.grant({ customerId: 'c1', amount: 1980, currency: 'USD' })
  await shop.runAt('2027-02-01')
  expect(shop.amountsTaken()).toEqual([4020])
})

test("the preview of a move names the invoice, not the service's part", async () => {
  const shop = await openAccount(AHEAD)
  await shop.runAt('2027-01-18')
  const [{ id }] = await shop.renewals()
  const preview = await shop.billing.subscriptions.previewReschedule('s2', { nextBillingAt: '2027-02-10' })
  expect(preview.comingInvoice).toEqual({ id, outcome: 'withdrawn' })
})

test("the preview of a move credits the invoice, not the service's part", async () => {
  const shop = await openAccount()
  await shop.runAt('2027-02-02')
  const [{ id }] = await shop.renewals()
  const { lines } = await shop.billing.subscriptions.previewReschedule('s2', { nextBillingAt: '2027-02-20' })
  expect(lines.map(({ moved }) => moved)).toEqual([{ invoiceId: id }])
})

test('one mail tells of a decline when only some of the services have a backup', async () => {
  const shop = await openAccount()
  const { billing } = shop
  await shop.useCard('card-declined')
  await billing.paymentMethods.create({ id: 'spare', customerId: 'c1', connector: 'card', instrumentId: 'card-stolen' })
  await billing.customers.update('c1', { backupPaymentMethodId: 'spare' })
  const { defaultPaymentMethodId } = await billing.customers.get('c1')
  await billing.subscriptions.update('s2', { paymentMethodId: defaultPaymentMethodId })
  await shop.runAt('2027-02-01')
  expect(shop.gateway.requests.map(({ amount }) => amount)).toEqual([6000, 4000])
  expect(await shop.sql("select amount_due from mail where kind = 'payment_failed' and status <> 'dropped'")).toEqual([
    { amount_due: 6000 },
  ])
})

test('a prepaid period counts in the preview of a pause, and in an upgrade after an export', async () => {
  const [old, fresh] = [await openShop(AHEAD), await openShop({ at: '2027-01-18' })]
  await old.subscribe()
  await old.runAt('2027-01-18')
  await old.payOpenInvoice('s1')
  const lost = async (until) => (await old.billing.subscriptions.previewPause('s1', { until })).paidTimeLost
  expect(await lost('2027-02-15')).toMatchObject({ until: '2027-02-15T00:00:00.000Z', days: 28, amount: 903 + 1000 })
  expect(await lost('2027-03-01')).toMatchObject({ days: 14, amount: 903 })

  await load(fresh, await exported(old))
  await fresh.billing.plans.create({ id: 'max', name: 'Max', amount: 5000, currency: 'USD', interval: 'month' })
  await fresh.billing.subscriptions.upgrade('s1', { planId: 'max' })
  // 30.00 more for each of two months, of whose 59 days 42 are left.
  expect(fresh.gateway.taken.map(({ amount }) => amount)).toEqual([4272])
  await fresh.runAt('2027-03-01')
  expect(fresh.gateway.taken.at(-1).amount).toBe(5000)
})
