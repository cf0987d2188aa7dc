import { trialReminderTime } from '../../billing/subscriptions/first-period.js'
import { totalLimits } from '../../billing/subscriptions/limits.js'
import type { addSubscription } from '../../billing/subscriptions/new-row.js'
import { feeOf, recurringLines } from '../../billing/subscriptions/prices.js'
import { beginsBillingDay } from '../../calc/periods.js'
import { addMs, earliest, SECOND_MS } from '../../calc/time.js'
import type { Hold, OffSpan } from '../../db/rows/subscriptions.js'
import type { Discount, Terms } from '../../db/rows/terms.js'
import type { Subscriber } from './formats/format.js'

function holdsOf({ holds = [], state }: Subscriber, now: Date): Hold[] {
  if (state.status === 'ended') return []
  const lacksPause = state.status === 'paused' && !holds.some(({ type }) => type === 'pause')
  return [...holds, ...(lacksPause ? [{ type: 'pause' as const, reason: null, since: undefined }] : [])].map(
    ({ type, reason, since = now.toISOString() }) => ({
      type,
      reason,
      since,
      ...(type === 'non_payment' && { untilPaidFor: state.next_billing_at.toISOString() }),
    }),
  )
}

/** As for a suspension made here: a debtor owes the period that went unpaid, and nobody owes those that passed since. */
function offSince(holds: Hold[], next: Date, now: Date): OffSpan[] {
  const starts = holds.map(({ type, since }) => {
    if (type === 'non_payment') return addMs(next, SECOND_MS)
    return type === 'pause' ? earliest(next, new Date(since)) : new Date(since)
  })
  return [{ from: (earliest(now, ...starts) ?? now).toISOString(), until: null }]
}

function offSpansOf({ state }: Subscriber, holds: Hold[], now: Date): readonly OffSpan[] {
  const { off_spans = [] } = state
  const closed = off_spans.filter(({ until }) => until !== null)
  if (holds.length === 0) return closed
  return closed.length < off_spans.length ? off_spans : [...closed, ...offSince(holds, state.next_billing_at, now)]
}

/** An import moves no date. One that already falls on the customer's day stays on it through a change of interval. */
function billingDayOf({ customer: { billingDay }, state }: Subscriber): number | null {
  return billingDay && beginsBillingDay(state.anchor, billingDay, state.time_zone) ? billingDay : null
}

/** What the database adds to a row of the file. */
export interface Found {
  customerId: string
  terms: Terms
  scheduled: Terms | null
  /** The billing date before the next one. */
  periodStart: Date
}

/**
 * A subscription that arrives in the middle of its life. The old system has brought its service to the right state, so
 * the provisioner has nothing to hear. An ended one stays at generation 0: no suspension of it was confirmed here, so
 * none can lead to a termination.
 */
export function openingState(
  subscriber: Subscriber,
  { customerId, terms, scheduled, periodStart }: Found,
  now: Date,
): Parameters<typeof addSubscription>[2] {
  const { state } = subscriber
  const { status, next_billing_at: next, discount = null } = state
  const [isLive, isTrial] = [status !== 'ended', status === 'trialing']
  const holds = holdsOf(subscriber, now)
  const isScheduled = status === 'scheduled'
  const hasStarted = isLive && !isScheduled
  const service = hasStarted && holds.length === 0 ? 'running' : 'suspended'
  // One literal, since spreading objects of varying shapes took a quarter of an import's time.
  return {
    id: subscriber.id,
    request_hash: null,
    created_at: now,
    customer_id: customerId,
    status,
    ended_at: isLive ? null : (state.ended_at ?? earliest(next, now)),
    end_reason: isLive ? null : (state.end_reason ?? 'cancelled'),
    metadata: state.metadata ?? {},
    currency: state.currency,
    discount,
    pending_items: (isLive && state.pending_items) || [],
    scheduled_terms: isLive ? scheduled : null,
    new_prices: isLive && state.new_prices?.length ? state.new_prices : null,
    collection: state.collection ?? 'automatic',
    connector: state.connector ?? null,
    instrument_id: state.instrument_id ?? null,
    remote_customer_id: state.remote_customer_id ?? null,
    payment_terms: state.payment_terms ?? null,
    invoice_ahead: state.invoice_ahead ?? null,
    grace: state.grace ?? null,
    grace_until: state.grace_until ?? null,
    time_zone: state.time_zone,
    anchor: state.anchor,
    billing_day: billingDayOf(subscriber),
    moves: (isLive && state.moves) || null,
    period_start:
      (isScheduled ? state.start_at : state.period_start) ?? (isTrial && now < periodStart ? now : periodStart),
    next_billing_at: next,
    billed_amount: state.billed_amount ?? (isTrial || isScheduled ? 0 : billedFee(terms, discount)),
    trial_ends_at: isTrial ? next : (state.trial_ends_at ?? null),
    trial_notice_at: isTrial || (isScheduled && state.trial_ends_at) ? trialReminderTime(next, now) : null,
    paused_until: (isLive && state.paused_until) || null,
    scheduled_pause: (isLive && state.scheduled_pause) || null,
    cancel_at_period_end: state.cancel_at_period_end ?? false,
    start_at: state.start_at ?? null,
    cancel_at: state.cancel_at ?? null,
    uncut: state.uncut ?? null,
    catch_up_until: state.catch_up_until ?? null,
    provisioner: state.provisioner ?? null,
    service_id: state.service_id ?? null,
    delivery: null,
    holds,
    off_spans: isScheduled ? [] : offSpansOf(subscriber, holds, now),
    desired_state: service,
    applied_state: hasStarted ? service : null,
    generation: hasStarted ? 1 : 0,
    applied_generation: hasStarted ? 1 : 0,
    entitlements: service === 'running' ? terms.features : [],
    limits: service === 'running' ? totalLimits(terms) : null,
    ...terms,
  }
}

/** What the old system billed for the present period, a share of which an upgrade credits. */
export function billedFee(terms: Terms, discount: Discount | null): number {
  return feeOf(recurringLines(terms, '', discount?.started ? discount : null, null))
}
