import { z } from 'zod'
import type { BankTransactionRow } from '../../db/rows/bank.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { lockBank } from '../corrections/bank-line.js'
import { lockPayment } from '../corrections/locked-payment.js'
import { reverseWithin } from '../corrections/reversals.js'
import type { Engine } from '../engine/engine.js'
import { emit } from '../events/emit.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { getInvoiceDocument } from '../invoices/queries.js'
import { findOrderRow } from '../orders/queries.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { IS_UNACCOUNTED } from './by-hand.js'
import { isProvider } from './parties.js'
import { type BankTransaction, getBankTransaction } from './queries.js'
import { suggestHolder } from './suggestions.js'
import { bookLines, factsOf, markMatched } from './transfers.js'

export const assignInput = z
  .strictObject({
    /** Or that of a suggestion for an order. */
    invoiceId: field.id.optional(),
    orderId: field.id.optional(),
    /** Alone: it pays what the customer owes, and the rest stays on their account. */
    customerId: field.id.optional(),
    /** The money was recorded by hand as this payment, so nothing is booked. */
    paymentId: field.id.optional(),
  })
  .refine(
    (it) => !!it.paymentId !== !!(it.invoiceId ?? it.orderId ?? it.customerId),
    'Give an invoiceId, an orderId, a customerId or a paymentId',
  )
type Target = z.output<typeof assignInput>

async function decide(
  engine: Engine,
  id: string,
  decision: (tx: Transaction, row: BankTransactionRow) => Promise<void> | void,
): Promise<BankTransaction> {
  await transactWithStanding(engine, async (tx) => {
    await lockBank(tx)
    const row = await getRow(tx.sql, 'bank_transactions', id)
    tx.track('bank_transactions', [row])
    await decision(tx, row)
  })
  return getBankTransaction(engine, id)
}

function refuseMatched({ payment_id }: BankTransactionRow): never {
  const problem = `It is already booked as the payment ${payment_id}. If that is wrong, reverse the payment first`
  throw new DuecycleError('bank_transaction_settled', problem)
}

/** Books a credit that waits or was ignored. A repeat changes nothing. */
export function assignBankTransaction(engine: Engine, id: string, input: z.input<typeof assignInput>) {
  return decide(engine, id, async (tx, row) => {
    const target = parse(assignInput, input)
    if (row.amount <= 0) throw new DuecycleError('invalid_input', 'A debit pays nothing, so it cannot be assigned')
    if (row.cause === 'returned')
      throw new DuecycleError('bank_transaction_settled', 'The bank has taken this money back')
    const { customerId, invoiceId } = await resolve(tx, row, target)
    if (row.payment_id) {
      const payment = await getRow(tx.sql, 'payments', row.payment_id)
      const isSame = target.paymentId ? target.paymentId === payment.id : !invoiceId || invoiceId === payment.invoice_id
      return isSame && customerId === row.customer_id ? undefined : refuseMatched(row)
    }
    if (target.paymentId) await link(tx, row, target.paymentId)
    else await bookLines(engine, tx, [{ row, customerId, invoiceIds: invoiceId ? [invoiceId] : [], by: 'staff' }])
    if (row.counterparty_account && !isProvider(row.counterparty_name)) await suggestHolder(tx.sql, row, customerId)
  })
}

async function resolve(
  tx: Transaction,
  row: BankTransactionRow,
  { invoiceId, orderId, customerId, paymentId }: Target,
) {
  if (paymentId) return { customerId: (await getRow(tx.sql, 'payments', paymentId)).customer_id }
  if (!invoiceId && !orderId) return { customerId: (await getRow(tx.sql, 'customers', customerId as string)).id }
  const order = orderId ? await getRow(tx.sql, 'orders', orderId) : await findOrderRow(tx.sql, invoiceId as string)
  const invoice = order ? { ...order, id: order.invoice_id } : await getInvoiceDocument(tx.sql, invoiceId as string)
  if (invoice.currency !== row.currency)
    throw new DuecycleError('currency_mismatch', `The invoice is in ${invoice.currency}, not ${row.currency}`)
  if (customerId && customerId !== invoice.customer_id)
    throw new DuecycleError('invalid_input', 'customerId: the invoice belongs to another customer')
  return { customerId: invoice.customer_id, invoiceId: invoice.id }
}

async function link(tx: Transaction, row: BankTransactionRow, paymentId: string): Promise<void> {
  const { payment } = await lockPayment(tx, paymentId)
  const free = tx.sql.selectFrom('payments').select('id').where('id', '=', paymentId).where(IS_UNACCOUNTED)
  if (!(await free.executeTakeFirst())) {
    const problem = 'paymentId: came through a gateway, was reversed, or belongs to another bank transaction'
    throw new DuecycleError('invalid_input', problem)
  }
  markMatched(tx, { row, customerId: payment.customer_id, by: 'linked' }, paymentId)
}

function setAside(tx: Transaction, row: BankTransactionRow, cause: BankTransactionRow['cause'], reason?: string) {
  Object.assign(row, { status: 'ignored', cause, customer_id: null, payment_id: null, suggestions: [] })
  emit(tx, 'bank_transaction.ignored', row, { ...factsOf(row), cause }, reason)
}

/** It is no customer's payment, or it is in the books already. A credit can still be assigned afterwards. */
export function ignoreBankTransaction(engine: Engine, id: string, input: z.input<typeof reasonInput> = {}) {
  return decide(engine, id, (tx, row) => {
    const { reason } = parse(reasonInput, input)
    if (row.status === 'matched') refuseMatched(row)
    if (row.status === 'unmatched') setAside(tx, row, row.cause === 'payout' ? 'payout' : 'staff', reason)
  })
}

/** The debit does take back the credit that was proposed: its payment is reversed, and both lines are set aside. */
export function confirmReturn(engine: Engine, id: string) {
  return decide(engine, id, async (tx, row) => {
    if (row.amount > 0 || !row.related_id)
      throw new DuecycleError('invalid_input', 'This transaction is not proposed as the return of another')
    if (row.cause === 'returned') return
    const credit = await getRow(tx.sql, 'bank_transactions', row.related_id)
    if (credit.cause === 'returned')
      throw new DuecycleError('bank_transaction_settled', 'Another debit has already taken that money back')
    if (credit.payment_id)
      await reverseWithin(engine, tx, credit.payment_id, { reason: 'The bank took the transfer back' })
    tx.track('bank_transactions', [credit])
    for (const line of [credit, row]) setAside(tx, line, 'returned')
  })
}
