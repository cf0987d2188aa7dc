import { z } from 'zod'
import { isReached, sameTime } from '../../calc/time.js'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { isUpgradeOffer } from '../invoices/offers.js'
import { nextPeriod } from '../subscriptions/bill.js'
import { whyStale } from '../subscriptions/coming.js'
import { endOnDate, endTime } from '../subscriptions/end-date.js'
import { emitFor, type Locked, openInvoices, periodBeingCharged, unresolvedCharge } from '../subscriptions/locked.js'
import type { Subscription } from '../subscriptions/queries.js'
import { startComing } from '../subscriptions/start.js'
import { endSubscription, waivePeriod } from '../subscriptions/transitions.js'
import { paidUntil } from '../usage/stints.js'
import { nowOrLater } from './contract-dates.js'
import { edit } from './edit.js'
import { refuseIf } from './refusals.js'
import { changedTerms, termsInput } from './terms.js'

type Reason = z.input<typeof reasonInput>

export const cancelInput = reasonInput.extend({
  /** Left out: when the paid period ends. A last period that is cut short is prorated. */
  at: field.time.optional(),
})

/** Ends the subscription on a date, or when its paid period does. One that would not have started by then ends now. */
export async function cancel(
  engine: Engine,
  id: string,
  input: z.input<typeof cancelInput> = {},
): Promise<Subscription> {
  const request = parse(cancelInput, input)
  return edit(engine, id, (locked) => applyCancellation(locked, request))
}

export function applyCancellation(locked: Locked, { at, reason }: z.output<typeof cancelInput>): void {
  const { row, tx } = locked
  if (row.status === 'ended') return
  const end = at && nowOrLater('at', at, tx.now)
  if (row.status === 'scheduled' && (!end || end <= row.period_start))
    endSubscription(locked, 'cancelled', tx.now, reason)
  else if (end) setEndDate(locked, end, reason)
  else cancelAtPeriodEnd(locked, reason)
}

function setEndDate(locked: Locked, end: Date, reason: string | undefined): void {
  const { row, tx } = locked
  if (row.domain)
    throw new DuecycleError('invalid_input', 'at: a domain runs until its expiry. Turn its auto-renew off instead')
  if (sameTime(row.cancel_at, end) && !row.cancel_at_period_end) return
  row.cancel_at = end
  row.cancel_at_period_end = false
  emitFor(locked, 'subscription.cancelled', { endsAt: end.toISOString(), prorated: true }, reason)
  if (isReached(endTime(locked), tx.now)) endOnDate(locked, end)
}

/** With the period unpaid it ends now, unless a charge for it is unresolved: then the result decides. */
function cancelAtPeriodEnd(locked: Locked, reason: string | undefined): void {
  const { row, tx } = locked
  if (row.cancel_at_period_end) return
  const beingCharged = periodBeingCharged(locked)
  if (row.open_period_invoice_id && !beingCharged) {
    endSubscription(locked, 'cancelled', tx.now, reason)
    return
  }
  const endsAt = beingCharged?.period_end ?? paidUntil(row)
  if (isReached(row.cancel_at, endsAt)) return
  const charge = unresolvedCharge(locked)
  // A page for several services is not this one's to close. It is closed at its usual age.
  if (beingCharged && charge?.checkout_url && !charge.parts) charge.next_action_at = tx.now
  row.cancel_at_period_end = true
  emitFor(locked, 'subscription.cancelled', { endsAt: endsAt.toISOString() }, reason)
}

/** Takes a cancellation back, and an end date too. */
export function resume(engine: Engine, id: string): Promise<Subscription> {
  return edit(engine, id, (locked) => takeCancellationBack(locked, null))
}

/** For the customer, who cannot lift the end date of a contract. */
export function resumeWithinTerm(engine: Engine, id: string): Promise<Subscription> {
  return edit(engine, id, (locked) => takeCancellationBack(locked, locked.row.cancel_at))
}

function takeCancellationBack(locked: Locked, end: Date | null): void {
  const { row } = locked
  refuseIf(locked, 'subscription_ended')
  if (row.cancel_at_period_end || !sameTime(row.cancel_at, end)) emitFor(locked, 'subscription.resumed')
  row.cancel_at_period_end = false
  row.cancel_at = end
}

/** Ends the subscription now. Nothing is refunded. */
export async function end(engine: Engine, id: string, input: Reason = {}): Promise<Subscription> {
  const { reason } = parse(reasonInput, input)
  return edit(engine, id, (locked) => {
    if (locked.row.status !== 'ended') endSubscription(locked, 'requested', locked.tx.now, reason)
  })
}

/** Changes the terms at the next billing date, with no proration. A later change, scheduled or not, replaces it. */
export async function scheduleDowngrade(
  engine: Engine,
  id: string,
  input: z.input<typeof termsInput>,
): Promise<Subscription> {
  const request = parse(termsInput, input)
  return edit(engine, id, async (locked) => {
    refuseIf(locked, 'subscription_ended')
    if (openInvoices(locked).some(isUpgradeOffer)) {
      throw new DuecycleError('invoice_open', 'An upgrade awaits its payment, which would undo this change')
    }
    const terms = await changedTerms(locked.tx, locked.row, request)
    locked.row.scheduled_terms = terms
    emitFor(locked, 'subscription.change_scheduled', { planId: terms.plan_id, quantity: terms.quantity })
  })
}

export function cancelDowngrade(engine: Engine, id: string): Promise<Subscription> {
  return edit(engine, id, (locked) => {
    if (locked.row.scheduled_terms) emitFor(locked, 'subscription.change_unscheduled')
    locked.row.scheduled_terms = null
  })
}

export const catchUpInput = z.strictObject({ missed: z.enum(['bill', 'waive']) })

/** For a subscription that is too far behind or off its schedule: bills every missed period, or waives all but the present one. */
export async function catchUp(engine: Engine, id: string, input: z.input<typeof catchUpInput>): Promise<Subscription> {
  const { missed } = parse(catchUpInput, input)
  return edit(engine, id, (locked) => {
    const { row, tx } = locked
    refuseIf(
      locked,
      'subscription_ended',
      'subscription_pending',
      'subscription_paused',
      'charge_unresolved',
      'invoice_open',
    )
    if (row.blocker === 'too_far_behind' || row.off_schedule) row.blocker = null
    row.off_schedule = false
    if (missed === 'bill') {
      row.catch_up_until = tx.now
      return emitFor(locked, 'subscription.updated', { fields: [] }, 'Billing the missed periods was approved')
    }
    if (row.coming && row.next_billing_at <= tx.now && !whyStale(locked, row.coming) && row.coming.status !== 'open') {
      startComing(locked, row.coming)
    }
    for (let period = nextPeriod(locked); period.end <= tx.now; period = nextPeriod(locked)) {
      waivePeriod(locked, period, 'An operator waived the missed period')
    }
  })
}
