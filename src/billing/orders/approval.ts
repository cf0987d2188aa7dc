import type { z } from 'zod'
import { addMs } from '../../calc/time.js'
import { DuecycleError } from '../../errors.js'
import { advanceOrder, orderFacts } from '../charges/orders/deliver.js'
import { lockMembers, startFreeItems } from '../charges/orders/members.js'
import { lockPayment } from '../corrections/locked-payment.js'
import { makeRefundCall } from '../corrections/refund-calls.js'
import { openRefund } from '../corrections/refunds.js'
import { type Engine, refuseInQuarantine } from '../engine/engine.js'
import { emit } from '../events/emit.js'
import { matching } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { unresolvedCharge } from '../subscriptions/locked.js'
import type { LockedOrder } from '../subscriptions/pro-forma.js'
import { closeOrder } from './close.js'
import { changeOrder, chargeUnderWay, orderIs } from './locked-order.js'
import { visitOrderPage } from './pay.js'
import { getOrder, type Order } from './queries.js'

function refuseUnlessWaiting(locked: LockedOrder): void {
  const { tx, order } = locked
  refuseInQuarantine(tx)
  if (order.closed_at) throw orderIs(locked, order.approval === 'rejected' ? order.approval : order.status)
  if (order.approval !== 'waiting')
    throw new DuecycleError('nothing_to_approve', 'The order does not wait for approval')
}

/** A paid order is delivered now, and its periods start now. One that is not paid yet is delivered when it is. */
export async function approveOrder(engine: Engine, id: string): Promise<Order> {
  await changeOrder(engine, id, async (locked) => {
    const { tx, order } = locked
    if (order.approval === 'approved' && !order.closed_at) return
    refuseUnlessWaiting(locked)
    order.approval = 'approved'
    emit(tx, 'order.approved', order, orderFacts(order))
    await startFreeItems(locked, await lockMembers(locked))
    if (order.status !== 'paid') return
    await advanceOrder(locked)
    if (order.delivered_at) return
    Object.assign(order, { status: 'pending', paid_at: null, expires_at: addMs(tx.now, engine.policy.pendingExpiryMs) })
    emit(
      tx,
      'order.reopened',
      order,
      orderFacts(order),
      'Its money went back, or the credit was spent, while it waited',
    )
  })
  return getOrder(engine, id)
}

/** Cancels an order that waits for approval, and refunds what gateways took. The reason is not sent to the customer. */
export async function rejectOrder(engine: Engine, id: string, input: z.input<typeof reasonInput> = {}): Promise<Order> {
  const { reason = null } = parse(reasonInput, input)
  await visitOrderPage(engine, id, 'cancel')
  const budget = { elapsedMs: engine.runtime.stopwatch(), urgent: true }
  const calls = await changeOrder(engine, id, async (locked) => {
    if (locked.order.approval === 'rejected') return []
    refuseUnlessWaiting(locked)
    if (unresolvedCharge(locked)) throw chargeUnderWay()
    const calls = await openRefunds(locked)
    await closeOrder(locked, 'rejected', reason)
    return calls
  })
  for (const call of calls) await makeRefundCall(engine, call, budget)
  return getOrder(engine, id)
}

/** What no gateway can send back, such as a transfer, stays on the attention list until a person has. */
async function openRefunds({ engine, tx, order }: LockedOrder) {
  const own = matching({ customer_id: order.customer_id, subscription_id: order.carrier_id })
  const payments = await tx.sql.selectFrom('payments').selectAll().where(own).orderBy('seq').execute()
  const calls = []
  for (const { id, connector, remote_id } of payments) {
    if (!remote_id || !engine.connectors.get(connector ?? '')?.adapter.refund) continue
    const { surplus: amount } = await lockPayment(tx, id)
    if (amount === 0) continue
    const created = { id: engine.runtime.newId(), request_hash: null, created_at: tx.now }
    const request = { paymentId: id, amount, reason: 'The order was not accepted', fromCredit: false, manual: false }
    const call = await openRefund(engine, tx, created, request)
    if (call) calls.push(call)
  }
  return calls
}
