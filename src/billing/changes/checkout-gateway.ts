import { sql } from 'kysely'
import { z } from 'zod'
import { DuecycleError } from '../../errors.js'
import type { Connector, HostedPages } from '../../ports/connector.js'
import { getChargeRow } from '../charges/queries.js'
import { makeCalls } from '../charges/send.js'
import { type Engine, refuseInQuarantine, requireAdapter } from '../engine/engine.js'
import { allFinished } from '../engine/pass.js'
import type { Throttle } from '../engine/throttle.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { storable } from '../input/parse.js'
import { abandonCycleLocks, changeAllWhenFree, newCycleLock, takeCycleLock } from '../subscriptions/cycle-lock.js'
import { emitFor, type Locked } from '../subscriptions/locked.js'
import { changeSubscription } from '../subscriptions/row-lock.js'

// What the two kinds of hosted page share.

export const hostedPageInput = z.strictObject({
  /** Where the gateway sends the customer afterwards, whatever the outcome. */
  returnUrl: field
    .textUpTo(2000)
    .pipe(z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// address' })),
})

export const hostedPageSchema = z.object({ url: z.string() })
export type HostedPage = z.infer<typeof hostedPageSchema>

/** A gateway that has pages. */
export interface Host {
  gateway: Throttle<Connector>
  hosted: HostedPages
}

/** The connectors that have pages, in the order of the configuration. A sandbox's own counts only if there is no other. */
export function hostingConnectors({ connectors }: Engine): string[] {
  const names = [...connectors.values()].filter(({ adapter }) => adapter.hosted).map(({ name }) => name)
  return names.length > 1 ? names.filter((name) => name !== 'test') : names
}

/** With no name, the first that has pages. */
export function hostingGateway(engine: Engine, connector: string | null | undefined): Host {
  const name = connector ?? hostingConnectors(engine)[0]
  if (!name) throw new DuecycleError('adapter_missing', 'No connector with hosted pages is configured')
  const gateway = requireAdapter(engine.connectors, 'connector', name)
  const { hosted } = gateway.adapter
  if (hosted) return { gateway, hosted }
  throw new DuecycleError('adapter_unsupported', `The connector ${JSON.stringify(gateway.name)} has no hosted pages`)
}

/** Whom a page is opened for, and where. */
export interface Payer {
  connector: string
  remote_customer_id: string
}

/**
 * Finds or makes a living record of the subscription's customer at a gateway: the named one, or else its own. The cycle
 * lock makes a second click wait for the first one's record. `refuse` throws if no page is going to open, and also gets the
 * `others` that the page is for.
 */
export async function withRemoteCustomer(
  engine: Engine,
  id: string,
  refuse: (locked: Locked, batch: Locked[]) => unknown,
  { named, others = [] }: { named?: string; others?: string[] } = {},
): Promise<Payer & { currency: string }> {
  const cycleLock = newCycleLock(engine, { urgent: true })
  const { row, host } = await changeAllWhenFree(engine, [id, ...others], async (batch) => {
    const locked = batch.find((member) => member.row.id === id) as Locked
    refuseInQuarantine(locked.tx)
    await refuse(locked, batch)
    const host = hostingGateway(engine, named ?? locked.row.connector)
    takeCycleLock(locked, cycleLock)
    return { row: locked.row, host }
  })
  const at = { connector: host.gateway.name, currency: row.currency }
  try {
    if (at.connector !== row.connector) {
      return { ...at, remote_customer_id: await remoteCustomerOf(engine, host, row.customer_id) }
    }
    const remoteId =
      (await livingCustomer(engine, host, row.customer_id, row.remote_customer_id)) ??
      (await createCustomer(engine, host, row.customer_id))
    if (remoteId === row.remote_customer_id) return { ...at, remote_customer_id: remoteId }
    return await changeSubscription(engine, id, (locked) => {
      if (locked.row.connector !== row.connector) {
        throw new DuecycleError('subscription_busy', "The subscription's connector has just changed. Try again")
      }
      if (locked.row.remote_customer_id === row.remote_customer_id) locked.row.remote_customer_id = null
      locked.row.remote_customer_id ??= remoteId
      emitFor(locked, 'subscription.updated', { fields: ['remoteCustomerId'] })
      return { ...at, remote_customer_id: locked.row.remote_customer_id }
    })
  } finally {
    await abandonCycleLocks(engine, new Set([id]), cycleLock)
  }
}

/** The same for a page whose record no subscription would keep. */
export async function remoteCustomerOf(engine: Engine, host: Host, customerId: string): Promise<string> {
  const living = await livingCustomer(engine, host, customerId)
  if (living) return living
  const remote_customer_id = await createCustomer(engine, host, customerId)
  await engine.db.sql
    .insertInto('gateway_customers')
    .values({ customer_id: customerId, connector: host.gateway.name, remote_customer_id })
    .onConflict((conflict) => conflict.columns(['customer_id', 'connector']).doUpdateSet({ remote_customer_id }))
    .execute()
  return remote_customer_id
}

/** The `preferred` record, or else another of the customer's, unless it was deleted at the gateway. */
async function livingCustomer(
  engine: Engine,
  { gateway, hosted }: Host,
  customerId: string,
  preferred?: string | null,
) {
  const theirs = sql`customer_id = ${customerId} and connector = ${gateway.name}`
  const { rows } = await sql<{ id: string | null }>`
    select remote_customer_id as id from subscriptions where ${theirs} and status <> 'ended'
    union select remote_customer_id from payment_methods where ${theirs} and removed_at is null
    union select remote_customer_id from gateway_customers where ${theirs} order by 1`.execute(engine.db.sql)
  for (const id of new Set([preferred, ...rows.map((row) => row.id)])) {
    if (!id) continue
    const isDeleted =
      hosted.isCustomerDeleted && (await gateway.ask(async (signal) => hosted.isCustomerDeleted?.(id, { signal })))
    if (!isDeleted) return id
  }
  return null
}

async function createCustomer(engine: Engine, { gateway, hosted }: Host, customerId: string): Promise<string> {
  const { id, email, name } = await getRow(engine.db.sql, 'customers', customerId)
  const request = { customer: { id, email, name }, idempotencyKey: engine.runtime.newId() }
  return storable(await gateway.ask((signal) => hosted.createCustomer({ ...request, signal })))
}

/** Asks the gateway what became of the subscription's open payment page, or closes it. Does nothing without one. */
export async function visitOpenPage(engine: Engine, id: string, action: 'lookup' | 'cancel'): Promise<void> {
  const call = await engine.db.snapshot(async (tx) => {
    const { unresolved_charge_id: chargeId } = await getRow(tx.sql, 'subscriptions', id)
    return chargeId && !tx.quarantined
      ? { action, charge: await getChargeRow(tx.sql, chargeId), claimedAt: tx.now }
      : null
  })
  if (!call?.charge.checkout_url) return
  const connector = engine.connectors.get(call.charge.connector)?.adapter
  if (action === 'lookup' ? connector?.lookup : connector?.hosted) {
    await makeCalls(engine, [call], newCycleLock(engine, { urgent: true }))
  }
}

/** The same on the way to another change, which is the one that the caller's hooks wait for. A try-out does nothing. */
export async function visitPageFirst(engine: Engine, id: string, action: 'lookup' | 'cancel'): Promise<void> {
  if (!engine.isTryOut) await visitOpenPage({ ...engine, beforeCommit: undefined }, id, action)
}

/** Asks what became of each of a customer's open payment pages. */
export async function lookUpPaymentPages(engine: Engine, customerId: string): Promise<void> {
  const pages = engine.db.sql.selectFrom('charges').select('subscription_id').where('checkout_url', 'is not', null)
  const open = await pages.where('status', '=', 'awaiting').where('customer_id', '=', customerId).execute()
  await allFinished(open.map((page) => visitOpenPage(engine, page.subscription_id, 'lookup')))
}
