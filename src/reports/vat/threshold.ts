import { sql } from 'kysely'
import { z } from 'zod'
import type { Engine } from '../../billing/engine/engine.js'
import { latestExchanges } from '../../billing/vat/exchange-rates.js'
import { requireVat } from '../../billing/vat/queries.js'
import { convert } from '../../calc/exchange.js'
import { formatMoney } from '../../calc/money.js'
import { utcDay } from '../../calc/time.js'
import { vatPlaceOf } from '../../calc/vat/territories.js'
import type { Address } from '../../db/rows/catalog.js'
import type { Transaction } from '../../db/transaction.js'
import { movements } from './periods.js'

const THRESHOLD = 1_000_000
const NEAR = 0.8 * THRESHOLD

export const thresholdSchema = z.object({
  /** In euro cents, like the sums, which are without VAT. */
  threshold: z.int(),
  thisYear: z.int(),
  lastYear: z.int(),
  /** `near` from 80%. It is `exceeded` by either year. */
  state: z.enum(['below', 'near', 'exceeded']),
  /** Currencies whose sales are not in the sums, since they have no exchange rate. */
  uncounted: z.array(z.string()),
})
export type Threshold = z.infer<typeof thresholdSchema>

/** Sales to consumers in other member states, against the limit up to which the home rate may be charged. */
export async function thresholdReport(engine: Engine): Promise<Threshold> {
  const { home } = requireVat(engine)
  return engine.db.snapshot((tx) => readThreshold(tx, home))
}

export async function readThreshold(tx: Transaction, home: string): Promise<Threshold> {
  const year = tx.now.getUTCFullYear()
  const span = { start: new Date(Date.UTC(year - 1, 0)), end: new Date(Date.UTC(year + 1, 0)) }
  // Documents from before `vat` was set go by their address.
  const { rows } = await sql<{ year: number; currency: string; address: Address | null; net: number }>`
    select extract(year from sold_at at time zone 'UTC')::int as year, currency,
      case when buyer->'vat' is null then (buyer->'address') - '{line1,line2,city}'::text[] end as address,
      sum(sign * net)::bigint as net
    from ${movements(span)}
    where sold_at >= ${span.start} and (buyer->'vat'->>'treatment' in ('destination', 'below_threshold')
      or buyer->'vat' is null and buyer->>'taxStatus' = 'taxable' and buyer->'address'->>'country' <> ${home})
    group by 1, 2, 3`.execute(tx.sql)
  const sales = rows.filter(({ address }) => {
    const { country, inVatArea } = vatPlaceOf(address)
    return !address || (inVatArea && country !== home)
  })

  const uncounted = new Set<string>()
  const sumOfYear = async (some: number, lastDay: string) => {
    const own = sales.filter((sale) => sale.year === some)
    const currencies = own.map(({ currency }) => currency)
    const exchanges = await latestExchanges(tx.sql, currencies, 'EUR', lastDay)
    let sum = 0
    for (const { currency, net } of own) {
      const exchange = exchanges.get(currency)
      if (exchange) sum += convert(net, currency, exchange)
      else if (currency === 'EUR') sum += net
      else uncounted.add(currency)
    }
    return sum
  }
  const thisYear = await sumOfYear(year, utcDay(tx.now))
  const lastYear = await sumOfYear(year - 1, `${year - 1}-12-31`)
  const state = Math.max(thisYear, lastYear) > THRESHOLD ? 'exceeded' : thisYear >= NEAR ? 'near' : 'below'
  return { threshold: THRESHOLD, thisYear, lastYear, state, uncounted: [...uncounted].sort() }
}

export function describeThreshold({ threshold, thisYear, lastYear, uncounted }: Threshold): string {
  const [now, before, limit] = [thisYear, lastYear, threshold].map((amount) => formatMoney(amount, 'EUR'))
  const left =
    uncounted.length > 0 ? `. Sales in ${uncounted.join(', ')} are not counted: they have no exchange rate` : ''
  return `Sales to consumers in other member states are ${now} this year and were ${before} last year. The threshold is ${limit}${left}`
}
