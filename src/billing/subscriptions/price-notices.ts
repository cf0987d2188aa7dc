import type { PlanRow } from '../../db/rows/catalog.js'
import type { NewPrice } from '../../db/rows/price-changes.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import { sharedBy } from '../events/emit.js'
import { isUpgradeOffer } from '../invoices/offers.js'
import { planIdsOf } from './limits.js'
import { emitFor, type Locked, openInvoices, periodOf } from './locked.js'
import { amountsOf, firstPeriodAt, newPricesOf, pricesAhead, removeNewPrices } from './new-prices.js'
import { serviceName } from './service-name.js'

// One event, and so one mail, tells a customer of all their subscriptions that a price change reaches. With tiers each
// has a price of its own, and so its own event.

const hasPlan = (row: SubscriptionRow, planId: string) =>
  [row, row.scheduled_terms ?? row].flatMap(planIdsOf).includes(planId)

/** The row, or what it will be if it gets the plan by an upgrade that awaits its payment. */
export function asSubscriber(locked: Locked, planId: string): SubscriptionRow {
  const { row } = locked
  const offer = hasPlan(row, planId) ? undefined : openInvoices(locked).find(isUpgradeOffer)
  if (!offer?.change) return row
  const period = periodOf(offer)
  const dates = period && { anchor: period.start, next_billing_at: period.end, coming: null }
  return { ...row, ...offer.change.terms, scheduled_terms: null, ...dates }
}

/** New tiers may leave a subscription's price as it is. */
function isNews(price: NewPrice): boolean {
  const { amount, previousAmount } = amountsOf(price)
  return amount !== previousAmount
}

function serviceOf(row: SubscriptionRow, price: NewPrice) {
  return { subscriptionId: row.id, name: serviceName(row), previousAmount: amountsOf(price).previousAmount }
}

function changeOf(plan: PlanRow, price: NewPrice) {
  const { id: planId, name: planName, currency } = plan
  const { previousAmount: _, ...amounts } = amountsOf(price)
  return { priceChangeId: price.changeId, planId, planName, ...amounts, currency }
}

/** `members` are one customer's, and have just been given their new price. */
export function announceNewPrices(members: Locked[], plan: PlanRow, changeId: string): void {
  const reached = members.flatMap((locked) => {
    const row = asSubscriber(locked, plan.id)
    const ahead = pricesAhead(row).filter(({ price }) => price.changeId === changeId && isNews(price))
    return ahead.map((one) => ({ locked, row, ...one }))
  })
  const [first] = reached
  if (!first) return
  const services = reached.map(({ row, price, quantity, isKept }) => {
    const startsAt = firstPeriodAt(row, price).toISOString()
    return {
      ...serviceOf(row, price),
      quantity: price.tiered ? 1 : quantity,
      startsAt,
      timeZone: row.time_zone,
      isKept,
    }
  })
  const { interval_unit: interval, interval_count: intervalCount, tax_inclusive: taxInclusive } = plan
  const data = { ...changeOf(plan, first.price), interval, intervalCount, taxInclusive, services }
  const ids = services.map(({ subscriptionId }) => subscriptionId)
  emitFor(first.locked, 'subscription.price_change_scheduled', sharedBy(ids, data))
}

/** Takes a change off one customer's subscriptions. Those that have ended or left the plan are not told. */
export function withdrawNewPrices(members: Locked[], plan: PlanRow, changeId: string, isReplaced = false): void {
  const reached = members.flatMap((locked) => {
    const { row } = locked
    const prices = row.new_prices?.filter((price) => price.changeId === changeId) ?? []
    removeNewPrices(row, prices)
    const isTold = row.status !== 'ended' && hasPlan(row, plan.id)
    return isTold ? prices.filter(isNews).map((price) => ({ locked, price })) : []
  })
  const [first] = reached
  if (!first) return
  const services = reached.map(({ locked, price }) => serviceOf(locked.row, price))
  const ids = services.map(({ subscriptionId }) => subscriptionId)
  const data = sharedBy(ids, { ...changeOf(plan, first.price), services, isReplaced })
  emitFor(first.locked, 'subscription.price_change_unscheduled', data)
}

/** A price that is set for one subscription replaces what was announced for its plan. True if another was. */
export function overruleNewPrices(locked: Locked, plan: PlanRow, unitAmount: number): boolean {
  const announced = newPricesOf(locked.row).filter(({ planId }) => planId === plan.id)
  const isConfirmed = ({ amount, tiered }: NewPrice) => amount === unitAmount && !tiered
  removeNewPrices(locked.row, announced.filter(isConfirmed))
  const overruled = announced.filter((price) => !isConfirmed(price))
  for (const { changeId, previousAmount } of overruled)
    withdrawNewPrices([locked], plan, changeId, previousAmount !== unitAmount)
  return overruled.length > 0
}
