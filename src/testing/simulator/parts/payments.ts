import { DAY_MS } from '../../../calc/time.js'
import type { InvoiceDocument } from '../../../db/rows/invoices.js'
import { STANDING_ORDER } from '../models/diary.js'
import type { Work, World } from '../world.js'
import { payThroughBank } from './bank.js'
import type { Part, Subject } from './part.js'

/** As the customer has it: all of a combined one. */
export async function unpaidInvoice(world: World, subscriptionId: string): Promise<InvoiceDocument | undefined> {
  const [invoice] = await world.look((books) =>
    books.rows<InvoiceDocument>(
      `select document.* from invoices join invoice_documents document using (number)
      where invoices.subscription_id = $1 and invoices.status in ('open', 'uncollectible') order by invoices.status, number`,
      [subscriptionId],
    ),
  )
  return invoice
}

/** The money is in the merchant's bank from here on, so the transfer is entered until the books confirm it. */
export async function payByTransfer(
  world: World,
  { id }: Pick<Subject, 'id'>,
  share = 1,
  { shortBy = 0, receivedAt }: { shortBy?: number; receivedAt?: string } = {},
): Promise<void> {
  const invoice = await unpaidInvoice(world, id)
  if (!invoice) return
  if (world.setting.bank && !world.calm && world.random.chance(0.7))
    return payThroughBank(world, id, invoice, Math.ceil(invoice.amount_due * share))
  const { transfers } = world.diary
  const { customer_id: customerId, currency } = invoice
  const amount = Math.max(1, Math.ceil(invoice.amount_due * share) - shortBy)
  const payment = { reference: `transfer-${transfers.length + 1}`, amount, receivedAt }
  const namesInvoice = world.calm || world.random.chance(0.8)
  const transfer = { ...payment, customerId, currency, clears: namesInvoice && share >= 1 ? invoice.id : null }
  transfers.push(transfer)
  const [sentAt, wasCredited] = [world.now, invoice.amount_paid + invoice.amount_due < invoice.total]
  await world.enter(
    id,
    `customer pays ${payment.amount} for ${invoice.id} by ${payment.reference}`,
    async (billing) => {
      const onAccount = () => billing.payments.record({ ...payment, customerId, currency })
      if (!namesInvoice) return onAccount()
      // The credit that paid the rest may have come from a change that the restore has lost.
      if (wasCredited && world.backup.hasForgotten(sentAt)) transfer.clears = null
      return billing.payments.record({ ...payment, invoiceId: invoice.id }).catch((error) => {
        if (error.code !== 'not_found' || !world.backup.hasForgotten(+invoice.issued_at)) throw error
        // On account, it may go to other invoices.
        transfer.clears = null
        return onAccount()
      })
    },
  )
}

const STANDING_AMOUNT = 1500

export function recordStandingOrder(world: World, { id, customerId }: Subject, paymentId: string, distinct: boolean) {
  const payment = { id: paymentId, customerId, amount: STANDING_AMOUNT, currency: 'EUR', reference: STANDING_ORDER }
  const what = `standing order ${paymentId} is recorded${distinct ? ' as distinct' : ''}`
  // Entered again in one sitting, several would look like retries of the first.
  const work: Work<unknown> = ({ payments }) =>
    payments.record({ ...payment, distinct: distinct || world.backup.isRecovering })
  return world.enter(id, what, work)
}

/** The same reference and amount every few weeks, whether or not anything is owed. */
async function startStandingOrder(world: World, subject: Subject): Promise<void> {
  const { diary, random } = world
  if (diary.standingOrders.has(subject.customerId)) return
  diary.standingOrders.add(subject.customerId)
  const distinct = random.chance(0.5)
  for (let count = 0; count < 3 && !world.calm; count++) {
    const reference = `transfer-${diary.transfers.length + 1}`
    diary.transfers.push({
      reference,
      customerId: subject.customerId,
      amount: STANDING_AMOUNT,
      currency: 'EUR',
      clears: null,
    })
    await recordStandingOrder(world, subject, reference, distinct)
    await world.scheduler.sleep(random.between(3 * DAY_MS, 20 * DAY_MS))
  }
}

export const payments: Part = {
  actions: {
    'pay by transfer': (world, subject) => payByTransfer(world, subject),
    'pay the wrong amount': (world, subject) => payByTransfer(world, subject, world.random.pick([0.4, 1.5])),
    'start a standing order': startStandingOrder,
    'pay now': (world, { id }) =>
      world.request(id, 'customer presses "pay now"', (billing) => billing.subscriptions.retryNow(id)),
  },
}
