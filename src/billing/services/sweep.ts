import { sql } from 'kysely'
import { isReached, utcDay } from '../../calc/time.js'
import type { Transaction } from '../../db/transaction.js'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { documentIdOf } from '../invoices/combined.js'
import { claimAll } from '../subscriptions/claim.js'
import { placeHold } from '../subscriptions/desired-state.js'
import { type Locked, openInvoices } from '../subscriptions/locked.js'
import { isCoveredByFunds } from './funds.js'
import { askApproval, nothingToCollect } from './guards.js'

/** Places the non-payment hold where the grace has run out. The applier then tells the provisioner. */
export function sweep(engine: Engine, pass: Pass): Promise<boolean> {
  return claimAll(engine, pass, {
    task: 'suspend',
    // Tested on the locked row: a subquery on invoices would still see the debt that was just paid.
    where: (now) => sql`suspend_at <= ${now} and awaiting_approval is null and ${nothingToCollect(now)}`,
    unless: (now) => isCoveredByFunds(now),
    from: { orderBy: 'suspend_at', limit: BATCH_SIZE },
    decide: (tx, batch) => suspend(engine, tx, batch),
  })
}

async function suspend(engine: Engine, tx: Transaction, batch: Locked[]): Promise<void> {
  const unapproved = batch.filter(({ row }) => row.approved !== 'suspension')
  const pastCap = new Set(unapproved.slice(await allowance(engine, tx, unapproved.length)))
  for (const locked of batch) {
    const debt = openInvoices(locked).find((invoice) => isReached(invoice.overdue_at, tx.now))
    if (!debt) continue
    if (pastCap.has(locked)) askApproval(locked, 'suspension', 'The daily cap on suspensions is reached')
    else placeHold(locked, 'non_payment', 'The grace for an overdue invoice ran out', { invoiceId: documentIdOf(debt) })
  }
}

/** How many of the wanted suspensions today's cap (by the UTC day) still allows. All workers count on one row. */
async function allowance(engine: Engine, tx: Transaction, wanted: number): Promise<number> {
  const cap = engine.policy.dailySuspensionCap
  if (cap === null) return wanted
  const { count } = await tx.sql
    .insertInto('suspension_counts')
    .values({ day: utcDay(tx.now), count: wanted })
    .onConflict((conflict) => conflict.column('day').doUpdateSet({ count: sql`suspension_counts.count + ${wanted}` }))
    .returning('count')
    .executeTakeFirstOrThrow()
  return Math.max(0, cap - (count - wanted))
}
