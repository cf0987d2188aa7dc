import { Temporal } from 'temporal-polyfill'
import { inZone } from './zones.js'

export const SECOND_MS = 1000
export const MINUTE_MS = 60 * SECOND_MS
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

export function addMs(time: Date, ms: number): Date {
  return new Date(time.getTime() + ms)
}

/** Adds an ISO 8601 duration on a zone's calendar, where a day is not always 24 hours. */
export function addDuration(time: Date, duration: string, timeZone = 'UTC'): Date {
  return new Date(inZone(time, timeZone).add(duration).epochMilliseconds)
}

export function subtractDuration(time: Date, duration: string, timeZone: string): Date {
  return new Date(inZone(time, timeZone).subtract(duration).epochMilliseconds)
}

/** A duration as a fixed length, in which a day has 24 hours and a month 30 days. */
export function durationMs(duration: string): number {
  const { years, months, weeks, days, hours, minutes, seconds, milliseconds } = Temporal.Duration.from(duration)
  const wholeDays = years * 365 + months * 30 + weeks * 7 + days
  return wholeDays * DAY_MS + hours * HOUR_MS + minutes * MINUTE_MS + seconds * SECOND_MS + milliseconds
}

export function earliest(...times: (Date | null | undefined)[]): Date | null {
  let first: Date | null = null
  for (const time of times) if (time && (!first || time.getTime() < first.getTime())) first = time
  return first
}

export function latest(time: Date, other: Date | null | undefined): Date {
  return other && other.getTime() > time.getTime() ? other : time
}

export function sameTime(one: Date | null, other: Date | null): boolean {
  return one?.getTime() === other?.getTime()
}

export function isReached(time: Date | null | undefined, now: Date): boolean {
  return time != null && time.getTime() <= now.getTime()
}

export function isoOrNull(time: Date | null | undefined): string | null {
  return time ? iso(time) : null
}

const MOST_REMEMBERED_DAYS = 20_000
const dayTexts = new Map<number, string>()
const twoDigits = (number: number) => (number < 10 ? `0${number}` : number)

/** The same as `toISOString`, which takes three times as long. A renewal writes a dozen. */
export function iso(time: Date): string {
  const day = Math.floor(time.getTime() / DAY_MS)
  let date = dayTexts.get(day)
  if (date === undefined) {
    if (dayTexts.size >= MOST_REMEMBERED_DAYS) dayTexts.clear()
    date = time.toISOString().slice(0, -'00:00:00.000Z'.length)
    dayTexts.set(day, date)
  }
  const ms = time.getTime() - day * DAY_MS
  const count = (unitMs: number) => twoDigits(Math.floor(ms / unitMs) % 60)
  return `${date}${count(HOUR_MS)}:${count(MINUTE_MS)}:${count(SECOND_MS)}.${String(ms % 1000).padStart(3, '0')}Z`
}

/** Such as `2027-02-01`. */
export function utcDay(time: Date | number): string {
  return new Date(time).toISOString().slice(0, 10)
}
