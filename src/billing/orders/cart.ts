import { z } from 'zod'
import { split, sumOf, withinLimit } from '../../calc/money.js'
import type { Discount } from '../../db/rows/terms.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { purchaseInput, resolvePurchase } from '../changes/purchase.js'
import { quoteTogether } from '../charges/orders/deliver.js'
import { type Member, needsNoInvoice } from '../charges/orders/members.js'
import { type Engine, requireAdapter } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { naming } from '../input/parse.js'
import { chosenOptions } from '../products/options.js'
import { planIdsOf } from '../subscriptions/limits.js'
import { newSubscriptionRow } from '../subscriptions/new-row.js'
import { discountsOn, recurringLines, setupFee } from '../subscriptions/prices.js'
import type { Pricing } from '../subscriptions/pricing.js'

// From what a buyer chose to the subscriptions that it would be. Every price comes from the catalogue.

const MAX_ITEMS = 20

export const cartInput = z.strictObject({
  items: z
    .array(purchaseInput)
    .min(1, 'must have at least one item')
    .refine((items) => items.length <= MAX_ITEMS, {
      error: `may have at most ${MAX_ITEMS} items`,
      params: { code: 'limit_exceeded' },
    }),
  couponId: field.id.optional(),
  timeZone: field.timeZone.default('UTC'),
})

export interface Cart {
  currency: string
  /** Their rows are pending, and are not yet in the transaction. */
  members: Member[]
  planIds: string[]
  needsApproval: boolean
}

export async function fillCart(
  engine: Engine,
  tx: Transaction,
  { items, timeZone }: Pick<z.output<typeof cartInput>, 'items' | 'timeZone'>,
  owner: { customerId: string; orderId: string | null; idOf: (index: number) => string },
): Promise<Cart> {
  const members: Member[] = []
  let needsApproval = false
  for (const [index, wanted] of items.entries()) {
    const chosen = await naming(`items.${index}`, () => resolvePurchase(tx, wanted))
    const { planId, quantity } = wanted
    const { plan } = chosen
    const { currency } = members[0]?.locked.row ?? plan
    if (plan.currency !== currency) {
      throw new DuecycleError(
        'currency_mismatch',
        `items.${index}: is in ${plan.currency}, and the first in ${currency}`,
      )
    }
    if (chosen.provisioner) requireAdapter(engine.provisioners, 'provisioner', chosen.provisioner)
    needsApproval ||= chosen.needsApproval
    const row = newSubscriptionRow(tx, {
      ...{ id: owner.idOf(index), request_hash: null, created_at: tx.now, order_id: owner.orderId },
      ...chosen.terms,
      ...{ customer_id: owner.customerId, status: 'pending', currency, anchor: tx.now, time_zone: timeZone },
      ...{ pending_items: setupFee(plan), provisioner: chosen.provisioner, metadata: chosen.metadata },
    })
    const item = {
      subscriptionId: row.id,
      planId,
      quantity,
      options: chosenOptions(row),
      fields: chosen.metadata,
      trialDays: plan.trial_days,
    }
    members.push({ item, locked: { engine, tx, row, invoices: [], charges: [] } })
  }
  const rows = members.map(({ locked }) => locked.row)
  const groups = rows.flatMap((row) => row.exclusive_group ?? [])
  if (new Set(groups).size < groups.length) {
    throw new DuecycleError('exclusive_group_taken', 'items: two are in the same exclusive group')
  }
  return { currency: rows[0]?.currency as string, members, planIds: rows.flatMap(planIdsOf), needsApproval }
}

/** A percentage is for every item that the coupon covers. A sum is spread over them, and over trials only if there is nothing else. */
export function applyCoupon({ members }: Cart, discount: Discount): void {
  const whole = { ...discount, percentOff: '100', amountOff: null }
  const covered = members.flatMap(({ item, locked: { row } }) => {
    const amounts = recurringLines(row, '', null, null).map(({ listAmount }) => listAmount)
    const fee = sumOf(discountsOn(row, amounts, whole), Number)
    return fee > 0 ? { row, fee, isToday: item.trialDays === 0 } : []
  })
  if (!discount.amountOff) {
    for (const { row } of covered) row.discount = discount
    return
  }
  const takers = covered.some(({ isToday }) => isToday) ? covered.filter(({ isToday }) => isToday) : covered
  const shares =
    takers.length > 0
      ? split(
          discount.amountOff,
          takers.map(({ fee }) => fee),
        )
      : []
  for (const [index, { row }] of takers.entries()) {
    const amountOff = shares[index]
    if (amountOff) row.discount = { ...discount, amountOff }
  }
}

/** The invoice that paying now would bring. */
export function priceCart({ members, currency }: Cart, pricing: Pricing) {
  const all = quoteTogether(
    members.filter(({ item }) => item.trialDays === 0),
    pricing,
  )
  const total = withinLimit(
    sumOf(all, ({ quote }) => quote.total),
    "The order's total",
  )
  const invoiced = members.filter((member) => !needsNoInvoice(member, total)).map(({ locked }) => locked)
  const parts = all.filter(({ locked }) => invoiced.includes(locked))
  const lines = parts.flatMap(({ locked, quote }) =>
    quote.lines.map((line) => ({ ...line, subscriptionId: locked.row.id })),
  )
  return { currency, parts: all, lines, tax: sumOf(parts, ({ quote }) => quote.tax), total }
}
