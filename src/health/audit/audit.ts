import { sql } from 'kysely'
import { z } from 'zod'
import type { Engine } from '../../billing/engine/engine.js'
import * as field from '../../billing/input/fields.js'
import type { Transaction } from '../../db/transaction.js'
import type { Check } from './check.js'
import { CHECKS } from './checks/index.js'

export const MAX_NAMED_ROWS = 100

const findingSchema = z.object({
  check: z.string(),
  message: z.string(),
  /** The first hundred. */
  ids: z.array(z.string()),
  count: z.int(),
})
export type Finding = z.infer<typeof findingSchema>

export const auditReportSchema = z.object({
  ok: z.boolean(),
  at: field.isoTime,
  /** How many rules were checked. */
  checks: z.int(),
  findings: z.array(findingSchema),
  /** What an earlier release left behind against a rule that it did not have. It fails nothing. */
  warnings: z.array(findingSchema),
  /** Money that paid no invoice. It is correctly booked, so it fails nothing. The oldest hundred are named. */
  surplus: z.object({
    count: z.int(),
    payments: z.array(z.object({ id: z.string(), customerId: z.string(), amount: z.int(), currency: z.string() })),
  }),
})
export type AuditReport = z.infer<typeof auditReportSchema>

/** Checks the whole database in one read-only snapshot. It takes no row lock, so billing goes on meanwhile. */
export function audit(engine: Engine): Promise<AuditReport> {
  return engine.db.snapshot(async (tx) => {
    const findings: Finding[] = []
    const warnings: Finding[] = []
    let mayLoop: boolean | undefined
    for (const check of CHECKS) {
      if (mayLoop !== Boolean(check.looksUp)) {
        mayLoop = Boolean(check.looksUp)
        // Most checks read whole tables. Just after an import, stale statistics would pick a loop over them instead.
        await sql`set local enable_nestloop = ${sql.lit(mayLoop)}`.execute(tx.sql)
      }
      for (const { inherited, ids, count } of await offendersOf(check, tx, engine)) {
        const list = inherited ? warnings : findings
        list.push({ check: check.name, message: check.message, ids, count })
      }
    }
    const surplus = await listSurplus(tx)
    return { ok: findings.length === 0, at: tx.now.toISOString(), checks: CHECKS.length, findings, warnings, surplus }
  })
}

async function offendersOf(check: Check, tx: Transaction, engine: Engine) {
  const query = await check.offenders(tx, engine)
  const offenders = check.isNewRule
    ? sql`select id::text, coalesce(max(at) <= (select upgraded_at from installation), false) as inherited
        from (${query}) offender (id, at) group by 1`
    : sql`select distinct id::text, false as inherited from (${query}) offender (id)`
  const { rows } = await sql<{ inherited: boolean; ids: string[]; count: number }>`
    select inherited, (array_agg(id order by id collate "C"))[:${sql.lit(MAX_NAMED_ROWS)}] as ids, count(*)
    from (${offenders}) offenders group by 1`.execute(tx.sql)
  return rows
}

async function listSurplus(tx: Transaction): Promise<AuditReport['surplus']> {
  const { rows } = await sql<AuditReport['surplus']['payments'][number] & { count: number }>`
    select id, customer_id as "customerId", surplus as amount, currency, count(*) over () as count
    from payment_flags join payments using (id) where surplus > 0
    order by seq limit ${MAX_NAMED_ROWS}`.execute(tx.sql)
  return { count: rows[0]?.count ?? 0, payments: rows.map(({ count: _, ...payment }) => payment) }
}
