import type { z } from 'zod'
import { type Cell, csvLines, fields } from '../files/export/formats.js'
import { agedDebtRowSchema } from './aged-debt.js'
import { accountRowSchema, collectionsRowSchema, statementRowSchema } from './books.js'
import { churnRowSchema, mrrRowSchema } from './mrr.js'
import { recoveryRowSchema } from './recovery.js'
import { revenueRowSchema } from './revenue.js'
import { taxRowSchema } from './tax.js'
import { money, percentage } from './totals.js'

/** By the name of the library's method. */
export const ROW_SCHEMAS = {
  mrr: mrrRowSchema,
  churn: churnRowSchema,
  collections: collectionsRowSchema,
  recovery: recoveryRowSchema,
  agedDebt: agedDebtRowSchema,
  revenue: revenueRowSchema,
  tax: taxRowSchema,
  statement: statementRowSchema,
  accounts: accountRowSchema,
}
export type ReportName = keyof typeof ROW_SCHEMAS

/** A report as cells under a header, with money in major units. */
export function layOut(name: ReportName, report: object[]) {
  const shape = Object.entries<z.ZodType>(ROW_SCHEMAS[name].shape)
  const { header, rows } = fields(shape.map(([field, schema]) => (schema === money ? `$${field}` : field)).join(' '))
  return { header, rows: rows(report), isPercentage: shape.map(([, schema]) => schema === percentage) }
}

/** For people to read: percentages have their sign, and columns that are empty throughout are left out. */
export function shownCells(name: ReportName, report: object[]) {
  const { header, rows, isPercentage } = layOut(name, report)
  const isFilled = (_: unknown, index: number) => rows.some((row) => row[index] !== null)
  const written = (cell: Cell, index: number) =>
    cell === null ? null : isPercentage[index] ? `${Number(cell).toFixed(2)}%` : String(cell)
  return { header: header.filter(isFilled), rows: rows.map((row) => row.map(written).filter(isFilled)) }
}

export function reportCsv(name: ReportName, report: object[]): string {
  const { header, rows } = layOut(name, report)
  return csvLines([header, ...rows])
}
