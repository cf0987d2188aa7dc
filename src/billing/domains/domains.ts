import { domainToASCII } from 'node:url'
import { sql } from 'kysely'
import { z } from 'zod'
import { takeAdvisoryLock } from '../../db/advisory-locks.js'
import type { CreatedRow, PlanRow, TaxRateRow } from '../../db/rows/catalog.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError, notFound } from '../../errors.js'
import { getOfferedPlan } from '../catalog/plans.js'
import { ratesInForce } from '../catalog/tax-rates.js'
import { subscriptionInput } from '../changes/subscribe.js'
import { termsOfPlan } from '../changes/terms.js'
import { shareCustomer } from '../customers/payment-methods.js'
import { type Engine, requireAdapter } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { hashOf } from '../input/hash.js'
import { matching, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { ownInstrument, setFirstMethod } from '../subscriptions/payment-method.js'
import { uninvoicedPrice } from '../subscriptions/prices.js'
import { lockSubscription } from '../subscriptions/row-lock.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { ratesAt } from '../vat/treatment.js'
import { correctExpiry, refuseExpiry, retire, setAutoRenew, startDomain, stopRenewing } from './changes.js'
import { followExpiry } from './expiry.js'
import {
  emitForDomain,
  isPaidFor,
  type LockedDomain,
  renewsAutomatically,
  scheduleDomain,
  withDomains,
} from './locked-domain.js'

const domainState = z.enum(['active', 'grace', 'redemption', 'released'])

export const domainSchema = z.object({
  name: z.string(),
  customerId: z.string(),
  subscriptionId: z.string(),
  registrar: z.string(),
  expiresAt: field.isoTime,
  state: domainState,
  autoRenew: z.boolean(),
  /** Paid for, and not yet renewed at the registrar. */
  renewalPending: z.boolean(),
  createdAt: field.isoTime,
})
export type Domain = z.infer<typeof domainSchema>

/** In lower case, and in Punycode where it has other letters. */
export const domainName = field
  .textUpTo(253)
  .transform((name) => (/[/\\?#@:%\s]/.test(name) ? '' : domainToASCII(name.replace(/\.$/, ''))))
  .refine(
    (name) => /^([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+[a-z][a-z\d-]{1,62}$/.test(name),
    'must be a domain name, such as example.com',
  )

export const domainInput = subscriptionInput
  .pick({
    customerId: true,
    planId: true,
    collection: true,
    paymentMethodId: true,
    connector: true,
    instrumentId: true,
    remoteCustomerId: true,
  })
  .extend({ name: domainName, expiresAt: field.time, registrar: field.id, autoRenew: z.boolean().default(true) })

async function addDomain(
  engine: Engine,
  tx: Transaction,
  created: CreatedRow,
  plan: PlanRow,
  request: z.output<typeof domainInput>,
  rates: TaxRateRow[],
): Promise<void> {
  if (plan.interval_unit !== 'year' || plan.interval_count > 10 || plan.meters.length > 0) {
    throw new DuecycleError(
      'invalid_input',
      "planId: a domain's plan must last from one to ten years, and have no meters",
    )
  }
  refuseExpiry(engine, tx, request.name, request.expiresAt)
  const item = startDomain(engine, tx, request, {
    ...created,
    ...termsOfPlan(plan, 1),
    present_price: uninvoicedPrice(termsOfPlan(plan, 1), rates),
    ...{ customer_id: request.customerId, currency: plan.currency },
    ...{ collection: request.collection, connector: request.connector },
    ...{ instrument_id: request.instrumentId, remote_customer_id: request.remoteCustomerId },
  })
  await setFirstMethod(item.locked, request)
  emitForDomain(item, 'domain.created')
  if (!request.autoRenew) stopRenewing(item)
}

/** Takes on a registered domain. Nothing is charged until 14 days before it expires. */
export async function createDomain(engine: Engine, input: z.input<typeof domainInput>): Promise<Domain> {
  const request = parse(domainInput, input)
  requireAdapter(engine.registrars, 'registrar', request.registrar)
  if (request.connector) requireAdapter(engine.connectors, 'connector', request.connector)
  await transactWithStanding(engine, async (tx) => {
    const created = { id: engine.runtime.newId(), request_hash: hashOf(input), created_at: tx.now }
    const { address } = await shareCustomer(tx, request.customerId)
    const existing = await lockDomain(engine, tx, request.name)
    if (existing?.domain.request_hash === created.request_hash) return
    if (existing && (existing.locked.row.status !== 'ended' || isPaidFor(existing))) {
      throw new DuecycleError(
        'id_conflict',
        `The domain ${request.name} is already here, with other details. Update it, or end its subscription first`,
      )
    }
    if (existing) retire(existing)
    const rates = ratesAt(engine.policy.vat, await ratesInForce(tx.sql), address)
    await addDomain(engine, tx, created, await getOfferedPlan(tx, request.planId), request, rates)
  })
  return getDomain(engine, request.name)
}

/** The lock on the name comes first, since a name can pass from one subscription to another. */
async function lockDomain(engine: Engine, tx: Transaction, name: string): Promise<LockedDomain | undefined> {
  await takeAdvisoryLock(tx, `domains ${name}`)
  const found = await findDomain(tx.sql, name)
  return found && (await withDomains(tx, [await lockSubscription(engine, tx, found.id)]))[0]
}

export const domainUpdate = z
  .strictObject({
    autoRenew: z.boolean(),
    /** Corrects the registry's date, or confirms a renewal that was made by hand. */
    expiresAt: field.time,
  })
  .partial()

export async function updateDomain(engine: Engine, name: string, input: z.input<typeof domainUpdate>): Promise<Domain> {
  const { autoRenew, expiresAt } = parse(domainUpdate, input)
  await transactWithStanding(engine, async (tx) => {
    let item = (await lockDomain(engine, tx, parse(domainName, name))) ?? notFound('domain', name)
    if (item.domain.state === 'released') {
      throw new DuecycleError('subscription_ended', `${name} was released. If it is still registered, create it again`)
    }
    Object.assign(item.locked.row, { fault: null, cycle_queued: null })
    if (expiresAt) item = correctExpiry(item, expiresAt)
    if (autoRenew !== undefined) item = setAutoRenew(item, autoRenew)
    // An instrument that was given after the end has no method yet, and the new subscription has taken it over.
    const { row } = item.locked
    if (row.instrument_id && !row.payment_method_id) await ownInstrument(item.locked)
    followExpiry(item)
    scheduleDomain(item)
  })
  return getDomain(engine, name)
}

/** A name can come back after its release, or pass to another subscription. */
const isLatestOfName = sql<boolean>`(domains.state <> 'released'
  or not exists (select from domains later where later.name = domains.name and later.seq > domains.seq))`

const domainsWithSubscriptions = (db: Sql) =>
  db
    .selectFrom((inner) =>
      inner
        .selectFrom('domains')
        .innerJoin('subscriptions', 'subscriptions.id', 'domains.id')
        .selectAll('domains')
        .select(['status', 'cancel_at_period_end', 'next_billing_at', 'domain'])
        .where(isLatestOfName)
        .as('domains'),
    )
    .selectAll()

function findDomain(db: Sql, name: string) {
  return domainsWithSubscriptions(db).where('name', '=', name).executeTakeFirst()
}

function domainView(row: NonNullable<Awaited<ReturnType<typeof findDomain>>>): Domain {
  return {
    name: row.name,
    customerId: row.customer_id,
    subscriptionId: row.id,
    registrar: row.domain?.registrar ?? '',
    expiresAt: row.expires_at.toISOString(),
    state: row.state,
    autoRenew: renewsAutomatically(row, row.expires_at),
    renewalPending: Boolean(row.domain?.paidInvoiceIds.length),
    createdAt: row.created_at.toISOString(),
  }
}

export async function getDomain(engine: Engine, name: string): Promise<Domain> {
  return domainView((await findDomain(engine.db.sql, parse(domainName, name))) ?? notFound('domain', name))
}

export const domainQuery = pageQuery.extend({ customerId: field.id.optional(), state: domainState.optional() })

export async function listDomains(engine: Engine, input: z.input<typeof domainQuery> = {}): Promise<Page<Domain>> {
  const query = parse(domainQuery, input)
  const domains = domainsWithSubscriptions(engine.db.sql).where(
    matching({ customer_id: query.customerId, state: query.state }),
  )
  return readPage(domains, { column: 'seq' }, query, domainView)
}
