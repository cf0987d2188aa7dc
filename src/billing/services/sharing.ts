import { type RawBuilder, sql } from 'kysely'
import { addMs, latest } from '../../calc/time.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Sql } from '../../db/transaction.js'
import { IN_FLIGHT_MS } from '../engine/limits.js'
import { raiseGeneration } from '../subscriptions/desired-state.js'
import { emitFor, hasHold, type Locked, speaks } from '../subscriptions/locked.js'

// Several subscriptions can name one service. Only one of them speaks to the provisioner: the one whose state the
// service must have. Each call is claimed with all of them locked, so the choice is never older than the call.

type Service = Pick<SubscriptionRow, 'provisioner' | 'service_id'>

export const serviceKey = ({ provisioner, service_id }: Service) => JSON.stringify([provisioner, service_id])

/** For a `from` clause: as `other`, every subscription that names this service. `remote_ids` is the index for it. */
export function allOnService(provisioner: RawBuilder<unknown>, serviceId: RawBuilder<unknown>): RawBuilder<unknown> {
  return sql`remote_ids join subscriptions other on other.id = remote_ids.subscription_id
    and remote_id = ${serviceId} collate "C" and other.service_id = ${serviceId} and other.provisioner = ${provisioner}`
}

/** As `other`, the rest of those that name the service of the enclosing query's `subscriptions` row. */
export const OTHERS_ON_SERVICE = sql`${allOnService(sql`subscriptions.provisioner`, sql`subscriptions.service_id`)}
  and other.id <> subscriptions.id and other.service_role is distinct from 'detached'`

/** Another subscription has not ended, and still wants the service. */
export const isWantedByAnother = sql<boolean>`exists (select from ${OTHERS_ON_SERVICE} where other.status <> 'ended')`

/** The ids of all subscriptions that name each of these services, by `serviceKey`. */
export async function findSharers(db: Sql, services: Service[]): Promise<Map<string, string[]>> {
  const named = services.filter(({ provisioner, service_id }) => provisioner && service_id)
  if (named.length === 0) return new Map()
  const { rows } = await sql<Service & { ids: string[] }>`
    select * from (
      select distinct * from unnest(
        ${named.map((it) => it.provisioner)}::text[], ${named.map((it) => it.service_id)}::text[]) given (provisioner, service_id)
    ) service, lateral (
      select array_agg(other.id order by other.id) as ids
      from ${allOnService(sql`service.provisioner`, sql`service.service_id`)}) found
    where ids is not null`.execute(db)
  return new Map(rows.map((row) => [serviceKey(row), row.ids]))
}

/** The ids of the subscription and of all others that name its service. */
export async function withSharers(db: Sql, row: SubscriptionRow): Promise<string[]> {
  return [...new Set([row.id, ...((await findSharers(db, [row])).get(serviceKey(row)) ?? [])])]
}

function isHeldByStaff(row: SubscriptionRow): boolean {
  return hasHold(row, 'abuse') || hasHold(row, 'manual')
}

/** It never ran the service, has destroyed it, or has let go of it. */
function isDone(row: SubscriptionRow): boolean {
  const neverStarted = row.status === 'ended' && row.generation === 0
  return neverStarted || row.applied_state === 'terminated' || row.service_role === 'detached'
}

/** The lowest speaks. */
function rank(row: SubscriptionRow): number {
  if (row.desired_state === 'terminated') return 3
  if (isHeldByStaff(row)) return 0
  if (row.desired_state === 'running') return 1
  if (row.status === 'pending' || row.status === 'scheduled') return 5
  return row.status === 'ended' ? 4 : 2
}

function byPrecedence({ row: a }: Locked, { row: b }: Locked): number {
  const endOf = (row: SubscriptionRow) => row.ended_at?.getTime() ?? 0
  return rank(a) - rank(b) || endOf(b) - endOf(a) || Number(speaks(b)) - Number(speaks(a))
}

/** One that ran beside the speaker, or was another customer's, stays on the attention list for a person to look at. */
function handsOver(row: SubscriptionRow, speaker: SubscriptionRow): boolean {
  if (!row.ended_at || isHeldByStaff(row)) return false
  return speaker.status === 'ended' || (speaker.customer_id === row.customer_id && speaker.created_at >= row.ended_at)
}

/** From here on it makes no call. One that is under way may still land, which the speaker must put right. */
function fallSilent({ row }: Locked): void {
  if (row.claimed_at) row.doubtful_until = latest(addMs(row.claimed_at, IN_FLIGHT_MS), row.doubtful_until)
  if (row.service_role !== 'detached') row.service_role = 'silent'
  if (row.applied_state !== 'terminated') row.applied_state = null
  row.applied_generation = row.generation
  row.apply_at = null
  row.apply_failures = 0
  row.apply_error = null
}

export function detach(locked: Locked, reason: string | null, successorId?: string): void {
  const { row } = locked
  if (row.service_role !== 'detached')
    emitFor(locked, 'service.detached', { serviceId: row.service_id, successorId }, reason)
  row.service_role = 'detached'
  fallSilent(locked)
}

/** Give it every subscription that names the service. */
export function chooseSpeaker(sharers: Locked[]): void {
  const [speaker] = sharers.filter(({ row }) => !isDone(row)).sort(byPrecedence)
  const others = sharers.filter((locked) => locked !== speaker)
  const changesHands = others.some(({ row }) => speaks(row)) || (speaker && !speaks(speaker.row))
  for (const other of others) {
    if (speaker && (isDone(other.row) || handsOver(other.row, speaker.row))) {
      detach(other, 'Another subscription has taken the service over', speaker.row.id)
    } else {
      fallSilent(other)
    }
  }
  if (!speaker) return

  const { row, tx } = speaker
  row.service_role = 'speaking'
  if (row.generation === 0 && !isHeldByStaff(row)) return
  // A provisioner may count generations by service.
  const highest = Math.max(0, ...others.map((other) => other.row.generation))
  if (changesHands || row.generation <= highest) {
    row.generation = Math.max(row.generation, highest)
    raiseGeneration(speaker)
  }
  for (const { doubtful_until: doubt } of others.map((other) => other.row)) {
    if (!doubt || doubt <= tx.now) continue
    row.doubtful_until = latest(doubt, row.doubtful_until)
    row.apply_at = tx.now
  }
}
