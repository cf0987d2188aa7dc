import Big from 'big.js'
import type { Plan } from '../../../billing/catalog/plans.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { exponentOf } from '../../../calc/currencies.js'
import { sumOf } from '../../../calc/money.js'
import type { Tiers } from '../../../calc/tiers.js'
import { costOfSeats } from '../../../calc/tiers.js'
import { interval, money } from '../../ui/format.js'

/** `$20.00 / month` */
export function priceOf(amount: number, terms: { currency: string; interval: string; intervalCount: number }): string {
  return `${money(amount, terms.currency)} / ${interval(terms.interval, terms.intervalCount)}`
}

/** For a list of plans to choose from. */
export const planPriceOf = (plan: Plan) =>
  `${priceOf(plan.amount, plan)}${plan.pricing ? ' for one seat, then in tiers' : ''}`

/** Before tax, discounts and usage. */
export function listPriceOf(subscription: Subscription): string {
  const { pricing, unitAmount, quantity, addOns } = subscription
  const seats = pricing ? costOfSeats(pricing, quantity) : unitAmount * quantity
  return priceOf(seats + sumOf(addOns, (addOn) => addOn.unitAmount * addOn.quantity), subscription)
}

const exact = (minor: string, currency: string) =>
  `${new Big(minor).div(10 ** exponentOf(currency)).toFixed()} ${currency}`

/** `10 USD up to 5, 8 USD beyond (graduated)` */
export function tierPricesOf({ model, tiers }: Tiers, currency: string): string {
  const prices = tiers.map(({ upTo, unitAmount, flatAmount }) => {
    const fee = flatAmount > 0 ? ` + ${money(flatAmount, currency)}` : ''
    return `${exact(unitAmount, currency)}${fee} ${upTo === null ? 'beyond' : `up to ${upTo}`}`
  })
  return `${prices.join(', ')} (${model})`
}

/** `Traffic: 100 included, then 0.008 USD each` */
export function meterPriceOf({ key, name = key, included, pricing }: Plan['meters'][number], currency: string): string {
  const start = `${name}: ${Number(included) > 0 ? `${included} included, then ` : ''}`
  if (pricing.model === 'unit') return `${start}${exact(pricing.unitAmount, currency)} each`
  if (pricing.model === 'package') return `${start}${money(pricing.amount, currency)} for each ${pricing.size}`
  return `${start}${tierPricesOf(pricing, currency)}`
}
