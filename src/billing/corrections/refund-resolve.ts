import type { z } from 'zod'
import { DuecycleError } from '../../errors.js'
import type { ChargeResult } from '../../ports/charge-result.js'
import { operatorOutcome, outcomeOfNotice } from '../charges/resolve.js'
import { type Engine, transact } from '../engine/engine.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { isUnresolved } from '../subscriptions/locked.js'
import { lockRefund, recordRefund } from './refund-results.js'
import { getRefund, type Refund } from './refunds.js'

function recordOnAttempt(
  engine: Engine,
  id: string,
  outcomeOf: typeof operatorOutcome,
  reason?: string,
): Promise<Refund> {
  return transact(engine, async (tx) => {
    const lockedRefund = await lockRefund(tx, id)
    const attempt = lockedRefund.attempts.find(isUnresolved) ?? lockedRefund.attempts.at(-1)
    if (!attempt) throw new DuecycleError('charge_resolved', 'The refund did not go through a connector')
    await recordRefund(tx, lockedRefund, attempt, outcomeOf(attempt, tx.now, reason))
  }).then(() => getRefund(engine, id))
}

/** Records what the gateway shows for a refund whose outcome was unknown, or that came back. */
export async function resolveRefund(engine: Engine, id: string, result: ChargeResult): Promise<Refund> {
  const outcome = outcomeOfNotice(result)
  return recordOnAttempt(engine, id, () => outcome)
}

/** Says that an unknown refund never reached the gateway. It is sent again, under a new key, at the next run. */
export async function resendRefund(
  engine: Engine,
  id: string,
  input: z.input<typeof reasonInput> = {},
): Promise<Refund> {
  return recordOnAttempt(engine, id, operatorOutcome, parse(reasonInput, input).reason)
}
