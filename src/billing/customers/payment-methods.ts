import { z } from 'zod'
import { isoOrNull } from '../../calc/time.js'
import type { CustomerRow } from '../../db/rows/catalog.js'
import type { PaymentMethodRow, StoredMethod } from '../../db/rows/payment-methods.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError, notFound } from '../../errors.js'
import { ENGLISH } from '../../language/language.js'
import { INSTRUMENT_KINDS } from '../../ports/instrument-details.js'
import { type Engine, requireAdapter } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { matching, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { unlessErased } from './customers.js'

export const paymentMethodSchema = z.object({
  id: z.string(),
  customerId: z.string(),
  connector: z.string(),
  instrumentId: z.string(),
  remoteCustomerId: z.string().nullable(),
  kind: z.enum(INSTRUMENT_KINDS).nullable(),
  brand: z.string().nullable(),
  last4: z.string().nullable(),
  expiryMonth: z.int().nullable(),
  expiryYear: z.int().nullable(),
  /** The only one that it can pay in, if its gateway says so. */
  currency: z.string().nullable(),
  /** When its gateway was found to have detached or revoked it. */
  revokedAt: field.isoTime.nullable(),
  removedAt: field.isoTime.nullable(),
  createdAt: field.isoTime,
})
export type PaymentMethod = z.infer<typeof paymentMethodSchema>

export function paymentMethodView(row: StoredMethod): PaymentMethod {
  return {
    id: row.id,
    customerId: row.customer_id,
    connector: row.connector,
    instrumentId: row.instrument_id,
    remoteCustomerId: row.remote_customer_id,
    kind: row.kind,
    brand: row.brand,
    last4: row.last4,
    expiryMonth: row.expiry_month,
    expiryYear: row.expiry_year,
    currency: row.currency,
    revokedAt: isoOrNull(row.revoked_at),
    removedAt: isoOrNull(row.removed_at),
    createdAt: row.created_at.toISOString(),
  }
}

type Known = Pick<PaymentMethodRow, 'kind' | 'brand' | 'last4'>

/** What its owner knows it by: `Visa ending in 4242`, or `PayPal`. Null while nobody has said. */
export function knownAs({ kind, brand, last4 }: Known, language = ENGLISH): string | null {
  if (!last4) return brand
  return language.say('payment.endingIn', { name: brand ?? language.say(`payment.kind.${kind ?? 'other'}`), last4 })
}

/** For staff, who can also use `pm_1 at stripe`. */
export function methodName(method: PaymentMethodRow): string {
  return knownAs(method) ?? `${method.instrument_id} at ${method.connector}`
}

export async function getPaymentMethod(engine: Engine, id: string): Promise<PaymentMethod> {
  return paymentMethodView(await getRow(engine.db.sql, 'payment_methods', id))
}

export const paymentMethodQuery = pageQuery.extend({
  customerId: field.id.optional(),
  /** True lists the removed ones instead. */
  removed: z.boolean().optional(),
})

export async function listPaymentMethods(
  engine: Engine,
  input: z.input<typeof paymentMethodQuery> = {},
): Promise<Page<PaymentMethod>> {
  const query = parse(paymentMethodQuery, input)
  const methods = engine.db.sql
    .selectFrom('payment_methods')
    .selectAll()
    .where(matching({ customer_id: query.customerId }))
    .where('removed_at', query.removed ? 'is not' : 'is', null)
  return readPage(methods, { column: 'seq' }, query, paymentMethodView)
}

/** A method that somebody has named, if this customer can be charged with it. */
export async function getUsableMethod(
  engine: Engine,
  db: Sql,
  customerId: string,
  id: string,
): Promise<PaymentMethodRow> {
  const method = await getRow(db, 'payment_methods', id)
  const name = `The payment method ${JSON.stringify(id)}`
  if (method.customer_id !== customerId) throw new DuecycleError('invalid_input', `${name} is another customer's`)
  if (method.removed_at) throw new DuecycleError('payment_method_removed', `${name} was removed`)
  requireAdapter(engine.connectors, 'connector', method.connector)
  return method
}

export interface ChosenMethods {
  default: PaymentMethodRow | null
  backup: PaymentMethodRow | null
}

export async function chosenMethods(
  db: Sql,
  customer: Pick<CustomerRow, 'default_payment_method_id' | 'backup_payment_method_id'>,
): Promise<ChosenMethods> {
  const read = (id: string | null) => (id === null ? null : getRow(db, 'payment_methods', id))
  return {
    default: await read(customer.default_payment_method_id),
    backup: await read(customer.backup_payment_method_id),
  }
}

/**
 * Keeps the customer's methods as they are until the commit, for a transaction that adds a subscription. The lock on any
 * subscription of theirs does the same, since a change of methods takes them all.
 */
export async function shareCustomer(tx: Transaction, id: string): Promise<CustomerRow> {
  const query = tx.sql.selectFrom('customers').selectAll().where('id', '=', id)
  return unlessErased((await query.forShare().executeTakeFirst()) ?? notFound('customer', id))
}
