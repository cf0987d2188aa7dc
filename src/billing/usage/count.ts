import Big from 'big.js'
import { MAX_AMOUNT, sumOf } from '../../calc/money.js'
import type { Meter, UsageTotalRow } from '../../db/rows/usage.js'
import type { Transaction } from '../../db/transaction.js'
import type { PlanLookup } from '../catalog/plan-lookup.js'
import type { Engine } from '../engine/engine.js'
import { emit } from '../events/emit.js'
import { type Filed, RefusedEvent } from './filing.js'
import { decidingTotal, filingsOfLevel } from './levels.js'
import { amountOf, amountOwed, emptyTotal, meterOf, Totals } from './totals.js'

/** The other half is room for the fee and the tax, so that what was accepted can be invoiced. */
const MAX_UNBILLED = Math.floor(MAX_AMOUNT / 2)

/** What a batch does to one total. `largest` is its largest event, and `peak` the most that the total stood at. */
interface Tally {
  total: UsageTotalRow
  quantity: Big
  peak: Big
  largest: Filed
  largestQuantity: Big
}

/** Adds new events to their running totals and reprices those. The caller holds the subscriptions' row locks. */
export async function addToTotals(engine: Engine, tx: Transaction, filed: Filed[], plan: PlanLookup): Promise<void> {
  const totals = await new Totals(tx).loadUnbilled([...new Set(filed.map(({ row }) => row.id))])
  await totals.load(filed.map(({ event }) => event))

  const tallies = new Map<UsageTotalRow, Tally>()
  for (const entry of filed) {
    const { event, row, span, meter } = entry
    const total =
      totals.find(event) ?? totals.store(emptyTotal(row, span.planId, span.period, meter), engine.runtime.newId())
    const tally = tallies.get(total) ?? startTally(total, entry)
    tallies.set(total, tally)
    add(tally, entry)
  }
  for (const { total, quantity } of tallies.values()) total.quantity = quantity.toFixed()
  await totals.load([...tallies.values()].flatMap(({ total, largest }) => filingsOfLevel(largest.row, plan, total)))

  for (const { total, peak, largest } of tallies.values()) {
    const owed = () => sumOf(totals.of(total.subscription_id), amountOwed)
    const before = owed()
    const others = filingsOfLevel(largest.row, plan, total).flatMap((filing) => totals.find(filing) ?? [])
    reprice(largest.row, plan, [...new Set([total, ...others])])
    total.unbilled = true
    if (owed() > Math.max(before, MAX_UNBILLED)) {
      const cause = `it takes the subscription's unbilled usage past the limit of ${MAX_UNBILLED} minor units`
      throw new RefusedEvent('amount_too_large', largest.event.id, cause)
    }
    emitThresholds(tx, total, peak, largest, plan(total.plan_id).usage_thresholds)
  }
}

/** Takes a total, or all those of one level. */
function reprice(row: Filed['row'], plan: PlanLookup, totals: UsageTotalRow[]): void {
  const deciding = decidingTotal(plan, totals)
  for (const total of totals) {
    const amount = total === deciding ? amountOf(row, meterOf(plan(total.plan_id), total.meter) as Meter, total) : 0
    if (amount !== total.amount) Object.assign(total, { amount, unbilled: true })
  }
}

function startTally(total: UsageTotalRow, first: Filed): Tally {
  const quantity = new Big(total.quantity)
  return { total, quantity, peak: quantity, largest: first, largestQuantity: new Big(0) }
}

function add(tally: Tally, entry: Filed): void {
  const { total } = tally
  const { event, meter } = entry
  const quantity = new Big(event.quantity)
  // Of two events at one time, the one recorded later is the last.
  const isLatest = !total.last_at || event.at.getTime() >= total.last_at.getTime()
  if (isLatest) total.last_at = event.at
  if (meter.aggregate === 'sum') tally.quantity = tally.quantity.plus(quantity)
  else if (meter.aggregate === 'max' ? quantity.gt(tally.quantity) : isLatest) tally.quantity = quantity
  if (tally.quantity.gt(tally.peak)) tally.peak = tally.quantity
  if (quantity.gt(tally.largestQuantity)) Object.assign(tally, { largest: entry, largestQuantity: quantity })
}

function emitThresholds(
  tx: Transaction,
  total: UsageTotalRow,
  peak: Big,
  { row, meter }: Filed,
  thresholds: readonly number[],
): void {
  if (Number(meter.included) === 0) return
  for (const percent of thresholds) {
    if (percent <= total.threshold) continue
    if (peak.times(100).lt(new Big(meter.included).times(percent))) return
    total.threshold = percent
    emit(
      tx,
      'usage.threshold_reached',
      { customer_id: row.customer_id, subscription_id: row.id },
      {
        meter: meter.key,
        percent,
        quantity: peak.toFixed(),
        included: meter.included,
        planId: total.plan_id,
        periodStart: total.period_start.toISOString(),
        periodEnd: total.period_end.toISOString(),
      },
    )
  }
}
