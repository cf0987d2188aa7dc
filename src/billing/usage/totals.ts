import { sql } from 'kysely'
import type { Period } from '../../calc/periods.js'
import { costOf } from '../../calc/tiers.js'
import { anyOf } from '../../db/any-of.js'
import type { PlanRow } from '../../db/rows/catalog.js'
import type { Filing, Meter, UsageTotalRow } from '../../db/rows/usage.js'
import type { Transaction } from '../../db/transaction.js'
import { isTrial, type Timeline } from './stints.js'

export function meterOf(plan: PlanRow, key: string): Meter | undefined {
  return plan.meters.find((meter) => meter.key === key)
}

/** Usage in a trial is counted, and free. */
export function amountOf(
  row: Pick<Timeline, 'trial_ends_at'>,
  meter: Meter,
  total: Pick<UsageTotalRow, 'period_start' | 'quantity'>,
): number {
  return isTrial(row, total.period_start) ? 0 : costOf(meter, total.quantity)
}

/** A total as it stands before its first event. Its id is blank until it is stored. */
export function emptyTotal(row: Timeline, planId: string, period: Period, meter: Meter): UsageTotalRow {
  return {
    id: '',
    subscription_id: row.id,
    period_start: period.start,
    period_end: period.end,
    plan_id: planId,
    meter: meter.key,
    quantity: '0',
    last_at: null,
    amount: amountOf(row, meter, { period_start: period.start, quantity: '0' }),
    billed_quantity: '0',
    billed_amount: 0,
    unbilled: true,
    threshold: 0,
  }
}

export const amountOwed = (total: UsageTotalRow) => total.amount - total.billed_amount

/** For two of one subscription. */
export function isSameTotal(a: Filing, b: Filing): boolean {
  return a.meter === b.meter && a.plan_id === b.plan_id && a.period_start.getTime() === b.period_start.getTime()
}

/** The totals that one transaction works with. Changes to them are written at its commit. */
export class Totals {
  readonly #tx: Transaction
  readonly #bySubscription = new Map<string, UsageTotalRow[]>()

  constructor(tx: Transaction) {
    this.#tx = tx
  }

  get now(): Date {
    return this.#tx.now
  }

  /** Reads neither events nor settled periods, so it takes no longer as they pile up. With no ids it reads nothing. */
  async loadUnbilled(subscriptionIds: string[]): Promise<this> {
    if (subscriptionIds.length === 0) return this
    const totals = this.#tx.sql.selectFrom('usage_totals').selectAll()
    this.#keep(
      await totals.where('subscription_id', '=', anyOf(subscriptionIds)).where(sql<boolean>`unbilled`).execute(),
    )
    return this
  }

  /** Adds those of the named totals that exist and are not here yet. */
  async load(wanted: readonly Filing[]): Promise<this> {
    const missing = wanted.filter((filing) => !this.find(filing))
    if (missing.length === 0) return this
    const keys = missing.map(({ subscription_id, period_start, plan_id, meter }) =>
      JSON.stringify({ subscription_id, period_start, plan_id, meter }),
    )
    const { rows } = await sql<UsageTotalRow>`
      select total.* from json_populate_recordset(null::usage_totals, ${`[${[...new Set(keys)]}]`}::text::json) wanted,
      lateral (
        select * from usage_totals where (subscription_id, period_start, plan_id, meter)
          = (wanted.subscription_id, wanted.period_start, wanted.plan_id, wanted.meter)
        limit 1) total`.execute(this.#tx.sql)
    this.#keep(rows)
    return this
  }

  of(subscriptionId: string): readonly UsageTotalRow[] {
    return this.#bySubscription.get(subscriptionId) ?? []
  }

  find(filing: Filing): UsageTotalRow | undefined {
    return this.of(filing.subscription_id).find((total) => isSameTotal(total, filing))
  }

  planIds(): string[] {
    return [...this.#bySubscription.values()].flat().map((total) => total.plan_id)
  }

  store(total: UsageTotalRow, id: string): UsageTotalRow {
    total.id = id
    this.#list(this.#tx.insert('usage_totals', total))
    return total
  }

  #keep(rows: UsageTotalRow[]): void {
    this.#tx.track('usage_totals', rows)
    for (const row of rows) this.#list(row)
  }

  #list(total: UsageTotalRow): void {
    this.#bySubscription.set(total.subscription_id, [...this.of(total.subscription_id), total])
  }
}
