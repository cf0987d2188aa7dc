import Big from 'big.js'
import type { Filing, UsageTotalRow } from '../../db/rows/usage.js'
import type { PlanLookup } from '../catalog/plan-lookup.js'
import { plansOf, type Timeline } from './stints.js'
import { meterOf } from './totals.js'

/** A `max` or `last` meter reads a level, such as disk space. A change of plan does not make that two levels. */
export function isLevel(plan: PlanLookup, { plan_id, meter }: Filing): boolean {
  const aggregate = meterOf(plan(plan_id), meter)?.aggregate
  return aggregate === 'max' || aggregate === 'last'
}

/** Where the same level of the same period may be totalled, under each of the subscription's plans. */
export function filingsOfLevel(row: Timeline, plan: PlanLookup, filing: Filing): Filing[] {
  const { subscription_id, period_start, meter } = filing
  if (!isLevel(plan, filing)) return []
  return [...new Set(plansOf(row))]
    .map((plan_id) => ({ subscription_id, period_start, plan_id, meter }))
    .filter((other) => isLevel(plan, other))
}

/** The one that is priced: it has the period's latest reading, or for `max` its highest, and of equals the later. */
export function decidingTotal(plan: PlanLookup, totals: readonly UsageTotalRow[]): UsageTotalRow | undefined {
  const latestFirst = totals.toSorted(
    (a, b) => (b.last_at?.getTime() ?? 0) - (a.last_at?.getTime() ?? 0) || (a.plan_id < b.plan_id ? -1 : 1),
  )
  const [latest] = latestFirst
  if (!latest || meterOf(plan(latest.plan_id), latest.meter)?.aggregate === 'last') return latest
  return latestFirst.reduce((highest, total) => (new Big(total.quantity).gt(highest.quantity) ? total : highest))
}
