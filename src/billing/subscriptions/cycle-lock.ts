import { addMs } from '../../calc/time.js'
import { anyOf } from '../../db/any-of.js'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import { LEASE_MS, LOCK_WAIT_MS } from '../engine/limits.js'
import type { Budget } from '../engine/throttle.js'
import { nameOfDebtor } from '../input/one-off-ids.js'
import { refuseCarrier } from './carrier.js'
import type { Locked } from './locked.js'
import { changeSubscriptions, type Extras, lockSubscription } from './row-lock.js'
import { transactWithStanding } from './standing.js'

const POLL_MS = 100

/** The cycle lock spans a whole billing operation, gateway call included. It only saves work: no promise rests on it. */
export interface CycleLock extends Budget {
  token: string
}

export function newCycleLock(engine: Engine, options: Pick<Budget, 'stop' | 'urgent'>): CycleLock {
  return { token: engine.runtime.newId(), elapsedMs: engine.runtime.stopwatch(), ...options }
}

export function isCycleLocked({ row, tx }: Locked): boolean {
  return row.lease_until !== null && row.lease_until > tx.now
}

export function takeCycleLock({ row, tx }: Locked, cycleLock: CycleLock): void {
  row.lease_token = cycleLock.token
  row.lease_until = addMs(tx.now, LEASE_MS)
}

export function releaseCycleLock({ row }: Locked, cycleLock: CycleLock): void {
  if (row.lease_token !== cycleLock.token) return
  row.lease_token = null
  row.lease_until = null
}

/** For a `finally`. If this fails too, the lock runs out by itself. */
export async function abandonCycleLocks(engine: Engine, ids: Set<string>, cycleLock: CycleLock): Promise<void> {
  if (ids.size === 0) return
  await engine.db.sql
    .updateTable('subscriptions')
    .set({ lease_token: null, lease_until: null })
    .where('id', '=', anyOf(ids))
    .where('lease_token', '=', cycleLock.token)
    .execute()
    .catch(() => {})
}

export function logBusy(engine: Engine, subscriptionId: string): void {
  engine.log.info({ subscriptionId }, 'Skipped: the cycle lock is held elsewhere')
}

/** Runs `work` under the subscription's cycle lock, which lasts 60 seconds. False, at once, if it is held. */
export async function withSubscriptionLock(engine: Engine, id: string, work: () => unknown): Promise<boolean> {
  refuseCarrier(id)
  const cycleLock = newCycleLock(engine, {})
  const taken = await transactWithStanding(engine, async (tx) => {
    const locked = await lockSubscription(engine, tx, id)
    if (isCycleLocked(locked)) return false
    takeCycleLock(locked, cycleLock)
    return true
  })
  if (!taken) {
    logBusy(engine, id)
    return false
  }
  try {
    await work()
    return true
  } finally {
    await abandonCycleLocks(engine, new Set([id]), cycleLock)
  }
}

class StillCycleLocked extends Error {}

/** A person's change that needs the cycle lock to be free, and waits a moment for that. */
export function changeWhenFree<T>(
  engine: Engine,
  id: string,
  change: (locked: Locked) => T | Promise<T>,
  extras?: Extras,
): Promise<T> {
  return changeAllWhenFree(engine, [id], ([locked]) => change(locked as Locked), extras)
}

export async function changeAllWhenFree<T>(
  engine: Engine,
  ids: string[],
  change: (batch: Locked[]) => T | Promise<T>,
  extras?: Extras,
): Promise<T> {
  const waitedMs = engine.runtime.stopwatch()
  const ifFree = (batch: Locked[]) => {
    const busy = batch.find(isCycleLocked)
    if (!busy) return change(batch)
    const problem = `${nameOfDebtor(busy.row.id)} is being billed. Try again shortly`
    throw waitedMs() < LOCK_WAIT_MS ? new StillCycleLocked() : new DuecycleError('subscription_busy', problem)
  }
  while (true) {
    try {
      return await changeSubscriptions(engine, ids, ifFree, extras)
    } catch (error) {
      if (!(error instanceof StillCycleLocked)) throw error
    }
    await engine.runtime.sleep(POLL_MS)
  }
}

/** Waits a moment for the billing operation that is under way, if any. */
export async function awaitCycleLock(engine: Engine, id: string): Promise<void> {
  await changeWhenFree(engine, id, () => {}).catch((error) => {
    if (error?.code !== 'subscription_busy') throw error
  })
}
