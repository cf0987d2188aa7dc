import { sql } from 'kysely'
import { loadPlans } from '../../../billing/catalog/plan-lookup.js'
import { amountOf, meterOf } from '../../../billing/usage/totals.js'
import type { Transaction } from '../../../db/transaction.js'
import type { Check } from '../check.js'

const TOTALS_PER_PAGE = 10_000

/** Prices are worked out in one place only, so this check reads the totals instead of asking the database. */
async function mispriced(tx: Transaction): Promise<string[]> {
  const found = new Set<string>()
  const pageAfter = (id: string) =>
    tx.sql
      .selectFrom('usage_totals as total')
      .innerJoin('subscriptions', 'subscriptions.id', 'total.subscription_id')
      .selectAll('total')
      .select('trial_ends_at')
      .select(
        sql<boolean>`case when total.amount = 0 then exists (
          select from usage_totals other where (other.subscription_id, other.period_start, other.meter)
            = (total.subscription_id, total.period_start, total.meter) and other.plan_id <> total.plan_id) end`.as(
          'is_shared',
        ),
      )
      .where('total.id', '>', id)
      .orderBy('total.id')
      .limit(TOTALS_PER_PAGE)
      .execute()
  for (let after: string | undefined = '00000000-0000-0000-0000-000000000000'; after; ) {
    const totals = await pageAfter(after)
    const planIds = totals.map((total) => total.plan_id)
    const plan = await loadPlans(tx.sql, planIds)
    for (const total of totals) {
      const meter = meterOf(plan(total.plan_id), total.meter)
      const isPricedElsewhere = total.is_shared && meter?.aggregate !== 'sum'
      if (!meter || (!isPricedElsewhere && amountOf(total, meter, total) !== total.amount))
        found.add(total.subscription_id)
    }
    after = totals[TOTALS_PER_PAGE - 1]?.id
  }
  return [...found]
}

export const USAGE_CHECKS: Check[] = [
  {
    name: 'usage_total',
    message: 'Subscriptions whose usage totals do not follow from their events',
    offenders: () => sql`
      select subscription_id from (
        select subscription_id, period_start, plan_id, meter, min(at) as first_at, max(at) as latest_at,
          sum(quantity), max(quantity), (max(array[extract(epoch from at), seq, quantity]))[3] as last
        from usage_events group by 1, 2, 3, 4) counted
      full join usage_totals total using (subscription_id, period_start, plan_id, meter)
      left join (
        select id as plan_id, definition->>'key' as meter, definition->>'aggregate' as aggregate
        from plans, jsonb_array_elements(meters) definition) meters using (plan_id, meter)
      where total.quantity is distinct from coalesce(case aggregate when 'sum' then sum when 'max' then max else last end, 0)
        or last_at is distinct from latest_at or first_at < period_start or latest_at >= period_end`,
  },
  {
    name: 'usage_price',
    message: "Subscriptions with a usage total whose cost is not its plan's price",
    offenders: async (tx) => sql`select unnest(${await mispriced(tx)}::text[])`,
  },
  {
    name: 'usage_level_twice',
    message: 'Subscriptions with a level that is priced under two plans in one period',
    isNewRule: true,
    offenders: () => sql`
      select subscription_id, min(coalesce(last_at, period_start)) from usage_totals join (
        select id as plan_id, definition->>'key' as meter from plans, jsonb_array_elements(meters) definition
        where definition->>'aggregate' <> 'sum') levels using (plan_id, meter)
      where amount <> 0 group by subscription_id, period_start, meter having count(*) > 1`,
  },
  {
    name: 'usage_billed',
    message: 'Subscriptions whose invoices bill more or less usage than counts as billed',
    // A last invoice that was voided and not reissued has forgiven its usage.
    offenders: () => sql`
      select subscription_id from (
        select subscription_id, (line#>>'{usage,periodStart}')::timestamptz as period_start,
          line#>>'{usage,planId}' as plan_id, line#>>'{usage,meter}' as meter,
          sum((line->>'listAmount')::bigint) as invoiced, sum((line->>'quantity')::numeric) as invoiced_quantity
        from invoices, jsonb_path_query(lines, '$[*] ? (@.kind == "usage")') line
        where (status <> 'void' and withdrawn_at is null)
          or (kind = 'usage' and id not in (select replaces_id from invoices where kind = 'usage' and replaces_id is not null))
        group by 1, 2, 3, 4) lines
      full join usage_totals using (subscription_id, period_start, plan_id, meter)
      where (coalesce(invoiced, 0), coalesce(invoiced_quantity, 0)) is distinct from (billed_amount, billed_quantity)`,
  },
  {
    name: 'usage_stuck',
    message: 'Subscriptions with usage or items that no invoice will take',
    offenders: ({ now }) => sql`
      select subscription_id from usage_totals total join subscriptions on subscriptions.id = subscription_id
      where amount <> total.billed_amount
        and (not unbilled or metering is null or (status = 'ended' and last_invoice_at is null))
      union all
      -- A month waits for the next one's end at most. One that ends with its period may be left to the renewal.
      select subscription_id from usage_totals total join subscriptions on subscriptions.id = subscription_id
        join plans on plans.id = total.plan_id
      where plans.usage_interval is not null and total.amount <> total.billed_amount and status not in ('ended', 'pending')
        and subscriptions.usage_interval is not null
        and coalesce(usage_due_at, 'infinity') > greatest(total.period_end, ${now}) + interval '32 days'
        and not coalesce(trial_ends_at > ${now}, false)
      union all
      select id from subscriptions
      where (metered and metering is null) or (status = 'ended' and last_invoice_at is null and (pending_items <> '[]' or moves is not null or deferred is not null))`,
  },
]
