import { type Engine, transact } from '../../billing/engine/engine.js'
import { rateField, storeRates } from '../../billing/vat/exchange-rates.js'
import { isCurrency } from '../../calc/currencies.js'
import { utcDay } from '../../calc/time.js'
import type { ExchangeRateRow } from '../../db/rows/vat.js'
import { DuecycleError } from '../../errors.js'
import type { ColumnKind } from '../reading/header.js'
import { Problems, refuseProblems } from '../reading/problems.js'
import type { Row } from '../reading/row.js'
import { type FileOptions, openTable } from '../reading/table.js'

/** The ECB's whole history has about 7,200. */
const MOST_DAYS = 30_000
const RATES_PER_STATEMENT = 10_000

export interface RatesImportReport {
  rates: number
  /** New, or different from what an earlier file said. */
  stored: number
  currencies: string[]
  firstDay: string
  lastDay: string
}

/** Loads the ECB's `eurofxref.csv` or `eurofxref-hist.csv`: a row for each day, and a column for each currency. */
export async function importExchangeRates(
  engine: Engine,
  path: string,
  options: FileOptions = {},
): Promise<RatesImportReport> {
  const rates = await readRates(path, options)
  const stored = await transact(engine, async (tx) => {
    let count = 0
    for (let from = 0; from < rates.length; from += RATES_PER_STATEMENT) {
      count += await storeRates(tx.sql, rates.slice(from, from + RATES_PER_STATEMENT))
    }
    return count
  })
  const days = [...new Set(rates.map(({ day }) => day))].sort()
  const currencies = [...new Set(rates.map(({ currency }) => currency))].sort()
  return { rates: rates.length, stored, currencies, firstDay: days[0] ?? '', lastDay: days.at(-1) ?? '' }
}

async function readRates(path: string, options: FileOptions): Promise<ExchangeRateRow[]> {
  const known = Intl.supportedValuesOf('currency').filter((code) => isCurrency(code) && code !== 'EUR')
  const columns: Record<string, ColumnKind> = Object.fromEntries([
    ['date', 'time'],
    ...known.map((code) => [code, 'number']),
  ])
  const table = await openTable(path, { columns, required: ['date'] }, options)
  if (table.rowCount > MOST_DAYS) {
    throw new DuecycleError('limit_exceeded', `A file of exchange rates may have at most ${MOST_DAYS} rows`)
  }
  const currencies = known.filter((code) => table.header.places.has(code))
  const rates = new Map<string, ExchangeRateRow>()
  const problems = new Problems()
  for await (const rows of table.batches()) {
    for (const row of rows) {
      for (const rate of ratesIn(row, currencies)) {
        const earlier = rates.get(rate.day + rate.currency)
        if (earlier && Number(earlier.rate) !== Number(rate.rate)) {
          row.refuse(rate.currency, `differs from ${earlier.rate}, which an earlier row gives for that day`)
        }
        rates.set(rate.day + rate.currency, rate)
      }
      problems.add(...row.problems)
    }
  }
  refuseProblems(problems)
  if (rates.size > 0) return [...rates.values()]
  throw new DuecycleError('invalid_file', 'The file has no rates. It needs a column for each currency, such as USD')
}

function ratesIn(row: Row<string>, currencies: string[]): ExchangeRateRow[] {
  const date = row.time('date')
  row.requireValue('date', date)
  return currencies.flatMap((currency) => {
    const rate = /^(#?N\/A|-)$/i.test(row.text(currency) ?? '')
      ? null
      : row.read(currency, rateField, row.measure(currency))
    return date && rate ? { currency, day: utcDay(date), rate, source: 'ecb' } : []
  })
}
