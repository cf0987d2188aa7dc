import { z } from 'zod'
import { isOnDayOf } from '../../calc/days.js'
import { shareOf, sumOf } from '../../calc/money.js'
import { periodAt } from '../../calc/periods.js'
import { DAY_MS, earliest, isoOrNull, latest } from '../../calc/time.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { periodOfComing } from '../subscriptions/coming.js'
import { emitFor, type Locked, openInvoices, scheduleAhead } from '../subscriptions/locked.js'
import { beginPause, countedEnd, unpause } from '../subscriptions/pauses.js'
import type { Subscription } from '../subscriptions/queries.js'
import { withUnfinishedBusiness } from '../subscriptions/row-lock.js'
import { paidUntil } from '../usage/stints.js'
import { edit } from './edit.js'
import { refuseIf } from './refusals.js'

export const pauseInput = reasonInput.extend({
  at: z.enum(['now', 'period_end']).default('now'),
  until: field.time.optional(),
})
type PauseRequest = z.output<typeof pauseInput>

/** When the pause would start. Refuses one that cannot be. */
function startOf(locked: Locked, { at, until }: PauseRequest): Date {
  const { row, tx } = locked
  refuseIf(locked, 'subscription_ended', 'subscription_pending', 'subscription_past_due')
  if (at === 'now') refuseIf(locked, 'charge_unresolved', 'invoice_open')
  else refuseIf(locked, 'subscription_paused')
  if (at === 'period_end' && row.domain) {
    throw new DuecycleError(
      'invalid_input',
      'at: a domain that is paused at its renewal would expire. Cancel it instead',
    )
  }
  const periodEnd = openInvoices(locked).find(({ kind }) => kind === 'period')?.period_end ?? paidUntil(row)
  const start = at === 'now' ? tx.now : latest(periodEnd, tx.now)
  if (!until || until > start) return start
  const limit = at === 'now' ? 'in the future' : `after the end of the period, ${start.toISOString()}`
  throw new DuecycleError('invalid_input', `until: must be ${limit}`)
}

/** Stops billing and the service. Periods that pass wholly in the pause are waived; the billing day stays. */
export async function pause(engine: Engine, id: string, input: z.input<typeof pauseInput> = {}): Promise<Subscription> {
  const request = parse(pauseInput, input)
  const { at, until = null, reason = null } = request
  return edit(engine, id, (locked) => {
    const { row, tx } = locked
    const start = startOf(locked, request)
    if (at === 'period_end') {
      row.scheduled_pause = { until: isoOrNull(until), reason }
      return emitFor(
        locked,
        'subscription.pause_scheduled',
        { startsAt: start.toISOString(), until: isoOrNull(until) },
        reason,
      )
    }
    const isBillingDay = row.next_billing_at < tx.now && isOnDayOf(tx.now, row.next_billing_at, row.time_zone)
    beginPause(locked, isBillingDay && row.status !== 'paused' ? row.next_billing_at : start, until, reason)
  })
}

/** Ends a pause, or takes back one that has not started. */
export function unpauseSubscription(engine: Engine, id: string): Promise<Subscription> {
  return edit(engine, id, (locked) => {
    const { row } = locked
    refuseIf(locked, 'subscription_ended')
    if (row.status === 'paused') unpause(locked)
    if (row.scheduled_pause) emitFor(locked, 'subscription.pause_unscheduled')
    row.scheduled_pause = null
  })
}

export const pausePreviewSchema = z.object({
  startsAt: field.isoTime,
  until: field.isoTime.nullable(),
  /** The paid time in which the service would be off. It is not given back. */
  paidTimeLost: z
    .object({ from: field.isoTime, until: field.isoTime, days: z.int(), amount: z.int(), currency: z.string() })
    .nullable(),
  /** The first period after the pause, which is billed in full even if the pause takes `daysPaused` of it. Null with no `until`. */
  nextPeriod: z.object({ start: field.isoTime, end: field.isoTime, daysPaused: z.int() }).nullable(),
})
export type PausePreview = z.infer<typeof pausePreviewSchema>

/** What `pause` would do. Changes nothing. */
export async function previewPause(
  engine: Engine,
  id: string,
  input: z.input<typeof pauseInput> = {},
): Promise<PausePreview> {
  const request = parse(pauseInput, input)
  const { until = null } = request
  return engine.db.snapshot(async (tx) => {
    const row = await getRow(tx.sql, 'subscriptions', id)
    const [locked] = await withUnfinishedBusiness(engine, tx, [row])
    const start = startOf(locked as Locked, request)
    const next = until && periodAt(scheduleAhead(row), latest(countedEnd(row, until), row.next_billing_at))
    return {
      startsAt: start.toISOString(),
      until: isoOrNull(until),
      paidTimeLost: paidTimeLost(row, start, until),
      nextPeriod: next && {
        start: next.start.toISOString(),
        end: next.end.toISOString(),
        daysPaused: Math.max(0, Math.floor((until.getTime() - next.start.getTime()) / DAY_MS)),
      },
    }
  })
}

/** A prepaid period counts if the pause ends within it. One that passes wholly paused is credited. */
function paidTimeLost(row: SubscriptionRow, from: Date, until: Date | null): PausePreview['paidTimeLost'] {
  const { coming, currency } = row
  const paid = [{ start: row.period_start, end: row.next_billing_at, amount: row.billed_amount }]
  if (coming?.status === 'paid' && until && countedEnd(row, until) < new Date(coming.end)) {
    paid.push({ ...periodOfComing(coming), amount: coming.billedAmount })
  }
  const losses = paid.flatMap(({ start, end, amount }) => {
    const lost = { start: latest(from, start), end: earliest(until, end) as Date }
    const ms = lost.end.getTime() - lost.start.getTime()
    return amount > 0 && ms > 0 ? { ...lost, ms, amount: shareOf(amount, ms, end.getTime() - start.getTime()) } : []
  })
  const [first, last] = [losses[0], losses.at(-1)]
  if (!first || !last) return null
  return {
    from: first.start.toISOString(),
    until: last.end.toISOString(),
    days: Math.round(sumOf(losses, ({ ms }) => ms) / DAY_MS),
    amount: sumOf(losses, ({ amount }) => amount),
    currency,
  }
}
