import { sql } from 'kysely'
import { z } from 'zod'
import { isoOrNull } from '../../calc/time.js'
import { lockId } from '../../db/advisory-locks.js'
import { anyOf } from '../../db/any-of.js'
import type { Address, CreatedRow, CustomerRow } from '../../db/rows/catalog.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError, notFound } from '../../errors.js'
import { type Engine, transact } from '../engine/engine.js'
import { emit } from '../events/emit.js'
import { identify } from '../input/creation.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { given } from '../input/given.js'
import { type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { billingEmails } from './billing-emails.js'

export const taxStatus = z.enum(['taxable', 'exempt', 'reverse_charge'])

export const customerSchema = z.object({
  id: z.string(),
  email: z.string(),
  billingEmails: z.array(z.string()),
  name: z.string().nullable(),
  address: field.address.nullable(),
  taxId: z.string().nullable(),
  taxStatus,
  locale: z.string().nullable(),
  buyerReference: z.string().nullable(),
  defaultPaymentMethodId: z.string().nullable(),
  backupPaymentMethodId: z.string().nullable(),
  billingDay: z.int().nullable(),
  /** Null: as `invoices.combine` says. */
  combineInvoices: z.boolean().nullable(),
  metadata: z.record(z.string(), z.string()),
  /** When their personal data was erased. */
  erasedAt: field.isoTime.nullable(),
  createdAt: field.isoTime,
})
export type Customer = z.infer<typeof customerSchema>

export function customerView(row: CustomerRow): Customer {
  return {
    id: row.id,
    email: row.email,
    billingEmails: [...(row.billing_emails ?? [])],
    name: row.name,
    address: row.address,
    taxId: row.tax_id,
    taxStatus: row.tax_status,
    locale: row.locale,
    buyerReference: row.buyer_reference,
    defaultPaymentMethodId: row.default_payment_method_id,
    backupPaymentMethodId: row.backup_payment_method_id,
    billingDay: row.billing_day,
    combineInvoices: row.combine_invoices,
    metadata: row.metadata,
    erasedAt: isoOrNull(row.erased_at),
    createdAt: row.created_at.toISOString(),
  }
}

/** Null removes a field. */
const addressUpdate = z
  .strictObject({
    line1: field.text.nullable(),
    line2: field.text.nullable(),
    city: field.text.nullable(),
    postalCode: field.text.nullable(),
    region: field.text.nullable(),
    country: field.country.nullable(),
  })
  .partial()

/** With a country it is a whole address. Without one it changes only what it names, so the tax stays as it is. */
function changedAddress(stored: Address | null, update: z.output<typeof addressUpdate>): Address | null {
  const parts = Object.entries({ ...(update.country === undefined && stored), ...given(update) })
  const kept = parts.filter(([, value]) => value !== null)
  return kept.length > 0 ? Object.fromEntries(kept) : null
}

export const customerUpdate = z
  .strictObject({
    email: field.email,
    /** Further addresses that get invoices, receipts and credit notes, and never a link to the portal. */
    billingEmails: billingEmails.nullable(),
    name: field.text.nullable(),
    address: field.address.nullable(),
    taxId: field.text.nullable(),
    taxStatus,
    /** The language of their mail, documents and portal, such as `de` or `fr-BE`. */
    locale: field.locale.nullable(),
    /** What they want to see on invoices, such as an order number or a Leitweg-ID. */
    buyerReference: field.text.nullable(),
    /** New monthly and yearly subscriptions renew on this day of the month. */
    billingDay: field.dayOfMonth.nullable(),
    /** One invoice and one charge for what renews on the same day. */
    combineInvoices: z.boolean().nullable(),
    metadata: field.metadata,
  })
  .partial()

export const customerInput = customerUpdate.extend({ id: field.id.optional(), email: field.email })
export const customerPatch = customerUpdate.extend({
  address: addressUpdate.nullable().optional(),
  /** Charged for every subscription that has no method of its own. */
  defaultPaymentMethodId: field.id.nullable().optional(),
  /** Tried when the default is declined. */
  backupPaymentMethodId: field.id.nullable().optional(),
})

function requireTaxId(row: CustomerRow): void {
  if (row.tax_status === 'reverse_charge' && !row.tax_id) {
    throw new DuecycleError('invalid_input', "taxId: an invoice under reverse charge must show the customer's tax id")
  }
}

export function addCustomer(tx: Transaction, created: CreatedRow, input: z.output<typeof customerInput>): CustomerRow {
  const row = newCustomerRow(created, input)
  emit(tx, 'customer.created', { customer_id: row.id })
  return tx.insert('customers', row)
}

export function newCustomerRow(created: CreatedRow, input: z.output<typeof customerInput>): CustomerRow {
  const row: CustomerRow = {
    ...created,
    email: input.email,
    billing_emails: input.billingEmails?.length ? input.billingEmails : null,
    name: input.name ?? null,
    address: input.address ?? null,
    tax_id: input.taxId ?? null,
    tax_status: input.taxStatus ?? 'taxable',
    locale: input.locale ?? null,
    buyer_reference: input.buyerReference ?? null,
    erased_at: null,
    default_payment_method_id: null,
    backup_payment_method_id: null,
    billing_day: input.billingDay ?? null,
    combine_invoices: input.combineInvoices ?? null,
    metadata: input.metadata ?? {},
  }
  requireTaxId(row)
  return row
}

export async function createCustomer(engine: Engine, input: z.input<typeof customerInput>): Promise<Customer> {
  const customer = parse(customerInput, input)
  return transact(engine, async (tx) => {
    if (input.id) await lockId(tx, 'customers', input.id)
    const { existing, created } = await identify(engine, tx, 'customers', input)
    return customerView(existing ?? addCustomer(tx, created, customer))
  })
}

/** Taken before the locks on the customer's subscriptions. Nobody adds one while it is held. */
export async function lockCustomer(tx: Transaction, id: string): Promise<CustomerRow> {
  const query = tx.sql.selectFrom('customers').selectAll().where('id', '=', parse(field.id, id))
  const row = (await query.forNoKeyUpdate().executeTakeFirst()) ?? notFound('customer', id)
  tx.track('customers', [row])
  return row
}

/** Money can still come or go back for an erased customer, but nothing new is begun with them. */
export function unlessErased(row: CustomerRow): CustomerRow {
  if (!row.erased_at) return row
  throw new DuecycleError('customer_erased', `The customer ${JSON.stringify(row.id)} was erased. Create a new one`)
}

export function changeDetails(row: CustomerRow, update: z.output<typeof customerPatch>): void {
  const { email, name, taxId, taxStatus, billingDay: billing_day, metadata } = update
  const address = update.address && changedAddress(row.address, update.address)
  Object.assign(row, given({ email, name, address, tax_id: taxId, tax_status: taxStatus, billing_day, metadata }))
  const { combineInvoices: combine_invoices, locale, buyerReference: buyer_reference } = update
  Object.assign(row, given({ combine_invoices, locale, buyer_reference }))
  if (update.billingEmails !== undefined)
    row.billing_emails = update.billingEmails?.length ? update.billingEmails : null
  requireTaxId(row)
}

export async function getCustomer(engine: Engine, id: string): Promise<Customer> {
  return customerView(await getRow(engine.db.sql, 'customers', id))
}

export async function loadCustomers(db: Sql, ids: Iterable<string>): Promise<Map<string, CustomerRow>> {
  const rows = await db.selectFrom('customers').selectAll().where('id', '=', anyOf(ids)).execute()
  return new Map(rows.map((row) => [row.id, row]))
}

export const customerQuery = pageQuery.extend({ email: field.email.optional() })

export async function listCustomers(
  engine: Engine,
  input: z.input<typeof customerQuery> = {},
): Promise<Page<Customer>> {
  const query = parse(customerQuery, input)
  const customers = engine.db.sql
    .selectFrom('customers')
    .selectAll()
    .$if(query.email !== undefined, (all) => all.where(sql<boolean>`lower(email) = lower(${query.email})`))
  return readPage(customers, { column: 'seq' }, query, customerView)
}
