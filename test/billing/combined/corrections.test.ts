import { expect, test } from 'vitest'
import { addPlan, expectRefusal, statuses } from '../timeline.js'
import { openAccount } from './account.js'

/** Three services at 20.00, 20.00 and 60.00, renewed on one invoice. */
async function renewed(options = {}) {
  const shop = await openAccount({ gap: null, ...options })
  await shop.billing.subscriptions.update('s3', { unitAmount: 6000 })
  await shop.runAt('2027-02-01')
  const [invoice] = await shop.renewals()
  const again = () => shop.billing.invoices.get(invoice.id)
  const notes = async () => (await shop.billing.creditNotes.list({ invoiceId: invoice.id })).data
  return { shop, billing: shop.billing, invoice, again, notes, payment: (await shop.payments()).at(-1) }
}

const unpaid = (options) => renewed({ fields: { collection: 'invoice' }, ...options })
const byService = ({ lines }) => lines.map(({ subscriptionId, amount }) => `${subscriptionId} ${amount}`)
const owed = ({ parts }) => parts.map(({ amountDue }) => amountDue)

test('a credit note is spread over the parts under one number, or is for one of them', async () => {
  const { shop, billing, invoice, again, notes } = await unpaid()
  const request = { id: 'n1', invoiceId: invoice.id, amount: 1001 }
  const spread = await billing.creditNotes.create(request)
  expect(spread).toMatchObject({ id: 'n1', number: 'CN-000001', invoiceId: invoice.id, total: 1001 })
  expect(byService(spread)).toEqual(['s1 200', 's2 200', 's3 601'])
  expect(await billing.creditNotes.create(request)).toEqual(spread)

  const one = await billing.creditNotes.create({ invoiceId: invoice.id, subscriptionId: 's2' })
  expect(one).toMatchObject({ number: 'CN-000002', invoiceId: invoice.id, subscriptionId: 's2', total: 1800 })
  expect(owed(await again())).toEqual([1800, 0, 5399])
  expect(await notes()).toEqual([spread, one])
  expect((await billing.creditNotes.list({ subscriptionId: 's3' })).data).toEqual([spread])
  expect((await shop.events()).filter(({ type }) => type === 'credit_note.issued')).toHaveLength(2)

  const tooMuch = billing.creditNotes.create({ invoiceId: invoice.id, subscriptionId: 's1', amount: 1801 })
  await expectRefusal(tooMuch, 'credit_exceeded', '18.00')
  await expectRefusal(
    billing.creditNotes.create({ invoiceId: invoice.id, subscriptionId: 's9' }),
    'invalid_input',
    's9',
  )
})

test("a refund gives back one service's part, or a share of all", async () => {
  const { shop, billing, notes, payment } = await renewed()
  await billing.refunds.create({ paymentId: payment.id, subscriptionId: 's2' })
  await billing.refunds.create({ paymentId: payment.id, amount: 4000 })
  expect(shop.gateway.refunded.map(({ amount }) => amount)).toEqual([2000, 4000])
  const [one, spread] = await notes()
  expect([one.subscriptionId, one.total, byService(spread)]).toEqual(['s2', 2000, ['s1 1000', 's3 3000']])
  const tooMuch = billing.refunds.create({ paymentId: payment.id, subscriptionId: 's1', amount: 1001 })
  await expectRefusal(tooMuch, 'refund_exceeded', '10.00')
})

test('a dispute reopens the debt on one invoice, and a win pays it', async () => {
  const { shop, billing, invoice, payment } = await renewed()
  const ofOne = await billing.disputes.record({
    paymentId: payment.id,
    reference: 'a',
    amount: 2000,
    subscriptionId: 's2',
  })
  expect(await shop.column('billingState')).toEqual(['current', 'past_due', 'current'])
  const ofRest = await billing.disputes.record({ paymentId: payment.id, reference: 'b', amount: 8000 })
  const [, first, second] = await shop.renewals()
  expect([ofOne.invoiceIds, ofRest.invoiceIds]).toEqual([[first.id], [second.id]])
  expect([first.replacesId, second.replacesId, owed(second)]).toEqual([invoice.id, invoice.id, [2000, 6000]])
  await billing.disputes.win(ofRest.id)
  await billing.disputes.win(ofOne.id)
  expect(statuses(await shop.renewals())).toEqual(['paid', 'paid', 'paid'])
})

test('a whole invoice is voided, and what is left of one is credited', async () => {
  const { shop, billing, invoice, notes } = await unpaid()
  const second = await billing.invoices.reissue(invoice.id)
  expect(second).toMatchObject({ number: 'INV-000005', replacesId: invoice.id, total: 10_000 })
  expect([await shop.eventsAbout(invoice), await notes()]).toEqual([['invoice.issued', 'invoice.voided'], []])

  await billing.payments.record({ invoiceId: second.id, amount: 2500, reference: 'short' })
  const third = await billing.invoices.reissue(second.id)
  expect([third.total, third.creditApplied, owed(third)]).toEqual([8000, 500, [1500, 6000]])
  expect(await billing.invoices.get(second.id)).toMatchObject({ status: 'paid', amountCredited: 8000 })

  await billing.invoices.void(third.id, { subscriptionId: 's3' })
  await expectRefusal(billing.invoices.void(third.id, { subscriptionId: 's3' }), 'invoice_closed', 'The part is')
  const last = await billing.invoices.writeOff(third.id)
  expect([last.status, last.amountDue]).toEqual(['uncollectible', 1500])
  await shop.run()
  expect(await shop.column('nextBillingAt')).toEqual(Array(3).fill('2027-03-01T00:00:00.000Z'))
  expect(await shop.renewals()).toHaveLength(3)
})

test('a domain that is given up leaves the invoice, and is not renewed', async () => {
  const renewals = []
  const main = { expiry: async () => '2027-02-15', renew: async (request) => void renewals.push(request) }
  const shop = await openAccount({ count: 1, gap: null, fields: { collection: 'invoice' }, registrars: { main } })
  await addPlan(shop, 'com', 1200, { interval: 'year' })
  const { name } = await shop.billing.domains.create({
    ...{ name: 'example.com', customerId: 'c1', planId: 'com', expiresAt: '2027-02-15', registrar: 'main' },
    ...{ collection: 'invoice', connector: 'card', instrumentId: 'card-ok' },
  })
  await shop.runAt('2027-02-01')
  await shop.billing.domains.update(name, { autoRenew: false })
  expect(await shop.renewals()).toMatchObject([{ status: 'open', total: 3200, amountCredited: 1200, amountDue: 2000 }])
  await shop.payOpenInvoice('s1')
  await shop.run()
  expect(renewals).toEqual([])
})

test('a part that is voided before its period passes the audit, and the period is waived at its start', async () => {
  const shop = await openAccount({ gap: null, fields: { invoiceAhead: 'P14D' } })
  await shop.runAt('2027-01-20')
  const [invoice] = await shop.renewals()
  await shop.billing.invoices.void(invoice.id, { subscriptionId: 's2' })
  expect((await shop.billing.audit()).findings).toEqual([])
  await shop.runAt('2027-02-01')
  expect(shop.amountsTaken()).toEqual([4000])
  expect(await shop.column('nextBillingAt')).toEqual(Array(3).fill('2027-03-01T00:00:00.000Z'))
})

test('the audit accepts an invoice that a reversal opened again, and that was then paid a second time', async () => {
  const shop = await openAccount({ fields: { invoiceAhead: 'P14D' } })
  const { payments } = shop.billing
  await shop.runAt('2027-01-19')
  const [invoice] = await shop.renewals()
  const pay = (reference) => payments.record({ invoiceId: invoice.id, amount: invoice.total, reference })
  await payments.reverse((await pay('mistake')).id, { reason: 'Not theirs' })
  await pay('theirs')
  expect(await shop.eventsAbout(invoice)).toEqual([
    'invoice.issued',
    'invoice.paid',
    'invoice.reopened',
    'invoice.paid',
  ])
})
