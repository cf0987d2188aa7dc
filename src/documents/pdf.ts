import { sql } from 'kysely'
import { getCreditNoteDocument } from '../billing/corrections/credit-notes.js'
import { refundOfNote } from '../billing/corrections/refund-of-note.js'
import type { Engine } from '../billing/engine/engine.js'
import { getRow } from '../billing/input/get-row.js'
import { paidAt, reopeningsOf } from '../billing/invoices/payment-history.js'
import { getInvoiceDocument, getInvoiceParts } from '../billing/invoices/queries.js'
import { anyOf } from '../db/any-of.js'
import type { DocumentRow, InvoiceDocument } from '../db/rows/invoices.js'
import type { Sql } from '../db/transaction.js'
import { creditNoteContent, invoiceContent, type Setting, type SinceIssue } from './content.js'
import { enclosureOf } from './electronic/hybrid.js'
import type { Printable, Stationery } from './render.js'
import { linesByService } from './services.js'
import { amountToTransfer } from './to-transfer.js'
import { transferFor } from './transfer.js'

/** The invoice as it was issued, with what has been paid and is still due now. */
export async function invoicePdf(engine: Engine, id: string): Promise<Buffer> {
  return print(engine, await readInvoiceContent(engine, id))
}

export function readInvoiceContent(engine: Engine, id: string): Promise<Printable> {
  return engine.db.snapshot(async ({ sql: db }) => {
    const invoice = await getInvoiceDocument(db, id)
    const ids = (invoice.parts ?? [invoice]).map((part) => part.id)
    const parts = invoice.parts && invoice.amount_credited > 0 ? await getInvoiceParts(db, id) : []
    const sinceIssue = {
      carriedForward: await carriedForward(db, invoice, ids),
      paidAt: await paidAt(db, invoice),
      reopenings: await reopeningsOf(db, invoice.id),
      creditNotes: invoice.amount_credited === 0 ? [] : await creditNotesOf(db, ids),
      creditedPartIds: parts.filter((part) => part.amount_credited >= Math.max(1, part.total)).map((part) => part.id),
    }
    const setting = await settingOf(engine, db, invoice, invoice.replaces_id)
    const { number, currency } = invoice
    const amount = setting.seller.iban ? await amountToTransfer(db, number) : 0
    const transfer = transferFor(setting.seller, { kind: 'invoice', number, amount, currency }, setting.language)
    return {
      ...invoiceContent(invoice, setting, sinceIssue),
      transfer,
      enclosure: await enclosureOf(engine, db, invoice),
    }
  })
}

export async function creditNotePdf(engine: Engine, id: string): Promise<Buffer> {
  return print(engine, await readCreditNoteContent(engine, id))
}

export async function readCreditNoteContent(engine: Engine, id: string): Promise<Printable> {
  const note = await getCreditNoteDocument(engine.db.sql, id)
  const content = creditNoteContent(note, await settingOf(engine, engine.db.sql, note, note.invoice_id))
  return { ...content, enclosure: await enclosureOf(engine, engine.db.sql, note) }
}

export function stationeryOf({ policy }: Engine): Stationery {
  return { font: policy.documentFont, logo: policy.logo?.bytes ?? null }
}

async function print(engine: Engine, content: Printable): Promise<Buffer> {
  const { render } = await import('./render.js')
  return render(content, stationeryOf(engine))
}

async function settingOf(engine: Engine, db: Sql, document: DocumentRow, originalId: string | null): Promise<Setting> {
  return {
    language: engine.policy.languages.ofDocument(document),
    seller: (await getRow(db, 'sellers', document.seller_id)).details,
    timeZone: (await getRow(db, 'subscriptions', document.subscription_id)).time_zone,
    original: originalId ? await getInvoiceDocument(db, originalId) : null,
    services: await linesByService(db, document),
  }
}

function creditNotesOf(db: Sql, partIds: string[]): Promise<SinceIssue['creditNotes']> {
  return db
    .selectFrom('credit_notes as note')
    .select(['prefix', 'number', 'issued_at', sql<number>`sum(total)::bigint`.as('total')])
    .select(sql<boolean>`bool_and(${refundOfNote('status')} is not distinct from 'succeeded')`.as('isRefunded'))
    .where('invoice_id', '=', anyOf(partIds))
    .groupBy(['prefix', 'number', 'issued_at'])
    .orderBy('number')
    .execute()
}

/** How far the invoice left the customer's balance below zero. */
async function carriedForward(db: Sql, invoice: InvoiceDocument, partIds: string[]): Promise<number> {
  const { customer_id, currency, credit_applied } = invoice
  if (credit_applied === 0) return 0
  const { rows } = await sql<{ debt: number }>`
    with entries as (
      select * from ledger
      where customer_id = ${customer_id} and currency = ${currency} and 'customer_balance' in (debit, credit))
    select sum(case debit when 'customer_balance' then amount else -amount end)::bigint as debt from entries
    where id <= (select max(id) from entries where invoice_id = ${anyOf(partIds)} and kind = 'credit_applied')`.execute(
    db,
  )
  return Math.max(0, rows[0]?.debt ?? 0)
}
