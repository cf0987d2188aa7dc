import { sql } from 'kysely'
import { iso } from '../../calc/time.js'
import type { Transaction } from '../../db/transaction.js'
import { chargeNewInvoice } from '../charges/collect.js'
import { type Debt, type Debts, owedOn } from '../charges/debts.js'
import type { GatewayCall } from '../charges/open.js'
import { recordAnswers } from '../charges/record.js'
import { callGateway } from '../charges/send.js'
import type { Engine } from '../engine/engine.js'
import { WAIVERS_PER_TRANSACTION } from '../engine/limits.js'
import { drainOverlapping, type Pass } from '../engine/pass.js'
import { readMoneyOnAccount } from '../ledger/on-account.js'
import { type Batch, Claim, type Due } from '../subscriptions/claim.js'
import { type CycleLock, newCycleLock } from '../subscriptions/cycle-lock.js'
import { hasNoFault } from '../subscriptions/fault.js'
import { type Group, inGroups } from '../subscriptions/groups.js'
import { type Locked, unresolvedCharge } from '../subscriptions/locked.js'
import { loadPricing } from '../subscriptions/pricing.js'
import { updateStandings } from '../subscriptions/standing.js'
import { batchSizeOf, inLane, type Lane, queueOf } from './lanes.js'
import { renewingTogether } from './same-day.js'
import { isBillable, isDue } from './schedule.js'
import { groupsIn, stepTogether } from './together.js'

/** Renews a lane's due subscriptions, batch after batch. */
export function renewDue(engine: Engine, pass: Pass, lane: Lane): Promise<boolean> {
  return drainOverlapping(pass, async (foundWork) => {
    const cycleLock = newCycleLock(engine, { stop: pass.stop })
    const claim = new Claim(engine, pass, dueForRenewal(engine, pass, lane))

    const calls = await claim.transact(async (tx) => {
      // Claim: take a job from the queue, and lock its subscriptions with all that renew together with them.
      const batch = await claim.lock(tx)
      // Decide, in memory: end, waive, block, or issue the invoice and open its charge.
      const calls = await decideRenewals(engine, tx, pass, batch, cycleLock)
      // Write: past due, restoration, entitlements and MRR follow, and the commit stores it all together.
      await updateStandings(tx)
      return calls
    })
    if (!calls) return false
    foundWork()

    // Call: outside any transaction, and only for charges that are committed.
    const answers = callGateway(engine, calls, cycleLock)
    // Record: book each answer as it arrives, update the standing again, and release the cycle lock.
    await recordAnswers(engine, calls, answers, cycleLock)
    return true
  })
}

/** The lane's queue. A pass for one subscription takes it directly, whatever its stamp. */
function dueForRenewal(engine: Engine, pass: Pass, lane: Lane): Due {
  const direct = pass.subscriptionId !== undefined
  const limit = batchSizeOf(lane)
  return {
    task: 'cycle',
    // Tested again under the lock, since a job may be stale or a duplicate.
    where: (now) =>
      direct ? sql`${isDue(now)} and ${inLane(engine, lane)} and ${sql.lit(!pass.blocked)}` : isDue(now),
    from: direct ? { orderBy: 'id', limit } : (tx) => takeJob(engine, tx, lane, limit),
    together: {
      groupsOf: (tx, ids) => renewingTogether(engine, tx, ids),
      joins: (now) => sql`${isBillable} and ${hasNoFault('cycle', now)}`,
    },
    adapter: lane,
    needsCycleLock: true,
  }
}

async function decideRenewals(
  engine: Engine,
  tx: Transaction,
  pass: Pass,
  { due, companions }: Batch,
  cycleLock: CycleLock,
): Promise<GatewayCall[]> {
  if (due.length === 0) return []
  const batch = [...due, ...companions]
  const rows = batch.map(({ row }) => row)
  const pricing = await loadPricing(engine, tx, rows)
  const settledUntil = await settledPeriods(tx, batch)
  const onAccount = await readMoneyOnAccount(
    tx.sql,
    rows.map((row) => row.customer_id),
  )
  const factsOf = ({ row }: Locked) => ({
    settledUntil: settledUntil.get(row.id),
    paidAhead: onAccount.of(row),
    mostWaivers: WAIVERS_PER_TRANSACTION - tx.inserted('waivers').length,
  })
  const collect = (debts: Debt[]): GatewayCall[] => {
    const [{ invoice }] = debts as Debts
    if (onAccount.of(invoice) <= 0)
      return chargeNewInvoice(debts, cycleLock).map((call) =>
        Object.assign(call, { claim: debts.map(({ locked }) => locked).filter(unresolvedCharge) }),
      )
    // That money goes first, and the retry task charges what it leaves.
    onAccount.add(invoice, -owedOn(debts))
    return []
  }
  const calls = groupsIn(batch, pricing).flatMap((group) => stepTogether(group, pricing, factsOf).flatMap(collect))
  if (due.some(({ row }) => row.id === pass.subscriptionId && row.blocker)) pass.blocked = true
  return calls
}

/** The job leaves the queue in the transaction that bills it, so a crash loses neither. */
async function takeJob(engine: Engine, tx: Transaction, lane: Lane, limit: number): Promise<Group[] | null> {
  const queue = queueOf(lane?.name ?? null)
  const ids = await engine.queue.take(tx.sql, queue)
  if (!ids) return null
  const first = ids.splice(0, limit)
  const { taken, left } = inGroups(first, await renewingTogether(engine, tx, first))
  // Later jobs hold the other members of these groups, and would wait for their locks if they ran beside them.
  await engine.queue.add(tx.sql, queue, inJobsOf(first.length - left.length, left), true)
  await engine.queue.add(tx.sql, queue, inJobsOf(limit, ids))
  return taken
}

function inJobsOf(size: number, ids: string[]): string[][] {
  return Array.from({ length: Math.ceil(ids.length / size) }, (_, job) => ids.slice(job * size, (job + 1) * size))
}

/** The end of the period that starts at the next billing date, where that period already has a closed invoice. */
export async function settledPeriods(tx: Transaction, batch: Locked[]): Promise<Map<string, Date>> {
  const ids = batch.map(({ row }) => row.id)
  const starts = batch.map(({ row }) => iso(row.next_billing_at))
  const { rows } = await sql<{ subscription_id: string; period_end: Date }>`
    select invoice.* from unnest(${ids}::text[], ${starts}::text[]) due (id, start), lateral (
      select subscription_id, period_end from invoices
      where subscription_id = due.id and period_start = due.start::timestamptz
        and kind = 'period' and voided_at is null and withdrawn_at is null and status <> 'open'
      limit 1) invoice`.execute(tx.sql)
  return new Map(rows.map((row) => [row.subscription_id, row.period_end]))
}
