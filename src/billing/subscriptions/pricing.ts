import type { CustomerRow } from '../../db/rows/catalog.js'
import type { Line } from '../../db/rows/lines.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { PresentPrice, Terms } from '../../db/rows/terms.js'
import type { Transaction } from '../../db/transaction.js'
import { notFound } from '../../errors.js'
import { loadPlans } from '../catalog/plan-lookup.js'
import { loadCustomers } from '../customers/customers.js'
import type { Engine } from '../engine/engine.js'
import { type Balances, lockBalances, readBalances } from '../ledger/balances.js'
import type { UsageBooks } from '../usage/closing.js'
import { plansOf } from '../usage/stints.js'
import { Totals } from '../usage/totals.js'
import { loadTaxes } from '../vat/taxes.js'
import type { Taxation, Verdict } from '../vat/treatment.js'
import { planIdsOf } from './limits.js'
import { loadDifferences } from './moves.js'
import { type BilledUsage, loadBilledUsage } from './usage-lines.js'

type Payer = Pick<SubscriptionRow, 'customer_id' | 'currency'>

/** What drafting invoices needs beside the subscriptions themselves, read once for a whole batch. */
export interface Pricing extends UsageBooks {
  customer(id: string): CustomerRow
  taxation(row: Payer): Taxation
  balances: Balances
  billedUsage: BilledUsage
  differences: Map<string, Line[]>
}

const laterPlanIds = ({ coming, scheduled_terms, last_period }: SubscriptionRow) =>
  [coming?.terms, scheduled_terms, last_period?.nextTerms].flatMap((terms) => (terms ? planIdsOf(terms) : []))

/** Locks the customers' balances too, unless the drafts are only a preview. A `buyer` and a `verdict` need not be stored. */
export async function loadPricing(
  engine: Engine,
  tx: Transaction,
  rows: SubscriptionRow[],
  { preview = false, buyer, verdict }: { preview?: boolean; buyer?: CustomerRow; verdict?: Verdict } = {},
): Promise<Pricing> {
  const customerIds = new Set(rows.map((row) => row.customer_id))
  const usage = await new Totals(tx).loadUnbilled(rows.flatMap((row) => (row.metering ? row.id : [])))
  const customers = buyer ? new Map([[buyer.id, buyer]]) : await loadCustomers(tx.sql, customerIds)
  const plan = await loadPlans(tx.sql, [
    ...rows.flatMap((row) => [...planIdsOf(row), ...laterPlanIds(row), ...plansOf(row)]),
    ...usage.planIds(),
  ])
  const customer = (id: string) => customers.get(id) ?? notFound('customer', id)
  const taxes = await loadTaxes(engine, tx, [...customers.values()], rows, verdict)
  return {
    customer,
    plan,
    usage,
    billedUsage: await loadBilledUsage(tx, rows, usage),
    differences: await loadDifferences(tx, rows),
    taxation: (row) => taxes(customer(row.customer_id), row.currency),
    balances: await (preview ? readBalances(tx.sql, customerIds) : lockBalances(tx, customerIds)),
  }
}

/** The rates that are taken out of the terms' prices, also for a customer who is exempt. */
export function includedRates(row: Payer, terms: Terms, pricing: Pricing): PresentPrice['rates'] {
  if (!terms.tax_inclusive) return []
  return pricing.taxation(row).rates.map(({ id, percent }) => ({ id, percent }))
}
