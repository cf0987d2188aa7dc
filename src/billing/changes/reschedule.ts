import { z } from 'zod'
import { sumOf, withinLimit } from '../../calc/money.js'
import { anchorFrom, beginsBillingDay, type Period } from '../../calc/periods.js'
import { addDuration, DAY_MS, earliest, latest, sameTime } from '../../calc/time.js'
import type { MovedPeriod } from '../../db/rows/moves.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { grossOf } from '../invoices/line-shares.js'
import { lineSchema, lineView } from '../invoices/queries.js'
import { quote } from '../subscriptions/bill.js'
import { billedTime } from '../subscriptions/billed-time.js'
import { changeWhenFree } from '../subscriptions/cycle-lock.js'
import { refuseInCutPeriod } from '../subscriptions/end-date.js'
import { trialReminderTime } from '../subscriptions/first-period.js'
import { emitFor, type Locked, publicInvoiceId, scheduleOf } from '../subscriptions/locked.js'
import { differenceOver, movedPeriodOf, spansWithin } from '../subscriptions/moved-time.js'
import { differenceLines, loadDifferences } from '../subscriptions/moves.js'
import { loadPricing, type Pricing } from '../subscriptions/pricing.js'
import { getSubscription, type Subscription } from '../subscriptions/queries.js'
import { withUnfinishedBusiness } from '../subscriptions/row-lock.js'
import { followMovedDate } from '../usage/moved-period.js'
import { refuseIf } from './refusals.js'

export const rescheduleInput = reasonInput.extend({
  nextBillingAt: field.time,
  /** False: added days are free, and paid days that are cut off are not given back. */
  prorate: z.boolean().default(true),
})
type Request = z.output<typeof rescheduleInput>

export const reschedulePreviewSchema = z.object({
  nextBillingAt: field.isoTime,
  currency: z.string(),
  /** The difference that the next invoice takes, with that of earlier moves. Negative for a credit. */
  lines: z.array(lineSchema),
  tax: z.int(),
  total: z.int(),
  /** Days that were moved without proration: free ones, or paid ones that the next period bills again. */
  daysFree: z.int(),
  daysLost: z.int(),
  /** An invoice that went out ahead for the old date. What was paid of it becomes credit, and its period is invoiced afresh. */
  comingInvoice: z.object({ id: z.string(), outcome: z.enum(['withdrawn', 'credited']) }).nullable(),
})
export type ReschedulePreview = z.infer<typeof reschedulePreviewSchema>

function refuseMove(locked: Locked, to: Date, moved: MovedPeriod): void {
  const { row, tx } = locked
  const refuse = (cause: string) => new DuecycleError('invalid_input', `nextBillingAt: ${cause}`)
  if (row.domain) throw refuse('a domain is billed by its expiry, so its date cannot be moved')
  refuseIf(locked, 'subscription_ended', 'subscription_pending', 'subscription_paused', 'subscription_past_due')
  refuseIf(locked, 'charge_unresolved', 'invoice_open', 'billing_date_passed')
  refuseInCutPeriod(row, 'nextBillingAt')
  if (to <= latest(tx.now, row.period_start)) throw refuse('must be in the future')
  const limit = addDuration(new Date(moved.end), 'P1Y', row.time_zone)
  if (to > limit) throw refuse(`must be within a year of the period's own end, so by ${limit.toISOString()}`)
  const pauseEnd = row.scheduled_pause?.until
  if (pauseEnd && new Date(pauseEnd) <= to) throw refuse(`must be before ${pauseEnd}, when the scheduled pause ends`)
}

/** The way back restores the anchor, and a short month's last day can stand for the customer's later one. */
function scheduleAt(row: SubscriptionRow, to: Date, moved: MovedPeriod, day: number | null) {
  const billing_day = day && beginsBillingDay(to, day, row.time_zone) ? day : null
  if (to.toISOString() === moved.end && row.status !== 'trialing')
    return { billing_day, anchor: new Date(moved.anchor) }
  return { billing_day, anchor: billing_day ? anchorFrom(to, scheduleOf(row), billing_day) : to }
}

const between = (one: Date, other: Date): Period => ({ start: earliest(one, other) as Date, end: latest(one, other) })

/** Of the time between the invoiced end and the new date, what is prorated. Going back undoes a move as it was made. */
function proratedSpans(row: SubscriptionRow, moved: MovedPeriod, { nextBillingAt: to, prorate }: Request): Period[] {
  const [from, billedUntil] = [row.next_billing_at, new Date(moved.billedUntil)]
  const spans = spansWithin(moved.lines, between(billedUntil, to))
  const added =
    to > billedUntil
      ? { start: latest(from, billedUntil), end: to }
      : { start: to, end: earliest(from, billedUntil) as Date }
  if (!prorate || added.start >= added.end) return spans
  const neighbour = spans.find(({ start, end }) => sameTime(end, added.start) || sameTime(start, added.end))
  const joined = between(earliest(added.start, neighbour?.start) as Date, latest(added.end, neighbour?.end))
  return [...spans.filter((span) => span !== neighbour), joined]
}

/** Everything about a move, worked out with nothing changed. The preview and the move both come from here. */
async function planMove(locked: Locked, request: Request) {
  const { row, tx } = locked
  const to = request.nextBillingAt
  const moved = movedPeriodOf(row, tx.now)
  refuseMove(locked, to, moved)
  const pricing = await loadPricing(locked.engine, tx, [row], { preview: true })
  const dates = { ...scheduleAt(row, to, moved, pricing.customer(row.customer_id).billing_day), next_billing_at: to }
  const changes: Partial<SubscriptionRow> =
    row.status === 'trialing'
      ? { ...dates, trial_ends_at: to, trial_notice_at: trialReminderTime(to, tx.now) }
      : { ...dates, moves: await movesAfter(locked, pricing, moved, request) }
  const after = { ...row, ...changes }
  const difference = quote(locked, differenceLines(after, await loadDifferences(tx, [after])), pricing)
  return { changes, difference, periodEnd: moved.end, unprorated: unproratedMs(after) }
}

async function movesAfter(locked: Locked, pricing: Pricing, moved: MovedPeriod, request: Request) {
  const { row, tx } = locked
  const billed = await billedTime(locked, pricing, tx.now)
  const lines = differenceOver(proratedSpans(row, moved, request), moved, { locked, pricing, billed })
  withinLimit(grossOf(lines), 'The difference')
  return { present: { ...moved, lines }, earlier: row.moves?.earlier ?? [] }
}

/** Positive for free time, and negative for paid time that is lost. */
function unproratedMs({ moves, next_billing_at: to }: SubscriptionRow): number {
  if (!moves?.present) return 0
  const { billedUntil, lines } = moves.present
  const moved = to.getTime() - Date.parse(billedUntil)
  const spans = spansWithin(lines, between(new Date(billedUntil), to))
  return moved - Math.sign(moved) * sumOf(spans, ({ start, end }) => end.getTime() - start.getTime())
}

/** What `reschedule` would do. Changes nothing. */
export async function previewReschedule(
  engine: Engine,
  id: string,
  input: z.input<typeof rescheduleInput>,
): Promise<ReschedulePreview> {
  const request = parse(rescheduleInput, input)
  return engine.db.snapshot(async (tx) => {
    const row = await getRow(tx.sql, 'subscriptions', id)
    const [locked] = await withUnfinishedBusiness(engine, tx, [row])
    const { difference, unprorated } = await planMove(locked as Locked, request)
    const { lines, tax, total } = difference
    const coming = sameTime(row.next_billing_at, request.nextBillingAt) ? null : row.coming
    const days = (ms: number) => Math.max(0, Math.round(ms / DAY_MS))
    const nextBillingAt = request.nextBillingAt.toISOString()
    return {
      nextBillingAt,
      currency: row.currency,
      lines: lines.map(lineView),
      tax,
      total,
      daysFree: days(unprorated),
      daysLost: days(-unprorated),
      comingInvoice: coming && {
        id: publicInvoiceId({ row }, coming.invoiceId),
        outcome: coming.status === 'paid' ? 'credited' : 'withdrawn',
      },
    }
  })
}

/** Moves the next billing date, and with it every later one. In a trial it moves the trial's end. Nothing is charged now. */
export async function rescheduleSubscription(
  engine: Engine,
  id: string,
  input: z.input<typeof rescheduleInput>,
): Promise<Subscription> {
  const request = parse(rescheduleInput, input)
  await changeWhenFree(engine, id, async (locked) => {
    const { row, tx } = locked
    const { changes, difference, periodEnd } = await planMove(locked, request)
    const [from, to] = [row.next_billing_at.toISOString(), request.nextBillingAt.toISOString()]
    if (from === to) return
    Object.assign(row, changes, { cycle_queued: null })
    await followMovedDate(tx, row)
    const data = {
      previousBillingAt: from,
      nextBillingAt: to,
      periodEnd,
      amount: difference.total,
      currency: row.currency,
    }
    emitFor(locked, 'subscription.rescheduled', data, request.reason)
  })
  return getSubscription(engine, id)
}
