import { followingBillingDate, type Period, reschedule, type Schedule } from '../../calc/periods.js'
import { asPiece, type BillingPeriod, cutAt, restAfter } from '../../calc/pieces.js'
import { addMs, durationMs, latest } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { ChargeRow } from '../../db/rows/money.js'
import type { OrderRow } from '../../db/rows/orders.js'
import type { HoldType, SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Terms } from '../../db/rows/terms.js'
import type { Transaction } from '../../db/transaction.js'
import type { Engine } from '../engine/engine.js'
import { type Details, emit } from '../events/emit.js'
import type { EventData, EventType } from '../events/types.js'
import { isUpgradeOffer } from '../invoices/offers.js'
import { isChargeFor } from './charge-parts.js'

/**
 * A subscription under its row lock, with its unfinished business. Billing code changes these rows in memory;
 * then `updateStandings` works out what follows, and the transaction writes it all in bulk.
 */
export interface Locked {
  engine: Engine
  tx: Transaction
  row: SubscriptionRow
  /** Every open invoice, and any other that this transaction loaded or closed. */
  invoices: InvoiceRow[]
  /**
   * The unresolved charge, and any other that this transaction loaded or resolved. The members of a shared one have the
   * same object, which is frozen unless they are all locked.
   */
  charges: ChargeRow[]
  /** Set for an order's carrier. */
  order?: OrderRow
}

/** For a row that the transaction has just locked or added. From here on it cannot be written without its standing. */
export function asLocked(engine: Engine, tx: Transaction, row: SubscriptionRow): Locked {
  const locked: Locked = { engine, tx, row, invoices: [], charges: [] }
  tx.awaitingStanding.push(locked)
  return locked
}

export function isUnresolved({ status }: { status: ChargeRow['status'] }): boolean {
  return status === 'submitted' || status === 'awaiting'
}

export function unresolvedCharge({ charges }: Locked): ChargeRow | undefined {
  return charges.find(isUnresolved)
}

/** Oldest first, with the coming invoice: all that money can go to. */
export function unpaidInvoices({ invoices }: Locked): InvoiceRow[] {
  return invoices.filter((invoice) => invoice.status === 'open')
}

/** Oldest first. The coming invoice is left out: it is no debt, and stands in the way of no change. */
export function openInvoices({ invoices, row }: Locked): InvoiceRow[] {
  return invoices.filter((invoice) => invoice.status === 'open' && !isComing(row, invoice))
}

/** The invoice is for a period that has not started. */
export function isComing(row: Pick<SubscriptionRow, 'coming'>, invoice: { id: string }): boolean {
  return row.coming?.invoiceId === invoice.id
}

/** The ids of `openInvoices`, from the row alone. */
export function openInvoiceIds(row: Pick<SubscriptionRow, 'coming' | 'open_invoice_ids'>): string[] {
  return row.open_invoice_ids.filter((id) => !isComing(row, { id }))
}

export function invoiceOf({ invoices }: Locked, id: string): InvoiceRow {
  const invoice = invoices.find((candidate) => candidate.id === id)
  if (!invoice) throw new Error(`Invoice ${id} was not loaded with its subscription`)
  return invoice
}

/** The public id of an invoice that the row names, or that the transaction has loaded. */
export function publicInvoiceId(
  { row, invoices }: { row: SubscriptionRow; invoices?: InvoiceRow[] },
  id: string,
): string {
  return invoices?.find((invoice) => invoice.id === id)?.document_id ?? row.document_ids?.[id] ?? id
}

/** A first invoice and that of an upgrade which waits for it are offers: left unpaid they lapse, and nobody is dunned or suspended for them. */
export function isOffer({ row }: Locked, invoice: InvoiceRow): boolean {
  return row.status === 'pending' || isUpgradeOffer(invoice)
}

/** Its invoices are charged, and not paid by hand. */
export function chargesInstrument(row: Pick<SubscriptionRow, 'collection' | 'instrument_id'>): boolean {
  return row.collection === 'automatic' && Boolean(row.instrument_id?.trim())
}

/** Oldest first, for rows that were loaded. */
export function byAge(one: Locked, other: Locked): number {
  const seqOf = ({ row }: Locked) => (row as SubscriptionRow & { seq: number }).seq
  return seqOf(one) - seqOf(other)
}

export function hasHold(row: SubscriptionRow, type: HoldType): boolean {
  return row.holds.some((hold) => hold.type === type)
}

/** Its state goes to the provisioner: no other subscription speaks for the service, and it has not let go of it. */
export function speaks({ service_role: role }: SubscriptionRow): boolean {
  return role === null || role === 'speaking'
}

export function isBeingCharged(locked: Locked, invoice: InvoiceRow): boolean {
  return isChargeFor(unresolvedCharge(locked), invoice.id)
}

/** The unpaid period invoice, coming or not, while a charge for it is unresolved. */
export function periodBeingCharged(locked: Locked): InvoiceRow | undefined {
  return unpaidInvoices(locked).find((invoice) => invoice.kind === 'period' && isBeingCharged(locked, invoice))
}

export function scheduleOf(row: SubscriptionRow, terms: Terms = row): Schedule {
  return {
    anchor: row.anchor,
    timeZone: row.time_zone,
    interval: terms.interval_unit,
    intervalCount: terms.interval_count,
    billingDay: row.billing_day,
  }
}

/** From the next billing date on, with a scheduled change of interval. */
export function scheduleAhead(row: SubscriptionRow): Schedule {
  return reschedule(scheduleOf(row), scheduleOf(row, row.scheduled_terms ?? row), row.next_billing_at)
}

/** The period that starts at a billing date, as far as the end date lets it run. */
export function periodFrom(row: SubscriptionRow, start: Date, schedule: Schedule): BillingPeriod {
  const { interval_unit, interval_count } = row
  const keepsInterval = schedule.interval === interval_unit && schedule.intervalCount === interval_count
  const rest = keepsInterval ? restAfter(start, row.uncut) : null
  return cutAt(rest ?? { start, end: followingBillingDate(schedule, start) }, row.cancel_at)
}

/** The period that ends at the next billing date. */
export function presentPeriod(row: SubscriptionRow): BillingPeriod {
  return asPiece({ start: row.period_start, end: row.next_billing_at }, row.uncut)
}

/** The end date leaves no time after the next billing date. */
export function isInLastPeriod({ cancel_at, next_billing_at }: SubscriptionRow): boolean {
  return cancel_at !== null && cancel_at <= next_billing_at
}

/** Its start date has come, and its first period is not invoiced yet. */
export function isAtStart(row: SubscriptionRow): boolean {
  return row.start_at !== null && row.next_billing_at <= row.start_at && !row.open_period_invoice_id
}

export function periodOf({ period_start: start, period_end: end }: InvoiceRow): Period | null {
  return start && end && { start, end }
}

/** If the service was off for the whole period, until when it stayed off. */
export function offUntil({ row, tx }: Locked, { start, end }: Period): Date | undefined {
  const begun = row.off_spans.filter(({ from }) => new Date(from) <= start)
  return begun.map(({ until }) => (until ? new Date(until) : tx.now)).find((until) => end <= until)
}

/** Writes an event about the subscription, which also marks it as edited. */
export function emitFor<Type extends EventType, Data = unknown>(
  { tx, row }: Locked,
  type: Type,
  ...details: Details<Data, EventData<Type>>
): void {
  row.updated_at = tx.now
  emit<Type, Data>(tx, type, { customer_id: row.customer_id, subscription_id: row.id }, ...details)
}

/** When a grace that starts then runs out, or the later day that staff have allowed. */
export function endOfGrace({ row, engine }: Locked, start: Date): Date {
  return latest(addMs(start, row.grace ? durationMs(row.grace) : engine.policy.graceMs), row.grace_until)
}
