import { sql } from 'kysely'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { bill, quote } from '../subscriptions/bill.js'
import { claimAll } from '../subscriptions/claim.js'
import { deferredLines } from '../subscriptions/deferred.js'
import { settleLastPeriod } from '../subscriptions/last-period.js'
import type { Locked } from '../subscriptions/locked.js'
import { differenceLines } from '../subscriptions/moves.js'
import { itemLines } from '../subscriptions/prices.js'
import { loadPricing, type Pricing } from '../subscriptions/pricing.js'
import { usageLines } from '../subscriptions/usage-lines.js'
import { markBilled } from '../usage/closing.js'
import { EVERY_PERIOD } from '../usage/stints.js'

/** A coming invoice may yet hand its usage and items back, and a charge may yet pay for time that is to be credited. */
export const isReadyForLastInvoice = sql`coming is null and (last_period is null or unresolved_charge_id is null)`

/** Invoices what ended subscriptions still owe. The retry task then charges it like any invoice that awaits an attempt. */
export function issueLastInvoices(engine: Engine, pass: Pass): Promise<boolean> {
  return claimAll(engine, pass, {
    task: 'last invoice',
    where: (now) => sql`last_invoice_at <= ${now} and ${isReadyForLastInvoice}`,
    from: { orderBy: 'last_invoice_at', limit: BATCH_SIZE },
    async decide(tx, batch) {
      const rows = batch.map(({ row }) => row)
      const pricing = await loadPricing(engine, tx, rows)
      for (const locked of batch) await billLast(locked, pricing)
    },
  })
}

/** A set-up fee is not owed by a subscription that ended in its trial. */
export async function billLast(locked: Locked, pricing: Pricing): Promise<void> {
  const { engine, row } = locked
  await settleLastPeriod(locked, pricing)
  const items = itemLines(row).filter(({ kind }) => kind === 'item')
  const difference = [...differenceLines(row, pricing.differences), ...deferredLines(row)]
  const lines = [...difference, ...usageLines(row, pricing, EVERY_PERIOD), ...items]
  markBilled(engine, row, pricing, EVERY_PERIOD)
  row.pending_items = []
  row.moves = null
  row.deferred = null
  row.last_invoice_at = null
  if (lines.length > 0) bill(locked, { kind: 'usage', period: null }, quote(locked, lines, pricing), pricing.balances)
}
