import Big from 'big.js'
import { z } from 'zod'
import { addMs, DAY_MS, HOUR_MS, sameTime } from '../../calc/time.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Meter, UsageEventRow } from '../../db/rows/usage.js'
import { DuecycleError, type ErrorCode } from '../../errors.js'
import { decimal } from '../catalog/meters.js'
import type { PlanLookup } from '../catalog/plan-lookup.js'
import * as field from '../input/fields.js'
import { paidUntil, spanAt, TIMELINE_COLUMNS, type UsageSpan } from './stints.js'
import { meterOf } from './totals.js'

/** Room for a sender's clock that runs fast. */
const MAX_AHEAD_MS = HOUR_MS
/** How long after the end a sender may still deliver what was used before it. */
const DAYS_AFTER_END = 7

export const usageEventInput = z.strictObject({
  id: field.id,
  subscriptionId: field.id,
  meter: field.id,
  quantity: decimal,
  /** Left out: now. */
  at: field.time.optional(),
})
export type Reported = z.output<typeof usageEventInput>

export const METERED_COLUMNS = [
  ...TIMELINE_COLUMNS,
  'customer_id',
  'cancel_at_period_end',
  'cancel_at',
  'last_invoice_at',
] as const
export type Metered = Pick<SubscriptionRow, (typeof METERED_COLUMNS)[number]>

/** An event that was accepted, with all that counting it needs. */
export interface Filed {
  event: UsageEventRow
  row: Metered
  span: UsageSpan
  meter: Meter
}

/** The refusal of a batch for one of its events. */
export class RefusedEvent extends DuecycleError {
  readonly eventId: string

  constructor(code: ErrorCode, eventId: string, cause: string) {
    super(code, `Usage event ${JSON.stringify(eventId)}: ${cause}`)
    this.eventId = eventId
  }
}

/** A repeat that leaves the time out matches any, since "now" has moved on since the first. */
export function refuseIfDifferent(reported: Reported, first: UsageEventRow): void {
  const same = {
    subscriptionId: reported.subscriptionId === first.subscription_id,
    meter: reported.meter === first.meter,
    quantity: new Big(reported.quantity).eq(first.quantity),
    time: !reported.at || sameTime(reported.at, first.at),
  }
  const differing = Object.entries(same).find(([, isSame]) => !isSame)
  if (differing) throw new RefusedEvent('id_conflict', reported.id, `this id was recorded with another ${differing[0]}`)
}

/** Decides where each event of a batch counts, from subscriptions that are locked. */
export function filer(rows: Metered[], plan: PlanLookup, now: Date): (reported: Reported) => Filed {
  const subscriptions = new Map(rows.map((row) => [row.id, { row, spans: [] as UsageSpan[] }]))
  const latestTime = addMs(now, MAX_AHEAD_MS).getTime()
  return ({ id, subscriptionId, meter: key, quantity, at = now }) => {
    const refuse = (code: ErrorCode, cause: string) => new RefusedEvent(code, id, cause)
    const subscription = subscriptions.get(subscriptionId)
    if (!subscription) throw refuse('not_found', `there is no subscription ${JSON.stringify(subscriptionId)}`)
    const { row, spans } = subscription
    const time = at.getTime()
    if (time > latestTime) throw refuse('invalid_input', `${at.toISOString()} is more than an hour in the future`)
    const ending = endingBefore(row, at, now)
    if (ending) throw refuse('subscription_ended', `the subscription ${JSON.stringify(row.id)} ${ending}`)

    const known = spans.find(({ start, end }) => start.getTime() <= time && time < end.getTime())
    const span = known ?? spanAt(row, at)
    const since = row.metering?.phases[0]?.from
    if (!span && since) {
      throw refuse(
        'invalid_input',
        `${at.toISOString()} is before the subscription had meters, which was from ${since}`,
      )
    }
    const meter = span && meterOf(plan(span.planId), key)
    if (!meter) {
      const owner = span ? `plan ${JSON.stringify(span.planId)}` : `subscription ${JSON.stringify(row.id)}`
      throw refuse('unknown_meter', `the ${owner} has no meter ${JSON.stringify(key)}`)
    }
    if (!known) spans.push(span)
    const event = {
      id,
      subscription_id: row.id,
      period_start: span.period.start,
      plan_id: span.planId,
      meter: key,
      quantity,
      at,
      recorded_at: now,
    }
    return { event, row, span, meter }
  }
}

/** A cancellation counts from its date, so the answer does not depend on whether the run that ends it came first. */
function endingBefore(row: Metered, at: Date, now: Date): string | null {
  if (row.ended_at && !row.last_invoice_at && now > addMs(row.ended_at, DAYS_AFTER_END * DAY_MS)) {
    return `ended more than ${DAYS_AFTER_END} days ago, and its last invoice has been drawn up`
  }
  if (row.ended_at && at > row.ended_at) return `ended at ${row.ended_at.toISOString()}, before this event`
  if (row.cancel_at && at >= row.cancel_at) return `ends at ${row.cancel_at.toISOString()}, before this event`
  if (!row.cancel_at_period_end || at < paidUntil(row)) return null
  return `was cancelled for ${paidUntil(row).toISOString()}, before this event`
}
