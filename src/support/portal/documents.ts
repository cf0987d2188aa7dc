import { sql } from 'kysely'
import { type CreditNote, creditNoteView } from '../../billing/corrections/credit-notes.js'
import type { Engine } from '../../billing/engine/engine.js'
import { getRow } from '../../billing/input/get-row.js'
import { matching } from '../../billing/input/paging.js'
import { documentNumber, invoiceView } from '../../billing/invoices/queries.js'
import { anyOf } from '../../db/any-of.js'
import type { InvoiceRow, Seller } from '../../db/rows/invoices.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import { type InvoiceWithRefunds, withRefunds } from '../search/settlements.js'
import { type Listing, readListing, type Slice } from './paging.js'

export async function getSeller(engine: Engine): Promise<Seller> {
  return (await getRow(engine.db.sql, 'sellers', engine.policy.sellerId)).details
}

/** An invoice, with the time zone that its dates are printed in. */
export type Dated<T> = T & { timeZone: string }

const timeZone = sql<string>`(select time_zone from subscriptions where id = subscription_id)`.as('time_zone')

/** The open ones, and then the newest. */
export async function listInvoicesOf(
  engine: Engine,
  owner: { customerId: string; subscriptionId?: string },
  slice: Slice,
): Promise<Listing<Dated<InvoiceWithRefunds>>> {
  // The page is chosen first, so that no other invoice's parts are added up.
  const query = engine.db.sql
    .selectFrom('invoices')
    .select('number')
    .where(matching({ customer_id: owner.customerId, subscription_id: owner.subscriptionId }))
    .groupBy('number')
    .orderBy(sql`not bool_or(status = 'open')`)
    .orderBy('number', 'desc')
  const listing = await readListing(query, slice)
  const numbers = listing.items.map(({ number }) => String(number))
  const rows = await engine.db.sql
    .selectFrom('invoice_documents')
    .selectAll()
    .select(timeZone)
    .where(sql<boolean>`number = ${anyOf(numbers)}`)
    .execute()
  rows.sort((a, b) => numbers.indexOf(String(a.number)) - numbers.indexOf(String(b.number)))
  const invoices = rows.map((row) => ({ ...invoiceView(row), timeZone: row.time_zone }))
  return { ...listing, items: await withRefunds(engine, invoices) }
}

export async function listCreditNotesOf(
  engine: Engine,
  customerId: string,
  slice: Slice,
): Promise<Listing<Dated<CreditNote & { invoiceNumber: string }>>> {
  const query = engine.db.sql
    .selectFrom('credit_note_documents')
    .selectAll()
    .select(timeZone)
    .select(
      sql<Pick<InvoiceRow, 'prefix' | 'number'>>`(select json_build_object('prefix', prefix, 'number', number)
        from invoices where id = credit_note_documents.invoice_id)`.as('invoice'),
    )
    .where('customer_id', '=', customerId)
    .orderBy(sql`-number`)
  const listing = await readListing(query, slice)
  return {
    ...listing,
    items: listing.items.map((row) => ({
      ...creditNoteView(row),
      timeZone: row.time_zone,
      invoiceNumber: documentNumber(row.invoice),
    })),
  }
}

/** Oldest first. Of a combined invoice, these subscriptions' parts. */
export async function openInvoicesOf(engine: Engine, subscriptions: SubscriptionRow[]): Promise<InvoiceRow[]> {
  const ids = subscriptions.flatMap((row) => row.open_invoice_ids)
  if (ids.length === 0) return []
  const rows = await engine.db.sql.selectFrom('invoices').selectAll().where('id', '=', anyOf(ids)).execute()
  return rows.filter(({ status }) => status === 'open').sort((a, b) => a.number - b.number)
}
