import { anyOf } from '../../db/any-of.js'
import type { PlanRow } from '../../db/rows/catalog.js'
import type { Sql } from '../../db/transaction.js'
import { notFound } from '../../errors.js'

export type PlanLookup = (id: string) => PlanRow

export async function loadPlans(db: Sql, ids: Iterable<string>): Promise<PlanLookup> {
  const rows = await db
    .selectFrom('plans')
    .selectAll()
    .where('id', '=', anyOf(new Set(ids)))
    .execute()
  const plans = new Map(rows.map((plan) => [plan.id, plan]))
  return (id) => plans.get(id) ?? notFound('plan', id)
}
