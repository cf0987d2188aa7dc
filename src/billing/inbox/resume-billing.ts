import { sql } from 'kysely'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { claimAll } from '../subscriptions/claim.js'

/** For the enclosing query's `subscriptions` row. */
const hasUnplacedCharge = sql<boolean>`(
  exists (select from payment_flags join payments using (id)
    where reason = 'unplaced' and not cleared and customer_id = subscriptions.customer_id)
  or exists (select from unplaced_notices
    where stops_billing and not dismissed and customer_id = subscriptions.customer_id))`

/** Lets billing go on once the money is credited or refunded, its flag cleared, or its notice settled or dismissed. */
export function resumeBilling(engine: Engine, pass: Pass): Promise<boolean> {
  return claimAll(engine, pass, {
    task: 'resume billing',
    where: () => sql`awaits_placing`,
    unless: () => hasUnplacedCharge,
    from: { orderBy: 'id', limit: BATCH_SIZE },
    decide(_, batch) {
      for (const { row } of batch) Object.assign(row, { awaits_placing: false, cycle_queued: null })
    },
  })
}
