import type { z } from 'zod'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import { DuecycleError } from '../../errors.js'
import { byId, type Debts, isAny, partsFor } from '../charges/debts.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { markUncollectible } from '../invoices/close.js'
import { documentIdOf, statusOf } from '../invoices/combined.js'
import { getInvoice, getInvoiceParts, getInvoiceRow, type Invoice } from '../invoices/queries.js'
import { lowerBilledAmount } from '../subscriptions/billed-amount.js'
import { takeBack } from '../subscriptions/credit.js'
import { invoiceOf, isBeingCharged, isComing, isOffer, type Locked, periodOf } from '../subscriptions/locked.js'
import { changeSubscriptions } from '../subscriptions/row-lock.js'
import { fulfil, waivePeriod } from '../subscriptions/transitions.js'
import { returnUsage } from '../usage/closing.js'
import { refuseReopenedDebt } from './reopened-debts.js'

/** The charge is for the amount as it stood, and may be taking it at this moment. */
export function refuseWhileCharging(locked: Locked, invoice: InvoiceRow): void {
  if (!isBeingCharged(locked, invoice)) return
  throw new DuecycleError('charge_unresolved', 'The invoice has a charge whose outcome is not yet known')
}

export function refuseOffer(locked: Locked, invoice: InvoiceRow): void {
  if (invoice.status !== 'open' || !isOffer(locked, invoice)) return
  throw new DuecycleError('invalid_input', 'An unpaid first or upgrade invoice is no debt. Void it instead')
}

export const partInput = reasonInput.extend({
  /** Of a combined invoice, only this subscription's part. */
  subscriptionId: field.id.optional(),
})

/** `correction` gets the parts that are open, and returns the row of the invoice to answer with. */
export async function correct(
  engine: Engine,
  id: string,
  subscriptionId: string | undefined,
  correction: (open: Debts) => Promise<InvoiceRow>,
): Promise<Invoice> {
  const rows = await getInvoiceParts(engine.db.sql, id)
  const ifOpen = (batch: Locked[]) => {
    const members = byId(batch)
    const all = rows.map((part) => {
      const locked = members.get(part.subscription_id) as Locked
      return { locked, invoice: invoiceOf(locked, part.id) }
    })
    const parts = partsFor(all, subscriptionId, 'invoice')
    const open = parts.filter(({ invoice }) => invoice.status === 'open')
    if (isAny(open)) return correction(open)
    const status = statusOf(parts.map(({ invoice }) => invoice.status))
    throw new DuecycleError(
      'invoice_closed',
      `The ${parts.length < all.length ? 'part' : 'invoice'} is ${status}, not open`,
    )
  }
  const ids = rows.map((part) => part.subscription_id)
  const result = await changeSubscriptions(engine, ids, ifOpen, { invoiceIds: rows.map((part) => part.id) })
  return getInvoice(engine, documentIdOf(result))
}

/** Returns what went back to the customer's balance. */
export function takeBackByHand(parts: Debts, reason: string | undefined): number {
  for (const { locked, invoice } of parts) {
    refuseWhileCharging(locked, invoice)
    if (invoice.amount_credited === 0) continue
    throw new DuecycleError('invoice_has_credit_notes', 'The invoice has credit notes. Credit the rest of it instead')
  }
  // A credit note on a reopened debt would give the sale back a second time.
  if (parts.length < parts[0].invoice.part_count) refuseReopenedDebt(parts[0].invoice)
  return takeBack(parts, reason ?? null)
}

/**
 * Cancels an open invoice for good, which waives its period. What was paid towards it becomes credit. The usage on it
 * belongs to earlier periods and goes to the next invoice, unless this was the last.
 */
export async function waiveInvoice(
  engine: Engine,
  id: string,
  input: z.input<typeof partInput> = {},
): Promise<Invoice> {
  const { reason, subscriptionId } = parse(partInput, input)
  return correct(engine, id, subscriptionId, async (parts) => {
    refuseReopenedDebt(parts[0].invoice)
    takeBackByHand(parts, reason)
    for (const { locked, invoice } of parts) {
      const { row, tx } = locked
      const period = periodOf(invoice)
      if (invoice.change?.applied) lowerBilledAmount(locked, invoice, invoice.total)
      if (invoice.kind !== 'period' || !period) continue
      await returnUsage(tx, invoice)
      if (row.status === 'ended' && invoice.lines.some(({ usage }) => usage)) row.last_invoice_at ??= tx.now
      if (row.coming && isComing(row, invoice)) row.coming = { ...row.coming, status: 'void' }
      else waivePeriod(locked, period, reason ?? 'Its invoice was voided')
    }
    return parts[0].invoice
  })
}

/** Gives up on a debt: the period counts as done and the service comes back. The invoice can still be paid. */
export async function writeOffInvoice(
  engine: Engine,
  id: string,
  input: z.input<typeof partInput> = {},
): Promise<Invoice> {
  const { reason = null, subscriptionId } = parse(partInput, input)
  return correct(engine, id, subscriptionId, async (parts) => {
    for (const { locked, invoice } of parts) {
      const { tx } = locked
      refuseOffer(locked, invoice)
      markUncollectible(tx, invoice, reason)
      const sale = await getInvoiceRow(tx.sql, (invoice.kind === 'dispute' && invoice.replaces_id) || invoice.id)
      lowerBilledAmount(locked, sale, invoice.amount_due)
      locked.row.blocker = null
      fulfil(locked, invoice)
    }
    return parts[0].invoice
  })
}
