import { z } from 'zod'
import { sumOf } from '../../calc/money.js'
import { addMs, earliest } from '../../calc/time.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Meter, UsageEventRow, UsageTotalRow } from '../../db/rows/usage.js'
import { aggregate } from '../catalog/meters.js'
import { loadPlans, type PlanLookup } from '../catalog/plan-lookup.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { matching, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { unbilledTotals } from './closing.js'
import { plansOf, spanAt } from './stints.js'
import { amountOwed, emptyTotal, isSameTotal, meterOf, Totals } from './totals.js'

const meterUsageSchema = z.object({
  meter: z.string(),
  name: z.string(),
  planId: z.string(),
  periodStart: field.isoTime,
  periodEnd: field.isoTime,
  aggregate,
  included: z.string(),
  quantity: z.string(),
  /** What the quantity costs, with tax only if the plan's prices include it. */
  amount: z.int(),
  billedAmount: z.int(),
})

export const currentUsageSchema = z.object({
  subscriptionId: z.string(),
  currency: z.string(),
  /** Each meter of the present plan, in the present period. */
  meters: z.array(meterUsageSchema),
  /** Usage of other periods and plans that has yet to be invoiced. */
  pending: z.array(meterUsageSchema),
  /** What invoices would bill for all of it if no more came. */
  unbilledAmount: z.int(),
})
export type CurrentUsage = z.infer<typeof currentUsageSchema>

function meterUsageView(total: UsageTotalRow, plan: PlanLookup): z.infer<typeof meterUsageSchema> {
  const meter = meterOf(plan(total.plan_id), total.meter) as Meter
  return {
    meter: meter.key,
    name: meter.name ?? meter.key,
    planId: total.plan_id,
    periodStart: total.period_start.toISOString(),
    periodEnd: total.period_end.toISOString(),
    aggregate: meter.aggregate,
    included: meter.included,
    quantity: total.quantity,
    amount: total.amount,
    billedAmount: total.billed_amount,
  }
}

/** Now, or the subscription's last moment. */
function presentOf(row: SubscriptionRow, now: Date): Date {
  const end = earliest(row.cancel_at, row.cancel_at_period_end ? row.next_billing_at : null)
  return earliest(row.ended_at, end && addMs(end, -1), now) ?? now
}

export function currentUsage(engine: Engine, subscriptionId: string): Promise<CurrentUsage> {
  return engine.db.snapshot(async (tx) => {
    const row = await getRow(tx.sql, 'subscriptions', subscriptionId)
    const usage = await new Totals(tx).loadUnbilled([row.id])
    const plan = await loadPlans(tx.sql, [...plansOf(row), ...usage.planIds()])
    const span = spanAt(row, presentOf(row, tx.now))
    const empty = span ? plan(span.planId).meters.map((m) => emptyTotal(row, span.planId, span.period, m)) : []
    await usage.load(empty)

    const unbilled = unbilledTotals(row, { plan, usage })
    // A flat fee shows only where it is owed, which it is not in a period that passes in a pause.
    const present = empty.map(
      (total) => usage.find(total) ?? unbilled.find((owed) => isSameTotal(owed, total)) ?? { ...total, amount: 0 },
    )
    const pending = unbilled.filter((total) => !present.includes(total) && amountOwed(total) !== 0)
    return {
      subscriptionId: row.id,
      currency: row.currency,
      meters: present.map((total) => meterUsageView(total, plan)),
      pending: pending.map((total) => meterUsageView(total, plan)),
      unbilledAmount: sumOf(unbilled, amountOwed),
    }
  })
}

export const usageEventSchema = z.object({
  id: z.string(),
  subscriptionId: z.string(),
  meter: z.string(),
  quantity: z.string(),
  at: field.isoTime,
  /** The plan that prices it, and the period that it counts in. */
  planId: z.string(),
  periodStart: field.isoTime,
  recordedAt: field.isoTime,
})
export type UsageEvent = z.infer<typeof usageEventSchema>

function usageEventView(row: UsageEventRow): UsageEvent {
  return {
    id: row.id,
    subscriptionId: row.subscription_id,
    meter: row.meter,
    quantity: row.quantity,
    at: row.at.toISOString(),
    planId: row.plan_id,
    periodStart: row.period_start.toISOString(),
    recordedAt: row.recorded_at.toISOString(),
  }
}

export const usageQuery = pageQuery.extend({
  subscriptionId: field.id,
  meter: field.id.optional(),
  /** By the event's own time. `from` is included, `until` is not. */
  from: field.time.optional(),
  until: field.time.optional(),
})

/** One subscription's events, in the order in which they were recorded. */
export async function listUsage(engine: Engine, input: z.input<typeof usageQuery>): Promise<Page<UsageEvent>> {
  const query = parse(usageQuery, input)
  let events = engine.db.sql
    .selectFrom('usage_events')
    .selectAll()
    .where(matching({ subscription_id: query.subscriptionId, meter: query.meter }))
  if (query.from) events = events.where('at', '>=', query.from)
  if (query.until) events = events.where('at', '<', query.until)
  return readPage(events, { column: 'seq' }, query, usageEventView)
}
