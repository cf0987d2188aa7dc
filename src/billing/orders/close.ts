import { sql } from 'kysely'
import type { z } from 'zod'
import { isReached } from '../../calc/time.js'
import { isConnectionFailure } from '../../db/failures.js'
import { freeRedemption } from '../catalog/coupons.js'
import { closeOpenPage, orderFacts } from '../charges/orders/deliver.js'
import { lockHeldMoney, releaseHeldMoney } from '../charges/orders/held-money.js'
import { isWaiting, lockMembers } from '../charges/orders/members.js'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import { drain, type Pass } from '../engine/pass.js'
import { emit } from '../events/emit.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { hasNoFault, recordFault } from '../subscriptions/fault.js'
import { emitFor, unresolvedCharge } from '../subscriptions/locked.js'
import { type LockedOrder, orderLapseTime } from '../subscriptions/pro-forma.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { endSubscription } from '../subscriptions/transitions.js'
import { changeOrder, chargeUnderWay, lockOrder, orderIs } from './locked-order.js'
import { visitOrderPage } from './pay.js'
import { getOrder, type Order } from './queries.js'

const TASK = 'lapse orders'

/** Ends what has not started, and frees the coupon. A trial or a free item that runs goes on, without the coupon. */
export async function closeOrder(
  locked: LockedOrder,
  how: 'expired' | 'cancelled' | 'rejected',
  reason: string | null,
): Promise<void> {
  const { tx, order } = locked
  order.status = how === 'expired' ? how : 'cancelled'
  order.closed_at = tx.now
  if (how === 'rejected') order.approval = how
  emit(tx, `order.${how}`, order, orderFacts(order), reason)

  for (const member of await lockMembers(locked)) {
    const { row } = member.locked
    if (isWaiting(member)) {
      // Its set-up fee would otherwise go on a last invoice.
      row.pending_items = []
      endSubscription(member.locked, order.status, tx.now, `Its order was ${how === 'expired' ? 'not paid' : how}`)
    } else if (row.discount && row.discount.couponId === order.coupon_id) {
      row.discount = null
      emitFor(member.locked, 'subscription.updated', { fields: ['couponId'] }, 'The rest of its order was not paid')
    }
  }
  releaseHeldMoney(locked, await lockHeldMoney(locked))
  if (order.coupon_id) await freeRedemption(tx, order.coupon_id)
  closeOpenPage(locked)
}

/** Calls off an order that is not paid. A part payment stays as surplus, on the attention list. */
export async function cancelOrder(engine: Engine, id: string, input: z.input<typeof reasonInput> = {}): Promise<Order> {
  const { reason = null } = parse(reasonInput, input)
  await visitOrderPage(engine, id, 'cancel')
  await changeOrder(engine, id, async (locked) => {
    const { status, approval } = locked.order
    if (status === 'paid') throw orderIs(locked, approval === 'waiting' ? 'paid. Reject it instead' : 'paid')
    if (status !== 'pending') return
    if (unresolvedCharge(locked)) throw chargeUnderWay()
    await closeOrder(locked, 'cancelled', reason)
  })
  return getOrder(engine, id)
}

/** Lets unpaid orders lapse. Not in a restored database, which may have forgotten their payments. */
export function lapseOrders(engine: Engine, pass: Pass): Promise<boolean> {
  return drain(pass, async () => {
    if (pass.subscriptionId) return false
    const { rows } = await sql<{ id: string }>`
      select carrier_id as id from orders join subscriptions on subscriptions.id = carrier_id
      where lapse_at <= clock_now() and not is_held() and ${hasNoFault(TASK, sql`clock_now()`)}
      order by lapse_at, number limit ${BATCH_SIZE}`.execute(engine.db.sql)
    for (const { id } of rows) {
      if (pass.stop.aborted) break
      await lapse(engine, id).catch((error) => {
        if (isConnectionFailure(error)) throw error
        return recordFault(engine, id, TASK, error)
      })
    }
    return rows.length > 0
  })
}

function lapse(engine: Engine, carrierId: string): Promise<void> {
  return transactWithStanding(engine, async (tx) => {
    const locked = await lockOrder(engine, tx, carrierId)
    // Tested again under the lock: a payment or a charge may have come since.
    if (isReached(orderLapseTime(locked), tx.now)) await closeOrder(locked, 'expired', 'It was not paid in time')
  })
}
