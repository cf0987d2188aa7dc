import Big from 'big.js'
import { withinLimit } from '../../calc/money.js'
import type { Period } from '../../calc/periods.js'
import { addMs, DAY_MS, earliest, isReached, latest, sameTime } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { PricedLine } from '../../db/rows/lines.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Filing, Stint, UsageSource, UsageTotalRow } from '../../db/rows/usage.js'
import type { Transaction } from '../../db/transaction.js'
import { nameOfMeter, nameOfPlan } from '../catalog/names.js'
import type { PlanLookup } from '../catalog/plan-lookup.js'
import { worded } from '../catalog/wording.js'
import type { Engine } from '../engine/engine.js'
import { isLevel } from './levels.js'
import { dropStints, periodOfStint, phaseOfStint, type Timeline, timeOnPlan, usagePeriodIn } from './stints.js'
import { amountOwed, emptyTotal, meterOf, Totals } from './totals.js'

/** A plan that is left this soon owes no flat amount for a meter that saw no event. */
const SECOND_THOUGHTS_MS = DAY_MS

/** What pricing usage needs, read beforehand. */
export interface UsageBooks {
  plan: PlanLookup
  usage: Totals
}

/** The periods for which a begun stint owes flat fees. By the month: those that have started, are still open and had service. */
function periodsOwed(row: SubscriptionRow, stint: Stint, now: Date): Period[] {
  const whole = periodOfStint(stint)
  const phase = phaseOfStint(row, stint)
  if (!phase?.monthly) return [whole]
  const closedUntil = row.metering?.closedUntil
  const months: Period[] = []
  let time = latest(whole.start, closedUntil ? new Date(closedUntil) : null)
  while (time < whole.end && time <= now && !isReached(row.ended_at, time)) {
    const month = usagePeriodIn(row, phase, whole, time)
    const wasOff = row.off_spans.some(
      ({ from, until }) => new Date(from) <= month.start && (until === null || new Date(until) >= month.end),
    )
    // A moved date can leave a few hours over.
    if (!wasOff && month.end >= addMs(month.start, SECOND_THOUGHTS_MS)) months.push(month)
    time = month.end
  }
  return months
}

/** The totals that no invoice has settled, oldest first, with empty ones where a flat fee is owed without an event. */
export function unbilledTotals(row: SubscriptionRow, { plan, usage }: UsageBooks): UsageTotalRow[] {
  const empties = (row.metering?.begun ?? []).flatMap((stint) =>
    periodsOwed(row, stint, usage.now).flatMap((period) => {
      const time = timeOnPlan(row, stint.planId, period)
      if (!time || (time.end < period.end && time.end < addMs(time.start, SECOND_THOUGHTS_MS))) return []
      return plan(stint.planId).meters.map((meter) => emptyTotal(row, stint.planId, period, meter))
    }),
  )
  const isSameLevel = (a: UsageTotalRow, b: UsageTotalRow) =>
    a.meter === b.meter && sameTime(a.period_start, b.period_start) && isLevel(plan, a) && isLevel(plan, b)
  // A level is priced once: by a plan that has a reading of it, or else by the last.
  const flatFees = empties.filter(
    (total, index) =>
      total.amount !== 0 &&
      !usage.find(total) &&
      ![...usage.of(row.id), ...empties.slice(index + 1)].some((other) => isSameLevel(total, other)),
  )
  const place = (total: UsageTotalRow) => plan(total.plan_id).meters.findIndex(({ key }) => key === total.meter)
  return [...usage.of(row.id).filter((total) => total.unbilled), ...flatFees].sort(
    (a, b) =>
      a.period_start.getTime() - b.period_start.getTime() ||
      datesOf(row, a).start.getTime() - datesOf(row, b).start.getTime() ||
      a.plan_id.localeCompare(b.plan_id, 'en') ||
      place(a) - place(b),
  )
}

function datesOf(row: Timeline, total: UsageTotalRow) {
  const period = { start: total.period_start, end: total.period_end }
  const { start, end } = timeOnPlan(row, total.plan_id, period) ?? period
  return { start, end: (row.ended_at && row.ended_at >= start && earliest(end, row.ended_at)) || end }
}

/** Picks the totals that an invoice takes. */
export type Closes = (periodStart: Date, total?: UsageTotalRow) => boolean

/** A line for each total that costs more, or less, than has been billed for it. Making them changes nothing. */
export function owedLines(row: SubscriptionRow, books: UsageBooks, closes: Closes): PricedLine[] {
  if (!row.metering) return []
  return unbilledTotals(row, books)
    .filter((total) => closes(total.period_start, total) && amountOwed(total) !== 0)
    .map((total) => lineFor(row, total, books))
}

function lineFor(row: Timeline, total: UsageTotalRow, books: UsageBooks): PricedLine {
  const plan = books.plan(total.plan_id)
  const { included = '0' } = meterOf(plan, total.meter) ?? {}
  const wasBilled = total.billed_amount !== 0 || Number(total.billed_quantity) !== 0
  const usage = {
    meter: nameOfMeter(plan, total.meter),
    used: total.quantity,
    included: Number(included) > 0 ? included : null,
    billed: wasBilled ? total.billed_quantity : null,
  }
  const { start, end } = datesOf(row, total)
  return {
    kind: 'usage',
    ...worded({ form: 'usage', name: nameOfPlan(plan), usage }),
    quantity: new Big(total.quantity).minus(total.billed_quantity).toFixed(),
    listAmount: withinLimit(amountOwed(total), `The usage of ${JSON.stringify(total.meter)}`),
    discount: 0,
    taxInclusive: plan.tax_inclusive,
    periodStart: start.toISOString(),
    periodEnd: end.toISOString(),
    usage: { meter: total.meter, planId: total.plan_id, periodStart: total.period_start.toISOString() },
  }
}

/** Counts as billed what `owedLines` has just put on an invoice. */
export function markBilled(engine: Engine, row: SubscriptionRow, books: UsageBooks, closes: Closes): void {
  if (!row.metering) return
  for (const total of unbilledTotals(row, books)) {
    if (!closes(total.period_start, total)) continue
    if (!total.id) books.usage.store(total, engine.runtime.newId())
    if (amountOwed(total) !== 0) total.billed_quantity = total.quantity
    total.billed_amount = total.amount
    total.unbilled = false
  }
  dropStints(row, closes)
}

/** The usage on an invoice that was voided with no successor goes to the next invoice. */
export async function returnUsage(tx: Transaction, invoice: InvoiceRow, totals = new Totals(tx)): Promise<void> {
  const filingOf = ({ meter, planId, periodStart }: UsageSource): Filing => ({
    subscription_id: invoice.subscription_id,
    period_start: new Date(periodStart),
    plan_id: planId,
    meter,
  })
  await totals.load(invoice.lines.flatMap(({ usage }) => (usage ? [filingOf(usage)] : [])))
  for (const { usage, quantity, listAmount } of invoice.lines) {
    const total = usage && totals.find(filingOf(usage))
    if (!total) continue
    total.billed_quantity = new Big(total.billed_quantity).minus(quantity).toFixed()
    total.billed_amount -= listAmount
    total.unbilled = true
  }
}
