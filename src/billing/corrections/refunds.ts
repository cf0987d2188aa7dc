import { z } from 'zod'
import { formatMoney, sumOf } from '../../calc/money.js'
import { lockId } from '../../db/advisory-locks.js'
import type { CreatedRow } from '../../db/rows/catalog.js'
import type { PaymentRow, RefundRow } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { byDocument, partsFor } from '../charges/debts.js'
import { causeOfPayment } from '../charges/payments.js'
import { type Engine, refuseInQuarantine, requireAdapter } from '../engine/engine.js'
import { emit } from '../events/emit.js'
import { identify } from '../input/creation.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { shownSubscriptionId } from '../input/one-off-ids.js'
import { matching, ofMember, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { lockBalances } from '../ledger/balances.js'
import { post } from '../ledger/post.js'
import { asOneNote, creditable, issueCreditNote, type Share, spreadOver } from '../subscriptions/credit.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { type LockedPayment, lockPaidInvoices, lockStandingPayment, takeSurplus } from './locked-payment.js'
import { makeRefundCall, openRefundAttempt } from './refund-calls.js'
import { completeRefund, refundFacts } from './refund-results.js'

const refundStatus = z.enum(['pending', 'succeeded', 'failed'])

export const refundSchema = z.object({
  id: z.string(),
  paymentId: z.string(),
  customerId: z.string(),
  subscriptionId: z.string().nullable(),
  amount: z.int(),
  currency: z.string(),
  status: refundStatus,
  connector: z.string().nullable(),
  reason: z.string().nullable(),
  message: z.string().nullable(),
  createdAt: field.isoTime,
})
export type Refund = z.infer<typeof refundSchema>

function refundView(row: RefundRow): Refund {
  const { id, amount, currency, status, connector, reason, message } = row
  const owners = {
    paymentId: row.payment_id,
    customerId: row.customer_id,
    subscriptionId: shownSubscriptionId(row.subscription_id),
  }
  return {
    id,
    ...owners,
    amount,
    currency,
    status,
    connector,
    reason,
    message,
    createdAt: row.created_at.toISOString(),
  }
}

export const refundInput = z.strictObject({
  id: field.id.optional(),
  paymentId: field.id,
  /** Gives back only what the payment paid for this subscription. */
  subscriptionId: field.id.optional(),
  /** Left out: all that is not yet refunded. */
  amount: field.positiveAmount.optional(),
  reason: field.text.optional(),
  /** Pays out the customer's credit, such as that from a credit note, and credits no invoice. */
  fromCredit: z.boolean().default(false),
  /** The money went back by other means, so only the books change. A payment by hand is always refunded so. */
  manual: z.boolean().default(false),
})

/** Gives back part or all of a payment: its surplus first, then what it paid, with a credit note. */
export async function createRefund(engine: Engine, input: z.input<typeof refundInput>): Promise<Refund> {
  const request = parse(refundInput, input)
  const budget = { elapsedMs: engine.runtime.stopwatch(), urgent: true }
  const { id, call } = await transactWithStanding(engine, async (tx) => {
    if (input.id) await lockId(tx, 'refunds', input.id)
    const { existing, created } = await identify(engine, tx, 'refunds', input)
    if (existing) return { id: existing.id, call: null }
    return { id: created.id, call: await openRefund(engine, tx, created, request) }
  })
  if (call) await makeRefundCall(engine, call, budget)
  return getRefund(engine, id)
}

/** Sets the money aside, and returns the call to make after the commit. */
export async function openRefund(
  engine: Engine,
  tx: Transaction,
  created: CreatedRow,
  request: z.output<typeof refundInput>,
) {
  const lockedPayment = await lockStandingPayment(tx, request.paymentId)
  const { payment } = lockedPayment
  const own = request.subscriptionId === undefined ? null : await refundableFor(engine, tx, payment, request)
  const remaining = Math.min(lockedPayment.remaining, own ? sumOf(own, ({ amount }) => amount) : Infinity)
  const amount = request.amount ?? remaining
  if (amount > remaining || remaining === 0) {
    throw new DuecycleError(
      'refund_exceeded',
      `At most ${formatMoney(remaining, payment.currency)} of this payment is left${own ? ' for that subscription' : ''}`,
    )
  }
  const gateway = request.manual ? null : gatewayOf(engine, tx, payment)
  const step = gateway?.adapter.amountStep?.(payment.currency) ?? 1
  if (amount % step !== 0) {
    const unit = formatMoney(step, payment.currency)
    throw new DuecycleError('invalid_input', `amount: ${gateway?.name} refunds only multiples of ${unit}`)
  }
  const refund = tx.insert<'refunds', RefundRow>('refunds', {
    ...created,
    payment_id: payment.id,
    customer_id: payment.customer_id,
    subscription_id: request.subscriptionId ?? payment.subscription_id,
    amount,
    currency: payment.currency,
    reason: request.reason ?? null,
    status: 'pending',
    message: null,
    connector: gateway?.name ?? null,
    next_action_at: null,
  })
  emit(tx, 'refund.created', refund, refundFacts(refund), refund.reason)
  await setMoneyAside(engine, tx, lockedPayment, refund, { ...request, own })
  if (!gateway) completeRefund(tx, payment, refund)
  return gateway && (await openRefundAttempt(engine, tx, payment, refund, gateway))
}

function gatewayOf(engine: Engine, tx: Transaction, payment: PaymentRow) {
  if (!payment.connector) return null
  refuseInQuarantine(tx)
  const gateway = requireAdapter(engine.connectors, 'connector', payment.connector)
  if (gateway.adapter.refund && payment.remote_id) return gateway
  const cause = payment.remote_id ? 'The connector cannot refund' : "The payment has no id of the gateway's"
  throw new DuecycleError(
    'adapter_unsupported',
    `${cause}. Refund it at the gateway, and record that with manual: true`,
  )
}

/** Done before the gateway is called, so that nothing else can spend the same money while the outcome is unknown. */
async function setMoneyAside(
  engine: Engine,
  tx: Transaction,
  lockedPayment: LockedPayment,
  refund: RefundRow,
  { fromCredit, manual, own }: { fromCredit: boolean; manual: boolean; own: Share[] | null },
): Promise<void> {
  const { payment } = lockedPayment
  const cause = causeOfPayment('refund', payment, refund.id)
  const surplus = await takeSurplus(tx, lockedPayment, fromCredit || own ? 0 : refund.amount)
  post(tx, cause, 'surplus', 'refunds_payable', surplus)
  let left = refund.amount - surplus

  const paid = own ?? (left > 0 && !fromCredit ? await lockPaidInvoices(engine, tx, payment) : [])
  left = await creditPaidInvoices(paid, payment, refund, left)
  if (left === 0) return

  // The rest had become credit. If that is spent and the money is gone all the same, the customer owes it.
  // Or it had paid a remainder that was carried forward, which is then carried again.
  const carried = sumOf(paid, ({ invoice }) => Math.max(0, -invoice.credit_applied))
  const balance = (await lockBalances(tx, [payment.customer_id])).of(payment) + carried
  if (balance < left && !(manual && !fromCredit)) {
    const available = formatMoney(refund.amount - left + Math.max(0, balance), payment.currency)
    throw new DuecycleError(
      'refund_exceeded',
      `At most ${available} can be refunded: the rest is spent, or on an unpaid offer`,
    )
  }
  post(tx, cause, 'customer_balance', 'refunds_payable', left)
}

/** One credit note for each invoice, newest first, spread over its parts. Returns what none of them could take. */
async function creditPaidInvoices(
  paid: Share[],
  payment: PaymentRow,
  refund: RefundRow,
  total: number,
): Promise<number> {
  let left = total
  for (const parts of byDocument(paid)) {
    const { engine, tx } = parts[0].locked
    const shares = spreadOver(await withinCreditable(parts), left)
    if (shares.length === 0) continue
    const whole = { id: engine.runtime.newId(), request_hash: null, reason: refund.reason, refund_id: refund.id }
    for (const { locked, invoice, amount, origin } of asOneNote(shares, whole)) {
      await issueCreditNote(locked, invoice, amount, origin)
      const cause = { ...causeOfPayment('refund', payment, refund.id), invoiceId: invoice.id }
      post(tx, cause, 'receivable', 'refunds_payable', amount)
      left -= amount
    }
  }
  return left
}

async function withinCreditable(paid: Share[]): Promise<Share[]> {
  const shares: Share[] = []
  for (const part of paid)
    shares.push({ ...part, amount: Math.min(part.amount, await creditable(part.locked, part.invoice)) })
  return shares
}

async function refundableFor(
  engine: Engine,
  tx: Transaction,
  payment: PaymentRow,
  { subscriptionId, fromCredit }: z.output<typeof refundInput>,
): Promise<Share[]> {
  if (fromCredit)
    throw new DuecycleError('invalid_input', "subscriptionId: credit is the customer's, not a subscription's")
  return withinCreditable(partsFor(await lockPaidInvoices(engine, tx, payment), subscriptionId, 'payment'))
}

export async function getRefund(engine: Engine, id: string): Promise<Refund> {
  return refundView(await getRow(engine.db.sql, 'refunds', id))
}

export const reversalQuery = pageQuery.extend({
  paymentId: field.id.optional(),
  customerId: field.id.optional(),
  subscriptionId: field.id.optional(),
})

export const refundQuery = reversalQuery.extend({ status: refundStatus.optional() })

export async function listRefunds(engine: Engine, input: z.input<typeof refundQuery> = {}): Promise<Page<Refund>> {
  const query = parse(refundQuery, input)
  const refunds = engine.db.sql
    .selectFrom('refunds')
    .selectAll()
    .where(matching({ payment_id: query.paymentId, customer_id: query.customerId, status: query.status }))
    .where(ofMember(query.subscriptionId))
  return readPage(refunds, { column: 'seq' }, query, refundView)
}
