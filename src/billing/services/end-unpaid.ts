import { type RawBuilder, sql } from 'kysely'
import { addMs } from '../../calc/time.js'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { claimAll } from '../subscriptions/claim.js'
import { endSubscription } from '../subscriptions/transitions.js'
import { hasFlaggedPayment, hasSuggestedTransfer, isCoveredByFunds } from './funds.js'
import { nothingToCollect } from './guards.js'

/** When `endUnpaid` ends the query's subscription of this name, unless money or an approval holds that back. */
export function unpaidEndTime(
  { policy }: Engine,
  now: Date | RawBuilder<Date>,
  table: string,
): RawBuilder<Date | null> {
  if (policy.endAfterMs === null) return sql`null::timestamptz`
  const it = sql.table(table)
  return sql`case when ${it}.billing_state = 'past_due' and ${it}.status not in ('ended', 'carrier') and ${it}.domain is null
    then greatest(${it}.overdue_at + make_interval(secs => ${policy.endAfterMs / 1000}),
      case when ${it}.grace is not null or ${it}.grace_until > ${now} then ${it}.suspend_at end) end`
}

/** Ends subscriptions that have been overdue for `dunning.endAfter`. A domain ends by its expiry instead. */
export async function endUnpaid(engine: Engine, pass: Pass): Promise<boolean> {
  const { endAfterMs } = engine.policy
  if (endAfterMs === null) return false
  return claimAll(engine, pass, {
    task: 'end unpaid',
    // The end suspends the service, so it waits for an approval and for a grace that staff gave this subscription.
    where: (now) => sql`billing_state = 'past_due' and overdue_at <= ${addMs(now, -endAfterMs)}
      and status not in ('ended', 'carrier') and domain is null and unresolved_charge_id is null and ${nothingToCollect(now)}
      and awaiting_approval is distinct from 'suspension'
      and not (coalesce(suspend_at > ${now}, false) and (grace is not null or coalesce(grace_until > ${now}, false)))`,
    unless: (now) => sql`${isCoveredByFunds(now)} or ${hasFlaggedPayment} or ${hasSuggestedTransfer}`,
    from: { orderBy: 'overdue_at', limit: BATCH_SIZE },
    decide(tx, batch) {
      for (const locked of batch) endSubscription(locked, 'unpaid', tx.now)
    },
  })
}
