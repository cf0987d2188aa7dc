import { isReached } from '../../calc/time.js'
import type { HoldType, SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { EventData } from '../events/types.js'
import { emitFor, hasHold, type Locked, speaks } from './locked.js'

export function placeHold(locked: Locked, type: HoldType, reason: string | null, data?: { invoiceId: string }): void {
  const { row, tx } = locked
  if (hasHold(row, type)) return
  row.holds = [...row.holds, { type, reason, since: tx.now.toISOString() }]
  reconsiderSpeaker(locked)
  emitFor(locked, 'hold.placed', { type, ...data }, reason)
}

export function liftHold(locked: Locked, type: HoldType, reason: string | null): void {
  const { row } = locked
  if (!hasHold(row, type)) return
  row.holds = row.holds.filter((hold) => hold.type !== type)
  reconsiderSpeaker(locked)
  emitFor(locked, 'hold.lifted', { type }, reason)
}

/** For a change that leaves this subscription's state alone, but may give another the say over a service that they share. */
export function reconsiderSpeaker({ row, tx }: Locked): void {
  if (row.service_role === 'speaking' || row.service_role === 'silent') row.apply_at = tx.now
}

/** Tells the provisioner that something changed. */
export function raiseGeneration({ row, tx }: Locked): void {
  row.generation = Math.max(row.generation, tx.generationFloor) + 1
  row.changed_at = tx.now
  row.apply_failures = 0
  if (!row.provisioner || row.service_role === 'detached') row.applied_generation = row.generation
  // A second call while the first is still creating the service could create two. Its answer brings the next call.
  else if (row.service_id || !row.claimed_at) row.apply_at = tx.now
}

/** Why a service is terminated. */
export type Grounds = Omit<EventData<'service.terminated'>, 'generation'>

export function setDesiredState(
  locked: Locked,
  ...[state, reason, grounds]: ['running' | 'suspended', string | null] | ['terminated', string, Grounds]
): void {
  const { row, tx } = locked
  const change = state !== 'running' ? 'suspended' : row.generation === 0 ? 'started' : 'restored'
  const now = tx.now.toISOString()
  if (state === 'running') row.off_spans = row.off_spans.map((span) => ({ ...span, until: span.until ?? now }))
  else if (row.desired_state === 'running') row.off_spans = [...row.off_spans, { from: now, until: null }]
  row.desired_state = state
  raiseGeneration(locked)
  if (grounds) emitFor(locked, 'service.terminated', { generation: row.generation, ...grounds }, reason)
  else emitFor(locked, `service.${change}`, { generation: row.generation }, reason)
}

function isSuspensionConfirmed(row: SubscriptionRow): boolean {
  return row.desired_state === 'suspended' && isConfirmed(row) && speaks(row)
}

function isConfirmed(row: SubscriptionRow): boolean {
  return row.generation > 0 && row.applied_generation === row.generation
}

/** The service runs while the subscription is live and has no hold. Nothing brings a terminated one back. */
export function updateService(locked: Locked): void {
  const { row, tx } = locked
  if (row.status === 'carrier') return
  const causes: string[] = row.holds.map((hold) => hold.type)
  if (row.status === 'scheduled' || row.status === 'pending' || row.status === 'ended') causes.unshift(row.status)
  const wanted = causes.length > 0 ? 'suspended' : 'running'
  if (row.desired_state !== 'terminated' && row.desired_state !== wanted) {
    setDesiredState(locked, wanted, causes.join(', ') || null)
  }

  // An ended subscription has nothing to repeat once no call can undo its last state.
  const isAtRest = isConfirmed(row) && !row.claimed_at && !row.doubtful_until && row.apply_failures === 0
  const isRepeatPlanned = row.service_role === null && !isReached(row.apply_at, tx.now)
  if (row.status === 'ended' && isAtRest && isRepeatPlanned) row.apply_at = null

  const forDebt = hasHold(row, 'non_payment') && row.billing_state === 'past_due'
  const leadsToTermination = (row.status === 'ended' || forDebt) && !row.domain && isSuspensionConfirmed(row)
  row.suspended_at = leadsToTermination ? (row.suspended_at ?? tx.now) : null

  // An approval holds for the occasion that it was asked for, not for the next one.
  const occasions = { suspension: row.suspend_at, termination: row.suspended_at }
  if (row.approved && !occasions[row.approved]) row.approved = null
  const awaited = row.awaiting_approval && occasions[row.awaiting_approval]
  if (!awaited || awaited > tx.now) row.awaiting_approval = null
}
