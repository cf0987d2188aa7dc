import { DuecycleError, notFound } from '../../../errors.js'
import { type ReportName, reportCsv, shownCells } from '../../../reports/layout.js'
import { savedAs } from '../../download.js'
import { statusOf } from '../../problems.js'
import { Card, type Column, Message, PageHeader, Table } from '../../ui/components.js'
import { label } from '../../ui/format.js'
import { Button, Field, LinkButton } from '../../ui/forms.js'
import { inFormWords } from '../../ui/refusals.js'
import { Freshness, readCached } from '../parts/cached.js'
import { type View, type Visit, withQuery } from '../visit.js'

const REPORTS: Record<ReportName, [title: string, about: string]> = {
  mrr: ['MRR', 'Monthly recurring revenue and its movements.'],
  churn: ['Churn', 'Subscriptions and MRR lost, and net retention.'],
  collections: ['Collections', "Money collected, refunded and disputed, before the gateways' fees."],
  recovery: ['Recovery', 'What became of past-due debt.'],
  agedDebt: ['Aged debt', 'Unpaid invoices by age, now or at the end of the last month asked for.'],
  revenue: ['Revenue', "Invoiced without tax, recognised by the day, and deferred at each month's end."],
  tax: ['Tax', 'Tax by country and rate, less voids and credit notes.'],
  statement: ['Statement', 'Opening receivables, the movements, and closing receivables.'],
  accounts: ['Accounts', 'The trial balance of every ledger account.'],
}

const FILTERS = [
  { name: 'from', label: 'First month', placeholder: 'YYYY-MM' },
  { name: 'to', label: 'Last month', placeholder: 'YYYY-MM' },
  { name: 'currency', label: 'Currency', placeholder: 'All' },
  { name: 'timeZone', label: 'Time zone', placeholder: 'As closed, or UTC' },
]
/** Aged debt calls the last month so. */
const NAMED = [...FILTERS, { name: 'month', label: 'Last month' }]

export async function reportPage(visit: Visit, id: string): Promise<View | Response> {
  const { billing, context, root } = visit
  const name = (id || 'mrr') as ReportName
  const [title, about] = Object.hasOwn(REPORTS, name) ? REPORTS[name] : notFound('report', id)
  const { from, to, currency, timeZone, format } = visit.query
  const filters = { from, to, currency, timeZone }
  const compute = (): Promise<object[]> =>
    name === 'agedDebt' ? billing.reports.agedDebt({ month: to, currency, timeZone }) : billing.reports[name](filters)

  if (format === 'csv') {
    return context.body(reportCsv(name, await compute()), 200, savedAs(`${name}.csv`))
  }
  const cached = await readCached(visit, JSON.stringify([name, filters]), compute).catch((error) => {
    if (error instanceof DuecycleError && statusOf(error) < 500) return error
    throw error
  })
  const fields = FILTERS.filter((field) => name !== 'agedDebt' || field.name !== 'from')
  const body = (
    <>
      <PageHeader title={`${title} report`} about={about}>
        <LinkButton href={withQuery(`${root}/reports/${name}`, { ...filters, format: 'csv' })}>Download CSV</LinkButton>
        <LinkButton href={`${root}/handover`}>Month's handover</LinkButton>
      </PageHeader>
      <nav class="tabs" aria-label="Report">
        {Object.entries(REPORTS).map(([other, [title]]) => (
          <a href={withQuery(`${root}/reports/${other}`, filters)} aria-current={other === name ? 'true' : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <form class="filters">
        {fields.map((field) => (
          <Field {...field} value={visit.query[field.name]} />
        ))}
        <Button look="plain">Show</Button>
      </form>
      {cached instanceof DuecycleError ? (
        <Message tone="bad">{inFormWords(cached.message, NAMED)}</Message>
      ) : (
        <>
          {cached && (
            <Card>
              <Report name={name} report={cached.value} />
            </Card>
          )}
          <Freshness of={cached} />
        </>
      )}
    </>
  )
  return { title: `${title} report`, body, status: cached instanceof DuecycleError ? statusOf(cached) : undefined }
}

function Report({ name, report }: { name: ReportName; report: object[] }) {
  const { header, rows } = shownCells(name, report)
  const columns = header.map((title, index): Column<(typeof rows)[number]> => {
    const isNumber = rows.every((row) => /^-?[\d.]+%?$/.test(row[index] ?? '0'))
    const written = (text: string) =>
      isNumber ? text.replace(/\d+/, (whole) => BigInt(whole).toLocaleString('en')) : text
    const cell = ({ [index]: text }: (string | null)[]) => text && <span class="whole">{written(text)}</span>
    return { title: label(title), kind: isNumber ? 'number' : undefined, cell }
  })
  return <Table name="Figures" rows={rows} columns={columns} empty="Nothing to report." />
}
