import { utcDay } from '../../calc/time.js'
import { currencyOf } from '../../calc/vat/member-states.js'
import type { CustomerRow } from '../../db/rows/catalog.js'
import type { Transaction } from '../../db/transaction.js'
import { inForceAt, ratesFromNow } from '../catalog/tax-rates.js'
import type { Engine } from '../engine/engine.js'
import { isUsableOn, latestExchanges } from './exchange-rates.js'
import { loadVerdicts } from './id-checks.js'
import { type Taxation, taxationOf, type Verdict } from './treatment.js'

/** How a document in that currency would be taxed at `tx.now`, which a forecast moves on. */
export type Taxes = (customer: CustomerRow, currency: string) => Taxation

/** Reads what decides the tax of these customers. Without `vat` that is their countries' rates and nothing else. */
export async function loadTaxes(
  { policy: { vat } }: Engine,
  tx: Transaction,
  customers: CustomerRow[],
  billed: readonly { currency: string }[],
  verdict?: Verdict,
): Promise<Taxes> {
  if (!vat) {
    const rates = await ratesFromNow(tx.sql, new Set(customers.flatMap(({ address }) => address?.country ?? [])))
    return (customer) => taxationOf(null, inForceAt(rates, tx.now), customer)
  }
  const rates = await ratesFromNow(tx.sql)
  const verdicts = await loadVerdicts(tx.sql, customers)
  const currencies = billed.map(({ currency }) => currency)
  const exchanges = await latestExchanges(tx.sql, currencies, currencyOf(vat.home), utcDay(tx.now))
  return (customer, currency) => {
    const taxation = taxationOf(vat, inForceAt(rates, tx.now), customer, verdict ?? verdicts.get(customer.id))
    const exchange = exchanges.get(currency)
    if (taxation.vat && taxation.vat.treatment !== 'outside' && exchange && isUsableOn(exchange, tx.now)) {
      taxation.vat.exchange = exchange
    }
    return taxation
  }
}
