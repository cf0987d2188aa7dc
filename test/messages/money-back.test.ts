import { expect, test } from 'vitest'
import { exported, load } from '../files/import/files.js'
import { openShop } from '../helpers/shop.js'
import { startSmtp } from '../helpers/smtp.js'
import { openPortalShop } from '../server/portal/customer.js'

const told = async ({ billing }, kinds) =>
  (await billing.mail.list()).data
    .filter(({ kind }) => kinds.includes(kind))
    .map(({ subscriptionId, kind, status }) => `${subscriptionId} ${kind} ${status}`)

test('a cancellation is confirmed once, with the end of what is prepaid, and not after it was taken back', async () => {
  const shop = await openPortalShop({ email: { confirmations: true } })
  const { subscriptions, mail } = shop.billing
  for (const id of ['prepaid', 'refunded']) await shop.subscribe({ id, invoiceAhead: 'P20D' })
  for (const id of ['resumed', 'overtaken']) await shop.subscribe({ id })
  await shop.subscribe({ id: 'unpaid', collection: 'invoice', grace: 'P1Y' })
  await shop.subscribe({ id: 'pending', instrumentId: null })
  await subscriptions.end('pending')
  await shop.runAt('2027-01-20')
  await shop.payOpenInvoice('prepaid')
  const { id: paymentId } = await shop.payOpenInvoice('refunded')
  for (const id of ['prepaid', 'refunded', 'resumed', 'overtaken', 'unpaid']) await subscriptions.cancel(id)
  await shop.billing.refunds.create({ paymentId })
  await subscriptions.resume('resumed')
  await subscriptions.end('overtaken')
  await shop.run()

  expect(await told(shop, ['cancelled', 'ended'])).toEqual([
    'prepaid cancelled kept',
    'refunded cancelled dropped',
    'resumed cancelled dropped',
    'overtaken cancelled dropped',
    'unpaid ended kept',
    'overtaken ended kept',
  ])
  await shop.billing.clock.runUntil('2027-03-02')
  expect((await told(shop, ['ended'])).slice(2)).toEqual(['refunded ended kept'])
  const [{ id }] = (await mail.list({ kind: 'cancelled' })).data
  expect((await mail.get(id)).text).toContain('It ends on 1 March 2027')
  expect(await shop.get('prepaid')).toMatchObject({ endedAt: '2027-03-01T00:00:00.000Z' })
})

test('further addresses get each document of a combined invoice and no link, and the customer hears of the refund', async () => {
  const smtp = await startSmtp()
  const shop = await openPortalShop({ email: { ...smtp.options, confirmations: true } })
  const { customers, refunds } = shop.billing
  const details = await (await shop.portal()).click('Billing details')
  expect((await details.press('Save', { billingEmails: 'books' })).text).toContain('Send copies to: must be an email')
  await details.press('Save', { billingEmails: 'books@example.com; C1@example.com, BOOKS@example.com' })
  expect(await customers.update('c1', { combineInvoices: true })).toMatchObject({
    billingEmails: ['books@example.com', 'C1@example.com'],
  })
  for (const _ of [1, 2]) await shop.subscribe({ trialDays: 1 })
  await shop.runAfter('P1D')
  const [payment] = await shop.payments()
  await refunds.create({ paymentId: payment.id, amount: 3000 })
  await shop.subscribe({ collection: 'invoice' })
  await shop.run()

  const to = (address) => smtp.received.filter(({ recipients }) => `${recipients}` === address)
  const files = (mails) =>
    mails.map(({ subject, attachments }) => `${subject}: ${attachments.map((it) => it.filename)}`).sort()
  const both = ['Invoice INV-000002 for Pro: INV-000002.pdf', 'Receipt for invoice INV-000001: INV-000001.pdf']
  expect(files(to('books@example.com'))).toEqual(['Credit note CN-000001: CN-000001.pdf', ...both])
  expect(files(to('c1@example.com'))).toEqual([...both, 'We have refunded 30.00 USD: CN-000001.pdf'])
  expect(new Set(smtp.received.map(({ messageId }) => messageId)).size).toBe(6)
  const hasLink = ({ text, html }) => `${text}${html}`.includes('/portal')
  expect(smtp.received.filter(hasLink).map(({ recipients }) => recipients)).toEqual([['c1@example.com']])
  expect(to('books@example.com').find(({ subject }) => subject.startsWith('Credit')).text).toContain(
    '30.00 USD off invoice INV-000001',
  )

  const fresh = await openShop({ at: '2027-01-02' })
  await customers.create({ id: 'c2', email: 'c2@example.com', billingEmails: ['a@example.com', 'b@example.com'] })
  await shop.subscribe({ customerId: 'c2' })
  await load(fresh, await exported(shop))
  expect(await fresh.billing.customers.get('c2')).toMatchObject({ billingEmails: ['a@example.com', 'b@example.com'] })

  const copy = (await shop.billing.mail.list({ kind: 'invoice' })).data.find((mail) => mail.to.startsWith('books'))
  const again = await shop.billing.mail.resend(copy.id)
  expect([again.to, hasLink(again)]).toEqual(['books@example.com', false])
  await customers.update('c1', { billingEmails: [] })
  await shop.run()
  expect(await shop.billing.mail.get(again.id)).toMatchObject({ status: 'dropped' })
})

test('the mail of a second refund has the credit note of the one that failed', async () => {
  const smtp = await startSmtp()
  const shop = await openPortalShop({ email: { ...smtp.options, confirmations: true } })
  const [{ id: paymentId }] = await shop.payments(await shop.subscribe())
  shop.gateway.refunds.onNextCall(async () => ({ status: 'failed', message: 'The card is closed', hard: true }))
  for (const status of ['failed', 'succeeded'])
    expect(await shop.billing.refunds.create({ paymentId })).toMatchObject({ status })
  await shop.run()
  expect(smtp.received.filter(({ subject }) => subject.startsWith('We have refunded'))).toMatchObject([
    { attachments: [{ filename: 'CN-000001.pdf' }] },
  ])
})
