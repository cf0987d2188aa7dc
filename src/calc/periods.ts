import type { Temporal } from 'temporal-polyfill'
import { DAY_MS } from './time.js'
import { addInZone, inZone } from './zones.js'

export const INTERVALS = ['day', 'week', 'month', 'year'] as const
export type Interval = (typeof INTERVALS)[number]

export interface Schedule {
  anchor: Date
  timeZone: string
  interval: Interval
  intervalCount: number
  /** The day of the month that it keeps through a change of interval. */
  billingDay?: number | null
}

/** The start is included, the end is not. */
export interface Period {
  start: Date
  end: Date
}

const MONTHS = { day: 0, week: 0, month: 1, year: 12 }
const DAYS = { day: 1, week: 7, month: 0, year: 0 }
const AVERAGE_DAYS = { day: 1, week: 7, month: 30.436875, year: 365.2425 }

/** The anchor plus `index` intervals on the zone's calendar, clamped to the month's end. */
export function billingDate({ anchor, timeZone, interval, intervalCount }: Schedule, index: number): Date {
  if (index === 0) return anchor
  const count = index * intervalCount
  return addInZone(anchor, timeZone, count * MONTHS[interval], count * DAYS[interval])
}

/** How many intervals of average length lie between the anchor and a time. */
function position({ anchor, interval, intervalCount }: Schedule, time: Date): number {
  return (time.getTime() - anchor.getTime()) / (AVERAGE_DAYS[interval] * intervalCount * DAY_MS)
}

/** Only before its anchor can a period start between two billing dates, and lead in to the schedule. */
export const mayLeadIn = ({ anchor, interval }: Schedule, start: Date) => start < anchor && MONTHS[interval] > 0

/** A billing day that comes by then is passed over: a few hours are not worth an invoice. */
const withinADayOf = (start: Date) => new Date(start.getTime() + DAY_MS - 1)

/** The billing date after a stored one. That may be an hour off, if the zone's rules have changed since. */
export function followingBillingDate(schedule: Schedule, stored: Date): Date {
  if (mayLeadIn(schedule, stored)) return nextBillingDate(schedule, withinADayOf(stored))
  const date = billingDate(schedule, Math.round(position(schedule, stored)) + 1)
  return date > stored ? date : nextBillingDate(schedule, stored)
}

/** The first billing date that is later than `time`, with its index. */
function firstAfter(schedule: Schedule, time: Date): { index: number; date: Date } {
  // The calendar strays from the average by less than one interval, so this guess is never past the answer.
  let index = Math.floor(position(schedule, time))
  let date = billingDate(schedule, index)
  while (date <= time) date = billingDate(schedule, ++index)
  return { index, date }
}

export function nextBillingDate(schedule: Schedule, time: Date): Date {
  return firstAfter(schedule, time).date
}

export function periodAt(schedule: Schedule, time: Date): Period {
  const { index, date } = firstAfter(schedule, time)
  return { start: billingDate(schedule, index - 1), end: date }
}

export function isBillingDate(schedule: Schedule, time: Date): boolean {
  return periodAt(schedule, time).start.getTime() === time.getTime()
}

/** The old anchor stays where it can, since a date clamped to a short month has lost its billing day. */
export function reschedule(old: Schedule, to: Pick<Schedule, 'interval' | 'intervalCount'>, from: Date): Schedule {
  if (old.interval === to.interval && old.intervalCount === to.intervalCount) return old
  const schedule = { ...old, interval: to.interval, intervalCount: to.intervalCount }
  const anchor = anchorOnBillingDay(schedule, from) ?? (isBillingDate(schedule, from) ? old.anchor : from)
  return { ...schedule, anchor }
}

/** When a day of a month begins in the zone. A short month has its last day instead. */
function startOfDayIn(month: Temporal.PlainYearMonth, day: number, timeZone: string): Temporal.ZonedDateTime {
  return month.toPlainDate({ day }).toZonedDateTime(timeZone)
}

const monthOf = (time: Date, timeZone: string) => inZone(time, timeZone).toPlainDate().toPlainYearMonth()

export function beginsBillingDay(time: Date, day: number, timeZone: string): boolean {
  return startOfDayIn(monthOf(time, timeZone), day, timeZone).epochMilliseconds === time.getTime()
}

/** An anchor in `first` or whole intervals later. One in a short month, or on a day without a midnight, would pass that on. */
export function anchorFrom(first: Date, schedule: Omit<Schedule, 'anchor'>, day: number): Date {
  const { timeZone, interval, intervalCount } = schedule
  const month = monthOf(first, timeZone)
  const flawOf = (time: Temporal.ZonedDateTime) => (day - time.day) * 24 + time.hour
  let best = startOfDayIn(month, day, timeZone)
  for (let later = 1; flawOf(best) > 0 && later <= 4; later++) {
    const other = startOfDayIn(month.add({ months: later * MONTHS[interval] * intervalCount }), day, timeZone)
    if (flawOf(other) < flawOf(best)) best = other
  }
  return new Date(best.epochMilliseconds)
}

/**
 * The anchor by which a period that starts at `from` ends on the last billing day within its interval.
 * Null without a billing day, and for days and weeks.
 */
export function anchorOnBillingDay(schedule: Omit<Schedule, 'anchor'>, from: Date): Date | null {
  const { billingDay: day, timeZone } = schedule
  const months = MONTHS[schedule.interval] * schedule.intervalCount
  if (!day || months === 0) return null
  const tooSoon = withinADayOf(from)
  const month = monthOf(tooSoon, timeZone)
  const isAhead = startOfDayIn(month, day, timeZone).epochMilliseconds > tooSoon.getTime()
  const first = startOfDayIn(month.add({ months: isAhead ? months - 1 : months }), day, timeZone)
  return anchorFrom(new Date(first.epochMilliseconds), schedule, day)
}

/** The schedule's own period that ends at one of its billing dates. */
export function periodEndingAt(schedule: Schedule, end: Date): Period {
  return periodAt(schedule, new Date(end.getTime() - 1))
}
