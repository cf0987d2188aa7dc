import type { Failed } from '../../ports/charge-result.js'
import type { Address, TaxStatus } from './catalog.js'
import type { Line } from './lines.js'
import type { Moves } from './moves.js'
import type { Discount, PresentPrice, Terms } from './terms.js'
import type { DocumentVat } from './vat.js'

export type InvoiceKind = 'period' | 'upgrade' | 'usage' | 'dispute' | 'one_off'
export type InvoiceStatus = 'open' | 'paid' | 'void' | 'uncollectible'

export interface Buyer {
  name: string | null
  email: string
  address: Address | null
  taxId: string | null
  /** The one that was applied: `reverse_charge` too when a confirmed VAT id led to it. */
  taxStatus: TaxStatus
  /** Only with the `vat` option. */
  vat?: DocumentVat
  /** The customer's `buyerReference`. */
  reference?: string
  /** The customer's `metadata.peppolId`. */
  peppolId?: string
  /** How the invoice was to be paid. Only if the seller has an IBAN, or with `invoices.electronic`. */
  collection?: 'automatic' | 'invoice'
  /** The language that it was issued in. Left out: English. */
  locale?: string
}

export interface Seller {
  name?: string
  email?: string
  phone?: string
  address?: Address
  taxId?: string
  iban?: string
  bic?: string
  peppolId?: string
  /** Printed at the end of each document: bank details, a register number. */
  footer?: string
}

/** A row's place in its document. A combined one has a row for each subscription, and all have the same number. */
export interface Place {
  /** The first part's id, which is the document's in public. Null unless it is combined. */
  document_id: string | null
  /** From 0. */
  part: number
  part_count: number
}

/** What invoices and credit notes share. None of it ever changes. */
export interface DocumentRow {
  id: string
  /** Given when the row is written. */
  number: number
  prefix: string
  subscription_id: string
  customer_id: string
  currency: string
  lines: readonly Line[]
  tax: number
  total: number
  buyer: Buyer
  seller_id: string
  issued_at: Date
}

/** Release 1 stored only the terms and the amount. */
export interface Change {
  terms: Terms
  billedAmount: number
  price?: PresentPrice
  /** The fields that the request gave. */
  named?: readonly string[]
  /** With a new period: the coupon as it is afterwards. */
  discount?: Discount | null
  /** Set when it takes a change of interval back at the same instant: the period that then goes on. */
  resumes?: { periodStart: string; anchor: string }
  /** What each line is for, credits first. */
  lots?: { credited: readonly string[]; billed: readonly string[] }
  /** The credit notes and write-offs that the lines already allow for. */
  lost?: number
  /** Set when it takes in a moved billing date: what is then left of the moves. */
  moves?: Moves | null
  /** It was applied as the invoice was issued, which is therefore a debt and no offer. */
  applied?: true
  /** How many lines come first, for deferred changes that it took in. */
  tookIn?: number
  /** For going back. */
  previous?: { terms: Terms; price: PresentPrice; discount: Discount | null; periodStart: string; anchor: string }
  /** The same change for a coming period that is already paid. Its lines come last, from the index `firstLine`. */
  prepaid?: { invoiceId: string; firstLine: number; change: Change }
}

/** A change that is applied, with the lines that an invoice of its own would have had. */
export interface DeferredChange {
  at: string
  change: Change
  lines: readonly Line[]
}

/** A definite failure to collect. `instrument` is null when there was none to try. */
export type Decline = Pick<Failed, 'message' | 'hard' | 'needsAuthentication' | 'retryAfterSeconds'> & {
  instrument: string | null
}

/** What one subscription owes: a single invoice, or one part of a combined one. */
export interface InvoiceRow extends DocumentRow, Place {
  kind: InvoiceKind
  /** Set for a period, and for an upgrade that starts a new one. */
  period_start: Date | null
  period_end: Date | null
  due_at: Date
  /** What paying an upgrade's invoice applies. */
  change: Change | null
  /** The void invoice that this one reissues, or the paid one whose debt a dispute reopened. */
  replaces_id: string | null

  status: InvoiceStatus
  amount_due: number
  amount_paid: number
  /** Taken from the customer's balance. Negative when it went there: money owed to them, or a debt carried over. */
  credit_applied: number
  /** The total of its credit notes. */
  amount_credited: number
  closed_at: Date | null
  voided_at: Date | null
  /** It was voided or credited before its period started, and so does not stand for that period. */
  withdrawn_at: Date | null
  /** When a customer who pays by hand is reminded that it will soon be due. */
  remind_at: Date | null
  /** When it counts as overdue, or lapses if it is a first or an upgrade invoice. Null while the fault is ours. */
  overdue_at: Date | null
  next_attempt_at: Date | null
  attempts: number
  failures: number
  lost_in_a_row: number
  refused_in_a_row: number
  /** Instruments that were declined for good. */
  dead_instruments: readonly string[]
  /** The default's decline, while the backup has its turn. The two count as one step of dunning. */
  held_decline: Decline | null
}

export interface InvoicePart {
  /** Its row in `invoices`. */
  id: string
  subscriptionId: string
  periodStart: string | null
  periodEnd: string | null
  total: number
  amountDue: number
  status: InvoiceStatus
}

type Totals = 'amount_due' | 'amount_paid' | 'credit_applied' | 'amount_credited' | 'attempts' | 'failures'
type Times = 'period_start' | 'period_end' | 'due_at' | 'closed_at' | 'voided_at' | 'overdue_at' | 'next_attempt_at'

/** An invoice as the customer gets it, from the view `invoice_documents`. */
export interface InvoiceDocument
  extends DocumentRow,
    Pick<InvoiceRow, 'kind' | 'status' | 'replaces_id' | Totals | Times> {
  /** Null unless it is combined. */
  parts: readonly InvoicePart[] | null
}

export interface CreditNoteRow extends DocumentRow, Place {
  request_hash: string | null
  invoice_id: string
  reason: string | null
  refund_id: string | null
}

/** A credit note as the customer gets it, from the view `credit_note_documents`. `invoice_id` is the public one. */
export type CreditNoteDocument = Omit<CreditNoteRow, keyof Place | 'request_hash'>
