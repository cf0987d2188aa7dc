import { sql } from 'kysely'
import { addMs, isoOrNull } from '../../calc/time.js'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { documentIdOf } from '../invoices/combined.js'
import { claimAll } from '../subscriptions/claim.js'
import { type Grounds, setDesiredState } from '../subscriptions/desired-state.js'
import { type Locked, openInvoices } from '../subscriptions/locked.js'
import { endSubscription } from '../subscriptions/transitions.js'
import { hasFlaggedPayment, hasSuggestedTransfer, isCoveredByFunds } from './funds.js'
import { askApproval, nothingToCollect } from './guards.js'
import { isWantedByAnother } from './sharing.js'

/** Destroys services that stayed suspended for debt, or after their end. It does nothing unless configured. */
export async function terminateServices(engine: Engine, pass: Pass): Promise<boolean> {
  const { termination } = engine.policy
  if (!termination) return false
  return claimAll(engine, pass, {
    task: 'terminate',
    // `suspended_at` stands only while the debt or the end does, and only once the provisioner has confirmed.
    where: (now) => sql`suspended_at <= ${addMs(now, -termination.afterMs)} and unresolved_charge_id is null
      and awaiting_approval is null and ${nothingToCollect(now)}`,
    unless: (now) =>
      sql`${isCoveredByFunds(now)} or ${hasFlaggedPayment} or ${hasSuggestedTransfer} or ${isWantedByAnother}`,
    from: { orderBy: 'suspended_at', limit: BATCH_SIZE },
    decide(_, batch) {
      for (const locked of batch) {
        if (!termination.requireApproval || locked.row.approved === 'termination')
          terminate(locked, termination.afterMs)
        else askApproval(locked, 'termination', 'The service has been suspended long enough')
      }
    },
  })
}

function terminate(locked: Locked, afterMs: number): void {
  const { row, tx } = locked
  // Kept with the event, for the audit and for whoever asks later why the data is gone.
  const grounds: Grounds = {
    cause: row.status === 'ended' ? 'ended' : 'debt',
    invoiceIds: openInvoices(locked).map(documentIdOf),
    suspendedAt: isoOrNull(row.suspended_at),
    afterSeconds: afterMs / 1000,
    approved: row.approved === 'termination',
  }
  if (row.status !== 'ended') endSubscription(locked, 'terminated', tx.now, 'The debt was not paid')
  setDesiredState(locked, 'terminated', grounds.cause, grounds)
}
