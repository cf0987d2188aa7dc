import { type RawBuilder, sql } from 'kysely'
import type { ChargeRow } from '../../db/rows/money.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Transaction } from '../../db/transaction.js'
import type { Engine } from '../engine/engine.js'
import { membersOf } from './charge-parts.js'
import { asLocked, type Locked } from './locked.js'
import { lockSubscriptions } from './row-lock.js'

interface ChargeToLock {
  charge: Pick<ChargeRow, 'id' | 'subscription_id' | 'parts'>
  /** Its subscriptions, as the transaction that opened the charge left them. */
  claim?: Locked[]
}

/** Locks the charges' subscriptions, with those charges loaded. It reads only the rows that it does not still know. */
export async function lockForCharges(engine: Engine, tx: Transaction, items: ChargeToLock[]): Promise<Locked[]> {
  // Taken only once: the rows are changed in memory, and a rollback does not undo that.
  const claims = items.map(({ claim }) => claim?.splice(0) ?? [])
  // All or none: rows locked in two steps would not be locked in the order of their ids.
  const untouched = claims.every((claim) => claim.length > 0) ? await relockUntouched(tx, claims.flat()) : []
  const known = new Set(untouched.map(({ row }) => row.id))
  const rest = items.map(({ charge }) => charge).filter((charge) => !known.has(charge.subscription_id))
  if (rest.length === 0) return untouched
  const ids = new Set(rest.flatMap(membersOf))
  return [...untouched, ...(await lockSubscriptions(engine, tx, ids, { chargeIds: rest.map(({ id }) => id) }))]
}

/**
 * Locks subscriptions that this process wrote a moment ago, and returns those that nobody has touched since, without
 * reading them again. PostgreSQL keeps the id of each row's last writer in `xmin`. All are locked, whether returned or not.
 */
export async function relockUntouched(tx: Transaction, earlier: Locked[]): Promise<Locked[]> {
  const subscriptionWriters = await lastWriters(
    tx,
    sql`select id, xmin from subscriptions where id = any(${earlier.map(({ row }) => row.id)}) order by id for no key update`,
  )
  await tx.readClock()
  // A statement of its own, after the lock, so that it shows what the last owner committed.
  const writers = await lastWriters(
    tx,
    sql`
      select id, xmin from invoices where id = any(${earlier.flatMap(({ invoices }) => invoices.map(({ id }) => id))})
      union all
      select id, xmin from charges where id = any(${earlier.flatMap(({ charges }) => charges.map(({ id }) => id))})`,
  )
  const untouched = earlier.filter(({ tx: { id: writer }, row, invoices, charges }) => {
    const isOurs = ({ id }: { id: string }) => writers.get(id) === writer
    return subscriptionWriters.get(row.id) === writer && invoices.every(isOurs) && charges.every(isOurs)
  })
  // The members of a shared charge are read again together, or they would each have a charge of their own.
  const ids = new Set(untouched.map(({ row }) => row.id))
  const isWhole = ({ charges }: Locked) => charges.flatMap(membersOf).every((id) => ids.has(id))
  return takeOver(tx, untouched.filter(isWhole))
}

async function lastWriters(
  tx: Transaction,
  query: RawBuilder<{ id: string; xmin: string }>,
): Promise<Map<string, string>> {
  const { rows } = await query.execute(tx.sql)
  return new Map(rows.map(({ id, xmin }) => [id, xmin]))
}

function takeOver(tx: Transaction, earlier: Locked[]): Locked[] {
  tx.track('charges', [...new Set(earlier.flatMap(({ charges }) => charges))])
  return earlier.map(({ engine, row, invoices, charges }) => {
    tx.track('subscriptions', [row as SubscriptionRow & { seq: number }])
    tx.track('invoices', invoices)
    return Object.assign(asLocked(engine, tx, row), { invoices, charges })
  })
}
