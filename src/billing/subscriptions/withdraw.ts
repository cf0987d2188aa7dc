import { sql } from 'kysely'
import { anyOf } from '../../db/any-of.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { Line } from '../../db/rows/lines.js'
import type { Coming } from '../../db/rows/subscriptions.js'
import { applyCredit, isPayable, voidInvoice } from '../invoices/close.js'
import { itemsOn } from '../invoices/items.js'
import { grossOf, shareOfLine } from '../invoices/line-shares.js'
import { Balances } from '../ledger/balances.js'
import { returnUsage } from '../usage/closing.js'
import type { Totals } from '../usage/totals.js'
import { isWithdrawalBlocked, whyStale } from './coming.js'
import { creditLines, settleCreditNote } from './credit.js'
import { creditableLines } from './creditable.js'
import { invoiceOf, type Locked } from './locked.js'
import { closeIfCovered } from './transitions.js'

/**
 * Withdraws the coming invoice if the row no longer agrees with it, so that no operation has to remember it.
 * Give the usage `totals` if the transaction goes on to bill from them.
 */
export async function reviseComing(locked: Locked, totals?: Totals): Promise<void> {
  const { row } = locked
  const { coming } = row
  const reason = coming && whyStale(locked, coming)
  if (!reason || isWithdrawalBlocked(locked, coming)) return
  await loadInvoicesOf(locked, coming)
  await withdrawInvoice(locked, invoiceOf(locked, coming.invoiceId), reason, totals)
  const isForComing = ({ periodEnd, periodStart }: Line) =>
    periodEnd === coming.end && (periodStart ?? '') >= coming.start
  for (const id of coming.upgradeIds ?? []) await creditInFull(locked, invoiceOf(locked, id), reason, isForComing)
  row.coming = null
  row.cycle_queued = null
}

/** Takes an invoice back, so that its period can be invoiced again. What was paid becomes credit; usage and items wait again. */
async function withdrawInvoice(locked: Locked, invoice: InvoiceRow, reason: string, totals?: Totals): Promise<void> {
  const { row, tx } = locked
  const isTakenBack = invoice.status === 'void' || invoice.withdrawn_at !== null
  invoice.withdrawn_at ??= tx.now
  if (isTakenBack) return
  // The other parts of a combined invoice stand, so only a credit note can take one off it.
  const canBeVoided =
    !invoice.document_id && invoice.amount_credited === 0 && (invoice.status === 'open' || invoice.total <= 0)
  if (canBeVoided) voidInvoice(tx, invoice, reason)
  else await creditInFull(locked, invoice, reason)
  if (isPayable(invoice)) carryDebtOn(locked, invoice)

  await returnUsage(tx, invoice, totals)
  const items = itemsOn(invoice)
  if (items.length > 0) row.pending_items = [...items, ...row.pending_items]
  if (row.status === 'ended' && (row.metering || items.length > 0)) row.last_invoice_at = tx.now
}

/** Staff had credited it in full, so all that it still claims is a debt that was carried onto it. */
function carryDebtOn(locked: Locked, invoice: InvoiceRow): void {
  applyCredit(locked.tx, invoice, invoice.amount_due, new Balances())
  closeIfCovered(locked, invoice)
}

async function creditInFull(locked: Locked, invoice: InvoiceRow, reason: string, isWanted = (_: Line) => true) {
  const lines = (await creditableLines(locked, invoice)).map((line) =>
    isWanted(line) ? line : shareOfLine(line, 0, 1),
  )
  if (grossOf(lines) <= 0) return
  const origin = { id: locked.engine.runtime.newId(), request_hash: null, reason, refund_id: null }
  settleCreditNote(locked, invoice, creditLines(locked, invoice, lines, origin))
}

/** Those that billed the coming period, and the debts that disputes reopened for them. */
async function loadInvoicesOf({ row, tx, invoices }: Locked, coming: Coming): Promise<void> {
  const ids = anyOf([coming.invoiceId, ...(coming.upgradeIds ?? [])])
  const stored = await tx.sql
    .selectFrom('invoices')
    .selectAll()
    .where('customer_id', '=', row.customer_id)
    .where(sql<boolean>`(id = ${ids} or (kind = 'dispute' and replaces_id = ${ids}))`)
    .orderBy('number')
    .execute()
  const missing = stored.filter(({ id }) => !invoices.some((loaded) => loaded.id === id))
  tx.track('invoices', missing)
  invoices.push(...missing)
}
