import { addMs, latest, sameTime } from '../../calc/time.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Phase, UsageTotalRow } from '../../db/rows/usage.js'
import type { Transaction } from '../../db/transaction.js'
import { loadPlans } from '../catalog/plan-lookup.js'
import { decidingTotal, isLevel } from './levels.js'
import { phaseOfStint, plansOf, spanAt, usagePeriodIn } from './stints.js'
import { amountOf, meterOf } from './totals.js'

/** Call once the row has its new anchor and date: the usage period ends then too, and later ones follow the anchor. */
export async function followMovedDate(tx: Transaction, row: SubscriptionRow): Promise<void> {
  if (!row.metering) return
  const { period_start: start, next_billing_at: end } = row
  const [periodStart, periodEnd, anchor] = [start.toISOString(), end.toISOString(), row.anchor.toISOString()]
  const phases = [...row.metering.phases]

  // A phase that began in an earlier period keeps its anchor, for events that come late.
  const index = phases.findLastIndex(({ from }) => from <= periodStart)
  const inForce = phases[index]
  if (inForce && inForce.periodStart < periodStart && sameTime(spanAt(row, start)?.period.start ?? null, start)) {
    phases.splice(index + 1, 0, { ...inForce, monthAnchor: undefined, from: periodStart, periodStart })
  }
  const moved = (phase: Phase) => ({ ...phase, periodEnd, anchor, monthAnchor: phase.monthAnchor ?? phase.anchor })
  row.metering = {
    ...row.metering,
    phases: phases.map((phase) => (phase.periodStart === periodStart ? moved(phase) : phase)),
    begun: row.metering.begun.map((stint) => (stint.periodStart === periodStart ? { ...stint, periodEnd } : stint)),
  }

  const totals = await tx.sql
    .selectFrom('usage_totals')
    .selectAll()
    .where('subscription_id', '=', row.id)
    .where('period_start', '>=', start)
    .execute()
  tx.track('usage_totals', totals)
  if (row.status === 'trialing') await repriceTrial(tx, row, totals)
  for (const total of totals.filter(({ period_start }) => period_start < end)) {
    const phase = phaseOfStint(row, { planId: total.plan_id, periodStart })
    if (!phase?.monthly && total.period_start > start) continue
    const period = phase ? usagePeriodIn(row, phase, { start, end }, total.period_start) : { end }
    // An event may be dated a little ahead, and stays where it was filed.
    total.period_end = latest(period.end, total.last_at && addMs(total.last_at, 1))
  }
}

/** What was used after a trial's old end, before any run billed it, may now lie within the trial. */
async function repriceTrial(tx: Transaction, row: SubscriptionRow, totals: UsageTotalRow[]): Promise<void> {
  const plan = await loadPlans(tx.sql, plansOf(row))
  for (const total of totals) {
    const meter = meterOf(plan(total.plan_id), total.meter)
    const level = totals.filter((it) => it.meter === total.meter && sameTime(it.period_start, total.period_start))
    const isPriced = !isLevel(plan, total) || decidingTotal(plan, level) === total
    total.amount = meter && isPriced ? amountOf(row, meter, total) : 0
  }
}
