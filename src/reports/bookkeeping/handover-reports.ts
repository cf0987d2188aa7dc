import type { Engine } from '../../billing/engine/engine.js'
import { agedDebtReport } from '../aged-debt.js'
import { accountsReport, collectionsReport, statementReport } from '../books.js'
import { type ReportName, reportCsv } from '../layout.js'
import { revenueReport } from '../revenue.js'
import { taxReport } from '../tax.js'

interface OneMonth {
  from: string
  to: string
  timeZone: string
}

export interface ReportFile {
  name: string
  /** For the cover note. */
  about: string
  content: string
}

interface Report extends Omit<ReportFile, 'content'> {
  write(engine: Engine, month: OneMonth): Promise<string>
}

const asCsv =
  (name: ReportName, report: (engine: Engine, month: OneMonth) => Promise<object[]>): Report['write'] =>
  async (engine, month) =>
    reportCsv(name, await report(engine, month))

const debtors = (engine: Engine, { to, timeZone }: OneMonth) =>
  agedDebtReport(engine, { month: to, timeZone, byCustomer: true })

/** A further file in the archive is one more row here. */
const REPORTS: Report[] = [
  { name: 'accounts.csv', about: 'The trial balance', write: asCsv('accounts', accountsReport) },
  { name: 'tax.csv', about: 'Tax by country and rate', write: asCsv('tax', taxReport) },
  { name: 'statement.csv', about: 'Receivables, from opening to closing', write: asCsv('statement', statementReport) },
  { name: 'aged-debt.csv', about: "What each customer owed at the month's end", write: asCsv('agedDebt', debtors) },
  { name: 'revenue.csv', about: 'Revenue invoiced, recognised and deferred', write: asCsv('revenue', revenueReport) },
  { name: 'collections.csv', about: 'Money in and out', write: asCsv('collections', collectionsReport) },
]

export async function reportFiles(engine: Engine, month: OneMonth): Promise<ReportFile[]> {
  const files: ReportFile[] = []
  for (const { name, about, write } of REPORTS) files.push({ name, about, content: await write(engine, month) })
  return files
}
