import { sql } from 'kysely'
import { z } from 'zod'
import type { Engine } from '../../billing/engine/engine.js'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { isUsableOn, latestExchanges } from '../../billing/vat/exchange-rates.js'
import { requireVat } from '../../billing/vat/queries.js'
import { listedIdOf } from '../../billing/vat/treatment.js'
import { convert } from '../../calc/exchange.js'
import { readVatId } from '../../calc/vat/ids.js'
import { currencyOf } from '../../calc/vat/member-states.js'
import type { Buyer } from '../../db/rows/invoices.js'
import type { Exchange } from '../../db/rows/vat.js'
import type { Transaction } from '../../db/transaction.js'
import { monthsOf, reportQuery } from '../months.js'
import { money } from '../totals.js'
import { movements, quarterOf, quarterQuery } from './periods.js'
import { missingRateSchema, summed } from './rows.js'

export const ecSalesQuery = quarterQuery
  .extend({
    /** In place of a quarter, where the list is due monthly. */
    month: field.month.optional(),
  })
  .refine(({ quarter, month }) => !(quarter && month), { path: ['month'], error: 'cannot be given with a quarter' })

const ecSalesRowSchema = z.object({
  /** The id's member state. Null if the id is malformed, and must be corrected before filing. */
  country: z.string().nullable(),
  vatId: z.string(),
  name: z.string().nullable(),
  /** The home currency, unless the exchange rate is missing. */
  currency: z.string(),
  net: money,
})

export const ecSalesSchema = z.object({
  /** The quarter or the month. */
  period: z.string(),
  /** It is over, and no exchange rate is missing. */
  isFinal: z.boolean(),
  currency: z.string(),
  rows: z.array(ecSalesRowSchema),
  missingRates: z.array(missingRateSchema),
})
export type EcSales = z.infer<typeof ecSalesSchema>

/** The services under reverse charge by VAT id, less the voids and credit notes of the same period. */
export async function ecSalesReport(engine: Engine, input: z.input<typeof ecSalesQuery> = {}): Promise<EcSales> {
  const { home } = requireVat(engine)
  const query = parse(ecSalesQuery, input)
  const currency = currencyOf(home)
  return engine.db.snapshot(async (tx) => {
    const { quarter, months } = quarterOf(query, tx.now)
    const span = monthsOf(
      parse(reportQuery, query.month ? { ...months, from: query.month, to: query.month } : months),
      tx.now,
    )
    const storedRate = storedRates(tx, currency)
    const listed: EcSales['rows'] = []
    const missing = new Map<string, EcSales['missingRates'][number]>()
    for (const { buyer, marked, day, net, currency: from } of await untaxedSales(tx, span)) {
      const vatId = marked ?? listedIdOf(home, { address: buyer.address, tax_id: buyer.taxId })
      if (!vatId) continue
      const exchange = buyer.vat?.exchange?.currency === currency ? buyer.vat.exchange : await storedRate(from, day)
      if (!exchange && from !== currency) missing.set(day + from, { from, to: currency, date: day })
      const amount = exchange ? { currency, net: convert(net, from, exchange) } : { currency: from, net }
      listed.push({ country: readVatId(vatId, null)?.country ?? null, vatId, name: buyer.name, ...amount })
    }
    return {
      period: query.month ?? quarter,
      isFinal: missing.size === 0 && span.end <= tx.now,
      currency,
      rows: summed(listed, ['vatId', 'currency'], ['net']),
      missingRates: [...missing.values()],
    }
  })
}

/** Lines from before `vat` was set have no mark, and go by their document's status. */
async function untaxedSales(tx: Transaction, span: { start: Date; end: Date }) {
  const { rows } = await sql<{ buyer: Buyer; marked: string | null; day: string; currency: string; net: number }>`
    select buyer, line."reverseChargedTo" as marked, to_char(sold_at at time zone 'UTC', 'YYYY-MM-DD') as day, currency,
      sum(sign * line.amount)::bigint as net
    from ${movements(span)}, jsonb_to_recordset(lines) line (amount bigint, taxes jsonb, "reverseChargedTo" text)
    where line."reverseChargedTo" is not null or line.taxes = '[]' and buyer->>'taxStatus' = 'reverse_charge'
    group by 1, 2, 3, 4 order by 3, 2, 4`.execute(tx.sql)
  return rows
}

/** For a document that froze no rate: the one that it would have had, if that has been loaded since. */
function storedRates(tx: Transaction, into: string) {
  const known = new Map<string, Exchange | undefined>()
  return async (currency: string, day: string) => {
    if (!known.has(day + currency)) {
      const exchange = (await latestExchanges(tx.sql, [currency], into, day)).get(currency)
      known.set(day + currency, exchange && isUsableOn(exchange, new Date(day)) ? exchange : undefined)
    }
    return known.get(day + currency)
  }
}
