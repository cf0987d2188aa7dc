import { type RawBuilder, sql } from 'kysely'
import { anyOf } from '../../db/any-of.js'
import { isConnectionFailure } from '../../db/failures.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Transaction } from '../../db/transaction.js'
import { type Engine, transact } from '../engine/engine.js'
import { isolate } from '../engine/isolate.js'
import { drain, type Pass } from '../engine/pass.js'
import { isCycleLocked, logBusy } from './cycle-lock.js'
import { hasNoFault, recordFault } from './fault.js'
import { type Group, inGroups } from './groups.js'
import type { Locked } from './locked.js'
import { lockSubscriptions, withUnfinishedBusiness } from './row-lock.js'
import { updateStandings } from './standing.js'

/** The subscriptions that are due for a background task. The task must leave each so that `where` no longer picks it. */
export interface Due {
  task: string
  /** Tests only the row's own columns: a subquery would still see a debt that was paid during the wait for the lock. */
  where(now: Date): RawBuilder<boolean>
  /** Rows to leave alone. It may read other tables, so it is asked again, by a statement of its own, under the lock. */
  unless?(now: Date): RawBuilder<boolean>
  /** Either the first rows by a column, or the groups of a job (null when there is none). */
  from: { orderBy: keyof SubscriptionRow; limit: number } | ((tx: Transaction) => Promise<Group[] | null>)
  /** For a task that takes subscriptions together. */
  together?: {
    /** The groups of more than one that these due rows are in. It reads without locks, so the task tests again. */
    groupsOf(tx: Transaction, ids: string[]): Promise<Group[]>
    /** What a member that is not due itself must pass. Like `where`, it tests the row's own columns. */
    joins(now: Date): RawBuilder<boolean>
  }
  /** Nothing is claimed while this adapter has asked for a pause. */
  adapter?: { isPaused(tx: Transaction): Promise<boolean> } | null
  /** Rows whose cycle lock is held are skipped, with their groups. */
  needsCycleLock?: boolean
}

export interface Batch {
  due: Locked[]
  /** Members of their groups that are not due themselves. */
  companions: Locked[]
}

/** Ends a transaction that is to be rolled back although nothing is wrong with its rows. */
class RollBack extends Error {}

/** One batch of due subscriptions: `transact` opens its transaction, in which `lock` is the first step. */
export class Claim {
  readonly #engine: Engine
  readonly #pass: Pass
  readonly #due: Due
  /** What `lock` found. Null: nothing was due. */
  #groups: Group[] | null = null
  /** After an error, the groups that are being tried again. */
  #again: Group[] | null = null

  constructor(engine: Engine, pass: Pass, due: Due) {
    this.#engine = engine
    this.#pass = pass
    this.#due = due
  }

  /**
   * Commits `work`, and returns its results. Null when nothing was due. If it throws, it runs again for each half of the
   * groups, until the row at fault stands alone and is set aside.
   */
  async transact<T>(work: (tx: Transaction) => Promise<T[]>): Promise<T[] | null> {
    const engine = this.#engine
    try {
      const results = await transact(engine, work)
      return this.#groups && results
    } catch (error) {
      if (!this.#groups?.length || isConnectionFailure(error)) throw error
    }

    const results: T[] = []
    const tryAgain = async (groups: Group[]) => {
      this.#again = groups
      results.push(...(await transact(engine, work)))
    }
    const setAside = async (group: Group, error: unknown) => {
      for (const id of group) await recordFault(engine, id, this.#due.task, error)
    }
    await isolate(this.#groups, tryAgain, async (group, error) => {
      if (group.length === 1) await setAside(group, error)
      else await isolate([await this.#soundMembers(group, work)], tryAgain, setAside)
    })
    return results
  }

  /** Sets aside the members that fail, and returns the others. Each try is rolled back, so the group is not split. */
  async #soundMembers(group: Group, work: (tx: Transaction) => Promise<unknown>): Promise<Group> {
    const sound: Group = []
    for (const id of group) {
      // Beside the first, because a companion is not worked on by itself.
      this.#again = [[...sound.slice(0, 1), id]]
      const error = await transact(this.#engine, async (tx) => {
        await work(tx)
        await tx.flush()
        throw new RollBack()
      }).catch((thrown) => thrown)
      if (isConnectionFailure(error)) throw error
      if (error instanceof RollBack) sound.push(id)
      else await recordFault(this.#engine, id, this.#due.task, error)
    }
    return sound
  }

  /** Locks the batch, and returns those of its rows that the task may work on. */
  async lock(tx: Transaction): Promise<Batch> {
    if (this.#again) return this.#workable(tx, this.#again, await this.#waitFor(tx, this.#again))
    this.#groups = null
    const mustWait = tx.quarantined || (await this.#due.adapter?.isPaused(tx))
    const rows = mustWait ? [] : await this.#lockNext(tx)
    return this.#workable(tx, this.#groups ?? [], rows)
  }

  #isDue(now: Date): RawBuilder<boolean> {
    const [due, pass] = [this.#due, this.#pass]
    const tests = [sql`(${due.where(now)})`, hasNoFault(due.task, now)]
    if (due.unless) tests.push(sql`not (${due.unless(now)})`)
    if (pass.subscriptionId) tests.push(sql`id = ${pass.subscriptionId}`)
    if (due.needsCycleLock && pass.busy.size > 0 && typeof due.from !== 'function') {
      tests.push(sql`id <> all(${[...pass.busy]})`)
    }
    return sql.join(tests, sql` and `) as RawBuilder<boolean>
  }

  #waitFor(tx: Transaction, groups: Group[]): Promise<Locked[]> {
    const members = inCompany(groups)
    const isDue = this.#isDue(tx.now)
    const where = members.length > 0 ? sql<boolean>`(${isDue} or id = any(${members}))` : isDue
    return lockSubscriptions(this.#engine, tx, new Set(groups.flat()), { where })
  }

  async #lockNext(tx: Transaction): Promise<Locked[]> {
    const { from, together } = this.#due
    if (typeof from === 'function') {
      this.#groups = await from(tx)
      return this.#groups ? this.#waitFor(tx, this.#groups) : []
    }
    const free = tx.sql.selectFrom('subscriptions').selectAll().forNoKeyUpdate().skipLocked()
    const first = await free.where(this.#isDue(tx.now)).orderBy(from.orderBy).limit(from.limit).execute()
    if (first.length === 0) return []
    const ids = first.map(({ id }) => id)
    this.#groups = inGroups(ids, (await together?.groupsOf(tx, ids)) ?? []).taken
    const wanted = new Set(this.#groups.flat())
    const rows = first.filter(({ id }) => wanted.delete(id))
    if (wanted.size > 0) {
      const others = await free.where('id', '=', anyOf(wanted)).execute()
      // To wait now, with some rows in hand, could deadlock. The next try waits for all, in the order of their ids.
      if (others.length < wanted.size) throw new RollBack()
      rows.push(...others)
    }
    await tx.readClock()
    return withUnfinishedBusiness(this.#engine, tx, rows)
  }

  async #workable(tx: Transaction, groups: Group[], rows: Locked[]): Promise<Batch> {
    const { unless, together, needsCycleLock } = this.#due
    const members = inCompany(groups)
    const ids = rows.map(({ row }) => row.id)
    const excepted = await passing(tx, ids, unless?.(tx.now))
    const notDue = await passing(tx, members, sql`(${this.#isDue(tx.now)}) is not true`)
    const joining = await passing(tx, [...notDue], together?.joins(tx.now))
    // A member that another claim has billed meanwhile is no longer one, and holds up nobody.
    const wanted = rows.filter(({ row }) => !notDue.has(row.id) || joining.has(row.id))
    const busy = new Set(needsCycleLock ? wanted.filter(isCycleLocked).map(({ row }) => row.id) : [])
    for (const group of groups) if (group.some((id) => busy.has(id))) for (const id of group) busy.add(id)

    const batch: Batch = { due: [], companions: [] }
    for (const locked of wanted) {
      const { id } = locked.row
      if (excepted.has(id)) continue
      if (busy.has(id)) this.#skip(locked)
      else if (notDue.has(id)) batch.companions.push(locked)
      else batch.due.push(locked)
    }
    return batch
  }

  #skip({ row, tx }: Locked): void {
    const { busy } = this.#pass
    row.cycle_queued = null
    tx.afterCommit(() => {
      if (!busy.has(row.id)) logBusy(this.#engine, row.id)
      busy.add(row.id)
    })
  }
}

/** The members of groups of more than one. */
const inCompany = (groups: Group[]) => groups.filter((group) => group.length > 1).flat()

async function passing(tx: Transaction, ids: string[], test: RawBuilder<unknown> | undefined): Promise<Set<string>> {
  if (!test || ids.length === 0) return new Set()
  const query = tx.sql.selectFrom('subscriptions').select('id').where('id', '=', anyOf(ids))
  return new Set((await query.where(sql<boolean>`(${test})`).execute()).map(({ id }) => id))
}

/** Claims, decides and commits one batch, for a task that needs no more than that. Null when nothing was due. */
export function claimBatch<T>(
  engine: Engine,
  pass: Pass,
  task: Due & { decide(tx: Transaction, batch: Locked[], companions: Locked[]): T[] | Promise<T[]> },
): Promise<T[] | null> {
  const claim = new Claim(engine, pass, task)
  return claim.transact(async (tx) => {
    const { due, companions } = await claim.lock(tx)
    const results = due.length > 0 ? await task.decide(tx, due, companions) : []
    await updateStandings(tx)
    return results
  })
}

/** Takes batch after batch until nothing is due, for a task that makes no call. Says whether it found any. */
export function claimAll(
  engine: Engine,
  pass: Pass,
  task: Due & { decide(tx: Transaction, batch: Locked[]): void | Promise<void> },
): Promise<boolean> {
  const decide = async (tx: Transaction, batch: Locked[]) => {
    await task.decide(tx, batch)
    return []
  }
  return drain(pass, async () => (await claimBatch(engine, pass, { ...task, decide })) !== null)
}
