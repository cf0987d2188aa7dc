import { violates } from '../../db/failures.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import { type Locked, openInvoices, unresolvedCharge } from '../subscriptions/locked.js'
import { explainSeatConflict, lockSubscriptions } from '../subscriptions/row-lock.js'
import { updateStandings } from '../subscriptions/standing.js'
import { endSubscription } from '../subscriptions/transitions.js'
import { visitPageFirst } from './checkout-gateway.js'

// A sign-up that was never paid gives its seat in an exclusive group to the customer's next one.

interface SignUp {
  customerId: string
  planId: string
}

/** The pending subscription that holds the seat which this sign-up wants. */
async function pendingHolder(db: Sql, { customerId, planId }: SignUp): Promise<string | undefined> {
  const holder = await db
    .selectFrom('group_seats as seat')
    .innerJoin('plans', 'plans.exclusive_group', 'seat.exclusive_group')
    .innerJoin('subscriptions', 'subscriptions.id', 'seat.subscription_id')
    .select('subscriptions.id')
    .where('seat.customer_id', '=', customerId)
    .where('plans.id', '=', planId)
    .where('subscriptions.status', '=', 'pending')
    .where('subscriptions.open_period_invoice_id', 'is not', null)
    .executeTakeFirst()
  return holder?.id
}

/** No money has come for it, and none can be on its way. */
function isAbandoned(locked: Locked): boolean {
  const { status, awaits_placing, off_schedule } = locked.row
  if (status !== 'pending' || awaits_placing || off_schedule || unresolvedCharge(locked)) return false
  return openInvoices(locked).every((invoice) => invoice.amount_paid === 0)
}

/** Call it before the new subscription is added. If that is then refused, the old one stays. */
export async function endAbandoned(engine: Engine, tx: Transaction, signUp: SignUp): Promise<void> {
  const id = await pendingHolder(tx.sql, signUp)
  const [locked] = id ? await lockSubscriptions(engine, tx, [id]) : []
  if (!locked || !isAbandoned(locked)) return
  endSubscription(locked, 'expired', tx.now, 'The customer signed up anew')
  // The seat must be free, and the credit back, before the new one is written.
  await updateStandings(tx)
  await tx.flush()
}

/** Makes a second attempt if only a payment page was in the way. The gateway closes it, or says that it was paid. */
export async function closingAbandonedPage<T>(engine: Engine, signUp: SignUp, attempt: () => Promise<T>): Promise<T> {
  const holderAfter = async (error: unknown) =>
    (violates(error, 'one_subscription_per_group') && (await pendingHolder(engine.db.sql, signUp))) ||
    explainSeatConflict(error)
  try {
    return await attempt()
  } catch (error) {
    const id = await holderAfter(error)
    await visitPageFirst(engine, id, 'cancel')
  }
  return attempt().catch(async (error) => {
    throw new DuecycleError(
      'exclusive_group_taken',
      `The customer's sign-up ${JSON.stringify(await holderAfter(error))} in that plan's exclusive group is partly paid, or a payment for it may be under way`,
    )
  })
}
