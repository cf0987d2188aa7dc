import type { z } from 'zod'
import type { AttemptRow, ChargeRow } from '../../db/rows/money.js'
import { DuecycleError } from '../../errors.js'
import type { ChargeResult } from '../../ports/charge-result.js'
import type { Engine } from '../engine/engine.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { membersOf } from '../subscriptions/charge-parts.js'
import { isUnresolved } from '../subscriptions/locked.js'
import { lockSubscriptions } from '../subscriptions/row-lock.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { checked, type Outcome } from './outcome.js'
import { type Charge, getCharge, getChargeRow } from './queries.js'
import { recordCharges, recordUnderLock } from './record.js'

/** A result that came by another way than a reply: a webhook, a listing, or a person who looked at the gateway. */
export function outcomeOfNotice(result: ChargeResult): Outcome {
  if (!['succeeded', 'pending', 'failed'].includes(result?.status)) {
    throw new DuecycleError('invalid_input', 'result: must be ChargeResult.succeeded, .pending or .failed')
  }
  const outcome = checked(result) as Outcome
  if (outcome.status === 'unknown' && result.status === 'succeeded')
    throw new DuecycleError('invalid_input', outcome.message)
  return outcome
}

/** Records what the gateway says of a charge. Early, repeated and reordered results are all safe. */
export async function resolveCharge(engine: Engine, idempotencyKey: string, result: ChargeResult): Promise<Charge> {
  const outcome = outcomeOfNotice(result)
  const charge = await getChargeRow(engine.db.sql, idempotencyKey)
  await recordCharges(engine, [{ charge, outcome }])
  return getCharge(engine, charge.id)
}

/** A person's word that an attempt moved no money. It is too early for that while a send may still be under way. */
export function operatorOutcome(attempt: AttemptRow, now: Date, reason: string | undefined): Outcome {
  if (!isUnresolved(attempt)) throw new DuecycleError('charge_resolved', `It is already ${attempt.status}`)
  if (now < attempt.quiet_at) {
    throw new DuecycleError('charge_unresolved', `A request may be under way until ${attempt.quiet_at.toISOString()}`)
  }
  return { status: 'not_moved', message: reason ?? 'An operator found that no money moved' }
}

/** Says that an unknown charge took nothing. A new attempt opens at the next run. */
export async function voidCharge(engine: Engine, id: string, input: z.input<typeof reasonInput> = {}): Promise<Charge> {
  const { reason } = parse(reasonInput, input)
  const members = membersOf(await getChargeRow(engine.db.sql, id))
  await transactWithStanding(engine, async (tx) => {
    const batch = await lockSubscriptions(engine, tx, members, { chargeIds: [id] })
    const charge = batch[0]?.charges.find((loaded) => loaded.id === id) as ChargeRow
    await recordUnderLock(tx, batch, [{ charge, outcome: operatorOutcome(charge, tx.now, reason) }])
  })
  return getCharge(engine, id)
}
