import type { AttemptRow } from '../../db/rows/money.js'
import { type AttentionItem, listAttention } from '../../health/attention/list.js'
import type { AttentionKind } from '../../health/attention/sources.js'
import { newInstrument } from './models/instruments.js'
import { resultOf } from './models/register.js'
import { decideBankLine } from './parts/bank.js'
import { confirmRenewal } from './parts/domains.js'
import { chaseOneOff } from './parts/one-offs.js'
import { decideOrder } from './parts/orders.js'
import { payByTransfer, recordStandingOrder, unpaidInvoice } from './parts/payments.js'
import { changeInstrument } from './parts/subscriptions.js'
import { reconcileAll } from './reconciling.js'
import type { World } from './world.js'

type Remedy = (
  world: World,
  subscriptionId: string,
  objectId: string,
  cause: string,
  isCustomer?: boolean,
) => Promise<unknown>

/** The attempt, once no request for it can be under way: only then does an empty dashboard mean anything. */
async function quietAttempt(world: World, from: string, id: string): Promise<AttemptRow | undefined> {
  const [attempt] = await world.look((books) =>
    books.rows<AttemptRow>(`select * from ${from} = $1 and needs_operator and quiet_at <= clock_now()`, [id]),
  )
  return attempt
}

const settleCharge: Remedy = async (world, id, chargeId) => {
  if (!(await quietAttempt(world, 'charges where id', chargeId))) return
  if (world.gateway.pages.payments.has(chargeId)) world.gateway.pages.close(chargeId)
  const found = world.gateway.charges.withKey(chargeId)
  if (found?.status === 'pending') return
  await world.request(id, `operator finds ${found?.status ?? 'nothing'} for ${chargeId}`, ({ charges }) =>
    found ? charges.resolve(chargeId, resultOf(found)) : charges.void(chargeId),
  )
}

const settleRefund: Remedy = async (world, id, refundId) => {
  const attempt = await quietAttempt(world, 'refund_attempts where refund_id', refundId)
  const found = attempt && world.gateway.refunds.withKey(attempt.id)
  if (!attempt || found?.status === 'pending') return
  await world.request(id, `operator finds ${found?.status ?? 'nothing'} for ${attempt.id}`, ({ refunds }) =>
    found ? refunds.resolve(refundId, resultOf(found)) : refunds.resend(refundId),
  )
}

const askForInstrument = (world: World, id: string) => changeInstrument(world, { id }, newInstrument(world, 'good'))

const chaseDebt: Remedy = async (world, id, invoiceId, _, isCustomer) => {
  if (!world.calm && world.random.chance(0.5)) return
  if (isCustomer || !world.diary.customerOf.has(id)) return chaseOneOff(world, invoiceId)
  const isCharged = (await unpaidInvoice(world, id))?.attempts
  await askForInstrument(world, id)
  if (!isCharged) await payByTransfer(world, { id })
}

const moveSurplusToCredit: Remedy = async (world, id) => {
  const payments = await world.look((books) =>
    books.rows<{ id: string }>(
      'select id from payment_flags join payments using (id) where surplus > 0 and customer_id = $1 order by seq',
      [world.diary.customerOf.get(id) ?? id],
    ),
  )
  for (const payment of payments) {
    await world.request(id, `operator moves the surplus of ${payment.id} to credit`, (billing) =>
      billing.payments.moveToCredit(payment.id),
    )
  }
}

/** The bank's record says whether it was another transfer. */
const settleRepeat: Remedy = (world, id, paymentId, cause) => {
  const transfer = world.diary.transfers.find(({ reference }) => cause.endsWith(`Its id is ${reference}`))
  return transfer
    ? recordStandingOrder(world, { id, customerId: transfer.customerId }, transfer.reference, true)
    : world.request(id, `operator clears the repeat of ${paymentId}`, ({ payments }) => payments.clearFlag(paymentId))
}

const partWithService: Remedy = async (world, id) => {
  world.diary.leavers.add(id)
  await world.enter(id, 'operator ends it', ({ subscriptions }) => subscriptions.end(id))
  await world.enter(id, 'operator detaches its service', ({ subscriptions }) => subscriptions.detachService(id))
}

/** An invoice that a release wrote off is for the operator's information. The rest waits for the gateway or the books. */
const placeNotice: Remedy = (world, id, noticeId) =>
  noticeId.startsWith('invoice:')
    ? world.request(id, `operator dismisses ${noticeId}`, ({ webhooks }) => webhooks.dismiss(noticeId))
    : reconcileAll(world)

const clearFlag: Remedy = (world, id, paymentId) =>
  world.request(id, `operator clears the flag on ${paymentId}`, ({ payments }) => payments.clearFlag(paymentId))

const settleMismatch: Remedy = async (world, id, paymentId, cause) => {
  await moveSurplusToCredit(world, id, paymentId, cause)
  await world.request(id, 'operator asks for the rest', ({ subscriptions }) => subscriptions.retryNow(id))
  await clearFlag(world, id, paymentId, cause)
}

/** The customer keeps the plan of the backup, and what they paid for the other one as credit. */
const returnToSchedule: Remedy = async (world, id, objectId, cause) => {
  await moveSurplusToCredit(world, id, objectId, cause)
  await world.request(id, 'operator catches it up', ({ subscriptions }) =>
    subscriptions.catchUp(id, { missed: 'bill' }),
  )
}

const approve =
  (action: 'suspension' | 'termination'): Remedy =>
  (world, id) => {
    if (action === 'termination') world.diary.approvedTerminations.add(id)
    return world.request(id, `operator approves the ${action}`, (billing) =>
      billing.subscriptions.approve(id, { action }),
    )
  }

/** A kind that is not here must leave the list by itself. */
const REMEDIES: Partial<Record<AttentionKind, Remedy>> = {
  domain_unrenewed: async (world, _, name, cause) => cause.includes('set that expiry') && confirmRenewal(world, name),
  charge_unknown: settleCharge,
  refund_unknown: settleRefund,
  payment_surplus: (world, id, paymentId) =>
    world.request(id, `operator moves the surplus of ${paymentId} to credit`, ({ payments }) =>
      payments.moveToCredit(paymentId),
    ),
  paid_after_end: clearFlag,
  payment_mismatch: settleMismatch,
  notice_unplaced: placeNotice,
  off_schedule: returnToSchedule,
  debt_covered: moveSurplusToCredit,
  payment_repeated: settleRepeat,
  order_approval: (world, _, orderId) => decideOrder(world, orderId),
  bank_unmatched: (world, _, lineId) => decideBankLine(world, lineId),
  service_shared: partWithService,
  instrument_missing: askForInstrument,
  too_far_behind(world, id) {
    const missed = world.random.pick(['bill', 'waive'] as const)
    return world.request(id, `operator says to ${missed} the missed periods`, ({ subscriptions }) =>
      subscriptions.catchUp(id, { missed }),
    )
  },
  suspension_approval: approve('suspension'),
  termination_approval: approve('termination'),
  past_due: chaseDebt,
}

export async function attentionList({ scratch }: World): Promise<AttentionItem[]> {
  return (await listAttention(scratch.inspector, { limit: 1000 })).data
}

/** The operator knows only what the attention list shows, and tells only what the gateway's own record says. */
export async function attendToList(world: World): Promise<void> {
  if (world.backup.isRecovering) return
  for (const { kind, subscriptionId, customerId, objectId, cause } of await world.look(() => attentionList(world))) {
    const remedy = REMEDIES[kind]
    if (remedy) world.count('operator attends to an entry')
    await remedy?.(world, subscriptionId ?? customerId ?? '', objectId ?? '', cause, subscriptionId === null)
  }
}
