import { layOut, type ReportName } from '../reports/layout.js'
import { label } from '../server/ui/format.js'
import { table } from './table.js'

/** A report for the terminal. Columns that are empty throughout are left out. */
export function reportTable(name: ReportName, report: object[]): string {
  const { header, rows, isPercentage } = layOut(name, report)
  if (rows.length === 0) return 'Nothing to report.'
  const columns = [...header.entries()].filter(([index]) => rows.some((row) => row[index] !== null))
  const cells = rows.map((row) =>
    columns.map(([index]) => {
      if (row[index] === null) return null
      return isPercentage[index] ? `${Number(row[index]).toFixed(2)}%` : String(row[index])
    }),
  )
  return table(
    columns.map(([, column]) => label(column)),
    cells,
  )
}
