import { type ReportName, shownCells } from '../reports/layout.js'
import { label } from '../server/ui/format.js'
import { table } from './table.js'

export function reportTable(name: ReportName, report: object[]): string {
  const { header, rows } = shownCells(name, report)
  return rows.length === 0 ? 'Nothing to report.' : table(header.map(label), rows)
}
