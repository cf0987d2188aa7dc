import { sql } from 'kysely'
import { z } from 'zod'
import { addMs, DAY_MS, utcDay } from '../../calc/time.js'
import type { Exchange, ExchangeRateRow } from '../../db/rows/vat.js'
import type { Sql } from '../../db/transaction.js'
import { type Engine, transact } from '../engine/engine.js'
import { emit, NOBODY } from '../events/emit.js'
import * as field from '../input/fields.js'
import { matching, type Page, pageQuery } from '../input/paging.js'
import { parse } from '../input/parse.js'

/** Long enough for a tax office's monthly rates. */
export const USABLE_DAYS = 31

export const isUsableOn = ({ date }: Exchange, time: Date) => date >= utcDay(addMs(time, -USABLE_DAYS * DAY_MS))

export const exchangeRateSchema = z.object({
  currency: z.string(),
  date: z.string(),
  /** Units of the currency for one euro, as the ECB quotes it. */
  rate: z.string(),
  source: z.enum(['ecb', 'manual']),
})
export type ExchangeRate = z.infer<typeof exchangeRateSchema>

const exchangeRateView = ({ currency, day, rate, source }: ExchangeRateRow) => ({ currency, date: day, rate, source })

export const rateField = z
  .union([z.string(), z.number()])
  .transform(String)
  .refine(
    (rate) => /^\d{1,9}(\.\d{1,10})?$/.test(rate) && Number(rate) > 0,
    'must be the units for one euro, such as 1.0850: more than zero, with at most ten decimals',
  )

export const exchangeRateInput = z.strictObject({
  currency: field.currency.refine((code) => code !== 'EUR', 'must not be EUR: every rate is for one euro'),
  rate: rateField,
  /** Left out: today. */
  date: z.iso.date('must be a day, such as 2027-01-04').optional(),
})

/** It takes the place of that day's rate. Issued documents keep theirs. */
export async function setExchangeRate(engine: Engine, input: z.input<typeof exchangeRateInput>): Promise<ExchangeRate> {
  const { currency, rate, date } = parse(exchangeRateInput, input)
  return transact(engine, async (tx) => {
    const row: ExchangeRateRow = { currency, day: date ?? utcDay(tx.now), rate, source: 'manual' }
    if ((await storeRates(tx.sql, [row])) > 0) emit(tx, 'exchange_rate.set', NOBODY, { currency, date: row.day, rate })
    return exchangeRateView(row)
  })
}

/** Returns how many were new or different. A file never replaces a rate that was entered by hand. */
export async function storeRates(db: Sql, rows: ExchangeRateRow[]): Promise<number> {
  const { numAffectedRows } = await sql`
    insert into exchange_rates as stored (currency, day, rate, source)
    select * from jsonb_to_recordset(${JSON.stringify(rows)}::text::jsonb) given (currency text, day text, rate text, source text)
    order by currency, day
    on conflict (currency, day) do update set rate = excluded.rate, source = excluded.source
    where (stored.rate::numeric, stored.source) <> (excluded.rate::numeric, excluded.source)
      and (excluded.source = 'manual' or stored.source = 'ecb')`.execute(db)
  return Number(numAffectedRows)
}

export const exchangeRateQuery = pageQuery.pick({ limit: true }).extend({
  cursor: z
    .string()
    .regex(/^\d{4}-\d\d-\d\d[A-Z]{3}$/, 'is not one that this list returned')
    .nullish(),
  currency: field.currency.optional(),
})

/** The newest first. */
export async function listExchangeRates(
  engine: Engine,
  input: z.input<typeof exchangeRateQuery> = {},
): Promise<Page<ExchangeRate>> {
  const { limit, cursor, currency } = parse(exchangeRateQuery, input)
  const [day, last] = [cursor?.slice(0, 10), cursor?.slice(10)]
  const rows = await engine.db.sql
    .selectFrom('exchange_rates')
    .selectAll()
    .where(matching({ currency }))
    .$if(Boolean(cursor), (all) => all.where(sql<boolean>`(day < ${day} or day = ${day} and currency > ${last})`))
    .orderBy('day', 'desc')
    .orderBy('currency')
    .limit(limit + 1)
    .execute()
  const end = rows.length > limit ? rows[limit - 1] : undefined
  return { data: rows.slice(0, limit).map(exchangeRateView), nextCursor: end ? end.day + end.currency : null }
}

/** For each currency but `into`, the rate of the latest day up to `until` that has both. It may be too old to use. */
export async function latestExchanges(
  db: Sql,
  currencies: Iterable<string>,
  into: string,
  until: string,
): Promise<Map<string, Exchange>> {
  const foreign = [...new Set(currencies)].filter((currency) => currency !== into)
  if (foreign.length === 0) return new Map()
  const { rows } = await sql<Omit<Exchange, 'currency'> & { code: string }>`
    select code, found.* from unnest(${foreign}::text[]) code, lateral (
      select own.day as date, case code when 'EUR' then '1' else own.rate end as units,
        coalesce(home.rate, '1') as "homeUnits"
      from exchange_rates own left join exchange_rates home on (home.currency, home.day) = (${into}, own.day)
      where own.currency = case code when 'EUR' then ${into} else code end and own.day <= ${until}
        and (${into} = 'EUR' or home.rate is not null)
      order by own.day desc limit 1) found`.execute(db)
  return new Map(rows.map(({ code, ...rate }) => [code, { currency: into, ...rate }]))
}
