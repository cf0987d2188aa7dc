import { z } from 'zod'
import { anyOf } from '../../db/any-of.js'
import { violates } from '../../db/failures.js'
import type { UsageEventRow } from '../../db/rows/usage.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { loadPlans } from '../catalog/plan-lookup.js'
import { type Engine, transact } from '../engine/engine.js'
import { isSubscription } from '../input/one-off-ids.js'
import { parse } from '../input/parse.js'
import { addToTotals } from './count.js'
import {
  type Filed,
  filer,
  METERED_COLUMNS,
  type Metered,
  RefusedEvent,
  type Reported,
  refuseIfDifferent,
  usageEventInput,
} from './filing.js'
import { plansOf } from './stints.js'

const MAX_BATCH = 10_000

export const usageBatchInput = z.array(usageEventInput).max(MAX_BATCH)

export const usageReceiptSchema = z.object({
  recorded: z.int(),
  /** Events whose id had already been counted. */
  duplicates: z.int(),
})
export type UsageReceipt = z.infer<typeof usageReceiptSchema>

/** Stores all of a batch or none of it. Sending one again is safe. */
export async function recordUsage(engine: Engine, input: z.input<typeof usageBatchInput>): Promise<UsageReceipt> {
  if (Array.isArray(input) && input.length > MAX_BATCH) {
    throw new DuecycleError('limit_exceeded', `A batch may have at most ${MAX_BATCH} usage events`)
  }
  return recordBatch(engine, parse(usageBatchInput, input))
}

export async function recordBatch(engine: Engine, batch: Reported[]): Promise<UsageReceipt> {
  if (batch.length === 0) return { recorded: 0, duplicates: 0 }
  const attempt = () =>
    transact(engine, async (tx) => {
      const { filed, plan } = await storeNewEvents(tx, batch)
      await addToTotals(engine, tx, filed, plan)
      return { recorded: filed.length, duplicates: batch.length - filed.length }
    })
  return attempt().catch((error) => {
    // Another subscription's batch took one of the ids meanwhile. The second attempt sees which, and names it.
    if (violates(error, 'usage_event_counts_once')) return attempt()
    throw error
  })
}

/** What `recordBatch` would do with each event as things stand, storing nothing. It does not add up amounts. */
export function previewBatch(engine: Engine, batch: Reported[]): Promise<('new' | 'duplicate' | RefusedEvent)[]> {
  return engine.db.snapshot(async (tx) => {
    const { file } = await fileOnce(tx, batch, await subscriptionsOf(tx, batch).execute())
    return batch.map((reported) => {
      try {
        return file(reported) ? 'new' : 'duplicate'
      } catch (error) {
        if (error instanceof RefusedEvent) return error
        throw error
      }
    })
  })
}

function subscriptionsOf(tx: Transaction, batch: Reported[]) {
  const ids = new Set(batch.map(({ subscriptionId }) => subscriptionId))
  return tx.sql.selectFrom('subscriptions').select(METERED_COLUMNS).where('id', '=', anyOf(ids)).where(isSubscription)
}

/** The row lock orders the batch before or after the closing of a period, and before or after its own repeat. */
async function storeNewEvents(tx: Transaction, batch: Reported[]) {
  const rows = await subscriptionsOf(tx, batch).orderBy('id').forNoKeyUpdate().execute()
  await tx.readClock()
  const { file, plan } = await fileOnce(tx, batch, rows)
  const filed = batch.flatMap((reported) => file(reported) ?? [])
  for (const { event } of filed) tx.insert('usage_events', event)
  await startMetering(tx, filed)
  await invoiceAgain(tx, filed)
  await closeMonthsAgain(tx, filed)
  return { filed, plan }
}

/** Usage that comes after the last invoice gets another. */
async function invoiceAgain(tx: Transaction, filed: Filed[]): Promise<void> {
  const ids = new Set(filed.flatMap(({ row }) => (row.ended_at && !row.last_invoice_at ? row.id : [])))
  if (ids.size === 0) return
  await tx.sql.updateTable('subscriptions').set({ last_invoice_at: tx.now }).where('id', '=', anyOf(ids)).execute()
}

/** A subscription that has left its monthly plan closes no more months by itself. */
async function closeMonthsAgain(tx: Transaction, filed: Filed[]): Promise<void> {
  const idle = filed.filter(({ row, span }) => span.isMonth && !row.usage_due_at && !row.ended_at)
  for (const [id, end] of new Map(idle.map(({ row, span }) => [row.id, span.period.end]))) {
    await tx.sql.updateTable('subscriptions').set({ usage_due_at: end }).where('id', '=', id).execute()
  }
}

/** An event can come for a first plan with meters that is only scheduled. It is owed even if that never applies. */
async function startMetering(tx: Transaction, filed: Filed[]): Promise<void> {
  const ids = new Set(filed.flatMap(({ row }) => (row.metering ? [] : row.id)))
  if (ids.size === 0) return
  const metering = { phases: [], begun: [] }
  await tx.sql.updateTable('subscriptions').set({ metering }).where('id', '=', anyOf(ids)).execute()
}

/** `file` gives null for a repeat, which is known as one even if it would now be refused. */
async function fileOnce(tx: Transaction, batch: Reported[], rows: Metered[]) {
  const plan = await loadPlans(tx.sql, rows.flatMap(plansOf))
  const fileNew = filer(rows, plan, tx.now)
  const stored = await tx.sql
    .selectFrom('usage_events')
    .selectAll()
    .where('id', '=', anyOf(batch.map(({ id }) => id)))
    .execute()
  const counted = new Map<string, UsageEventRow>(stored.map((event) => [event.id, event]))
  const file = (reported: Reported): Filed | null => {
    const first = counted.get(reported.id)
    if (first) {
      refuseIfDifferent(reported, first)
      return null
    }
    const filed = fileNew(reported)
    counted.set(reported.id, filed.event)
    return filed
  }
  return { file, plan }
}
