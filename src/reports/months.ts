import { type RawBuilder, sql } from 'kysely'
import { Temporal } from 'temporal-polyfill'
import { z } from 'zod'
import type { Engine } from '../billing/engine/engine.js'
import * as field from '../billing/input/fields.js'
import { parse } from '../billing/input/parse.js'
import { lastClosing } from '../billing/ledger/closing.js'
import { DAY_MS } from '../calc/time.js'
import { inZone } from '../calc/zones.js'
import type { Transaction } from '../db/transaction.js'
import { DuecycleError } from '../errors.js'

const DEFAULT_MONTHS = 12
const MOST_MONTHS = 600

export const reportQuery = z.strictObject({
  /** Left out: eleven months before `to`. */
  from: field.month.optional(),
  /** Included. Left out: the present month. */
  to: field.month.optional(),
  currency: field.currency.optional(),
  /** Where months begin and end. Left out: as at the last close of the books, or else UTC. */
  timeZone: field.timeZone.optional(),
})
export type ReportQuery = z.input<typeof reportQuery>

/** The months of a report. */
export interface Months {
  names: string[]
  start: Date
  end: Date
  /** Of each month. */
  ends: Date[]
  timeZone: string
  /** The first day of each month, and of the one after the last, counted from 1970. */
  boundaryDays: number[]
  /** The month in which a time falls, counted from 0. Before the first it is -1. */
  indexOf(time: RawBuilder<unknown>): RawBuilder<number>
  /** Holds for a row in the wanted currency. */
  inCurrency: RawBuilder<boolean>
}

export function monthsOf(query: z.output<typeof reportQuery>, now: Date): Months {
  const { from, to, currency, timeZone = 'UTC' } = query
  const present = inZone(now, timeZone).toPlainDate().toPlainYearMonth()
  for (const asked of [from, to]) {
    if (asked && asked > present.toString()) refuse(`${asked} has not begun. The present month is ${present}`)
  }
  const last = to ? Temporal.PlainYearMonth.from(to) : present
  const first = from ? Temporal.PlainYearMonth.from(from) : last.subtract({ months: DEFAULT_MONTHS - 1 })
  const count = first.until(last, { largestUnit: 'months' }).months + 1
  if (count < 1) refuse('from: must not be after to')
  if (count > MOST_MONTHS) refuse(`A report covers at most ${MOST_MONTHS} months`)

  const months = Array.from({ length: count }, (_, index) => first.add({ months: index }))
  const startOf = (some: Temporal.PlainYearMonth) =>
    new Date(some.toPlainDate({ day: 1 }).toZonedDateTime(timeZone).epochMilliseconds)
  const starts = months.map((some) => startOf(some).toISOString())
  return {
    names: months.map(String),
    start: startOf(first),
    end: startOf(last.add({ months: 1 })),
    ends: months.map((some) => startOf(some.add({ months: 1 }))),
    timeZone,
    boundaryDays: [...months, last.add({ months: 1 })].map((some) => Date.UTC(some.year, some.month - 1) / DAY_MS),
    // Outside a subquery, the cast would be made again for every row.
    indexOf: (time) => sql`width_bucket(${time}, (select ${starts}::text[]::timestamptz[])) - 1`,
    inCurrency: currency ? sql`currency = ${currency}` : sql`true`,
  }
}

function refuse(problem: string): never {
  throw new DuecycleError('invalid_input', problem)
}

/** Runs a report's queries on one state of the database. */
export async function overMonths<T>(
  engine: Engine,
  input: ReportQuery,
  read: (tx: Transaction, months: Months) => Promise<T>,
): Promise<T> {
  const query = parse(reportQuery, input)
  return engine.db.snapshot(async (tx) => {
    // In another zone a closed month may have open hours, and late payments are booked in just those.
    const timeZone = query.timeZone ?? (await lastClosing(tx.sql))?.time_zone
    return read(tx, monthsOf({ ...query, timeZone }, tx.now))
  })
}
