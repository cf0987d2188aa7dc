import type { Engine } from '../../billing/engine/engine.js'
import type { Database } from '../../db/database.js'
import { Transaction } from '../../db/transaction.js'

/** `hook` runs last in the engine's first transaction, which is a change itself, and stops it by throwing. */
export function beforeFirstCommit(engine: Engine, hook: (tx: Transaction) => Promise<unknown>): Engine {
  let committed = false
  const beforeCommit = async (tx: Transaction) => {
    await engine.beforeCommit?.(tx)
    if (committed) return
    await hook(tx)
    tx.afterCommit(() => {
      committed = true
    })
  }
  return { ...engine, beforeCommit }
}

/**
 * An engine whose first transaction commits only if `check` passes. That runs under the change's own locks, with an
 * engine that reads the rows as they are before the change.
 */
export function checkedBy(engine: Engine, check: (reader: Engine, tx: Transaction) => Promise<unknown>): Engine {
  const checking = beforeFirstCommit({ ...engine, beforeCommit: undefined }, (tx) =>
    check({ ...engine, db: readingIn(engine.db, tx) }, tx),
  )
  // The check comes first, since a preview's hook writes the rows and never returns.
  const beforeCommit = async (tx: Transaction) => {
    await checking.beforeCommit?.(tx)
    await engine.beforeCommit?.(tx)
  }
  return { ...engine, beforeCommit }
}

/** A second connection would wait for ever on the embedded database, which has one. */
function readingIn(db: Database, tx: Transaction): Database {
  // Like any snapshot, it is never flushed: the rows that a check loads are no part of the change.
  const snapshot = Object.assign(new Transaction(tx.sql, 'reader'), { now: tx.now, quarantined: tx.quarantined })
  const reads: Pick<Database, 'sql' | 'snapshot'> = { sql: tx.sql, snapshot: (read) => read(snapshot) }
  return Object.assign(Object.create(db), reads)
}
