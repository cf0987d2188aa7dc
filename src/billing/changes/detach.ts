import type { z } from 'zod'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import { getRow } from '../input/get-row.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { chooseSpeaker, detach, serviceKey, withSharers } from '../services/sharing.js'
import { getSubscription, type Subscription } from '../subscriptions/queries.js'
import { lockSubscriptions } from '../subscriptions/row-lock.js'
import { transactWithStanding } from '../subscriptions/standing.js'

/** Lets go of the service for good, and leaves it as it is: the subscription never calls its provisioner again. */
export async function detachService(
  engine: Engine,
  id: string,
  input: z.input<typeof reasonInput> = {},
): Promise<Subscription> {
  const { reason = null } = parse(reasonInput, input)
  await transactWithStanding(engine, async (tx) => {
    const row = await getRow(tx.sql, 'subscriptions', id)
    if (!row.provisioner) {
      throw new DuecycleError(
        'invalid_input',
        `Subscription ${JSON.stringify(id)} has no provisioner, and so no service to detach`,
      )
    }
    const sharers = await lockSubscriptions(engine, tx, await withSharers(tx.sql, row))
    for (const locked of sharers) if (locked.row.id === id) detach(locked, reason)
    // One may have moved to another service while this waited for its lock.
    chooseSpeaker(sharers.filter((locked) => serviceKey(locked.row) === serviceKey(row)))
  })
  return getSubscription(engine, id)
}
