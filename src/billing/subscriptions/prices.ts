import { discountShares, type Reduction, scaled } from '../../calc/discounts.js'
import { MAX_AMOUNT, sumOf, withinLimit } from '../../calc/money.js'
import type { Period } from '../../calc/periods.js'
import { costOfSeats, type Tiers } from '../../calc/tiers.js'
import { isoOrNull } from '../../calc/time.js'
import type { PlanRow } from '../../db/rows/catalog.js'
import type { LineKind, Name, PricedLine } from '../../db/rows/lines.js'
import type { PendingItem, SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Discount, PresentPrice, Terms } from '../../db/rows/terms.js'
import { nameOfPlan } from '../catalog/names.js'
import { worded } from '../catalog/wording.js'

export function pricedLine(
  kind: LineKind,
  description: string,
  price: { unitAmount: number; quantity: number; taxInclusive: boolean },
  period: Period | null = null,
): PricedLine {
  return {
    kind,
    description,
    quantity: String(price.quantity),
    listAmount: withinLimit(price.unitAmount * price.quantity, 'A price times its quantity'),
    discount: 0,
    taxInclusive: price.taxInclusive,
    periodStart: isoOrNull(period?.start),
    periodEnd: isoOrNull(period?.end),
  }
}

type Seats = Pick<Terms, 'unit_amount' | 'tiers' | 'quantity'>

/** A price of the subscription's own is for every seat, and sets the tiers aside. */
export function tiersOf({ tiers, unit_amount }: Seats): Tiers | null {
  return tiers && costOfSeats(tiers, 1) === unit_amount ? tiers : null
}

/** The plan's units for one whole period, before any discount. */
export function listPriceOfSeats(seats: Seats): number {
  const tiers = tiersOf(seats)
  const amount = tiers ? costOfSeats(tiers, seats.quantity) : seats.unit_amount * seats.quantity
  return withinLimit(amount, 'A price times its quantity')
}

/** The plan and its add-ons for one whole period. A coupon reduces these lines and no others. */
export function recurringLines(
  terms: Terms,
  planName: string,
  discount: Reduction | null,
  period: Period | null,
): PricedLine[] {
  const price = { unitAmount: terms.unit_amount, quantity: terms.quantity, taxInclusive: terms.tax_inclusive }
  const plan = pricedLine('plan', planName, terms.tiers ? { ...price, unitAmount: 0 } : price, period)
  if (terms.tiers) plan.listAmount = listPriceOfSeats(terms)
  const lines = [
    plan,
    ...terms.add_ons.map((addOn) => pricedLine('add_on', addOn.name, { ...price, ...addOn }, period)),
  ]
  if (!discount) return lines
  const shares = discountsOn(
    terms,
    lines.map((line) => line.listAmount),
    discount,
  )
  return lines.map((line, index) => ({ ...line, discount: shares[index] ?? 0 }))
}

/** In the order of `recurringLines`. */
export function namesOf({ plan_id, add_ons }: Terms, planOf: (id: string) => PlanRow): Name[] {
  return [nameOfPlan(planOf(plan_id)), ...add_ons.map(({ planId, name }) => nameOfPlan(planOf(planId), name))]
}

/** Each amount's share of a discount, for amounts in the order of `recurringLines`. */
export function discountsOn(terms: Terms, amounts: number[], discount: Reduction): number[] {
  const { planIds } = discount
  // A coupon for a plan covers its options.
  const ids = [terms.plan_id, ...terms.add_ons.map(({ planId, option }) => (option ? terms.plan_id : planId))]
  const covered = planIds && ids.map((id, index) => (planIds.includes(id) ? (amounts[index] ?? 0) : 0))
  return discountShares(covered ?? amounts, discount)
}

export function itemLines(row: SubscriptionRow): PricedLine[] {
  return row.pending_items.map(({ wording, ...item }) => {
    const line = pricedLine(item.kind, item.description, { ...item, taxInclusive: row.tax_inclusive })
    return wording ? { ...line, wording } : line
  })
}

export function feeOf(lines: readonly PricedLine[]): number {
  return sumOf(lines, (line) => line.listAmount - line.discount)
}

/** A coupon's duration counts billed periods, not months. */
export function afterOnePeriod(discount: Discount | null): Discount | null {
  if (!discount || discount.periodsLeft === 1) return null
  if (discount.started && discount.periodsLeft === null) return discount
  return { ...discount, started: true, periodsLeft: discount.periodsLeft && discount.periodsLeft - 1 }
}

/** In twelfths of a day, so that twelve months make a year. */
const LENGTHS = { day: 12, week: 84, month: 365, year: 4380 }
export const lengthOf = (terms: Terms) => LENGTHS[terms.interval_unit] * terms.interval_count

export function changesInterval(from: Terms, to: Terms): boolean {
  return from.interval_unit !== to.interval_unit || from.interval_count !== to.interval_count
}

/** A coupon keeps its worth through a change of interval: it is spread evenly over the new periods that its time touches. */
export function forInterval(discount: Discount | null, from: Terms, to: Terms): Discount | null {
  const [before, after] = [lengthOf(from), lengthOf(to)]
  if (!discount || before === after) return discount
  const { periodsLeft: left, amountOff } = discount
  if (left === null) {
    return amountOff
      ? { ...discount, amountOff: Math.min(MAX_AMOUNT, scaled(discount, after, before).amountOff ?? 0) }
      : discount
  }
  if (amountOff && !lastingPart(discount)) return discount
  const periodsLeft = Math.ceil((left * before) / after)
  const reduction = amountOff
    ? scaled(discount, left, periodsLeft)
    : scaled(discount, left * before, periodsLeft * after)
  return { ...discount, ...reduction, periodsLeft }
}

/** Null for a once-only coupon, which is no part of the recurring price. */
export function lastingPart(discount: Discount | null): PresentPrice['discount'] {
  if (!discount || (discount.periodsLeft === 1 && !discount.started)) return null
  const { couponId, percentOff, amountOff, planIds } = discount
  return planIds ? { couponId, percentOff, amountOff, planIds } : { couponId, percentOff, amountOff }
}

/** For a period that gets no invoice here. */
export function uninvoicedPrice(
  { unit_amount, discount }: Terms & { discount?: Discount | null },
  rates: PresentPrice['rates'],
): PresentPrice {
  return {
    unitAmount: unit_amount,
    discount: discount?.started ? lastingPart(discount) : null,
    rates: rates.map(({ id, percent }) => ({ id, percent })),
  }
}

export function termsOfRow(row: SubscriptionRow): Terms {
  const { plan_id, unit_amount, quantity, interval_unit, interval_count, tax_inclusive, add_ons, features } = row
  const { exclusive_group, metered } = row
  return {
    plan_id,
    unit_amount,
    tiers: row.tiers,
    quantity,
    interval_unit,
    interval_count,
    tax_inclusive,
    add_ons,
    options: row.options,
    features,
    plan_limits: row.plan_limits,
    exclusive_group,
    metered,
    usage_interval: row.usage_interval,
  }
}

/** The terms at the price of the present period. */
export function presentTerms(row: SubscriptionRow): Terms {
  return { ...termsOfRow(row), unit_amount: row.present_price.unitAmount }
}

export function setupFee(plan: PlanRow): PendingItem[] {
  if (plan.setup_fee === 0) return []
  return [
    {
      id: 'setup',
      kind: 'setup',
      ...worded({ form: 'setup', name: nameOfPlan(plan) }),
      unitAmount: plan.setup_fee,
      quantity: 1,
    },
  ]
}
