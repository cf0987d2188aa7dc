import { z } from 'zod'
import { isoOrNull } from '../../calc/time.js'
import { discountOf, findCoupon } from '../catalog/coupons.js'
import { beginNow } from '../charges/orders/members.js'
import { customerUpdate, newCustomerRow } from '../customers/customers.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { parse } from '../input/parse.js'
import { lineSchema, lineView } from '../invoices/queries.js'
import { nextPeriod, type PeriodQuote, quote, quotePeriod } from '../subscriptions/bill.js'
import { discountAfter } from '../subscriptions/first-period.js'
import { type Locked, scheduleOf } from '../subscriptions/locked.js'
import { recurringLines } from '../subscriptions/prices.js'
import { loadPricing, type Pricing } from '../subscriptions/pricing.js'
import type { Verdict } from '../vat/treatment.js'
import { applyCoupon, cartInput, fillCart, priceCart } from './cart.js'
import { totalsSchema, totalsView } from './queries.js'

export const quoteInput = cartInput
  .extend({
    customerId: field.id.optional(),
    /** For somebody who is no customer yet. */
    buyer: customerUpdate.pick({ address: true, taxId: true, taxStatus: true, locale: true }).optional(),
  })
  .refine((it) => !(it.customerId && it.buyer), 'Give a customerId or a buyer, not both')

export const quoteSchema = totalsSchema.extend({
  needsApproval: z.boolean(),
  items: z.array(
    z.object({
      planId: z.string(),
      lines: z.array(lineSchema),
      /** Today, with tax. */
      total: z.int(),
      trialEndsAt: field.isoTime.nullable(),
      /** The next invoice, with tax and without usage. `regular` is a whole period's price once a coupon has run out, with no set-up fee. */
      renewal: z.object({ at: field.isoTime, total: z.int(), regular: z.int() }),
    }),
  ),
})
export type OrderQuote = z.infer<typeof quoteSchema>

/** What an order would cost today and at its renewals. It writes nothing, and refuses what `create` would. */
export function quoteOrder(engine: Engine, input: z.input<typeof quoteInput>): Promise<OrderQuote> {
  return quoteWithVerdict(engine, input)
}

/** For a buyer whose VAT id was checked before they became a customer. */
export async function quoteWithVerdict(
  engine: Engine,
  input: z.input<typeof quoteInput>,
  verdict?: Verdict,
): Promise<OrderQuote> {
  const request = parse(quoteInput, input)
  return engine.db.snapshot(async (tx) => {
    const customer = request.customerId
      ? await getRow(tx.sql, 'customers', request.customerId)
      : newCustomerRow({ id: '', request_hash: null, created_at: tx.now }, { ...request.buyer, email: '' })
    const cart = await fillCart(engine, tx, request, {
      customerId: customer.id,
      orderId: null,
      idOf: (index) => `item-${index + 1}`,
    })
    if (request.couponId) {
      applyCoupon(cart, discountOf(await findCoupon(tx.sql, request.couponId), tx.now, cart.currency, cart.planIds))
    }
    const rows = cart.members.map(({ locked }) => locked.row)
    const pricing = await loadPricing(engine, tx, rows, { preview: true, buyer: customer, verdict })
    const priced = priceCart(cart, pricing)

    const items = cart.members.map((member) => {
      const { item, locked } = member
      const today = priced.parts.find((part) => part.locked === locked)?.quote
      if (!today) beginNow(member, customer)
      return {
        planId: item.planId,
        lines: today?.lines.map(lineView) ?? [],
        total: today?.total ?? 0,
        trialEndsAt: isoOrNull(locked.row.trial_ends_at),
        renewal: renewalOf(locked, today, pricing),
      }
    })
    return { ...totalsView(priced), needsApproval: cart.needsApproval, items }
  })
}

function renewalOf(locked: Locked, today: PeriodQuote | undefined, pricing: Pricing) {
  const { row } = locked
  const after = today && {
    next_billing_at: today.period.end,
    pending_items: [],
    discount: discountAfter(row.discount, row, today.period, scheduleOf(row)),
  }
  const later = { ...locked, row: { ...row, ...after } }
  const { period, total } = quotePeriod(later, nextPeriod(later), pricing)
  const isLasting = later.row.discount?.periodsLeft === null
  const { total: regular } = quote(later, recurringLines(row, '', isLasting ? later.row.discount : null, null), pricing)
  return { at: period.start.toISOString(), total, regular }
}
