import { isDeepStrictEqual } from 'node:util'
import { sumOf } from '../../calc/money.js'
import { followingBillingDate, periodAt } from '../../calc/periods.js'
import { restAfter } from '../../calc/pieces.js'
import { costOfSeats } from '../../calc/tiers.js'
import { sameTime } from '../../calc/time.js'
import { anyOf } from '../../db/any-of.js'
import type { NewPrice } from '../../db/rows/price-changes.js'
import type { HeldTerms, SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { AddOn, Terms } from '../../db/rows/terms.js'
import type { Sql } from '../../db/transaction.js'
import { planIdsOf } from './limits.js'
import { emitFor, type Locked, scheduleAhead } from './locked.js'
import { termsOfRow, tiersOf } from './prices.js'

// An announced price waits beside the row's terms. A quote takes it in for a period that starts on its date or later, and
// it enters the terms when that period starts. So whatever is billed for an earlier period has the old price.

const NONE: readonly NewPrice[] = []

export function newPricesOf({ new_prices: all }: SubscriptionRow): readonly NewPrice[] {
  return all ? all.filter((price) => !price.isCancelled) : NONE
}

export function newPricesAt(row: SubscriptionRow, periodStart: Date): readonly NewPrice[] {
  return row.new_prices ? newPricesOf(row).filter(({ from }) => new Date(from) <= wholeStart(row, periodStart)) : NONE
}

/** The rest of a period that an end date had cut short is priced like its beginning. */
const wholeStart = (row: SubscriptionRow, start: Date) => restAfter(start, row.uncut)?.uncut?.start ?? start

/** What a notice names: the price of one unit, or with tiers that of all the seats. */
export function amountsOf({ previousAmount, amount, tiered }: NewPrice): {
  previousAmount: number
  amount: number
  seats?: number
} {
  if (!tiered) return { previousAmount, amount }
  const { previous, next, seats } = tiered
  const before = previous ? costOfSeats(previous, seats) : previousAmount * seats
  return { previousAmount: before, amount: costOfSeats(next, seats), seats }
}

export function newPricesIn(row: SubscriptionRow, { priceChangeIds }: HeldTerms): readonly NewPrice[] {
  return priceChangeIds ? newPricesOf(row).filter(({ changeId }) => priceChangeIds.includes(changeId)) : NONE
}

/** How many units of the plan the terms have at the price that is to be replaced. */
function unitsReached(terms: Terms, price: NewPrice): number {
  const addOns = terms.add_ons.filter((addOn) => replacesAddOn(price, addOn))
  return sumOf(addOns, ({ quantity }) => quantity) + (replacesPlan(price, terms) ? terms.quantity : 0)
}

const replacesPlan = (price: NewPrice, terms: Terms) =>
  price.planId === terms.plan_id &&
  price.previousAmount === terms.unit_amount &&
  isDeepStrictEqual(price.tiered?.previous ?? null, tiersOf(terms))

const replacesAddOn = (price: NewPrice, { planId, unitAmount }: AddOn) =>
  price.planId === planId && price.previousAmount === unitAmount && !price.tiered

function atNewPrice(terms: Terms, price: NewPrice): Terms {
  const add_ons = terms.add_ons.map((it) => (replacesAddOn(price, it) ? { ...it, unitAmount: price.amount } : it))
  if (!replacesPlan(price, terms)) return { ...terms, add_ons }
  return { ...terms, unit_amount: price.amount, tiers: price.tiered?.next ?? terms.tiers, add_ons }
}

export const atNewPrices = (terms: Terms, prices: readonly NewPrice[]): Terms => prices.reduce(atNewPrice, terms)

/** The announced prices that would replace something, each with the units that it reaches. */
export function pricesAhead(row: SubscriptionRow): { price: NewPrice; quantity: number; isKept: boolean }[] {
  if (!row.new_prices || row.status === 'ended') return []
  return newPricesOf(row).flatMap((price, index, all) => {
    const unitsIn = (terms: Terms) => unitsReached(atNewPrices(terms, all.slice(0, index)), price)
    const kept = unitsIn(row.scheduled_terms ?? termsOfRow(row))
    const quantity = kept || unitsIn(termsOfRow(row))
    return quantity > 0 ? { price, quantity, isKept: kept > 0 && !endsBefore(row, price) } : []
  })
}

export function endsBefore(row: SubscriptionRow, price: NewPrice): boolean {
  return row.cancel_at_period_end || (row.cancel_at !== null && row.cancel_at <= firstPeriodAt(row, price))
}

/** The start of the first period at that price, as the schedule stands. */
export function firstPeriodAt(row: SubscriptionRow, price: NewPrice): Date {
  const [from, next, schedule] = [new Date(price.from), row.next_billing_at, scheduleAhead(row)]
  if (from > next) {
    const { start, end } = periodAt(schedule, from)
    return sameTime(start, from) ? start : end
  }
  const { coming } = row
  const isPrepaid = coming && coming.status !== 'open' && !coming.priceChangeIds?.includes(price.changeId)
  const keepsPrice = isPrepaid || row.open_period_invoice_id || wholeStart(row, next) < from
  return keepsPrice ? followingBillingDate(schedule, next) : next
}

export function removeNewPrices(row: SubscriptionRow, prices: readonly NewPrice[]): void {
  const left = row.new_prices?.filter((price) => !prices.includes(price))
  if (prices.length > 0) row.new_prices = left?.length ? left : null
}

/** For a period that starts on terms which have taken in these prices. */
export function enterNewPrices(locked: Locked, held: HeldTerms): void {
  const { row } = locked
  const prices = newPricesIn(row, held)
  for (const price of prices) {
    const hadOldPrice = [row, row.scheduled_terms].some((terms) => terms && unitsReached(terms, price) > 0)
    Object.assign(row, atNewPrices(termsOfRow(row), [price]))
    row.scheduled_terms &&= atNewPrices(row.scheduled_terms, [price])
    const { changeId: priceChangeId, planId } = price
    const data = { priceChangeId, planId, ...amountsOf(price), currency: row.currency }
    if (hadOldPrice && planIdsOf(held.terms).includes(planId)) emitFor(locked, 'subscription.price_changed', data)
  }
  removeNewPrices(row, prices)
}

/** Whoever locks a row first learns of a cancelled change, so that nothing is billed by it while the batches catch up. */
export async function noteCancelledPrices(db: Sql, rows: SubscriptionRow[]): Promise<void> {
  const ids = new Set(rows.flatMap((row) => newPricesOf(row).map(({ changeId }) => changeId)))
  if (ids.size === 0) return
  const changes = db.selectFrom('price_changes').select('id').where('id', '=', anyOf(ids))
  for (const { id } of await changes.where('cancelled_at', 'is not', null).execute()) {
    for (const row of rows) cancelNewPrices(row, id)
  }
}

function cancelNewPrices(row: SubscriptionRow, changeId: string): void {
  const prices = newPricesOf(row).filter((price) => price.changeId === changeId)
  if (prices.length === 0) return
  const { coming } = row
  if (coming?.priceChangeIds?.includes(changeId) && prices.some((price) => hasRisenBy(coming.terms, price)))
    row.coming = { ...coming, superseded: 'The price rise was called off' }
  row.new_prices = (row.new_prices ?? []).map((price) =>
    prices.includes(price) ? { ...price, isCancelled: true } : price,
  )
}

/** For terms that have taken the price in. */
function hasRisenBy(terms: Terms, price: NewPrice): boolean {
  const { amount, previousAmount } = amountsOf({
    ...price,
    tiered: price.tiered && { ...price.tiered, seats: terms.quantity },
  })
  const tiered = price.tiered && { ...price.tiered, previous: price.tiered.next }
  return amount > previousAmount && unitsReached(terms, { ...price, previousAmount: price.amount, tiered }) > 0
}
