import { z } from 'zod'
import { type Problem, Problems } from '../reading/problems.js'

/** Each kind of warning, with the heading under which its rows are listed. */
const WARNINGS = {
  overdue: 'Already due: the next run bills these',
  tax_differs: 'Not taxed as in the old system: check the total and the tax',
  no_instrument: 'Cannot be charged until they have an instrument',
  not_configured: 'Name a connector, provisioner or registrar that is not configured',
  no_service_id: 'Have a provisioner but no service id: their first change of state would create a new service',
  billed_elsewhere: 'May also be billed by another system',
  assumed: 'The file does not settle these: check what was taken',
  not_carried: 'Imported, but a part of the row could not be carried over',
  skipped: 'Not imported',
  differs: 'Already here and left as they are, although the file differs',
  advanced: 'Already here: the billing date moves forward, past periods that the old system billed',
  short_row: 'Have fewer cells than the header: the missing ones count as empty',
} as const
export type WarningKind = keyof typeof WARNINGS

const problemList = z.object({
  count: z.int(),
  listed: z.array(z.object({ row: z.int(), column: z.string().nullable(), message: z.string() })),
})
const sums = z.array(z.object({ currency: z.string(), count: z.int(), amount: z.int() }))
export type Sums = z.infer<typeof sums>

const loadReportSchema = z.object({
  dryRun: z.boolean(),
  rows: z.int(),
  imported: z.int(),
  /** Rows that an earlier import brought. */
  existing: z.int(),
  ignoredColumns: z.array(z.string()),
  warnings: z.array(problemList.extend({ kind: z.string(), summary: z.string() })),
  /** Only a dry run returns with errors. */
  errors: problemList,
})
export type LoadReport = z.infer<typeof loadReportSchema>

const importReportSchema = loadReportSchema.extend({
  skipped: z.int(),
  customersCreated: z.int(),
  plansCreated: z.int(),
  statuses: z.record(z.string(), z.int()),
  suspended: z.int(),
  cancelling: z.int(),
  /** Of the active subscriptions imported, per month. */
  recurringRevenue: sums,
  /** One period's price of those that are already due. */
  overdue: sums,
  /** Opening balances that the rows brought. */
  credit: sums,
  /** What concerns the whole file. */
  notes: z.array(z.string()),
})
export type ImportReport = z.infer<typeof importReportSchema>

const creditReportSchema = loadReportSchema.extend({ credit: sums })
export type CreditReport = z.infer<typeof creditReportSchema>

export function addTo(totals: Sums, currency: string, amount: number): void {
  let total = totals.find((some) => some.currency === currency)
  if (!total) {
    total = { currency, count: 0, amount: 0 }
    totals.push(total)
    totals.sort((a, b) => (a.currency < b.currency ? -1 : 1))
  }
  total.count += 1
  total.amount += amount
}

/** What is wrong or unusual in a file. */
export class Findings {
  readonly errors: Problems
  readonly #warnings = new Map<string, Problems>()
  readonly #limit: number

  constructor(limit: number) {
    this.errors = new Problems(limit)
    this.#limit = limit
  }

  warn(kind: WarningKind, problem: Problem): void {
    const problems = this.#warnings.get(kind) ?? new Problems(this.#limit)
    this.#warnings.set(kind, problems)
    problems.add(problem)
  }

  summary(): Pick<LoadReport, 'warnings' | 'errors'> {
    const warnings = Object.entries(WARNINGS).flatMap(([kind, summary]) => {
      const problems = this.#warnings.get(kind)
      return problems ? { kind, summary, count: problems.count, listed: problems.listed } : []
    })
    return { warnings, errors: { count: this.errors.count, listed: this.errors.listed } }
  }
}
