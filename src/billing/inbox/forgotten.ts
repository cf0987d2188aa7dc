import type { ChargeRow, FlagReason } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import type { Pending, Succeeded } from '../../ports/charge-result.js'
import type { ChargeReference, Connector } from '../../ports/connector.js'
import { newAttempt } from '../charges/attempts.js'
import { type Debt, type Debts, emitForAll, isAny, membersIn, owedOn } from '../charges/debts.js'
import { chargeFacts, insertCharge } from '../charges/open.js'
import { receiveForOrder } from '../charges/orders/receive.js'
import { receivePayment } from '../charges/payments.js'
import { recordUnderLock } from '../charges/record.js'
import type { Throttle } from '../engine/throttle.js'
import { matching } from '../input/paging.js'
import { documentIdOf } from '../invoices/combined.js'
import type { PeriodQuote } from '../subscriptions/bill.js'
import { nextPeriod, quotePeriod } from '../subscriptions/bill.js'
import { emitFor, type Locked, scheduleAhead, unpaidInvoices, unresolvedCharge } from '../subscriptions/locked.js'
import { unpause } from '../subscriptions/pauses.js'
import type { Pricing } from '../subscriptions/pricing.js'
import { isOrder } from '../subscriptions/pro-forma.js'
import { applyFromNextPeriod, startScheduled } from '../subscriptions/transitions.js'
import { noteUnplaced, noticeId, settleNotices } from './unplaced.js'

const UNPLACED = 'A charge that the database had forgotten may have paid for it, and is not yet placed'

/** A charge that this installation made, and that its database does not know: it was restored from before that. */
export interface Forgotten {
  gateway: Throttle<Connector>
  reference: ChargeReference
  result: Succeeded | Pending
}

/** Another worker may have adopted it meanwhile, and then this is only news of it. The charge must have been asked for. */
export async function isInTheBooks(
  tx: Transaction,
  batch: Locked[],
  { gateway, reference, result }: Forgotten,
): Promise<boolean> {
  const adopted = batch.flatMap(({ charges }) => charges).find(({ id }) => id === reference.idempotencyKey)
  if (adopted) {
    await recordUnderLock(tx, batch, [{ charge: adopted, outcome: result }])
    return true
  }
  const payment = tx.sql
    .selectFrom('payments')
    .select('id')
    .where(matching({ connector: gateway.name, remote_id: result.remoteId }))
  return (await payment.executeTakeFirst()) !== undefined
}

/** The charge shows that the period was billed, so none of the cycle's reasons for not billing it count. */
export function dueQuote(locked: Locked, pricing: Pricing): PeriodQuote {
  const { row, tx } = locked
  if (row.next_billing_at <= tx.now) {
    if (row.status === 'scheduled') startScheduled(locked)
    if (row.status === 'paused') unpause(locked)
    if (row.scheduled_terms) applyFromNextPeriod(locked, row.scheduled_terms, pricing.plan)
  }
  return quotePeriod(locked, nextPeriod(locked, scheduleAhead(row)), pricing)
}

/** With no debts, the money is kept as surplus of the subscription that the charge names. */
export async function bookAgainst(named: Locked, debts: Debt[], charge: Forgotten, flag?: FlagReason): Promise<void> {
  const { engine, tx, row } = named
  const { gateway, result } = charge
  // With the booking, since no later notice of a charge that is in the books would take it off the list.
  await settleNotices(tx.sql, [noticeId(gateway.name, 'charge', result.remoteId)])
  // No attempt may open beside an unresolved one, so the money is then booked without a charge.
  if (isAny(debts) && !debts.some(({ locked }) => unresolvedCharge(locked))) {
    return recordUnderLock(tx, membersIn(debts), [{ charge: adoptCharge(debts, charge), outcome: result }])
  }
  if (result.status !== 'succeeded') return
  const { remoteId = null, amount, currency } = result
  if (!amount || !currency) throw new DuecycleError('invalid_input', 'The notice does not say how much was paid')
  const invoice_id = debts[0] ? documentIdOf(debts[0].invoice) : null
  const owners = { customer_id: row.customer_id, subscription_id: row.id, invoice_id }
  const money = { connector: gateway.name, charge_id: null, remote_id: remoteId, reference: null, amount, currency }
  const payment = { id: engine.runtime.newId(), ...owners, ...money, is_distinct: false, received_at: tx.now }
  if (isOrder(named)) await receiveForOrder(named, payment, { mismatch: flag })
  else receivePayment(tx, payment, debts, flag)
}

function adoptCharge(debts: Debts, { gateway, reference }: Forgotten): ChargeRow {
  const { tx, row } = debts[0].locked
  for (const { invoice } of debts) invoice.next_attempt_at = null
  const request = { amount: owedOn(debts), currency: row.currency, statement: null }
  const charge = insertCharge(debts, newAttempt(reference.idempotencyKey, gateway, request, tx.now), {
    instrument_id: row.instrument_id ?? '',
    remote_customer_id: row.remote_customer_id,
    checkout: null,
  })
  emitForAll(debts, 'charge.opened', chargeFacts(charge), 'The gateway has it, and the database did not')
  return charge
}

export function stopBilling(locked: Locked): void {
  const { row } = locked
  if (row.awaits_placing || (row.status === 'ended' && unpaidInvoices(locked).length === 0)) return
  row.awaits_placing = true
  emitFor(locked, 'subscription.blocked', { blocker: 'charge_unplaced' }, UNPLACED)
}

/** Keeps stopped billing stopped until the charge is booked, or has failed. */
export async function awaitResult({ row, tx }: Locked, { gateway, result }: Forgotten, cause: string): Promise<void> {
  const id = noticeId(gateway.name, 'charge', result.remoteId)
  await noteUnplaced(tx.sql, { id, cause, subscriptionId: row.id, stopsBilling: true })
}
