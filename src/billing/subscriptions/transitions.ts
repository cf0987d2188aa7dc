import { type Period, reschedule } from '../../calc/periods.js'
import { type BillingPeriod, storePeriod } from '../../calc/pieces.js'
import { iso, isReached, sameTime } from '../../calc/time.js'
import type { PlanRow } from '../../db/rows/catalog.js'
import type { Change, InvoiceRow } from '../../db/rows/invoices.js'
import type { Moves } from '../../db/rows/moves.js'
import type { Coming, EndReason, PendingItem } from '../../db/rows/subscriptions.js'
import type { Terms } from '../../db/rows/terms.js'
import { markPaid, markUncollectible, voidInvoice } from '../invoices/close.js'
import { dropStints, EVERY_PERIOD, enterPhase } from '../usage/stints.js'
import { deferredBesides } from './deferred.js'
import { raiseGeneration, reconsiderSpeaker } from './desired-state.js'
import { entitlingAfter } from './limits.js'
import {
  emitFor,
  isComing,
  isOffer,
  type Locked,
  openInvoices,
  periodBeingCharged,
  periodOf,
  publicInvoiceId,
  scheduleOf,
} from './locked.js'
import { afterEnd, carriedOver, deferredAfterEnd } from './moves.js'
import { afterOnePeriod, changesInterval, forInterval, setupFee, uninvoicedPrice } from './prices.js'
import { scheduledAfter } from './scheduled-terms.js'

/** Moves the next billing date past a period that is paid, written off or waived. `moves`: what no invoice has taken. */
export function completePeriod({ row }: Locked, period: Period, moves: Moves | null = null): void {
  row.moves = moves
  row.period_start = period.start
  row.next_billing_at = period.end
  row.cycle_queued = null
  row.blocker = null
  if (row.catch_up_until && row.catch_up_until < period.end) row.catch_up_until = null
  if (row.off_spans.length > 0) {
    row.off_spans = row.off_spans.filter(({ until }) => until === null || new Date(until) > period.end)
  }
}

export function activate(locked: Locked): void {
  const { row } = locked
  if (row.status !== 'pending' && row.status !== 'trialing') return
  row.status = 'active'
  row.trial_notice_at = null
  emitFor(locked, 'subscription.activated')
}

/** At its start date. The cycle then bills the first period like any renewal, so a decline is dunned and does not lapse. */
export function startScheduled(locked: Locked): void {
  const { row } = locked
  row.status = row.trial_ends_at ? 'trialing' : 'active'
  emitFor(locked, 'subscription.started', { status: row.status })
  if (row.status === 'active') emitFor(locked, 'subscription.activated')
}

export function waivePeriod(locked: Locked, period: BillingPeriod, reason: string): void {
  const { row, tx } = locked
  tx.insert('waivers', {
    subscription_id: row.id,
    customer_id: row.customer_id,
    period_start: period.start,
    period_end: period.end,
    reason,
    at: tx.now,
  })
  if (period.uncut) row.uncut = storePeriod(period.uncut)
  row.billed_amount = 0
  row.deferred = deferredBesides(row, period.end)
  row.present_price = uninvoicedPrice(row, row.present_price.rates)
  dropStints(row, (start) => sameTime(start, period.start))
  completePeriod(locked, period, carriedOver(row.moves))
  activate(locked)
  const data = { periodStart: period.start.toISOString(), periodEnd: period.end.toISOString() }
  emitFor(locked, 'subscription.period_waived', data, reason)
}

/** All of the terms that a provisioner hears of. */
function provisionedBy({ plan_id, quantity, add_ons, options }: Terms): string {
  const addOns = add_ons.map((addOn) => `${addOn.quantity} ${addOn.planId}`).sort()
  return JSON.stringify([plan_id, quantity, addOns, Object.entries(options ?? {}).sort()])
}

/** The one place where a subscription's plan, quantity or add-ons change. `from` is when the new terms count from. */
export function applyTerms(
  locked: Locked,
  terms: Terms,
  from: Date,
  newPeriod: Period | null = null,
  anchor?: Date,
  reason?: string,
): void {
  const { row } = locked
  const before = { planId: row.plan_id, quantity: row.quantity }
  const provisioned = provisionedBy(row)
  row.anchor = anchor ?? reschedule(scheduleOf(row), scheduleOf(row, terms), from).anchor
  row.discount = forInterval(row.discount, row, terms)
  if (changesInterval(row, terms)) row.uncut = null
  Object.assign(row, terms, entitlingAfter(row, terms))
  row.present_price = uninvoicedPrice(row, row.present_price.rates)
  enterPhase(row, { from, newPeriod }, locked.tx.now)
  row.scheduled_terms = null
  // One that has not started has nothing to tell, and its first call has the terms of that time.
  if (row.generation > 0 && provisionedBy(row) !== provisioned) raiseGeneration(locked)
  const after = { planId: row.plan_id, quantity: row.quantity }
  emitFor(locked, 'subscription.plan_changed', { ...after, previous: before, from: from.toISOString() }, reason)
}

/** For terms that the next renewal bills first. A set-up fee that is still to be billed becomes the new plan's. */
export function applyFromNextPeriod(locked: Locked, terms: Terms, plan: (id: string) => PlanRow): void {
  const { row } = locked
  if (terms.plan_id !== row.plan_id) {
    const isFee = ({ id, kind }: PendingItem) => id === 'setup' && kind === 'setup'
    row.pending_items = row.pending_items.flatMap((item) => (isFee(item) ? setupFee(plan(terms.plan_id)) : item))
  }
  applyTerms(locked, terms, row.next_billing_at)
}

/** A price or a coupon that was set while the upgrade awaited its payment holds, from the next period. */
export function applyUpgrade(locked: Locked, change: Change, invoice: InvoiceRow | null, reason?: string): void {
  const { row, tx } = locked
  const invoiced = invoice && periodOf(invoice)
  const { previous, resumes, named } = change
  const isRepriced = previous && previous.terms.unit_amount !== row.unit_amount
  const terms = isRepriced ? { ...change.terms, unit_amount: row.unit_amount } : change.terms
  const hasSameCoupon = !previous || previous.discount?.couponId === row.discount?.couponId
  const discount = previous ? (change.discount ?? null) : afterOnePeriod(row.discount)
  const scheduled = scheduledAfter(row, terms, named)
  const period = invoiced && resumes ? { start: new Date(resumes.periodStart), end: invoiced.end } : invoiced

  const from = invoiced?.start ?? invoice?.issued_at ?? tx.now
  applyTerms(locked, terms, from, period, resumes && new Date(resumes.anchor), reason)
  row.scheduled_terms = scheduled
  row.billed_amount = change.billedAmount
  row.present_price = change.price ?? row.present_price
  if (row.coming) row.coming = afterUpgrade(row.coming, invoice, change)
  if (change.tookIn !== undefined) row.deferred = deferredBesides(row, new Date(`${invoice?.lines[0]?.periodEnd}`))
  if (change.moves !== undefined) row.moves = change.moves
  if (!period) return
  if (hasSameCoupon) row.discount = discount
  completePeriod(locked, period, row.moves)
  const pauseEnd = row.scheduled_pause?.until
  if (pauseEnd && new Date(pauseEnd) <= period.end) {
    row.scheduled_pause = null
    emitFor(locked, 'subscription.pause_unscheduled', {}, 'The new period lasts beyond the end of the pause')
  }
}

/** The new terms replace the held ones if the upgrade billed that period too. Otherwise it is invoiced afresh. */
function afterUpgrade(coming: Coming, upgrade: InvoiceRow | null, { prepaid }: Change): Coming {
  if (!upgrade || prepaid?.invoiceId !== coming.invoiceId) return { ...coming, superseded: 'The plan was changed' }
  const { terms, price = coming.price, billedAmount } = prepaid.change
  const upgradeIds = [...(coming.upgradeIds ?? []), upgrade.id]
  const entitling = entitlingAfter(
    { ...coming.terms, features: coming.features, plan_limits: coming.plan_limits },
    terms,
  )
  return { ...coming, terms, price, billedAmount, ...entitling, upgradeIds }
}

/** Does what a paid or written-off invoice was for, or leaves that to its period's start. It never revives an ended subscription. */
export function fulfil(locked: Locked, invoice: InvoiceRow): void {
  const { row } = locked
  if (noteIfComing(locked, invoice) || row.status === 'ended' || invoice.withdrawn_at) return
  const period = periodOf(invoice)
  if (invoice.kind === 'period' && invoice.status === 'paid') queueDomainRenewal(locked, invoice.id)
  if (invoice.change?.applied || invoice.kind === 'usage') return
  if (invoice.change) applyUpgrade(locked, invoice.change, invoice)
  else if (period && sameTime(period.start, row.next_billing_at)) renew(locked, period, invoice.id)
}

/** For an invoice that has just closed. True if it is the coming one, whose period waits for its start. */
export function noteIfComing({ row }: Locked, invoice: InvoiceRow): boolean {
  if (!row.coming || !isComing(row, invoice)) return false
  row.coming = { ...row.coming, status: invoice.status }
  return true
}

export function renew(locked: Locked, period: Period, invoiceId: string): void {
  completePeriod(locked, period)
  if (locked.row.status === 'pending') activate(locked)
  else
    emitFor(locked, 'subscription.renewed', {
      invoiceId: publicInvoiceId(locked, invoiceId),
      nextBillingAt: iso(period.end),
    })
}

export function queueDomainRenewal({ row, tx }: Locked, invoiceId: string): void {
  if (!row.domain) return
  row.domain = { ...row.domain, paidInvoiceIds: [...row.domain.paidInvoiceIds, invoiceId] }
  row.domain_at = tx.now
}

/** Call after anything that lowered what an invoice still claims. */
export function closeIfCovered(locked: Locked, invoice: InvoiceRow): void {
  if (invoice.amount_due > 0) return
  const { row, tx } = locked
  markPaid(tx, invoice)
  row.blocker = null
  fulfil(locked, invoice)
}

/** A cancelled subscription whose period is unpaid lasts only as long as a charge may still pay it. */
export function endIfCancelledUnpaid(locked: Locked): void {
  if (!locked.row.cancel_at_period_end || locked.row.status === 'ended' || periodBeingCharged(locked)) return
  if (!openInvoices(locked).some(({ kind }) => kind === 'period')) return
  endSubscription(locked, 'cancelled', locked.tx.now, 'The charge that was under way did not pay the period')
}

/** Debts are written off, unless the end is the agreed one, for which the caller has set `last_period`. */
export function endSubscription(locked: Locked, cause: EndReason, at: Date, reason: string | null = null): void {
  const { row, tx } = locked
  const isUnpaid = openInvoices(locked).some(({ kind }) => kind === 'period')
  row.moves = isUnpaid ? null : afterEnd(row.moves, at)
  if (isUnpaid && !row.last_period) row.deferred = deferredAfterEnd(row, at)
  for (const invoice of openInvoices(locked)) {
    if (row.last_period && !isOffer(locked, invoice)) continue
    // Like a last invoice, it is for time that was served, and its customer may still be within their terms.
    if (invoice.change?.applied && cause === 'cancelled' && !isUnpaid && row.billing_state === 'current') continue
    if (invoice.kind === 'usage' && !isReached(invoice.overdue_at, tx.now)) continue
    const close = isOffer(locked, invoice) ? voidInvoice : markUncollectible
    close(tx, invoice, 'The subscription ended')
  }
  if (row.status === 'pending' || row.status === 'scheduled') dropStints(row, EVERY_PERIOD)
  if (row.status === 'scheduled') row.pending_items = []
  Object.assign(row, {
    status: 'ended',
    last_invoice_at:
      row.metering || row.moves || row.deferred || row.last_period || row.pending_items.length > 0 ? tx.now : null,
    ended_at: at,
    end_reason: cause,
    scheduled_terms: null,
    trial_notice_at: null,
    paused_until: null,
    scheduled_pause: null,
    cycle_queued: null,
    blocker: null,
  } satisfies Partial<typeof row>)
  reconsiderSpeaker(locked)
  emitFor(locked, 'subscription.ended', { cause }, reason)
}
