import { anyOf } from '../../db/any-of.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { endAbandoned } from '../changes/abandoned.js'
import { visitPageFirst } from '../changes/checkout-gateway.js'
import { lockHeldMoney } from '../charges/orders/held-money.js'
import type { Engine } from '../engine/engine.js'
import { findRow } from '../input/get-row.js'
import { unresolvedCharge } from '../subscriptions/locked.js'
import { updateStandings } from '../subscriptions/standing.js'
import { closeOrder } from './close.js'
import { lockOrder } from './locked-order.js'

// An order or a sign-up that was never paid gives its seat in an exclusive group to the customer's next order.

interface Wanted {
  id?: string
  customerId: string
  items: { planId: string }[]
}

/** Each with the row that holds its charges: its order's carrier, or itself. */
function pendingHolders(db: Sql, { customerId, items }: Wanted) {
  return db
    .selectFrom('group_seats as seat')
    .innerJoin('plans', 'plans.exclusive_group', 'seat.exclusive_group')
    .innerJoin('subscriptions', 'subscriptions.id', 'seat.subscription_id')
    .leftJoin('orders', 'orders.id', 'subscriptions.order_id')
    .select(['subscriptions.id', 'plans.id as planId', 'orders.carrier_id'])
    .where('seat.customer_id', '=', customerId)
    .where('plans.id', '=', anyOf(items.map(({ planId }) => planId)))
    .where('subscriptions.status', '=', 'pending')
    .orderBy('subscriptions.id')
    .execute()
}

/** The gateway closes each, or says that it was paid. A repeat leaves its own order's page alone. */
export async function closePagesInTheWay(engine: Engine, wanted: Wanted): Promise<void> {
  const holders = await pendingHolders(engine.db.sql, wanted)
  if (holders.length === 0 || (wanted.id && (await findRow(engine.db.sql, 'orders', wanted.id)))) return
  for (const { id, carrier_id } of holders) await visitPageFirst(engine, carrier_id ?? id, 'cancel')
}

/** Call it before anything is added. If the new order is then refused, the old ones stay. */
export async function freeSeats(engine: Engine, tx: Transaction, wanted: Wanted): Promise<void> {
  for (const { planId, carrier_id } of await pendingHolders(tx.sql, wanted)) {
    if (!carrier_id) {
      await endAbandoned(engine, tx, { customerId: wanted.customerId, planId })
      continue
    }
    const locked = await lockOrder(engine, tx, carrier_id)
    const isAbandoned =
      locked.order.status === 'pending' && !unresolvedCharge(locked) && (await lockHeldMoney(locked)).length === 0
    if (isAbandoned) await closeOrder(locked, 'cancelled', 'The customer ordered anew')
    await updateStandings(tx)
    await tx.flush()
  }
}
