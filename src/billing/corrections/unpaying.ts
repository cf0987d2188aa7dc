import { sql } from 'kysely'
import { sumOf } from '../../calc/money.js'
import { latest } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { Account, LedgerRow, PaymentRow } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import { byDocument, type Debt, type Debts, emitForAll, isAny, owedOn } from '../charges/debts.js'
import { causeOfPayment } from '../charges/payments.js'
import { isPayable } from '../invoices/close.js'
import { byNumber, documentIdOf } from '../invoices/combined.js'
import { causeOf } from '../invoices/entries.js'
import { isUpgradeOffer } from '../invoices/offers.js'
import type { Balances } from '../ledger/balances.js'
import { post } from '../ledger/post.js'
import { endOfGrace, hasHold, isComing, type Locked, openInvoices } from '../subscriptions/locked.js'
import { noteIfComing } from '../subscriptions/transitions.js'
import { refuseWhileCharging } from './invoices.js'
import type { LockedPayment } from './locked-payment.js'
import { reopenDebts } from './reopened-debts.js'

/** What the ledger says of an invoice. */
interface Past {
  /** What its credit notes gave to the customer's balance, and no reversal has taken back. */
  given: number
  /** The credit that went towards it after the payment came, and that no reversal has taken back. */
  spent: number
  /** The part of `spent` that is the payment's own shortfall. */
  carried: number
  wasWrittenOff: boolean
}

/** What one part of an invoice loses: money of the payment itself, and credit that the payment had brought. */
interface Loss extends Debt, Past {
  money: number
  credit: number
}

/** Follows a reversed payment's money to wherever it has gone since, and makes that a debt again. */
export class Unpaying {
  readonly #tx: Transaction
  readonly #payment: PaymentRow
  readonly #hadSurplus: boolean
  readonly #batch: Locked[]
  readonly #balances: Balances

  constructor(tx: Transaction, { payment, surplus }: LockedPayment, batch: Locked[], balances: Balances) {
    this.#tx = tx
    this.#payment = payment
    this.#hadSurplus = surplus > 0
    this.#batch = batch
    this.#balances = balances
  }

  /** The caller has posted the opposite of each of the payment's `entries`. Returns the ids of the invoices that it issues. */
  async undo(entries: (LedgerRow & { id: number })[]): Promise<string[]> {
    const credited = (account: Account, invoiceId: string | null) =>
      sumOf(entries, (entry) => (entry.credit === account && entry.invoice_id === invoiceId ? entry.amount : 0))
    const parts = await this.#withPast(entries[0]?.id ?? 0)
    const before = this.#balances.of(this.#payment)
    this.#balances.add(this.#payment, -credited('customer_balance', null))
    for (const part of parts) {
      const recovered = credited('bad_debt', part.invoice.id)
      post(this.#tx, causeOf('write_off', part.invoice), 'receivable', 'bad_debt', recovered)
      part.money = credited('receivable', part.invoice.id) + recovered
      this.#takeFromCredit(part)
    }
    this.#unspendCredit(parts, Math.min(0, before))

    const losses = parts.filter(({ money, credit }) => money + credit > 0)
    const hadFunds = this.#hadSurplus || this.#balances.of(this.#payment) < before
    for (const locked of this.#batch) if (hadFunds || losses.some((loss) => loss.locked === locked)) renewGrace(locked)
    const issued: string[] = []
    for (const ofInvoice of byDocument(losses)) {
      const { own, rest } = sortByWay(ofInvoice)
      for (const loss of own) this.#claimAgain(loss)
      if (isAny(own)) this.#announce(own, own[0])
      if (isAny(rest)) issued.push(await this.#claimOnNewInvoice(rest))
    }
    return issued
  }

  async #withPast(firstEntryId: number): Promise<Loss[]> {
    const { id, customer_id, currency } = this.#payment
    const toBalance = sql`((credit = 'customer_balance')::int - (debit = 'customer_balance')::int) * amount`
    const sumWhere = (test: unknown) => sql`coalesce(sum(${toBalance}) filter (where ${test}), 0)::bigint`
    const { rows } = await sql<Past & { id: string }>`
      select invoice_id as id, bool_or(kind = 'write_off') as "wasWrittenOff",
        ${sumWhere(sql`kind = 'credit_note' or kind = 'reversal' and source_id is null`)} as given,
        -${sumWhere(sql`ledger.id > ${firstEntryId} and (kind = 'credit_applied' or kind = 'reversal' and source_id is not null)`)} as spent,
        -${sumWhere(sql`kind = 'credit_applied' and source_id = ${id}`)} as carried
      from ledger where customer_id = ${customer_id} and currency = ${currency} and invoice_id is not null
      group by 1`.execute(this.#tx.sql)
    const pasts = new Map(rows.map(({ id, ...past }) => [id, past]))
    return this.#batch
      .flatMap((locked) =>
        locked.invoices.flatMap((invoice) => {
          const past = pasts.get(invoice.id)
          return past ? { locked, invoice, ...past, money: 0, credit: 0 } : []
        }),
      )
      .sort((a, b) => byNumber(a.invoice, b.invoice))
  }

  /** A void or a credit note has turned the money into credit, so that is where it is missing. */
  #takeFromCredit(part: Loss): void {
    const { invoice } = part
    const amount = invoice.status === 'void' ? part.money : Math.max(0, Math.min(part.money, part.given))
    post(this.#tx, this.#causeOn(invoice), 'customer_balance', 'receivable', amount)
    this.#balances.add(invoice, -amount)
    part.money -= amount
  }

  /** What the balance now lacks had paid later invoices, the newest first. A shortfall that is still carried goes back too. */
  #unspendCredit(parts: Loss[], floor: number): void {
    const take = (part: Loss, most: number, downTo: number) => {
      const amount = Math.max(0, Math.min(most, downTo - this.#balances.of(part.invoice)))
      part.credit += amount
      this.#balances.add(part.invoice, amount)
    }
    const standing = parts.filter(({ invoice }) => invoice.status !== 'void' && !invoice.withdrawn_at).reverse()
    for (const part of standing) take(part, part.spent - part.carried, floor)
    for (const part of standing) take(part, Math.min(part.carried, part.spent), 0)
  }

  #claimAgain({ locked, invoice, money, credit, wasWrittenOff }: Loss): void {
    const tx = this.#tx
    refuseWhileCharging(locked, invoice)
    post(tx, causeOf('credit_applied', invoice), 'receivable', 'customer_balance', credit)
    invoice.amount_paid -= money
    invoice.credit_applied -= credit
    invoice.amount_due += money + credit
    const isGivenUp =
      wasWrittenOff || (invoice.kind === 'dispute' && !isPayable(invoice) && locked.row.status === 'ended')
    if (isGivenUp) post(tx, causeOf('write_off', invoice), 'bad_debt', 'receivable', money + credit)
    if (isPayable(invoice)) return
    invoice.status = isGivenUp ? 'uncollectible' : 'open'
    invoice.closed_at = isGivenUp ? tx.now : null
    invoice.overdue_at = latest(tx.now, invoice.due_at)
    invoice.remind_at = null
    noteIfComing(locked, invoice)
  }

  async #claimOnNewInvoice(losses: [Loss, ...Loss[]]): Promise<string> {
    const tx = this.#tx
    for (const { invoice, money, credit } of losses) {
      // The source tells it from money that is taken out of the credit.
      post(tx, { ...this.#causeOn(invoice), sourceId: this.#payment.id }, 'receivable', 'customer_balance', credit)
      post(tx, causeOf('invoice', invoice), 'disputed', 'receivable', money + credit)
    }
    const shares = losses.map(({ locked, invoice, money, credit }) => ({ locked, invoice, amount: money + credit }))
    const reopened = await reopenDebts(shares, this.#balances, 'reversal')
    this.#announce(reopened, losses[0])
    return reopened[0].invoice.id
  }

  #announce(debts: Debts, original: Debt): void {
    const { id: paymentId, currency } = this.#payment
    const ids = { invoiceId: documentIdOf(debts[0].invoice), originalId: documentIdOf(original.invoice), paymentId }
    emitForAll(debts, 'invoice.reopened', { ...ids, amount: owedOn(debts), currency })
  }

  #causeOn({ id }: InvoiceRow) {
    return { ...causeOfPayment('reversal', this.#payment), invoiceId: id }
  }
}

/** An invoice claims its `own` money again, unless paying it has moved its service on. That stays, and a new one takes the `rest`. */
function sortByWay(parts: Loss[]): { own: Loss[]; rest: Loss[] } {
  const canClaim = ({ locked, invoice, wasWrittenOff }: Loss) => {
    const { row } = locked
    if (isPayable(invoice) || (invoice.kind !== 'period' && invoice.kind !== 'upgrade')) return true
    if (invoice.withdrawn_at) return false
    // A domain's renewal waits for a debt only on a new invoice.
    if (!isComing(row, invoice)) return wasWrittenOff && !row.domain
    const isBuiltOn = row.coming?.upgradeIds || row.deferred || openInvoices(locked).some(isUpgradeOffer)
    return !isBuiltOn && invoice.amount_credited === 0
  }
  // Once the customer gets a new invoice, they look to that for all that had been paid.
  const own = parts.every(canClaim) ? parts : parts.filter(({ invoice }) => isPayable(invoice))
  return { own, rest: parts.filter((part) => !own.includes(part)) }
}

/** For a service that still runs although a debt is overdue, perhaps only because this money seemed to cover it. */
function renewGrace(locked: Locked): void {
  const { row, tx } = locked
  if (row.billing_state !== 'past_due' || !row.suspend_at || hasHold(row, 'non_payment')) return
  row.grace_until = endOfGrace(locked, tx.now)
}
