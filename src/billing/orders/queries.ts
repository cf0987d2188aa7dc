import { sql } from 'kysely'
import { z } from 'zod'
import { sumOf } from '../../calc/money.js'
import { paymentReference } from '../../calc/payment-reference.js'
import { isoOrNull } from '../../calc/time.js'
import type { Line } from '../../db/rows/lines.js'
import type { OrderRow } from '../../db/rows/orders.js'
import type { Sql } from '../../db/transaction.js'
import { notFound } from '../../errors.js'
import { HELD_AMOUNT } from '../charges/orders/held-money.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { matching, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { documentNumber, lineSchema, lineView } from '../invoices/queries.js'
import { ORDER_PREFIX } from '../subscriptions/pro-forma.js'

const orderStatus = z.enum(['pending', 'paid', 'expired', 'cancelled'])
const approval = z.enum(['waiting', 'approved', 'rejected'])

/** What is to be paid today. `subtotal` is without tax, and after the `discount`. */
export const totalsSchema = z.object({
  currency: z.string(),
  lines: z.array(lineSchema),
  subtotal: z.int(),
  discount: z.int(),
  tax: z.int(),
  total: z.int(),
})

export function totalsView({
  currency,
  lines,
  tax,
  total,
}: {
  currency: string
  lines: readonly Line[]
  tax: number
  total: number
}) {
  const discount = sumOf(lines, (line) => line.discount)
  return { currency, lines: lines.map(lineView), subtotal: total - tax, discount, tax, total }
}

export const orderSchema = z.object({
  id: z.string(),
  /** What people know it by. It is no invoice number. */
  number: z.string(),
  /** For a bank transfer. */
  reference: z.string(),
  customerId: z.string(),
  status: orderStatus,
  /** Null if it needs none. */
  approval: approval.nullable(),
  items: z.array(
    z.object({
      subscriptionId: z.string(),
      planId: z.string(),
      quantity: z.int(),
      options: z.record(z.string(), z.union([z.number(), z.string()])),
      fields: z.record(z.string(), z.string()),
      trialDays: z.int(),
    }),
  ),
  subscriptionIds: z.array(z.string()),
  couponId: z.string().nullable(),
  ...totalsSchema.shape,
  /** Money that came for it and has not gone back. Once it is delivered: what its invoice took. */
  amountPaid: z.int(),
  /** After that money and the customer's present credit. */
  amountDue: z.int(),
  /** A charge's money may be on its way, so it can be neither paid again nor cancelled. */
  paymentInProgress: z.boolean(),
  /** The gateway's words, if the last charge was declined. */
  lastDecline: z.string().nullable(),
  /** Null until it is delivered, and for trials alone. */
  invoiceId: z.string().nullable(),
  /** Its page, on which anybody who has the address can pay. */
  url: z.string(),
  terms: z.object({ url: z.string().nullable(), acceptedAt: field.isoTime }).nullable(),
  createdAt: field.isoTime,
  expiresAt: field.isoTime,
  paidAt: field.isoTime.nullable(),
  deliveredAt: field.isoTime.nullable(),
})
export type Order = z.infer<typeof orderSchema>

export const orderNumber = ({ number }: Pick<OrderRow, 'number'>) => documentNumber({ prefix: ORDER_PREFIX, number })

function selectOrders({ db }: Engine) {
  const lastCharge = sql`charges where invoice_id = orders.invoice_id order by attempt desc limit 1`
  return db.sql
    .selectFrom('orders')
    .selectAll()
    .select([
      HELD_AMOUNT.as('held'),
      sql<number | null>`(select amount from balances
        where (customer_id, currency) = (orders.customer_id, orders.currency) and amount > 0)`.as('credit'),
      sql<number | null>`(select amount_paid from invoice_documents where id = orders.invoice_id)`.as('invoice_paid'),
      sql<string | null>`(select case status when 'failed' then message end from ${lastCharge})`.as('decline'),
      sql<
        boolean | null
      >`(select status = 'submitted' and checkout is null or status = 'awaiting' and checkout_url is null
        from ${lastCharge})`.as('is_being_paid'),
      sql<string | null>`(select server_url from installation)`.as('server_url'),
    ])
}

type Selected = Awaited<ReturnType<ReturnType<typeof selectOrders>['execute']>>[number]

function orderView({ policy }: Engine, row: Selected): Order {
  const isPending = row.status === 'pending'
  return {
    id: row.id,
    number: orderNumber(row),
    reference: paymentReference({ kind: 'order', number: row.number }),
    customerId: row.customer_id,
    status: row.status,
    approval: row.approval,
    items: [...row.items],
    subscriptionIds: row.items.map(({ subscriptionId }) => subscriptionId),
    couponId: row.coupon_id,
    ...totalsView(row),
    amountPaid: row.invoice_paid ?? row.held,
    amountDue: isPending ? Math.max(0, row.total - row.held - (row.credit ?? 0)) : 0,
    paymentInProgress: row.is_being_paid ?? false,
    lastDecline: isPending ? row.decline : null,
    invoiceId: row.invoice_paid === null ? null : row.invoice_id,
    url: `${policy.publicUrl ?? row.server_url ?? ''}/shop/order?token=${row.token}`,
    terms: row.terms,
    createdAt: row.created_at.toISOString(),
    expiresAt: row.expires_at.toISOString(),
    paidAt: isoOrNull(row.paid_at),
    deliveredAt: isoOrNull(row.delivered_at),
  }
}

async function findOrder(engine: Engine, columns: Record<string, string>): Promise<Order | null> {
  const row = await selectOrders(engine).where(matching(columns)).executeTakeFirst()
  return row ? orderView(engine, row) : null
}

export async function getOrder(engine: Engine, id: string): Promise<Order> {
  return (await findOrder(engine, { id: parse(field.id, id) })) ?? notFound('order', id)
}

export async function findOrderByToken(engine: Engine, token: string): Promise<Order | null> {
  return /^[\w-]{1,100}$/.test(token) ? findOrder(engine, { token }) : null
}

/** The order whose charges name this invoice, which it may not have yet. */
export async function findOrderRow(db: Sql, invoiceId: string): Promise<OrderRow | undefined> {
  if (!field.isUuid(invoiceId)) return undefined
  return db.selectFrom('orders').selectAll().where('invoice_id', '=', invoiceId).executeTakeFirst()
}

export const orderQuery = pageQuery.extend({
  customerId: field.id.optional(),
  status: orderStatus.optional(),
  approval: approval.optional(),
  /** As printed, or the payment reference. */
  number: field.text.optional(),
})

export async function listOrders(engine: Engine, input: z.input<typeof orderQuery> = {}): Promise<Page<Order>> {
  const query = parse(orderQuery, input)
  const number = query.number && (/DP(\d{9})$/i.exec(query.number.replace(/\s/g, ''))?.[1] ?? '0')
  const filters = { customer_id: query.customerId, status: query.status, approval: query.approval, number }
  return readPage(selectOrders(engine).where(matching(filters)), { column: 'seq' }, query, (row) =>
    orderView(engine, row),
  )
}
