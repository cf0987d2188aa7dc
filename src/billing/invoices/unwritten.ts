import { groupBy } from '../../calc/groups.js'
import { sumOf } from '../../calc/money.js'
import { earliest, isoOrNull, latest } from '../../calc/time.js'
import type { InvoiceDocument, InvoiceRow } from '../../db/rows/invoices.js'
import { documentIdOf, statusOf } from './combined.js'

type Parts = [InvoiceRow, ...InvoiceRow[]]

/** What `invoice_documents` would show of rows that are only tried out, as by a preview or the forecast. */
export function asDocuments(rows: readonly InvoiceRow[]): InvoiceDocument[] {
  return [...groupBy(rows, documentIdOf).values()].map((parts) => whole(parts.sort((a, b) => a.part - b.part)))
}

function whole(parts: Parts): InvoiceDocument {
  const [first] = parts
  if (!first.document_id) return { ...first, parts: null }
  return {
    ...first,
    status: statusOf(parts.map((part) => part.status)),
    period_start: earliest(...parts.map((part) => part.period_start)),
    period_end: first.period_end && parts.map((part) => part.period_end).reduce<Date>(latest, first.period_end),
    due_at: earliest(...parts.map((part) => part.due_at)) ?? first.due_at,
    tax: sumOf(parts, (part) => part.tax),
    total: sumOf(parts, (part) => part.total),
    amount_due: sumOf(parts, (part) => part.amount_due),
    amount_paid: sumOf(parts, (part) => part.amount_paid),
    credit_applied: sumOf(parts, (part) => part.credit_applied),
    amount_credited: sumOf(parts, (part) => part.amount_credited),
    lines: parts.flatMap((part) => part.lines.map((line) => ({ ...line, subscriptionId: part.subscription_id }))),
    parts: parts.map((part) => ({
      id: part.id,
      subscriptionId: part.subscription_id,
      periodStart: isoOrNull(part.period_start),
      periodEnd: isoOrNull(part.period_end),
      total: part.total,
      amountDue: part.amount_due,
      status: part.status,
    })),
  }
}
