import { isDeepStrictEqual } from 'node:util'
import { addMs, earliest, isReached, latest, sameTime } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { ChargeRow } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import { type Engine, transact } from '../engine/engine.js'
import { UNRESOLVED_DEFERRAL_MS } from '../engine/limits.js'
import { documentIdOf } from '../invoices/combined.js'
import { isUpgradeOffer } from '../invoices/offers.js'
import { monthEnd, paidUntil } from '../usage/stints.js'
import { isChargeFor } from './charge-parts.js'
import { comingReviewTime, issueTime } from './coming.js'
import { liftHold, updateService } from './desired-state.js'
import { endTime } from './end-date.js'
import { totalLimits } from './limits.js'
import {
  emitFor,
  endOfGrace,
  hasHold,
  isComing,
  isOffer,
  type Locked,
  openInvoices,
  periodBeingCharged,
  publicInvoiceId,
  unpaidInvoices,
  unresolvedCharge,
} from './locked.js'
import { updateMrr } from './mrr.js'
import { isOrder, orderLapseTime } from './pro-forma.js'
import { reviseComing } from './withdraw.js'

/**
 * The last step before a write: the coming invoice, past due, restoration, entitlements and MRR, for each subscription that the transaction
 * has locked or added. So background work can claim on the row's own columns, and never misses a payment.
 */
export async function updateStandings(tx: Transaction): Promise<void> {
  for (const locked of tx.awaitingStanding as Locked[]) if (locked.row.coming) await reviseComing(locked)
  for (const locked of tx.awaitingStanding.splice(0)) updateStanding(locked as Locked)
}

/** A transaction for work that may lock or add subscriptions. */
export function transactWithStanding<T>(engine: Engine, work: (tx: Transaction) => Promise<T>): Promise<T> {
  return transact(engine, async (tx) => {
    const result = await work(tx)
    await updateStandings(tx)
    return result
  })
}

/** Recomputes every column that follows from the subscription's invoices and charges. */
export function updateStanding(locked: Locked): void {
  const { row } = locked
  const open = openInvoices(locked)
  const charge = unresolvedCharge(locked)

  row.open_invoice_ids = replacing(
    row.open_invoice_ids,
    unpaidInvoices(locked).map((invoice) => invoice.id),
  )
  if (row.document_ids || locked.invoices.some((invoice) => invoice.part > 0)) updateDocumentIds(locked)
  row.open_period_invoice_id = open.find((invoice) => invoice.kind === 'period')?.id ?? null
  row.unresolved_charge_id = charge?.id ?? null
  row.settle_at = charge?.next_action_at ?? null
  row.next_retry_at = charge ? null : earliest(...open.map((invoice) => invoice.next_attempt_at))

  updateDebt(locked, open, charge)
  if (row.awaits_placing) Object.assign(row, { next_retry_at: null, suspend_at: null })
  updateService(locked)
  updateEntitlements(locked)
  if (row.plan_limits || row.limits) updateLimits(locked)
  updateMrr(locked)
  if (row.usage_interval || row.usage_due_at) row.usage_due_at = usageDueTime(locked)
  row.held_groups = replacing(row.held_groups, wantedGroups(locked, open))
  if (row.off_schedule && row.status !== 'ended') row.blocker = 'off_schedule'
  if (row.fault && new Date(row.fault.retryAt) <= locked.tx.now) row.fault = null
  row.review_at = nextReview(locked, open)
  if (isOrder(locked)) locked.order.lapse_at = orderLapseTime(locked)
  const issueAt = issueTime(locked)
  if (issueAt && !sameTime(issueAt, row.issue_at)) row.cycle_queued = null
  row.issue_at = issueAt
}

/** Keeps the stored list when nothing differs, so that the column is not written. */
function replacing(stored: readonly string[], wanted: readonly string[]): readonly string[] {
  return stored.length === wanted.length && stored.every((item, index) => item === wanted[index]) ? stored : wanted
}

function updateDocumentIds(locked: Locked): void {
  const { row } = locked
  const named = [
    ...row.open_invoice_ids,
    ...(row.domain?.paidInvoiceIds ?? []),
    ...(row.coming ? [row.coming.invoiceId] : []),
  ]
  const parts = named.map((id) => [id, publicInvoiceId(locked, id)]).filter(([id, documentId]) => id !== documentId)
  const wanted = parts.length > 0 ? Object.fromEntries(parts) : null
  if (!isDeepStrictEqual(wanted, row.document_ids)) row.document_ids = wanted
}

function updateDebt(locked: Locked, open: InvoiceRow[], charge: ChargeRow | undefined): void {
  const { row, tx } = locked
  // A decline before the period starts makes no debt until then.
  const coming = locked.invoices.find((invoice) => isComing(row, invoice))
  if (coming?.overdue_at) coming.overdue_at = latest(coming.overdue_at, coming.period_start)
  const debts = open.filter((invoice) => !isOffer(locked, invoice))
  row.overdue_at = earliest(...debts.map((invoice) => invoice.overdue_at))

  const graceEnd = row.overdue_at && row.overdue_at <= tx.now ? endOfGrace(locked, row.overdue_at) : null
  if (graceEnd && row.billing_state === 'current') {
    const overdue = debts.find((invoice) => isReached(invoice.overdue_at, tx.now))
    const invoiceId = overdue && documentIdOf(overdue)
    if (row.status !== 'carrier')
      emitFor(locked, 'subscription.past_due', { invoiceId, suspendAt: graceEnd.toISOString() })
    else if (invoiceId) emitFor(locked, 'invoice.overdue', { invoiceId })
  }
  if (!graceEnd && row.billing_state === 'past_due' && row.status !== 'ended') emitFor(locked, 'subscription.recovered')
  row.billing_state = graceEnd ? 'past_due' : 'current'

  const hold = row.holds.find(({ type }) => type === 'non_payment')
  const importedDebt = hold && row.status !== 'ended' && hold.untilPaidFor === row.next_billing_at.toISOString()
  if (hold && !importedDebt && !isReached(graceEnd, tx.now))
    liftHold(locked, 'non_payment', 'No debt is past its grace')

  const suspendable =
    graceEnd && row.status !== 'ended' && row.status !== 'carrier' && !row.domain && !hasHold(row, 'non_payment')
  row.suspend_at = graceEnd && suspendable ? latest(graceEnd, deferral(charge)) : null
}

/** Money may be on its way. A hosted page that the customer has not completed is no such sign. */
function deferral(charge: ChargeRow | undefined): Date | null {
  if (!charge || (charge.checkout && (charge.status === 'submitted' || charge.checkout_url))) return null
  return addMs(charge.first_sent_at, UNRESOLVED_DEFERRAL_MS)
}

/** When an unpaid offer is withdrawn. Null while an upgrade's charge is unresolved. */
export function lapseTime(locked: Locked, offer: InvoiceRow): Date | null {
  const charge = unresolvedCharge(locked)
  if (offer.kind === 'upgrade') {
    return isChargeFor(charge, offer.id) ? null : earliest(offer.due_at, locked.row.next_billing_at)
  }
  return charge ? latest(offer.due_at, addMs(charge.first_sent_at, UNRESOLVED_DEFERRAL_MS)) : offer.due_at
}

/** When a cancelled subscription ends without the cycle, which passes over those that are paused or past due. */
export function cancellationTime(locked: Locked): Date | null {
  const { row } = locked
  if (!row.cancel_at_period_end || periodBeingCharged(locked)) return null
  const outsideCycle = row.status === 'paused' || (row.status !== 'ended' && row.billing_state === 'past_due')
  return outsideCycle ? paidUntil(row) : null
}

/** The next moment at which time alone changes something, other than a billing date, a retry or a suspension. */
function nextReview(locked: Locked, open: InvoiceRow[]): Date | null {
  const { row } = locked
  return earliest(
    row.billing_state === 'current' ? row.overdue_at : null,
    row.status === 'scheduled' ? row.start_at : row.trial_notice_at,
    endTime(locked),
    row.paused_until,
    row.fault && new Date(row.fault.retryAt),
    cancellationTime(locked),
    comingReviewTime(locked),
    ...unpaidInvoices(locked).map((invoice) => invoice.remind_at),
    ...open.filter((invoice) => isOffer(locked, invoice)).map((offer) => lapseTime(locked, offer)),
  )
}

/** Only the closing of a month moves it later. After the end, the last invoice takes what is left. */
function usageDueTime({ row, tx }: Locked): Date | null {
  if (row.status === 'ended' || row.status === 'pending') return null
  return earliest(row.usage_due_at, monthEnd(row, tx.now))
}

function updateEntitlements(locked: Locked): void {
  const { row } = locked
  const wanted = replacing(row.entitlements, row.desired_state === 'running' ? row.features : [])
  if (wanted === row.entitlements) return
  const granted = wanted.filter((feature) => !row.entitlements.includes(feature))
  const withdrawn = row.entitlements.filter((feature) => !wanted.includes(feature))
  if (granted.length > 0) emitFor(locked, 'entitlements.granted', { features: granted })
  if (withdrawn.length > 0) emitFor(locked, 'entitlements.withdrawn', { features: withdrawn })
  row.entitlements = wanted
}

function updateLimits(locked: Locked): void {
  const { row } = locked
  const wanted = row.desired_state === 'running' ? totalLimits(row) : null
  if (isDeepStrictEqual(wanted, row.limits)) return
  emitFor(locked, 'entitlements.limits_changed', { limits: wanted ?? {}, previous: row.limits ?? {} })
  row.limits = wanted
}

function wantedGroups({ row }: Locked, open: InvoiceRow[]): string[] {
  if (row.status === 'ended') return []
  const terms = [
    row,
    row.scheduled_terms,
    row.coming?.terms,
    ...open.filter(isUpgradeOffer).map(({ change }) => change?.terms),
  ]
  return [...new Set(terms.flatMap((some) => some?.exclusive_group ?? []))].sort()
}
