import Big from 'big.js'
import type Stripe from 'stripe'
import type { GatewayPrice, GatewaySubscription } from '../../ports/gateway-records.js'
import { fromStripe } from './amounts.js'
import { idOf, nullIfMissing, type StripeCall } from './client.js'

type Item = Stripe.SubscriptionItem

const STATUSES: Record<string, GatewaySubscription['status']> = {
  trialing: 'trialing',
  past_due: 'owing',
  unpaid: 'owing',
  paused: 'paused',
  canceled: 'ended',
  incomplete_expired: 'ended',
}

const timeOf = (seconds: number | null | undefined) => (seconds ? new Date(seconds * 1000).toISOString() : null)
const isMetered = ({ price }: Item) => price.recurring?.usage_type === 'metered'
const areAlike = (values: unknown[]) => new Set(values.map((value) => JSON.stringify(value))).size <= 1

function intervalOf({ price: { recurring } }: Item): GatewaySubscription['interval'] {
  return recurring ? { unit: recurring.interval, count: recurring.interval_count } : null
}

/** Null for tiers, for a fraction of a cent, and for a price that is billed in another of its currencies. */
function priceOf(item: Item, currency: string): GatewayPrice | null {
  const { price, quantity = 1 } = item
  const named = { id: price.id, name: price.nickname ?? null }
  if (isMetered(item) || quantity === 0) return { ...named, unitAmount: 0, quantity: 1 }
  if (typeof price.unit_amount !== 'number' || price.currency !== currency) return null
  const { divide_by = 1, round } = price.transform_quantity ?? {}
  const packages = (round === 'up' ? Math.ceil : Math.floor)(quantity / divide_by)
  const unitAmount = packages === 0 ? 0 : fromStripe({ amount: price.unit_amount, currency }).amount
  return { ...named, unitAmount, quantity: packages || 1 }
}

function pricesOf({ items: list, currency }: Stripe.Subscription, items: Item[]): GatewayPrice[] {
  const prices = items.flatMap((item) => priceOf(item, currency) ?? [])
  return prices.length === items.length && !list?.has_more && areAlike(items.map(intervalOf)) ? prices : []
}

/** An item's own rates replace the subscription's. */
function taxOf(
  subscription: Stripe.Subscription,
  items: Item[],
): Pick<GatewaySubscription, 'taxPercent' | 'taxInclusive'> {
  const { automatic_tax, default_tax_rates: defaults } = subscription
  if (automatic_tax?.enabled) {
    const behaviour = items[0]?.price.tax_behavior
    return behaviour === 'inclusive' || behaviour === 'exclusive' ? { taxInclusive: behaviour === 'inclusive' } : {}
  }
  const ofItems = items.map(({ tax_rates }) => (tax_rates?.length ? tax_rates : defaults))
  const rates = ofItems[0] ?? defaults ?? []
  if (!areAlike(ofItems) || !areAlike(rates.map(({ inclusive }) => inclusive))) return {}
  const percent = rates.reduce((sum, { percentage }) => sum.plus(percentage), new Big(0))
  return { taxPercent: percent.toFixed(), taxInclusive: rates[0]?.inclusive }
}

/** Null also for several discounts, and for one that covers only some of the items. */
function discountOf({ discounts = [], currency }: Stripe.Subscription, items: Item[]): GatewaySubscription['discount'] {
  const [discount, another] = discounts
  if (typeof discount !== 'object' || another || items.length > 1) return null
  const { coupon } = discount.source
  if (!coupon || typeof coupon === 'string' || (coupon.amount_off && coupon.currency !== currency)) return null
  return {
    id: coupon.id,
    percentOff: coupon.percent_off ? String(coupon.percent_off) : null,
    amountOff: coupon.amount_off ? fromStripe({ amount: coupon.amount_off, currency }).amount : null,
    once: coupon.duration === 'once',
    until: timeOf(discount.end),
  }
}

function caveatsOf(subscription: Stripe.Subscription, items: Item[], read: Omit<GatewaySubscription, 'caveats'>) {
  const { schedule, pending_update, transfer_data, application_fee_percent, discounts } = subscription
  const hasOtherDiscount = (discounts?.length && !read.discount) || items.some((item) => item.discounts?.length)
  const caveats: [unknown, string][] = [
    [items.some(isMetered), "it has a metered price: usage is billed only by the plan's meters here"],
    [
      items.length && !read.prices.length,
      'its price has tiers, fractions of a cent, several intervals or several currencies',
    ],
    [hasOtherDiscount, 'its discounts are not one coupon on one price: give discount_percent or discount_amount'],
    [schedule || pending_update, 'a change to it is scheduled or pending in Stripe'],
    [transfer_data || application_fee_percent, 'Stripe passes a share of each payment to another account'],
  ]
  return caveats.flatMap(([applies, words]) => (applies ? words : []))
}

export async function readSubscription(call: StripeCall, id: string): Promise<GatewaySubscription | null> {
  const subscription = await call
    .ask('subscription', (sdk) => sdk.subscriptions.retrieve(id, { expand: ['discounts.source.coupon'] }))
    .catch(nullIfMissing)
  if (!subscription) return null
  const { pause_collection: pause, collection_method, days_until_due } = subscription
  const items = subscription.items?.data ?? []
  const [start, end] = [timeOf(items[0]?.current_period_start), timeOf(items[0]?.current_period_end)]
  const read = {
    status: STATUSES[subscription.status] ?? 'active',
    currency: subscription.currency?.toUpperCase(),
    anchor: timeOf(subscription.billing_cycle_anchor),
    period: start && end ? { start, end } : null,
    interval: items[0] ? intervalOf(items[0]) : null,
    prices: pricesOf(subscription, items),
    ...taxOf(subscription, items),
    discount: discountOf(subscription, items),
    instrumentId: idOf(subscription.default_payment_method) ?? idOf(subscription.default_source) ?? null,
    invoiced: collection_method === 'send_invoice' ? { daysUntilDue: days_until_due ?? null } : null,
    collectionPaused: pause ? { until: timeOf(pause.resumes_at) } : null,
    cancelAt: timeOf(subscription.cancel_at) ?? (subscription.cancel_at_period_end ? end : null),
  }
  return { ...read, caveats: caveatsOf(subscription, items, read) }
}
