import { addMs, DAY_MS, latest } from '../../calc/time.js'
import type { AttemptRow, ChargePart, ChargeRow } from '../../db/rows/money.js'
import { requireAdapter } from '../engine/engine.js'
import { documentIdOf } from '../invoices/combined.js'
import { documentNumber } from '../invoices/queries.js'
import { asSharedKey, documentOfCharge } from '../subscriptions/charge-parts.js'
import { type CycleLock, takeCycleLock } from '../subscriptions/cycle-lock.js'
import { byAge, type Locked } from '../subscriptions/locked.js'
import { newAttempt } from './attempts.js'
import { byDocument, type Debt, type Debts, emitForAll, membersIn, owedOn } from './debts.js'

/** A gateway call that a committed transaction has stamped. */
export interface GatewayCall {
  action: 'send' | 'lookup' | 'cancel'
  charge: ChargeRow
  claimedAt: Date
  /** A decline may give a backup its turn. */
  hasBackup?: boolean
  /** A page is closed only for its age. */
  stillOwed?: boolean
  /** Its subscriptions as that transaction left them, which saves reading them again. They must show every write made there. */
  claim?: Locked[]
}

/** Opens the next attempt at the debts, as one charge to the first one's instrument, and takes the cycle locks for its call. */
export function openCharge(
  debts: Debts,
  cycleLock: CycleLock,
  checkout: ChargeRow['checkout'] = null,
  payer: Pick<Locked['row'], 'connector' | 'remote_customer_id'> & { instrument_id?: string | null } = debts[0].locked
    .row,
): GatewayCall {
  const [{ locked, invoice: first }] = debts
  const { engine, tx } = locked
  const gateway = requireAdapter(engine.connectors, 'connector', payer.connector ?? '')
  for (const { invoice } of debts) {
    // A hosted page is the customer's own try, and leaves the schedule of retries as it is.
    if (!checkout) invoice.next_attempt_at = null
    invoice.overdue_at ??= latest(addMs(tx.now, DAY_MS), invoice.due_at)
  }
  const moreInvoices = debts.length > 1 ? byDocument(debts).length - 1 : 0
  const statement: ChargeRow['statement'] = { seller: engine.policy.sellerName, invoiceNumber: documentNumber(first) }
  // A new invoice gets its number as it is written, which is just before the charge.
  tx.onceNumbered(() => {
    statement.invoiceNumber = documentNumber(first)
  })
  if (moreInvoices > 0) statement.moreInvoices = moreInvoices
  const request = { amount: owedOn(debts), currency: first.currency, statement }
  const isShared = debts.length > 1 || first.document_id !== null
  const key = isShared ? asSharedKey(engine.runtime.newId()) : engine.runtime.newId()
  const charge = insertCharge(oldestFirst(debts), newAttempt(key, gateway, request, tx.now), {
    instrument_id: checkout ? '' : (payer.instrument_id ?? '').trim(),
    remote_customer_id: payer.remote_customer_id,
    checkout,
  })
  for (const { locked: member } of debts) takeCycleLock(member, cycleLock)
  emitForAll(debts, 'charge.opened', chargeFacts(charge))
  return { action: 'send', charge, claimedAt: tx.now, hasBackup: debts.some(({ locked }) => locked.row.backup_method) }
}

/** The gateway is told only the first one's subscription. A backup that has any of them has the oldest. */
function oldestFirst(debts: Debts): Debts {
  return debts.length > 1 ? (debts.toSorted((a, b) => byAge(a.locked, b.locked)) as Debts) : debts
}

/** Freezes what each debt claims now as a part of the charge. Every member carries the charge from here on. */
export function insertCharge(
  debts: Debts,
  attempt: AttemptRow,
  means: Pick<ChargeRow, 'instrument_id' | 'remote_customer_id' | 'checkout'>,
): ChargeRow {
  const [{ locked, invoice: first }] = debts
  for (const { invoice } of debts) invoice.attempts += 1
  const charge = locked.tx.insert<'charges', ChargeRow>('charges', {
    invoice_id: first.id,
    subscription_id: first.subscription_id,
    customer_id: first.customer_id,
    kind: first.kind,
    period_start: first.period_start,
    period_end: first.period_end,
    attempt: first.attempts,
    parts: debts.length > 1 || first.document_id ? debts.map(asPart) : null,
    instrument_id: means.instrument_id,
    remote_customer_id: means.remote_customer_id,
    checkout: means.checkout,
    checkout_url: null,
    ...attempt,
  })
  if (locked.order) {
    locked.order.attempts = charge.attempt
    // So that the charge is followed up in its own gateway's lane.
    Object.assign(locked.row, { connector: charge.connector, remote_customer_id: charge.remote_customer_id })
  }
  for (const member of membersIn(debts)) member.charges.push(charge)
  return charge
}

function asPart({ invoice }: Debt): ChargePart {
  const { id: invoiceId, subscription_id: subscriptionId, amount_due: amount } = invoice
  return { invoiceId, documentId: documentIdOf(invoice), subscriptionId, amount }
}

export function chargeFacts(charge: ChargeRow) {
  const { id, attempt, amount, currency } = charge
  return { chargeId: id, invoiceId: documentOfCharge(charge), attempt, amount, currency }
}
