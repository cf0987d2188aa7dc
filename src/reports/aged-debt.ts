import { sql } from 'kysely'
import { z } from 'zod'
import type { Engine } from '../billing/engine/engine.js'
import * as field from '../billing/input/fields.js'
import { parse } from '../billing/input/parse.js'
import { earliest } from '../calc/time.js'
import { entriesOn } from './books.js'
import { overMonths, reportQuery } from './months.js'
import { money, monthRow } from './totals.js'

export const agedDebtQuery = reportQuery.pick({ currency: true, timeZone: true }).extend({
  /** The debt as it stood at this month's end. Left out: as it stands now. */
  month: field.month.optional(),
  byCustomer: z.boolean().default(false),
})

export const agedDebtRowSchema = monthRow.extend({
  /** Null unless `byCustomer` was asked for. */
  customerId: z.string().nullable(),
  invoices: z.int(),
  notDue: money,
  upTo30Days: money,
  upTo60Days: money,
  upTo90Days: money,
  over90Days: money,
  total: money,
})
type AgedDebtRow = z.infer<typeof agedDebtRowSchema>

/** Read from the ledger, since an invoice's own columns tell only how it stands today. The largest debtor comes first. */
export async function agedDebtReport(
  engine: Engine,
  input: z.input<typeof agedDebtQuery> = {},
): Promise<AgedDebtRow[]> {
  const { month: to, byCustomer, ...query } = parse(agedDebtQuery, input)
  return overMonths(engine, { ...query, to }, async (tx, months) => {
    const asAt = earliest(tx.now, months.end)
    const aged = (days: unknown) => sql`coalesce(sum(owed) filter (where ${days}), 0)::bigint`
    const { rows } = await sql<AgedDebtRow>`
      with debts as (
        select number, currency, customer_id, owed, ceil(extract(epoch from ${asAt}::timestamptz - due_at) / 86400) as days
        from (
          select invoice_id as id, sum(amount) as owed from ${entriesOn('receivable', months)}
          group by 1 having sum(amount) <> 0) unpaid
        join invoices using (id))
      select ${months.names.at(-1)}::text as month, currency, ${byCustomer ? sql`customer_id` : sql`null`} as "customerId",
        count(distinct number) as invoices, ${aged(sql`days <= 0`)} as "notDue", ${aged(sql`days between 1 and 30`)} as "upTo30Days",
        ${aged(sql`days between 31 and 60`)} as "upTo60Days", ${aged(sql`days between 61 and 90`)} as "upTo90Days",
        ${aged(sql`days > 90`)} as "over90Days", sum(owed)::bigint as total
      from debts group by 2, 3 order by currency, total desc, 3`.execute(tx.sql)
    return rows
  })
}
