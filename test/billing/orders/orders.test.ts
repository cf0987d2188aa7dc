import { expect, test } from 'vitest'
import { postgresTest } from '../../helpers/databases.js'
import { openVpsShop, VPS } from '../../helpers/products.js'
import { startSmtp } from '../../helpers/smtp.js'
import { deskOf } from '../../server/admin/desk.js'
import { ORIGIN, withPortal } from '../../server/portal/customer.js'
import { csv } from '../bank/statements.js'

const SERVER = { planId: 'vps-month', options: { ram: 4, site: 'ams' }, fields: { hostname: 'A.example.com' } }
const ORDER = { id: 'o1', customerId: 'c1', items: [SERVER, { planId: 'web' }] }

/** The order is 15.00 and 5.00 a month, and 3.00 once: 27.37 with 19% tax. */
async function openOrderShop(options = {}) {
  const shop = withPortal(await openVpsShop({ publicUrl: ORIGIN, ...options }))
  const { products, paymentMethods, taxRates, customers } = shop.billing
  const prices = [{ id: 'web', amount: 500, setupFee: 300, currency: 'EUR', interval: 'month' }]
  await products.create({ id: 'web', name: 'Web', provisioner: 'panel', prices })
  await taxRates.create({ name: 'VAT', percent: '19', country: 'DE' })
  await customers.update('c1', { address: { country: 'DE' }, combineInvoices: true })
  for (const id of ['card-ok', 'card-declined'])
    await paymentMethods.create({ id, customerId: 'c1', connector: 'card', instrumentId: id })
  return {
    ...shop,
    orders: shop.billing.orders,
    running: () => [...shop.panel.services.values()].filter((state) => state === 'running').length,
  }
}

test('nothing is invoiced or provisioned until a card pays, and then there is one invoice, and one a month later', async () => {
  const shop = await openOrderShop()
  const { orders } = shop
  const { id: _, ...cart } = ORDER
  const quote = await orders.quote(cart)
  const order = await orders.create(ORDER)
  expect(order).toMatchObject({ status: 'pending', total: 2737, invoiceId: null })
  expect([quote.total, ...quote.items.map(({ renewal }) => renewal.total)]).toEqual([2737, 1785, 595])
  expect(await orders.create(ORDER)).toEqual(order)
  await expect(orders.create({ ...ORDER, items: [SERVER] })).rejects.toMatchObject({ code: 'id_conflict' })
  await expect(shop.billing.subscriptions.cancel(order.subscriptionIds[0])).rejects.toThrow(
    'starts or ends with its order',
  )

  expect(await orders.pay('o1', { paymentMethodId: 'card-declined' })).toMatchObject({
    status: 'pending',
    lastDecline: expect.any(String),
  })
  await shop.runAt('2027-01-05')
  expect([shop.running(), await shop.invoices(), (await shop.billing.ledger.list()).data]).toEqual([0, [], []])
  expect((await shop.charges()).length).toBe(1)
  expect((await (await shop.service(order.subscriptionIds[0])).links).map(({ url }) => url)).toContain(order.url)

  const paid = await orders.pay('o1', { paymentMethodId: 'card-ok' })
  await orders.pay('o1', { paymentMethodId: 'card-ok' })
  await shop.run()
  expect(await shop.invoices()).toMatchObject([
    { id: paid.invoiceId, number: 'INV-000001', status: 'paid', total: 2737, periodStart: '2027-01-05T00:00:00.000Z' },
  ])
  expect(shop.panel.requests).toMatchObject([
    { options: SERVER.options, metadata: { hostname: 'a.example.com' } },
    { planId: 'web' },
  ])
  await shop.runAt('2027-02-05')
  expect((await shop.payments()).map(({ amount }) => amount)).toEqual([2737, 2380])
})

test('a wrong item is refused by its place, and nothing of the order is kept', async () => {
  const shop = await openOrderShop()
  for (const [item, message] of [
    [{ planId: 'vps-month' }, 'items.1.fields.hostname: is required'],
    [{ ...SERVER, options: { ram: 1 } }, 'items.1.options.ram: must be a whole number from 2 to 16'],
    [{ ...SERVER, fields: { hostname: 'a/b' } }, 'must be a host name'],
    [{ planId: 'pro' }, 'items.1: is in USD, and the first in EUR'],
    [{ planId: 'web', amount: 1 }, 'amount'],
  ])
    await expect(shop.orders.create({ ...ORDER, items: [SERVER, item] })).rejects.toThrow(message)
  expect(await shop.sql('select from subscriptions')).toEqual([])
})

test("a transfer finds its order by the mail's reference, in two parts, and renewals then come by invoice", async () => {
  const smtp = await startSmtp()
  const seller = { name: 'Host', iban: 'DE02120300000000202051' }
  const shop = await openOrderShop({ email: smtp.options, invoices: { seller } })
  const { number, url, subscriptionIds } = await shop.orders.create(ORDER)
  await shop.run()
  expect(smtp.received).toEqual([])
  await shop.runAfter('PT15M')
  const [{ text }] = smtp.received
  expect(text).toContain(url)
  const [reference] = /RF\d\d DP[\d ]+\d/.exec(text)
  const take = (line) => shop.billing.bankTransactions.import({ content: csv(line) })
  await take(`2027-01-01;20.00;EUR;;;${reference}`)
  await shop.run()
  expect([shop.running(), (await shop.orders.get('o1')).amountDue, await shop.attention()]).toEqual([0, 737, []])
  await take(`2027-01-01;7.37;EUR;;;Bestellung ${number.toLowerCase()}`)
  await shop.run()
  expect([shop.running(), (await shop.get(subscriptionIds[0])).collection]).toEqual([2, 'invoice'])
  expect(
    smtp.received
      .slice(1)
      .map(({ subject }) => subject.replace(/ .*/, ''))
      .sort(),
  ).toEqual(['Receipt', 'Web', 'a.example.com'])

  const other = await shop.orders.create({ ...ORDER, id: 'o2' })
  await take('2027-01-01;27.37;EUR;;;Thanks')
  const [line] = (await shop.billing.bankTransactions.list({ status: 'unmatched' })).data
  expect(line.suggestions).toMatchObject([{ invoiceNumber: other.number, grounds: 'amount' }])
  await shop.billing.bankTransactions.assign(line.id, { invoiceId: line.suggestions[0].invoiceId })
  expect((await shop.orders.get('o2')).status).toBe('paid')
})

test('a part payment that is recorded twice counts once', async () => {
  const shop = await openOrderShop()
  await shop.orders.create(ORDER)
  for (const _ of [1, 2]) await shop.billing.payments.record({ orderId: 'o1', amount: 1400, reference: 'half' })
  expect(await shop.orders.get('o1')).toMatchObject({ status: 'pending', amountPaid: 1400 })
})

test('money for an order of trials alone names no invoice, since that order never has one', async () => {
  const shop = await openOrderShop()
  const { plans, payments } = shop.billing
  await plans.create({ id: 'try', name: 'Try', amount: 900, currency: 'EUR', interval: 'month', trialDays: 60 })
  await shop.orders.create({ ...ORDER, items: [{ planId: 'try' }] })
  const transfer = { orderId: 'o1', amount: 1071, reference: 'early' }
  const payment = await payments.record(transfer)
  expect(payment).toMatchObject({ invoiceId: null, surplus: 1071 })
  expect(await payments.record(transfer)).toEqual(payment)
})

test('an unpaid order lapses and frees its coupon, its trial goes on, and late money is surplus', async () => {
  const shop = await openOrderShop()
  const { coupons, plans, payments } = shop.billing
  await coupons.create({ id: 'ONCE', amountOff: 2000, currency: 'EUR', maxRedemptions: 1 })
  await plans.create({ id: 'try', name: 'Try', amount: 900, currency: 'EUR', interval: 'month', trialDays: 60 })
  const input = { ...ORDER, items: [...ORDER.items, { planId: 'try' }], couponId: 'once' }
  const { total, subscriptionIds, expiresAt } = await shop.orders.create(input)
  const states = () => Promise.all(subscriptionIds.map(async (id) => (await shop.get(id)).status))
  expect([total, await states()]).toEqual([357, ['pending', 'pending', 'trialing']])
  await expect(shop.orders.create({ ...input, id: 'o2' })).rejects.toMatchObject({ code: 'coupon_exhausted' })
  await shop.runAt(expiresAt)
  expect([(await shop.orders.get('o1')).status, await states()]).toEqual(['expired', ['ended', 'ended', 'trialing']])
  await expect(shop.orders.pay('o1', { paymentMethodId: 'card-ok' })).rejects.toMatchObject({ code: 'order_closed' })
  expect(await payments.record({ orderId: 'o1', amount: total, reference: 'late' })).toMatchObject({ surplus: total })
  expect([await shop.invoices(), (await shop.attention()).map(({ kind }) => kind)]).toEqual([[], ['payment_surplus']])
  expect((await shop.orders.create({ ...input, id: 'o2' })).total).toBe(total)
})

test('staff approve one paid order, whose period starts then, and reject another, which is refunded', async () => {
  const smtp = await startSmtp()
  const shop = await openOrderShop({ email: smtp.options })
  await shop.billing.products.update(VPS.id, { approval: true })
  for (const id of ['o1', 'o2']) {
    await shop.orders.create({ ...ORDER, id })
    await shop.orders.pay(id, { paymentMethodId: 'card-ok' })
  }
  await shop.runAt('2027-01-03')
  await shop.runAt('2027-03-03')
  expect([shop.running(), (await shop.attention()).map(({ kind }) => kind)]).toEqual([
    0,
    ['order_approval', 'order_approval'],
  ])
  const desk = await deskOf(shop, 'support')
  expect((await desk.act('/orders/o1/approve')).text).toContain('The order is approved')
  expect((await desk.act('/orders/o2/reject', { reason: 'Looks like fraud' })).text).toContain('Rejected')
  await shop.run()
  expect(await shop.invoices()).toMatchObject([{ status: 'paid', periodStart: '2027-03-03T00:00:00.000Z' }])
  expect((await shop.billing.refunds.list()).data).toMatchObject([{ amount: 2737, status: 'succeeded' }])
  expect([shop.running(), await shop.attention()]).toEqual([2, []])
  const subjects = smtp.received.map(({ subject }) => subject).join('\n')
  expect(subjects.match(/We have your order|could not accept|awaits payment/g)).toEqual([
    'We have your order',
    'We have your order',
    'could not accept',
  ])
  expect(JSON.stringify(smtp.received)).not.toContain('fraud')
})

test('a charge whose reply is lost holds the order past its time, and then delivers it without a second one', async () => {
  const shop = await openOrderShop()
  const { expiresAt } = await shop.orders.create(ORDER)
  await shop.billing.clock.set(new Date(Date.parse(expiresAt) - 1000).toISOString())
  shop.gateway.loseNextReply()
  expect(await shop.orders.pay('o1', { paymentMethodId: 'card-ok' })).toMatchObject({ paymentInProgress: true })
  await expect(shop.orders.pay('o1', { paymentMethodId: 'card-ok' })).rejects.toMatchObject({
    code: 'charge_unresolved',
  })
  await shop.runAfter('PT2H')
  expect([shop.running(), (await shop.payments()).length]).toEqual([2, 1])
})

postgresTest(
  'two processes that place and pay one order at once make one order, one charge and one invoice',
  async () => {
    const shop = await openOrderShop()
    const buy = async ({ orders }) => {
      await orders.create(ORDER)
      await orders
        .pay('o1', { paymentMethodId: 'card-ok' })
        .catch((error) => expect(error.code).toMatch(/busy|unresolved/))
    }
    await Promise.all([shop.billing, await shop.openAnother(), await shop.openAnother()].map(buy))
    expect([await shop.charges(), await shop.invoices()].map(({ length }) => length)).toEqual([1, 1])
    await expect(
      shop.sql(
        `insert into charges select (jsonb_populate_record(it, jsonb_build_object('id', gen_random_uuid(), 'invoice_id', gen_random_uuid(), 'remote_id', null))).* from charges it`,
      ),
    ).rejects.toThrow('must be for an invoice or an order')
  },
)

test('a transfer is held for an order that only credit had paid, and delivers it when the credit has gone', async () => {
  const shop = await openOrderShop()
  const { credits, payments, products } = shop.billing
  const credit = { customerId: 'c1', amount: 2737, currency: 'EUR' }
  await products.update(VPS.id, { approval: true })
  await credits.grant(credit)
  await shop.orders.create(ORDER)
  await shop.orders.pay('o1', { paymentMethodId: 'card-ok' })
  expect([(await shop.orders.get('o1')).status, shop.gateway.taken]).toEqual(['paid', []])
  await payments.record({ orderId: 'o1', amount: 2737, reference: 'transfer' })
  expect((await shop.attention()).map(({ kind }) => kind)).toEqual(['order_approval'])
  await credits.withdraw(credit)
  await shop.orders.approve('o1')
  await shop.run()
  expect([shop.running(), await shop.attention()]).toEqual([2, []])
})
