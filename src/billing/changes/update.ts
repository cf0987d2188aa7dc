import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { withinLimit } from '../../calc/money.js'
import { addMs, DAY_MS, latest } from '../../calc/time.js'
import type { Chargeable } from '../../db/rows/payment-methods.js'
import { DuecycleError } from '../../errors.js'
import { findCoupon, redeemCoupon } from '../catalog/coupons.js'
import { afterNewInstrument } from '../charges/dunning.js'
import { passOnRemoteCustomer } from '../charges/followers.js'
import { type Engine, requireAdapter } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { given } from '../input/given.js'
import { parse } from '../input/parse.js'
import { withSharers } from '../services/sharing.js'
import { planIdsOf } from '../subscriptions/limits.js'
import { emitFor, type Locked, openInvoices } from '../subscriptions/locked.js'
import { setNegotiated } from '../subscriptions/negotiated.js'
import {
  instrumentKey,
  namesGateway,
  ownInstrument,
  refuseTwoWaysToPay,
  useMethodById,
} from '../subscriptions/payment-method.js'
import { overruleNewPrices } from '../subscriptions/price-notices.js'
import { changesInterval, presentTerms, tiersOf } from '../subscriptions/prices.js'
import { collection, type Subscription, subscriptionView } from '../subscriptions/queries.js'
import { changeSubscriptions } from '../subscriptions/row-lock.js'
import { moveTrialEnd } from './contract-dates.js'
import { refuseIf } from './refusals.js'
import { relink } from './relink.js'

export const subscriptionUpdate = z
  .strictObject({
    collection,
    /** Null follows the customer's default. */
    paymentMethodId: field.id.nullable(),
    connector: field.id.nullable(),
    instrumentId: field.remoteId,
    remoteCustomerId: field.remoteId,
    /** The price of one unit from the next period on, also of a plan that is scheduled for then. */
    unitAmount: field.amount,
    couponId: field.id.nullable(),
    paymentTerms: field.duration.nullable(),
    /** How long before a period it is invoiced. An invoice that has gone out stays. */
    invoiceAhead: field.duration.nullable(),
    grace: field.duration.nullable(),
    /** No suspension for debt before this time. It lifts one that is in force. */
    graceUntil: field.time.nullable(),
    /** Extends a trial or cuts it short. The first run from then on bills the first period. */
    trialEndsAt: z.union([z.literal('now'), field.time]),
    /** The service that it had is left as it is. */
    provisioner: field.id.nullable(),
    serviceId: field.remoteId,
    metadata: field.metadata,
  })
  .partial()

/** Null removes a value. */
export async function updateSubscription(
  engine: Engine,
  id: string,
  input: z.input<typeof subscriptionUpdate>,
): Promise<Subscription> {
  const update = parse(subscriptionUpdate, input)
  if (update.connector) requireAdapter(engine.connectors, 'connector', update.connector)
  refuseTwoWaysToPay(update)
  if (update.provisioner) requireAdapter(engine.provisioners, 'provisioner', update.provisioner)
  const relinks = update.provisioner !== undefined || update.serviceId !== undefined
  const ids = relinks ? await withSharers(engine.db.sql, await getRow(engine.db.sql, 'subscriptions', id)) : [id]
  const changed = await changeSubscriptions(engine, ids, async (batch) => {
    const locked = batch.find(({ row }) => row.id === id) as Locked
    const { row, tx } = locked
    if (relinks) await relink(locked, batch, update)
    if (update.trialEndsAt) await moveTrialEnd(locked, update.trialEndsAt)
    await changeCollection(locked, update)
    const { unitAmount, couponId, paymentTerms, grace, graceUntil, metadata } = update
    if (unitAmount !== undefined)
      withinLimit(unitAmount * Math.max(row.quantity, row.scheduled_terms?.quantity ?? 0), 'A price times its quantity')
    Object.assign(row, given({ payment_terms: paymentTerms, grace, grace_until: graceUntil, metadata }))
    if (update.invoiceAhead !== undefined) setLead(locked, update.invoiceAhead)
    if (unitAmount !== undefined) await setNextPrice(locked, unitAmount)
    // The panel may have refused for want of it. A call under way keeps its lease.
    if (metadata && row.apply_failures > 0 && row.apply_at && !row.claimed_at) row.apply_at = tx.now
    if (couponId !== undefined) await setCoupon(locked, couponId)
    emitFor(locked, 'subscription.updated', { fields: Object.keys(given(update)) })
    return row
  })
  if (update.remoteCustomerId) await passOnRemoteCustomer(engine, id)
  return subscriptionView(engine.db.sql, changed)
}

/** It counts from the next period, and so must fit that period's plan. The one that the row has is not redeemed again. */
async function setCoupon(locked: Locked, code: string | null): Promise<void> {
  const { row, tx } = locked
  const present = row.discount?.couponId
  if (code === present || (code && present && (await findCoupon(tx.sql, code)).id === present)) return
  refuseIf(locked, 'subscription_ended')
  row.discount =
    code === null ? null : await redeemCoupon(tx, code, row.currency, planIdsOf(row.scheduled_terms ?? row))
}

function setLead({ row }: Locked, lead: string | null): void {
  if (row.domain && lead) {
    throw new DuecycleError('invalid_input', 'invoiceAhead: a domain is always billed 14 days before its expiry')
  }
  row.invoice_ahead = lead
}

/** The price of a scheduled year must not become that of a month if the change is taken back. */
async function setNextPrice(locked: Locked, unitAmount: number): Promise<void> {
  const { row, tx } = locked
  const scheduled = row.scheduled_terms
  if (scheduled) row.scheduled_terms = { ...scheduled, unit_amount: unitAmount }
  if (!scheduled || !changesInterval(row, scheduled)) row.unit_amount = unitAmount
  const spared = new Set<string>()
  for (const terms of [row, row.scheduled_terms]) {
    if (terms?.unit_amount !== unitAmount || (terms === row && scheduled && changesInterval(row, scheduled))) continue
    const plan = await getRow(tx.sql, 'plans', terms.plan_id)
    if (overruleNewPrices(locked, plan, unitAmount)) spared.add(plan.id)
    // The plan's price brings its present tiers, unless a period that is running was billed by earlier ones.
    const isListed = unitAmount === plan.amount && !spared.has(plan.id)
    if (isListed && plan.tiers && (terms !== row || !tiersOf(presentTerms(row)))) terms.tiers = plan.tiers
    // One who is spared a change has an agreed price, also while that is still the plan's.
    const isAgreed = !isListed || !isDeepStrictEqual(tiersOf(terms), plan.tiers)
    if (!row.domain || spared.has(plan.id)) setNegotiated(row, terms, isAgreed)
  }
}

async function changeInstrument(locked: Locked, update: z.output<typeof subscriptionUpdate>): Promise<void> {
  const { row } = locked
  const { connector, instrumentId: instrument_id, remoteCustomerId: remote_customer_id, paymentMethodId } = update
  if (paymentMethodId !== undefined && !namesGateway(update)) return useMethodById(locked, paymentMethodId)
  const changes = Object.entries(given({ connector, instrument_id, remote_customer_id }))
  if (changes.every(([column, value]) => row[column as keyof Chargeable] === value)) return
  if (connector !== undefined && connector !== row.connector) {
    refuseIf(locked, 'charge_unresolved')
    // One gateway's ids mean nothing to another.
    if (row.connector) Object.assign(row, { instrument_id: null, remote_customer_id: null })
  }
  const followed = row.follows_default && row.instrument_id && instrumentKey(row)
  Object.assign(row, Object.fromEntries(changes))
  await ownInstrument(locked)
  if (instrumentKey(row) === followed) await useMethodById(locked, null)
}

async function changeCollection(locked: Locked, update: z.output<typeof subscriptionUpdate>): Promise<void> {
  const { row, tx } = locked
  const before = row.collection + instrumentKey(row)
  await changeInstrument(locked, update)
  row.collection = update.collection ?? row.collection
  if (before === row.collection + instrumentKey(row)) return

  afterNewInstrument(locked)
  if (row.collection !== 'invoice') return
  if (row.blocker !== 'too_far_behind') row.blocker = null
  for (const invoice of openInvoices(locked)) {
    invoice.next_attempt_at = null
    invoice.overdue_at ??= latest(addMs(tx.now, DAY_MS), invoice.due_at)
  }
}
