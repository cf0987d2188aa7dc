import { isReached } from '../../calc/time.js'
import { readClock } from '../../db/clock.js'
import type { PaymentRow, RefundAttemptRow, RefundRow } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import type { ChargeResult } from '../../ports/charge-result.js'
import type { Connector, RefundRequest } from '../../ports/connector.js'
import { described, followUp, newAttempt } from '../charges/attempts.js'
import { type Outcome, outcomeOfLookup } from '../charges/outcome.js'
import { send } from '../charges/send.js'
import { recordAsTheyArrive } from '../engine/arrivals.js'
import { type Engine, requireAdapter, transact } from '../engine/engine.js'
import { allFinished, drain, type Pass } from '../engine/pass.js'
import type { Budget, Throttle } from '../engine/throttle.js'
import { getRow } from '../input/get-row.js'
import { matching } from '../input/paging.js'
import { documentNumber } from '../invoices/queries.js'
import { isUnresolved } from '../subscriptions/locked.js'
import { lockRefund, recordRefund, scheduleRefund } from './refund-results.js'

const REFUNDS_AT_ONCE = 10

export interface RefundCall {
  action: 'send' | 'lookup'
  attempt: RefundAttemptRow
  payment: PaymentRow
  claimedAt: Date
}

export async function openRefundAttempt(
  engine: Engine,
  tx: Transaction,
  payment: PaymentRow,
  refund: RefundRow,
  gateway: Throttle<Connector>,
): Promise<RefundCall> {
  const invoice = payment.invoice_id && (await getRow(tx.sql, 'invoices', payment.invoice_id))
  const statement = { seller: engine.policy.sellerName, invoiceNumber: invoice && documentNumber(invoice) }
  const attempt = {
    ...newAttempt(engine.runtime.newId(), gateway, { ...refund, statement }, tx.now),
    refund_id: refund.id,
  }
  refund.next_action_at = attempt.next_action_at
  return { action: 'send', attempt: tx.insert('refund_attempts', attempt), payment, claimedAt: tx.now }
}

export function recordRefundOutcome(
  engine: Engine,
  { id, refund_id }: Pick<RefundAttemptRow, 'id' | 'refund_id'>,
  outcome: Outcome,
): Promise<void> {
  return transact(engine, async (tx) => {
    const lockedRefund = await lockRefund(tx, refund_id)
    await recordRefund(
      tx,
      lockedRefund,
      lockedRefund.attempts.find((attempt) => attempt.id === id) as RefundAttemptRow,
      outcome,
    )
  })
}

export function makeRefundCall(engine: Engine, call: RefundCall, budget: Budget): Promise<void> {
  return recordAsTheyArrive(engine.runtime, [ask(engine, call, budget)], async (outcomes) => {
    for (const outcome of outcomes) await recordRefundOutcome(engine, call.attempt, outcome)
  })
}

/** Asks the gateway about an attempt out of its turn, and records the answer. */
export async function lookUpRefund(engine: Engine, payment: PaymentRow, attempt: RefundAttemptRow): Promise<void> {
  const claimedAt = await readClock(engine.db.sql)
  const budget = { elapsedMs: engine.runtime.stopwatch(), urgent: true }
  await makeRefundCall(engine, { action: 'lookup', attempt, payment, claimedAt }, budget)
}

async function ask(
  engine: Engine,
  { action, attempt, payment, claimedAt }: RefundCall,
  budget: Budget,
): Promise<Outcome> {
  const gateway = requireAdapter(engine.connectors, 'connector', attempt.connector)
  const { adapter } = gateway
  const request = (signal: AbortSignal): RefundRequest => ({
    idempotencyKey: attempt.id,
    paymentRemoteId: payment.remote_id as string,
    amount: attempt.amount,
    currency: attempt.currency,
    firstSentAt: attempt.first_sent_at.toISOString(),
    remoteId: attempt.remote_id ?? undefined,
    signal,
    ...described(attempt),
  })
  if (action === 'send') {
    return send(
      gateway,
      budget,
      attempt.sends,
      async (signal) => (await adapter.refund?.(request(signal))) as ChargeResult,
    )
  }
  const answer = await gateway.call(
    budget,
    async (signal) => (await adapter.lookupRefund?.(request(signal))) as ChargeResult,
  )
  return outcomeOfLookup(answer, attempt.sends, claimedAt)
}

/** Follows up a gateway's unresolved refunds by the rules for charges, and tries again those that never arrived. */
export function settleRefunds(engine: Engine, pass: Pass, gateway: Throttle<Connector>): Promise<boolean> {
  return drain(pass, async () => {
    const due = await transact(engine, async (tx) => {
      const refunds = await tx.sql
        .selectFrom('refunds')
        .select('id')
        .where('next_action_at', '<=', tx.now)
        .where(matching({ connector: gateway.name, subscription_id: pass.subscriptionId }))
        .orderBy('next_action_at')
        .limit(REFUNDS_AT_ONCE)
        .execute()
      return tx.quarantined || (refunds.length > 0 && (await gateway.isPaused(tx))) ? [] : refunds
    })
    await allFinished(
      due.map(async ({ id }) => {
        const budget = { elapsedMs: engine.runtime.stopwatch(), stop: pass.stop }
        const call = await transact(engine, (tx) => nextCall(engine, tx, id, gateway))
        if (call) await makeRefundCall(engine, call, budget)
      }),
    )
    return due.length > 0
  })
}

async function nextCall(
  engine: Engine,
  tx: Transaction,
  id: string,
  gateway: Throttle<Connector>,
): Promise<RefundCall | null> {
  const lockedRefund = await lockRefund(tx, id)
  const { refund, payment, attempts } = lockedRefund
  if (!isReached(refund.next_action_at, tx.now)) return null
  const attempt = attempts.find(isUnresolved)
  if (!attempt) return openRefundAttempt(engine, tx, payment, refund, gateway)
  const canLookUp = gateway.adapter.lookupRefund !== undefined
  const action = followUp(attempt, gateway.adapter, {
    now: tx.now,
    stillWanted: refund.status === 'pending',
    canLookUp,
  })
  scheduleRefund(lockedRefund, tx.now)
  return action && { action, attempt, payment, claimedAt: tx.now }
}
