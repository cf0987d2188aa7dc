import { sql } from 'kysely'
import { z } from 'zod'
import { makeCalls } from '../../billing/charges/send.js'
import { type Engine, transact } from '../../billing/engine/engine.js'
import { BATCH_SIZE } from '../../billing/engine/limits.js'
import { allFinished } from '../../billing/engine/pass.js'
import type { Throttle } from '../../billing/engine/throttle.js'
import { emit, NOBODY } from '../../billing/events/emit.js'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { newCycleLock } from '../../billing/subscriptions/cycle-lock.js'
import { raiseGeneration } from '../../billing/subscriptions/desired-state.js'
import { lockSubscriptions } from '../../billing/subscriptions/row-lock.js'
import { transactWithStanding } from '../../billing/subscriptions/standing.js'
import { readClock } from '../../db/clock.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import { DuecycleError } from '../../errors.js'
import type { Connector } from '../../ports/connector.js'
import { defaultSince, sinceInput } from '../reconcile/listing.js'
import { comparableAdapters, type GatewayReport, reconcileGateway } from '../reconcile/reconcile.js'
import { presentQuarantine, type Quarantine } from './quarantine.js'

const releaseInput = sinceInput.extend({
  /** Connectors whose payments a person has compared, or that are known to have taken none since the backup. */
  unchecked: z.array(field.id).default([]),
})
type ReleaseOptions = z.input<typeof releaseInput> & { signal?: AbortSignal }

interface Release {
  since: string
  gateways: GatewayReport[]
  /** Services whose state is sent to their panel again. */
  services: number
}

/** Refuses what can be refused before the wait. Null when the database is not in quarantine. */
export async function prepareRelease(
  engine: Engine,
  { signal: _, ...input }: ReleaseOptions = {},
): Promise<Quarantine | null> {
  const { unchecked } = parse(releaseInput, input)
  const quarantine = await presentQuarantine(engine)
  if (!quarantine) return null
  const { rows } = await sql<{ connector: string }>`
    select connector from subscriptions where connector is not null and status <> 'ended'
      and (status <> 'carrier' or open_invoice_ids <> '[]')
    union select connector from charges where status in ('submitted', 'awaiting') order by 1`.execute(engine.db.sql)
  const blind = rows
    .map(({ connector }) => connector)
    .filter((name) => !engine.connectors.get(name)?.adapter.list && !unchecked.includes(name))
  if (blind.length === 0) return quarantine
  throw new DuecycleError(
    'adapter_unsupported',
    `These connectors are not configured or cannot list their charges, so their customers could be charged again: ${blind.join(', ')}. Record their payments since the backup by hand, then release with --unchecked ${blind.join(' ')}`,
  )
}

/** Reconciles, then lifts the quarantine. If anything fails the quarantine stays, and it is safe to release again. */
export async function release(engine: Engine, options: ReleaseOptions = {}): Promise<Release | null> {
  const { signal, ...input } = options
  const quarantine = await prepareRelease(engine, options)
  if (!quarantine) return null
  if ((await readClock(engine.db.sql)) < quarantine.releasableAt) {
    const until = quarantine.releasableAt.toISOString()
    throw new DuecycleError(
      'database_held',
      `A charge from before the hold may be under way or unlisted until ${until}`,
    )
  }
  const { since = await defaultSince(engine), unchecked } = parse(releaseInput, input)
  const listable = comparableAdapters(engine).gateways.filter(({ name }) => !unchecked.includes(name))
  const gateways = await allFinished(
    listable.map((gateway) =>
      reconcileGateway(engine, gateway, since, {
        signal,
        afterListing: (counting) => lookUpUnresolved(counting, gateway),
      }),
    ),
  )
  const services = await raiseGenerations(engine)
  await transact(engine, async (tx) => {
    const lifted = tx.sql.updateTable('installation').set({ held_at: null, hold_reason: null })
    if (!(await lifted.where('held_at', '=', quarantine.heldAt).returning('sandbox').executeTakeFirst())) {
      throw new DuecycleError('database_held', 'Somebody else held or released the database meanwhile')
    }
    emit(tx, 'database.released', NOBODY, { since: since.toISOString(), unchecked })
  })
  return { since: since.toISOString(), gateways, services }
}

/** A charge that was unresolved in the backup may have been given up since, and its invoice paid by the next one. */
async function lookUpUnresolved(engine: Engine, gateway: Throttle<Connector>): Promise<void> {
  if (!gateway.adapter.lookup) return
  const unresolved = await engine.db.sql
    .selectFrom('charges')
    .selectAll()
    .where('status', 'in', ['submitted', 'awaiting'])
    .where('connector', '=', gateway.name)
    .execute()
  while (unresolved.length > 0) {
    const cycleLock = newCycleLock(engine, { urgent: true })
    const claimedAt = await readClock(engine.db.sql)
    const calls = unresolved
      .splice(0, gateway.batchSize())
      .map((charge) => ({ action: 'lookup' as const, charge, claimedAt }))
    await makeCalls(engine, calls, cycleLock)
  }
}

/**
 * A panel may have seen generations that the database has forgotten. They rise by one for each change, so the real
 * time in seconds is above them all, however often the same backup is restored. Services that start later begin above it too.
 */
async function raiseGenerations(engine: Engine): Promise<number> {
  const { last_run_at } = await engine.db.sql.selectFrom('installation').select('last_run_at').executeTakeFirstOrThrow()
  let count = 0
  for (let after = ''; ; ) {
    const batch = await transactWithStanding(engine, async (tx) => {
      const { rows } = await sql<{ id: string }>`
        with raised as (update installation set generation_floor = greatest(generation_floor, extract(epoch from now())::bigint))
        select id from subscriptions
        where id > ${after} and provisioner is not null and desired_state <> 'terminated'
        order by id limit ${BATCH_SIZE}`.execute(tx.sql)
      const ids = rows.map(({ id }) => id)
      // Tested under the lock: a transaction that read the old floor may be starting one of these.
      const started = (await lockSubscriptions(engine, tx, ids)).filter(({ row }) => mayHaveService(row, last_run_at))
      for (const locked of started) raiseGeneration(locked)
      return { ids, raised: started.length }
    })
    count += batch.raised
    if (batch.ids.length < BATCH_SIZE) return count
    after = batch.ids.at(-1) ?? after
  }
}

/** One that has ended since the backup, and will never start now, may have started in the forgotten days. */
function mayHaveService({ generation, service_id, ended_at }: SubscriptionRow, lastRunAt: Date | null): boolean {
  return generation > 0 || service_id !== null || (ended_at !== null && ended_at >= (lastRunAt ?? ended_at))
}
