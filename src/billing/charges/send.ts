import { iso, isoOrNull } from '../../calc/time.js'
import type { ChargeRow } from '../../db/rows/money.js'
import type { ChargeResult } from '../../ports/charge-result.js'
import type { ChargeRequest, Connector, HostedPages } from '../../ports/connector.js'
import { type Engine, requireAdapter } from '../engine/engine.js'
import type { Budget, Throttle } from '../engine/throttle.js'
import { documentOfCharge } from '../subscriptions/charge-parts.js'
import { type CycleLock, newCycleLock } from '../subscriptions/cycle-lock.js'
import { described } from './attempts.js'
import { openBackupCharges } from './backup.js'
import type { GatewayCall } from './open.js'
import { type Outcome, outcomeOfLookup, outcomeOfSend } from './outcome.js'
import { type ChargeNews, recordAnswers } from './record.js'

/** Call and record, for a caller that has nothing to do in between. A person who waits also waits for the backup. */
export async function makeCalls(engine: Engine, calls: GatewayCall[], cycleLock: CycleLock): Promise<void> {
  const answers = callGateway(engine, calls, cycleLock)
  await recordAnswers(engine, calls, answers, cycleLock)
  if (!cycleLock.urgent) return
  for (const [index, { charge, hasBackup }] of calls.entries()) {
    if (!hasBackup || (await answers[index])?.outcome.status !== 'failed') continue
    const backupLock = newCycleLock(engine, { urgent: true })
    await makeCalls(engine, await openBackupCharges(engine, charge, backupLock), backupLock)
  }
}

/** Starts the stamped calls, as fast as their gateway allows. A call that fails has an outcome like any other. */
export function callGateway(engine: Engine, calls: GatewayCall[], cycleLock: CycleLock): Promise<ChargeNews>[] {
  return calls.map(async (call) => {
    const { charge, claim } = call
    return { charge, claim, outcome: await makeCall(engine, call, cycleLock) }
  })
}

async function makeCall(
  engine: Engine,
  { action, charge, claimedAt, stillOwed }: GatewayCall,
  cycleLock: CycleLock,
): Promise<Outcome> {
  const gateway = requireAdapter(engine.connectors, 'connector', charge.connector)
  const { adapter } = gateway
  if (action === 'send') {
    return send(gateway, cycleLock, charge.sends, (signal) => {
      const request = requestOf(engine, charge, signal)
      return charge.checkout ? (adapter.hosted as HostedPages).startPayment(request) : adapter.charge(request)
    })
  }
  const answer = await gateway.call(cycleLock, async (signal) => {
    const request = requestOf(engine, charge, signal)
    return (await (action === 'cancel'
      ? adapter.hosted?.cancelPayment({ ...request, stillOwed })
      : adapter.lookup?.(request))) as ChargeResult
  })
  return outcomeOfLookup(answer, charge.sends, claimedAt)
}

/** One send of a charge or a refund. It heeds a gateway that asks for a pause before the next call can start. */
export async function send(
  gateway: Throttle<Connector>,
  budget: Budget,
  sendNumber: number,
  call: (signal: AbortSignal) => Promise<ChargeResult>,
): Promise<Outcome> {
  const answer = await gateway.call(budget, async (signal) => {
    const result = await call(signal)
    const outcome = outcomeOfSend({ type: 'answered', value: result }, sendNumber)
    if (outcome.status !== 'refused') gateway.accepted()
    else if (outcome.retryAfterSeconds) await gateway.backOff(outcome.retryAfterSeconds)
    return outcome
  })
  if (answer.type === 'answered') return answer.value
  const outcome = outcomeOfSend(answer, sendNumber)
  if (answer.type === 'threw' && outcome.status === 'unknown') {
    return { ...outcome, indeterminate: mayCompleteLater(gateway.adapter, answer.error) }
  }
  return outcome
}

function mayCompleteLater(connector: Connector, error: unknown): boolean {
  try {
    return connector.mayCompleteLater?.(error) ?? false
  } catch {
    // A connector that cannot say is not taken to have said no.
    return true
  }
}

export function requestOf(engine: Engine, charge: ChargeRow, signal: AbortSignal): ChargeRequest {
  const request: ChargeRequest = {
    idempotencyKey: charge.id,
    installationId: engine.installationId,
    attempt: charge.attempt,
    kind: charge.kind,
    customerId: charge.customer_id,
    subscriptionId: charge.subscription_id,
    invoiceId: documentOfCharge(charge),
    periodStart: isoOrNull(charge.period_start),
    amount: charge.amount,
    currency: charge.currency,
    instrumentId: charge.instrument_id,
    remoteCustomerId: charge.remote_customer_id,
    firstSentAt: iso(charge.first_sent_at),
    signal,
  }
  Object.assign(request, described(charge))
  if (charge.period_end) request.periodEnd = iso(charge.period_end)
  if (charge.remote_id) request.remoteId = charge.remote_id
  if (charge.checkout) request.checkout = { ...charge.checkout }
  return request
}
