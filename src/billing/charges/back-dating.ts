import { sql } from 'kysely'
import { DAY_MS, latest } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { PaymentRow } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import { causeOf, debtAccount } from '../invoices/entries.js'
import { type Cause, post } from '../ledger/post.js'

type Arrival = Pick<PaymentRow, 'reference' | 'amount' | 'currency' | 'received_at'>

/** How far back the books of some customers can take money. */
export class BackDating {
  readonly #openFrom: Date | null
  readonly #reversed: (Arrival & { booked_at: Date })[]
  /** By invoice: when a reversal last raised what it claims. */
  readonly #raisedAt: Map<string, Date>

  constructor(openFrom: Date | null, reversed: (Arrival & { booked_at: Date })[], raisedAt: Map<string, Date>) {
    this.#openFrom = openFrom
    this.#reversed = reversed
    this.#raisedAt = raisedAt
  }

  /** Call it with the debts locked. `openFrom` comes from `holdBooksOpen`. */
  static async load(tx: Transaction, openFrom: Date | null, customerIds: string[], references: string[]) {
    const { rows: reversed } = await sql<Arrival & { booked_at: Date }>`
      select reference, amount, currency, received_at, reversal.booked_at
      from payment_reversals reversal join payments using (id) where reference = any(${references})`.execute(tx.sql)
    const { rows: raised } = await sql<{ invoice_id: string; at: Date }>`
      select invoice_id, max(at) as at from ledger
      where customer_id = any(array(
          select customer_id from payment_reversals join payments using (id) where customer_id = any(${customerIds})))
        and kind in ('reversal', 'credit_applied', 'write_off') and debit in ('receivable', 'bad_debt')
      group by 1 having bool_or(kind <> 'write_off')`.execute(tx.sql)
    return new BackDating(openFrom, reversed, new Map(raised.map(({ invoice_id, at }) => [invoice_id, at])))
  }

  /** Money that was first booked by mistake stands in `cash` until its reversal, and must not be there twice. */
  bookingTime(payment: Arrival): Date {
    const isSameMoney = ({ reference, currency, amount, received_at }: Arrival) =>
      reference === payment.reference &&
      currency === payment.currency &&
      (amount === payment.amount || Math.abs(received_at.getTime() - payment.received_at.getTime()) < DAY_MS)
    return this.#reversed
      .filter(isSameMoney)
      .reduce((time, { booked_at }) => latest(time, booked_at), latest(payment.received_at, this.#openFrom))
  }

  /**
   * Books money that came at `cause.at` against an invoice. It waits as surplus until the invoice claimed at least what
   * it claims now, so no account is overdrawn at any time in between.
   */
  post(tx: Transaction, cause: Cause, invoice: InvoiceRow, amount: number): void {
    const bookedAt = cause.at ?? tx.now
    const at = latest(latest(bookedAt, invoice.issued_at), this.#raisedAt.get(invoice.id))
    const waits = at > bookedAt
    if (waits) post(tx, cause, 'cash', 'surplus', amount)
    const writtenOffAt = invoice.status === 'uncollectible' ? invoice.closed_at : null
    const cameFirst = writtenOffAt !== null && at < writtenOffAt
    const account = cameFirst ? 'receivable' : debtAccount(invoice)
    post(tx, Object.assign({}, cause, { invoiceId: invoice.id, at }), waits ? 'surplus' : 'cash', account, amount)
    // What had been paid by then was never a bad debt.
    if (cameFirst) post(tx, { ...causeOf('write_off', invoice), at: writtenOffAt }, 'receivable', 'bad_debt', amount)
  }
}
