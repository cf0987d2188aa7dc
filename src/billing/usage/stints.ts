import { followingBillingDate, type Period, periodAt, reschedule, type Schedule } from '../../calc/periods.js'
import { asPiece, restAfter } from '../../calc/pieces.js'
import { addMs, earliest, latest, sameTime } from '../../calc/time.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Terms } from '../../db/rows/terms.js'
import type { Metering, Phase, Stint } from '../../db/rows/usage.js'

/** What it takes to tell which plan and period a time belongs to. */
export const TIMELINE_COLUMNS = [
  'id',
  'metering',
  'usage_due_at',
  'scheduled_terms',
  'coming',
  'open_period_invoice_id',
  'time_zone',
  'anchor',
  'billing_day',
  'interval_unit',
  'interval_count',
  'period_start',
  'next_billing_at',
  'trial_ends_at',
  'ended_at',
  'uncut',
] as const
export type Timeline = Pick<SubscriptionRow, (typeof TIMELINE_COLUMNS)[number]>

/** The end of the time that is paid for or let off, which may take in the coming period. */
export function paidUntil({ coming, next_billing_at }: Pick<Timeline, 'coming' | 'next_billing_at'>): Date {
  return coming && coming.status !== 'open' ? new Date(coming.end) : next_billing_at
}

/** A span of time that belongs to one stint, in the form in which events are filed. */
export interface UsageSpan extends Period {
  planId: string
  period: Period
  /** It closes by itself, and not with the billing period. */
  isMonth: boolean
}

function paidPeriod(row: Timeline): Period {
  const period = asPiece({ start: row.period_start, end: row.next_billing_at }, row.uncut)
  return period.uncut ?? period
}

export const periodOfStint = (stint: Stint): Period => ({
  start: new Date(stint.periodStart),
  end: new Date(stint.periodEnd),
})

function stintOf(planId: string, { start, end }: Period): Stint {
  return { planId, periodStart: start.toISOString(), periodEnd: end.toISOString() }
}

function scheduleNow(row: Timeline): Schedule {
  const { anchor, time_zone: timeZone, billing_day: billingDay } = row
  return { anchor, timeZone, interval: row.interval_unit, intervalCount: row.interval_count, billingDay }
}

function phaseOf(stint: Stint, from: Date, schedule: Schedule, terms: Pick<Terms, 'usage_interval'>): Phase {
  const { anchor, interval, intervalCount } = schedule
  const phase = { ...stint, from: from.toISOString(), anchor: anchor.toISOString(), interval, intervalCount }
  return terms.usage_interval ? { ...phase, monthly: true } : phase
}

/** The period that usage counts in: the billing period, or the month of it that has this time. A trial is one period. */
export function usagePeriodIn(row: Timeline, phase: Phase, period: Period, time: Date): Period {
  if (!phase.monthly || isTrial(row, period.start)) return period
  const anchor = new Date((phase.periodStart === period.start.toISOString() && phase.monthAnchor) || phase.anchor)
  const { start, end } = periodAt({ anchor, timeZone: row.time_zone, interval: 'month', intervalCount: 1 }, time)
  return { start: latest(start, period.start), end: earliest(end, period.end) ?? end }
}

/** The phase whose calendar a stint follows. */
export function phaseOfStint(row: Timeline, { planId, periodStart }: Omit<Stint, 'periodEnd'>): Phase | undefined {
  return row.metering?.phases.findLast((phase) => phase.planId === planId && phase.periodStart <= periodStart)
}

/** For a new subscription. A trial, or the period that an imported one is in, has already begun. */
export function firstMetering(row: SubscriptionRow, now: Date): Metering | null {
  if (!row.metered) return null
  const stint = stintOf(row.plan_id, paidPeriod(row))
  const phase = phaseOf(stint, row.period_start, scheduleNow(row), row)
  // The old system has billed the months before.
  const present = latest(row.period_start, earliest(now, addMs(row.next_billing_at, -1)))
  const from = usagePeriodIn(row, phase, paidPeriod(row), present).start.toISOString()
  return {
    phases: [{ ...phase, from }],
    begun: row.period_start < row.next_billing_at ? [stint] : [],
  }
}

/**
 * Notes the plan that the row has just been given. A scheduled change counts from its billing date. Any other counts
 * from now, which is when the service changes, and `newPeriod` is the period that it starts, if any.
 */
export function enterPhase(row: SubscriptionRow, change: { from: Date; newPeriod: Period | null }, now: Date): void {
  if (!row.metering && !row.metered) return
  const { phases = [], begun = [] } = row.metering ?? {}
  if (phases.at(-1)?.planId === row.plan_id) return
  const scheduled = sameTime(change.from, row.next_billing_at) && change.from <= now
  const stint = stintOf(row.plan_id, change.newPeriod ?? paidPeriod(row))
  const phase = phaseOf(stint, scheduled ? change.from : now, scheduleNow(row), row)
  const before = phases.at(-1)
  if (before?.monthAnchor && before.periodStart === phase.periodStart) phase.monthAnchor = before.monthAnchor
  row.metering = { ...row.metering, phases: [...phases, phase], begun }
  if (!scheduled) beginStint(row, periodIn(row, phase, periodOfStint(stint), now))
}

/** The present plan's flat fees are owed for this period, whether or not it sees usage. */
export function beginStint(row: SubscriptionRow, period: Period): void {
  if (!row.metering || !row.metered) return
  const stint = stintOf(row.plan_id, period)
  const { begun } = row.metering
  if (begun.some(({ planId, periodStart }) => planId === stint.planId && periodStart === stint.periodStart)) return
  row.metering = { ...row.metering, begun: [...begun, stint] }
}

/** Picks periods by their start. */
export type PeriodTest = (periodStart: Date) => boolean

export const EVERY_PERIOD: PeriodTest = () => true

/** Forgets the flat fees of some periods: they are billed, or no longer owed. */
export function dropStints(row: SubscriptionRow, test: PeriodTest): void {
  if (!row.metering) return
  row.metering = { ...row.metering, begun: row.metering.begun.filter((stint) => !test(new Date(stint.periodStart))) }
}

/** Counts on from a known period as the cycle does, since a stored billing date need not be one of the anchor's. */
function periodIn(row: Timeline, phase: Phase, known: Period, time: Date): Period {
  if (time < known.end) return known
  const schedule = { ...phase, anchor: new Date(phase.anchor), timeZone: row.time_zone }
  const next = { start: known.end, end: followingBillingDate(schedule, known.end) }
  return time < next.end ? next : periodAt(schedule, time)
}

/** Held and scheduled terms count from their dates, even if the step that applies them has not run yet. */
function laterPhases(row: Timeline): Phase[] {
  const { coming, scheduled_terms: scheduled } = row
  if (!coming && !scheduled) return []
  let schedule = scheduleNow(row)
  const phaseFrom = (terms: Terms, from: Date) => {
    schedule = reschedule(schedule, { interval: terms.interval_unit, intervalCount: terms.interval_count }, from)
    // The rest of a period that an end date cut short counts as that period.
    const keepsInterval = terms.interval_unit === row.interval_unit && terms.interval_count === row.interval_count
    const whole = keepsInterval ? restAfter(from, row.uncut)?.uncut : null
    return phaseOf(stintOf(terms.plan_id, whole ?? { start: from, end: from }), from, schedule, terms)
  }
  const next = row.next_billing_at
  const after = coming
    ? new Date(coming.end)
    : row.open_period_invoice_id
      ? (restAfter(next, row.uncut)?.end ?? followingBillingDate(schedule, next))
      : next
  return [...(coming ? [phaseFrom(coming.terms, next)] : []), ...(scheduled ? [phaseFrom(scheduled, after)] : [])]
}

function endOfPhase(phases: readonly Phase[], phase: Phase, limit: Date): Date {
  const later = phases.slice(phases.indexOf(phase) + 1)
  return earliest(limit, ...later.map(({ from }) => new Date(from))) ?? limit
}

/** The plan and period that a time belongs to. Null before the subscription's first plan with meters. */
export function spanAt(row: Timeline, time: Date): UsageSpan | null {
  const stored = row.metering?.phases ?? []
  const phases = time >= row.next_billing_at ? [...stored, ...laterPhases(row)] : stored
  const phase = phases.findLast(({ from }) => new Date(from) <= time)
  if (!phase) return null
  // Nearly every event is in the period that the row already holds, which saves the calendar's work.
  const known = phase === stored.at(-1) && time >= row.period_start ? paidPeriod(row) : periodOfStint(phase)
  const period = usagePeriodIn(row, phase, periodIn(row, phase, known, time), time)
  const start = latest(period.start, new Date(phase.from))
  const isMonth = phase.monthly === true
  return { planId: phase.planId, period, isMonth, start, end: endOfPhase(phases, phase, period.end) }
}

/** From when to when the plan was in force within the period. Null if for no time at all. */
export function timeOnPlan(row: Timeline, planId: string, period: Period): Period | null {
  const phases = row.metering?.phases ?? []
  const spans = phases
    .filter((phase) => phase.planId === planId && new Date(phase.periodStart) <= period.start)
    .map((phase) => ({ start: latest(period.start, new Date(phase.from)), end: endOfPhase(phases, phase, period.end) }))
    .filter(({ start, end }) => start < end)
  const [first] = spans
  return first ? { start: first.start, end: (spans.at(-1) ?? first).end } : null
}

export function isTrial(row: Pick<Timeline, 'trial_ends_at'>, periodStart: Date): boolean {
  return row.trial_ends_at !== null && periodStart < row.trial_ends_at
}

/** Every plan that the subscription's usage may be priced by. */
export function plansOf(row: Timeline): string[] {
  const ids = row.metering?.phases.map(({ planId }) => planId) ?? []
  return [...ids, ...[row.coming?.terms, row.scheduled_terms].flatMap((terms) => terms?.plan_id ?? [])]
}

/** When the month of usage that is running ends. Null unless usage counts by the month. */
export function monthEnd(row: Timeline, now: Date): Date | null {
  const span = spanAt(row, now)
  return span?.isMonth ? span.period.end : null
}
