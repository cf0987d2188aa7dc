import { sql } from 'kysely'
import type { Engine } from '../../../billing/engine/engine.js'
import type { Transaction } from '../../../db/transaction.js'
import type { Check } from '../check.js'
import { into } from './ledger.js'

export const CREDIT_CHECKS: Check[] = [
  {
    name: 'customer_balance',
    message: 'Customers whose balance is not what the ledger gives',
    offenders: () => sql`
      select customer_id from balances full join (
        select customer_id, currency, -sum(${into('customer_balance')}) as booked
        from ledger where 'customer_balance' in (debit, credit) group by 1, 2) entries using (customer_id, currency)
      where coalesce(amount, 0) <> coalesce(booked, 0)`,
  },
  {
    name: 'credit_grant',
    message: 'Credits that were granted or withdrawn at another amount than the ledger shows',
    offenders: () => sql`
      select id from credit_grants full join (
        select coalesce(source_id, 'ledger entry ' || id) as id, customer_id, currency, sum(${into('goodwill')}) as booked
        from ledger where 'goodwill' in (debit, credit) or (invoice_id is null and payment_id is null)
        group by 1, 2, 3) entries using (id, customer_id, currency)
      where amount is distinct from booked`,
  },
  {
    name: 'credit_overspent',
    message: 'Customers who spent more credit than they had',
    offenders: overspent,
  },
]

/**
 * A balance may fall below zero by money that went back after it was spent as credit, by a shortfall within the tolerance,
 * and by a remainder on each invoice that the gateway would not take. Where the gateway is not configured, its minimum is unknown.
 */
async function overspent(tx: Transaction, { connectors }: Engine) {
  const debts = await tx.sql.selectFrom('balances').select('currency').distinct().where('amount', '<', 0).execute()
  const gateways = [...connectors.values()]
  const minimums = debts.map(({ currency }) => [
    currency,
    Math.max(
      0,
      ...gateways.map(({ adapter }) =>
        Math.max(adapter.minimumAmount?.(currency) ?? 0, (adapter.amountStep?.(currency) ?? 1) - 1),
      ),
    ),
  ])
  return sql`
    select customer_id from (select customer_id, currency, -amount as debt from balances where amount < 0) debtor
    join ledger using (customer_id, currency)
    where debit = 'customer_balance' and not exists (
      select from (select customer_id, connector from subscriptions union all select customer_id, connector from charges) used
      where customer_id = debtor.customer_id and connector <> all(${[...connectors.keys()]}::text[]) and connector is not null)
    group by customer_id, currency, debt
    having debt > sum(case
      when kind in ('refund', 'dispute', 'reversal') or kind = 'credit_applied' and source_id is not null then amount
      when kind = 'credit_applied' then (${JSON.stringify(Object.fromEntries(minimums))}::text::jsonb ->> currency)::bigint
      else 0 end)`
}
