import { sql } from 'kysely'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { claimAll } from '../subscriptions/claim.js'
import { review } from '../subscriptions/review.js'

/** Lets periods that were invoiced ahead start, invoices fall overdue, offers lapse, pauses end and trials send their reminder. */
export function reviewDue(engine: Engine, pass: Pass): Promise<boolean> {
  return claimAll(engine, pass, {
    task: 'review',
    where: (now) => sql`review_at <= ${now}`,
    from: { orderBy: 'review_at', limit: BATCH_SIZE },
    decide(_, batch) {
      for (const locked of batch) review(locked)
    },
  })
}
