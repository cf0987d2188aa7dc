import { sql } from 'kysely'
import { z } from 'zod'
import { isoOrNull } from '../../calc/time.js'
import type { DocumentRow, InvoiceDocument, InvoiceRow } from '../../db/rows/invoices.js'
import type { Line } from '../../db/rows/lines.js'
import type { Sql } from '../../db/transaction.js'
import { notFound } from '../../errors.js'
import { withoutWording } from '../catalog/wording.js'
import { taxStatus } from '../customers/customers.js'
import type { Engine } from '../engine/engine.js'
import { invoiceKind, invoiceStatus } from '../input/choices.js'
import * as field from '../input/fields.js'
import { findRow } from '../input/get-row.js'
import { invoiceIdOf } from '../input/one-off-ids.js'
import { matching, ofSubscription, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { documentVatSchema } from '../vat/queries.js'
import { documentIdOf } from './combined.js'
import { invoiceSearch, searchedFor } from './search.js'

export const lineSchema = z.object({
  kind: z.enum(['plan', 'add_on', 'setup', 'item', 'proration', 'usage', 'dispute']),
  description: z.string(),
  quantity: z.string(),
  listAmount: z.int(),
  discount: z.int(),
  taxInclusive: z.boolean(),
  amount: z.int(),
  taxes: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      percent: z.string(),
      country: z.string(),
      region: z.string().nullable(),
      amount: z.int(),
    }),
  ),
  /** The VAT id under which it goes on the EC sales list. */
  reverseChargedTo: z.string().optional(),
  periodStart: field.isoTime.nullable(),
  periodEnd: field.isoTime.nullable(),
  /** On a usage line: what it bills. `periodStart` is that of the whole billing period. */
  usage: z.object({ meter: z.string(), planId: z.string(), periodStart: field.isoTime }).optional(),
  /** On the difference for a moved billing date. A credit names the invoice whose time it gives back. */
  moved: z.object({ invoiceId: z.string().nullable() }).optional(),
  /** On a combined document: whose line it is. */
  subscriptionId: z.string().optional(),
})

/** What invoices and credit notes share. */
export const documentSchema = z.object({
  id: z.string(),
  number: z.string(),
  subscriptionId: z.string(),
  customerId: z.string(),
  currency: z.string(),
  lines: z.array(lineSchema),
  subtotal: z.int(),
  tax: z.int(),
  total: z.int(),
  buyer: z.object({
    name: z.string().nullable(),
    email: z.string(),
    address: field.address.nullable(),
    taxId: z.string().nullable(),
    taxStatus,
    /** Only with the `vat` option. */
    vat: documentVatSchema.optional(),
    reference: z.string().optional(),
    peppolId: z.string().optional(),
    collection: z.enum(['automatic', 'invoice']).optional(),
  }),
  issuedAt: field.isoTime,
})

export const invoiceSchema = documentSchema.extend({
  kind: invoiceKind,
  status: invoiceStatus,
  periodStart: field.isoTime.nullable(),
  periodEnd: field.isoTime.nullable(),
  amountDue: z.int(),
  amountPaid: z.int(),
  creditApplied: z.int(),
  amountCredited: z.int(),
  dueAt: field.isoTime,
  closedAt: field.isoTime.nullable(),
  nextAttemptAt: field.isoTime.nullable(),
  replacesId: z.string().nullable(),
  /** What each subscription owes of it. A combined invoice has several, and its own `subscriptionId` is the first one's. */
  parts: z.array(
    z.object({
      subscriptionId: z.string(),
      periodStart: field.isoTime.nullable(),
      periodEnd: field.isoTime.nullable(),
      total: z.int(),
      amountDue: z.int(),
      status: invoiceStatus,
    }),
  ),
})
export type Invoice = z.infer<typeof invoiceSchema>

export function documentNumber({ prefix, number }: Pick<DocumentRow, 'prefix' | 'number'>): string {
  return prefix + String(number).padStart(6, '0')
}

/** A line as the API has it: a part's own id stays inside. */
export function lineView(stored: Line): Line {
  const line = withoutWording(stored)
  return line.moved?.documentId ? { ...line, moved: { invoiceId: line.moved.documentId } } : line
}

export function documentView(row: DocumentRow): z.infer<typeof documentSchema> {
  return {
    id: row.id,
    number: documentNumber(row),
    subscriptionId: row.subscription_id,
    customerId: row.customer_id,
    currency: row.currency,
    lines: row.lines.map(lineView),
    subtotal: row.total - row.tax,
    tax: row.tax,
    total: row.total,
    buyer: row.buyer,
    issuedAt: row.issued_at.toISOString(),
  }
}

/** A row of `invoices` fits too, if it is no part of a combined one. */
export function invoiceView(row: InvoiceDocument | InvoiceRow): Invoice {
  return {
    ...documentView(row),
    parts: partsView(row),
    kind: row.kind,
    status: row.status,
    periodStart: isoOrNull(row.period_start),
    periodEnd: isoOrNull(row.period_end),
    amountDue: row.amount_due,
    amountPaid: row.amount_paid,
    creditApplied: row.credit_applied,
    amountCredited: row.amount_credited,
    dueAt: row.due_at.toISOString(),
    closedAt: isoOrNull(row.closed_at),
    nextAttemptAt: isoOrNull(row.next_attempt_at),
    replacesId: row.replaces_id,
  }
}

function partsView(row: InvoiceDocument | InvoiceRow): Invoice['parts'] {
  const { subscription_id: subscriptionId, period_start: periodStart, period_end: periodEnd } = row
  const whole = {
    subscriptionId,
    periodStart,
    periodEnd,
    total: row.total,
    amountDue: row.amount_due,
    status: row.status,
  }
  const iso = (time: Date | string | null) => (time === null ? null : new Date(time).toISOString())
  return (('parts' in row && row.parts) || [whole]).map((part) => {
    const { subscriptionId, total, amountDue, status } = part
    return {
      subscriptionId,
      periodStart: iso(part.periodStart),
      periodEnd: iso(part.periodEnd),
      total,
      amountDue,
      status,
    }
  })
}

/** The invoice as the customer has it. */
export async function getInvoiceDocument(db: Sql, id: string): Promise<InvoiceDocument> {
  const row = await getInvoiceRow(db, id)
  if (!row.document_id && !row.replaces_id) return { ...row, parts: null }
  return db.selectFrom('invoice_documents').selectAll().where('id', '=', documentIdOf(row)).executeTakeFirstOrThrow()
}

/** The rows of an invoice, in their order: one, unless it is combined. */
export async function getInvoiceParts(db: Sql, id: string): Promise<[InvoiceRow, ...InvoiceRow[]]> {
  const row = await getInvoiceRow(db, id)
  if (!row.document_id) return [row]
  const parts = db.selectFrom('invoices').selectAll().where('number', '=', row.number).orderBy('part')
  return (await parts.execute()) as [InvoiceRow, ...InvoiceRow[]]
}

/** For a query on a table's view of documents: any of the document's parts is the subscription's. */
export function hasPartOf(subscriptionId: string | undefined, table: 'invoices' | 'credit_notes' = 'invoices') {
  if (subscriptionId === undefined) return sql<boolean>`true`
  return sql<boolean>`number = any(array(select number from ${sql.table(table)} where ${ofSubscription(subscriptionId)}))`
}

/** One subscription's row. Also by the id that a one-off invoice was created with, so go on with the row's own. */
export async function getInvoiceRow(db: Sql, id: string): Promise<InvoiceRow> {
  const uuid = field.isUuid(id) ? id : field.id.safeParse(id).success && invoiceIdOf(id)
  return (uuid && (await findRow(db, 'invoices', uuid))) || notFound('invoice', id)
}

export async function getInvoice(engine: Engine, id: string): Promise<Invoice> {
  return invoiceView(await getInvoiceDocument(engine.db.sql, id))
}

export const invoiceQuery = pageQuery.extend({
  subscriptionId: field.id.optional(),
  customerId: field.id.optional(),
  status: invoiceStatus.optional(),
  ...invoiceSearch.shape,
})

export async function listInvoices(engine: Engine, input: z.input<typeof invoiceQuery> = {}): Promise<Page<Invoice>> {
  const query = parse(invoiceQuery, input)
  const invoices = engine.db.sql
    .selectFrom('invoice_documents')
    .selectAll()
    .where(matching({ customer_id: query.customerId, status: query.status }))
    .where(hasPartOf(query.subscriptionId))
    .where(searchedFor(query))
  return readPage(invoices, { column: 'number' }, query, invoiceView)
}
