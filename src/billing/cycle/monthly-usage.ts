import { sql } from 'kysely'
import type { Period } from '../../calc/periods.js'
import { earliest, latest, sameTime } from '../../calc/time.js'
import { usableInstrument } from '../charges/dunning.js'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { bill, quote } from '../subscriptions/bill.js'
import { claimAll } from '../subscriptions/claim.js'
import { type Locked, presentPeriod } from '../subscriptions/locked.js'
import { loadPricing, type Pricing } from '../subscriptions/pricing.js'
import { usageLines } from '../subscriptions/usage-lines.js'
import { type Closes, markBilled } from '../usage/closing.js'
import { spanAt } from '../usage/stints.js'
import { isInvoicedWithoutInstrument } from './step.js'

/** A restore may have forgotten that a month was paid, so none closes while its money is unplaced. */
export const MAY_CLOSE_MONTH = sql<boolean>`not awaits_placing`

/** Invoices the months of usage that have ended. The retry task then charges them. */
export function closeMonths(engine: Engine, pass: Pass): Promise<boolean> {
  return claimAll(engine, pass, {
    task: 'monthly usage',
    where: (now) => sql`usage_due_at <= ${now} and ${MAY_CLOSE_MONTH}`,
    from: { orderBy: 'usage_due_at', limit: BATCH_SIZE },
    async decide(tx, batch) {
      const rows = batch.map(({ row }) => row)
      const pricing = await loadPricing(engine, tx, rows)
      for (const locked of batch) closeUsageMonth(locked, pricing)
    },
  })
}

/** For a subscription whose `usage_due_at` has come. Like `cycleStep`, it reads nothing. */
export function closeUsageMonth(locked: Locked, pricing: Pricing): void {
  const { row, tx } = locked
  const running = spanAt(row, tx.now)
  const until = running?.isMonth ? latest(running.period.start, row.usage_due_at) : tx.now
  if (!isLeftToRenewal(locked)) billMonths(locked, pricing, until)
  row.usage_due_at = null
}

/** A period's last month goes on the renewal, or the last invoice, if nothing holds that up. */
function isLeftToRenewal({ row }: Locked): boolean {
  const isHeldUp = row.coming || row.scheduled_pause || row.blocker || row.open_period_invoice_id
  const goesOn = row.status === 'active' && row.billing_state === 'current' && !isHeldUp
  return goesOn && row.usage_interval !== null && sameTime(row.usage_due_at, row.next_billing_at)
}

/** One invoice for the months that ended by `until`, and for late usage of earlier ones and of earlier periods. None if nothing is owed. */
export function billMonths(locked: Locked, pricing: Pricing, until: Date, knownPeriod?: Period): void {
  const { engine, row } = locked
  if (!row.metering) return
  const present = presentPeriod(row)
  const presentStart = (present.uncut ?? present).start
  // What an earlier period has left, such as one that a change of interval cut short, must not wait for the renewal.
  const closes: Closes = (start, total) =>
    (start < presentStart && presentStart <= until) ||
    (total !== undefined && total.period_end <= until && pricing.plan(total.plan_id).usage_interval !== null)
  const lines = usageLines(row, pricing, closes)
  markBilled(engine, row, pricing, closes)
  const closedBefore = row.metering.closedUntil ? new Date(row.metering.closedUntil) : null
  row.metering = { ...row.metering, closedUntil: latest(until, closedBefore).toISOString() }
  const starts = lines.flatMap(({ usage }) => (usage ? new Date(usage.periodStart) : []))
  const first = earliest(...starts)
  if (!first) return

  // No two invoices start alike, so a charge that a restore has forgotten finds its own.
  const start = earliest(...starts.filter((time) => !closedBefore || time >= closedBefore)) ?? closedBefore ?? first
  const period = knownPeriod ?? { start: start < until ? start : first, end: until }
  const collection = !usableInstrument(locked) && isInvoicedWithoutInstrument(locked) ? 'invoice' : row.collection
  bill(locked, { kind: 'usage', period }, quote(locked, lines, pricing), pricing.balances, collection)
}
