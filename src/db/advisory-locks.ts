import { sql } from 'kysely'
import type { Tables } from './tables.js'
import type { Transaction } from './transaction.js'

/**
 * Waits for whoever has locked the same name, and keeps the lock until the transaction ends. Take it before any row lock
 * wherever its name is known by then. A name must stay as it is between releases, or an old and a new process would not wait for each other.
 */
export async function takeAdvisoryLock(tx: Transaction, name: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtextextended(${name}, 0))`.execute(tx.sql)
}

/** The same lock, which any number can hold in this way while nobody has taken it for themselves. */
export async function shareAdvisoryLock(tx: Transaction, name: string): Promise<void> {
  await sql`select pg_advisory_xact_lock_shared(hashtextextended(${name}, 0))`.execute(tx.sql)
}

/** The advisory lock on one object's id. Unlike a row lock, it can be taken before the row exists. */
export function lockId(tx: Transaction, table: keyof Tables, id: string): Promise<void> {
  return takeAdvisoryLock(tx, `${table} ${id}`)
}
