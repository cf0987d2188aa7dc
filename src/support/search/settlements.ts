import { sql } from 'kysely'
import type { Payment } from '../../billing/charges/queries.js'
import { refundOfNote } from '../../billing/corrections/refund-of-note.js'
import type { Engine } from '../../billing/engine/engine.js'
import { isCarrierId } from '../../billing/input/one-off-ids.js'
import { documentNumber, type Invoice } from '../../billing/invoices/queries.js'

/** What an invoice got of a payment. */
export interface Share {
  invoiceId: string
  number: string
  amount: number
  /** Those whose parts of it were paid. */
  subscriptionIds: string[]
}

export type PaymentWithShares = Payment & { shares: Share[] }

/** A transfer for several invoices names none of them, so the ledger says which it paid. */
export async function withShares<Paid extends Pick<Payment, 'id' | 'customerId'>>(
  engine: Engine,
  payments: Paid[],
): Promise<(Paid & { shares: Share[] })[]> {
  if (payments.length === 0) return []
  const { rows } = await sql<Omit<Share, 'number'> & { paymentId: string; prefix: string; number: number }>`
    select payment_id as "paymentId", coalesce(document_id, invoices.id) as "invoiceId", prefix, number,
      sum(amount)::bigint as amount, array_agg(subscription_id order by part) as "subscriptionIds"
    from ledger join invoices on invoices.id = invoice_id
    where ledger.customer_id = any(${payments.map(({ customerId }) => customerId)})
      and payment_id = any(${payments.map(({ id }) => id)}) and ledger.kind = 'payment'
    group by 1, 2, 3, 4 order by number`.execute(engine.db.sql)
  return payments.map((payment) => ({
    ...payment,
    shares: rows
      .filter((row) => row.paymentId === payment.id)
      .map(({ paymentId, prefix, number, ...share }) => ({ ...share, number: documentNumber({ prefix, number }) })),
  }))
}

export function subscriptionsPaidBy(shares: Share[]): { subscriptionId: string }[] {
  const ids = new Set(shares.flatMap((share) => share.subscriptionIds))
  return [...ids].filter((id) => !isCarrierId(id)).map((subscriptionId) => ({ subscriptionId }))
}

export type InvoiceWithRefunds = Invoice & { refunded: number; refundPending: number }

/** A refund takes its amount off an invoice with a credit note. */
export async function withRefunds<Row extends Invoice>(
  engine: Engine,
  invoices: Row[],
): Promise<(Row & InvoiceWithRefunds)[]> {
  const credited = invoices.filter(({ amountCredited }) => amountCredited > 0).map(({ id }) => id)
  if (credited.length === 0) return invoices.map((invoice) => ({ ...invoice, refunded: 0, refundPending: 0 }))
  const { rows } = await sql<{ invoice_id: string; status: string | null; amount: number }>`
    select named.id as invoice_id, ${refundOfNote('status')} as status, sum(note.total)::bigint as amount
    from invoices named join invoices part using (number) join credit_notes note on note.invoice_id = part.id
    where named.id = any(${credited}::uuid[]) group by 1, 2`.execute(engine.db.sql)
  const amountOf = (id: string, status: string) =>
    rows.find((row) => row.invoice_id === id && row.status === status)?.amount ?? 0
  return invoices.map((invoice) => ({
    ...invoice,
    refunded: amountOf(invoice.id, 'succeeded'),
    refundPending: amountOf(invoice.id, 'pending'),
  }))
}
