import { dayEndingAt } from '../../calc/days.js'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../calc/time.js'
import { ENGLISH } from '../../language/language.js'

const relativeFormat = new Intl.RelativeTimeFormat('en')

// The console is in English, and passes these around as a `Wording`.
export const money = ENGLISH.money.bind(ENGLISH)
export const day = ENGLISH.day.bind(ENGLISH)
export const moment = ENGLISH.moment.bind(ENGLISH)

/** `the end of 31 Jan 2027` if a day ends then in the zone, and else the moment. */
export function deadline(time: string | Date, timeZone = 'UTC'): string {
  const last = dayEndingAt(time, timeZone)
  return last ? `the end of ${day(last, timeZone)}` : moment(time, timeZone)
}

/** `in 3 days`, `5 minutes ago` */
export function relative(time: string | Date, now: string | Date): string {
  const ms = new Date(time).getTime() - new Date(now).getTime()
  if (Math.abs(ms) >= DAY_MS) return relativeFormat.format(Math.round(ms / DAY_MS), 'day')
  if (Math.abs(ms) >= HOUR_MS) return relativeFormat.format(Math.round(ms / HOUR_MS), 'hour')
  return Math.abs(ms) >= MINUTE_MS ? relativeFormat.format(Math.round(ms / MINUTE_MS), 'minute') : 'just now'
}

/** `1 invoice`, `1,200 invoices` */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
}

/** `month`, `3 months` */
export function interval(unit: string, count: number): string {
  return count === 1 ? unit : counted(count, unit)
}

/** `de-AT` gives `Austrian German`. */
export function languageName(locale: string): string {
  return new Intl.DisplayNames('en', { type: 'language' }).of(new Intl.Locale(locale).baseName) ?? locale
}

/** `past_due` gives `Past due`. */
export function label(name: string): string {
  return name.replaceAll('_', ' ').replace(/mrr|^./g, (start) => start.toUpperCase())
}

/** `addItem` gives `add-item`, for a path. */
export const dashed = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)
