import type { Child } from 'hono/jsx'
import type { ExchangeRate } from '../../../billing/vat/exchange-rates.js'
import { DuecycleError } from '../../../errors.js'
import { csvLines, type fields } from '../../../files/export/formats.js'
import type { EcSales } from '../../../reports/vat/ec-sales.js'
import type { OneStopShop } from '../../../reports/vat/one-stop-shop.js'
import { caveatsOf, EC_SALES_CELLS, ONE_STOP_SHOP_CELLS } from '../../../reports/vat/rows.js'
import { describeThreshold } from '../../../reports/vat/threshold.js'
import { savedAs } from '../../download.js'
import { statusOf } from '../../problems.js'
import { Badge, Card, type Column, Facts, Message, PageHeader, Table } from '../../ui/components.js'
import { day, money } from '../../ui/format.js'
import { Button, Field, LinkButton } from '../../ui/forms.js'
import { inFormWords } from '../../ui/refusals.js'
import { setExchangeRate } from '../actions/vat.js'
import { Freshness, readCached } from '../parts/cached.js'
import { ActionButton } from '../parts/links.js'
import { pageOf } from '../parts/tables.js'
import { useVisit, type View, type Visit, withQuery } from '../visit.js'
import { listing } from './listing.js'

const PAGES = { '/vat': 'One-stop shop', '/vat/ec-sales': 'EC sales list', '/vat/exchange-rates': 'Exchange rates' }
type Path = keyof typeof PAGES

const QUARTER = { name: 'quarter', label: 'Quarter', placeholder: 'YYYY-Q1' }
const TIME_ZONE = { name: 'timeZone', label: 'Time zone', placeholder: 'UTC' }

function VatTabs({ chosen }: { chosen: Path }) {
  const { root } = useVisit()
  return (
    <nav class="tabs" aria-label="VAT">
      {Object.entries(PAGES).map(([path, title]) => (
        <a href={root + path} aria-current={path === chosen ? 'true' : undefined}>
          {title}
        </a>
      ))}
    </nav>
  )
}

interface Return<Report> {
  path: Path
  about: string
  filters: (typeof QUARTER)[]
  cells: ReturnType<typeof fields>
  compute(query: Record<string, string | undefined>): Promise<Report>
  show(report: Report): Child
}

async function returnPage<Report extends OneStopShop | EcSales>(
  visit: Visit,
  { path, about, filters, cells, compute, show }: Return<Report>,
): Promise<View | Response> {
  const title = PAGES[path]
  const query = Object.fromEntries(filters.map(({ name }) => [name, visit.query[name]]))
  if (visit.query.format === 'csv') {
    const csv = csvLines([cells.header, ...cells.rows((await compute(query)).rows)])
    return visit.context.body(csv, 200, savedAs(`${title.toLowerCase().replaceAll(' ', '-')}.csv`))
  }
  const cached = await readCached(visit, JSON.stringify([path, query]), () => compute(query)).catch((error) => {
    if (error instanceof DuecycleError && statusOf(error) < 500) return error
    throw error
  })
  const isRefused = cached instanceof DuecycleError
  const body = (
    <>
      <PageHeader title={title} about={about}>
        {!isRefused && (
          <LinkButton href={withQuery(visit.root + path, { ...query, format: 'csv' })}>Download CSV</LinkButton>
        )}
      </PageHeader>
      <VatTabs chosen={path} />
      <form class="filters">
        {filters.map((field) => (
          <Field {...field} value={query[field.name]} />
        ))}
        <Button look="plain">Show</Button>
      </form>
      {isRefused ? (
        <Message tone="bad">{inFormWords(cached.message, filters)}</Message>
      ) : (
        <>
          {cached && caveatsOf(cached.value).map((caveat) => <Message tone="warn">{caveat}</Message>)}
          {cached && <div class="stack">{show(cached.value)}</div>}
          <Freshness of={cached} />
        </>
      )}
    </>
  )
  return { title, body, status: isRefused ? statusOf(cached) : undefined }
}

type ReturnRow = OneStopShop['rows'][number]

const RETURN_COLUMNS: Column<ReturnRow>[] = [
  { title: 'Country', cell: ({ country }) => country },
  { title: 'Rate', kind: 'number', cell: ({ percent }) => `${percent}%` },
  { title: 'Net', kind: 'number', cell: ({ net, currency }) => money(net, currency) },
  { title: 'VAT', kind: 'number', cell: ({ vat, currency }) => money(vat, currency) },
]

export async function oneStopShopPage(visit: Visit): Promise<View | Response> {
  const threshold = visit.engine.policy.vat?.belowThreshold && (await visit.billing.vat.threshold())
  return returnPage(visit, {
    path: '/vat',
    about: "Other member states' VAT that was charged in a quarter. Left blank, that is the last one that has ended.",
    filters: [QUARTER, { name: 'currency', label: 'Currency', placeholder: 'EUR' }, TIME_ZONE],
    cells: ONE_STOP_SHOP_CELLS,
    compute: (query) => visit.billing.vat.oneStopShop(query),
    show({ quarter, rows, vatDue, currency }) {
      const sales = rows.filter((row) => row.quarter === quarter)
      const corrections = rows.filter((row) => row.quarter !== quarter)
      const corrected: Column<ReturnRow> = { title: 'Quarter', cell: (row) => <span class="whole">{row.quarter}</span> }
      return (
        <>
          {threshold && (
            <Message tone={threshold.state === 'below' ? 'info' : 'warn'}>{describeThreshold(threshold)}.</Message>
          )}
          <Card title={`Sales in ${quarter}`}>
            <Table name="Sales" rows={sales} columns={RETURN_COLUMNS} empty="Nothing to report." />
          </Card>
          {corrections.length > 0 && (
            <Card title="Corrections of earlier quarters">
              <Table name="Corrections" rows={corrections} columns={[corrected, ...RETURN_COLUMNS]} />
            </Card>
          )}
          {vatDue !== null && (
            <Card>
              <Facts of={{ 'VAT due': <strong>{money(vatDue, currency)}</strong> }} />
            </Card>
          )}
        </>
      )
    },
  })
}

const LIST_COLUMNS: Column<EcSales['rows'][number]>[] = [
  {
    title: 'VAT id',
    cell: ({ vatId, country }) => (
      <>
        <code>{vatId}</code> {!country && <Badge tone="bad">Malformed</Badge>}
      </>
    ),
  },
  { title: 'Name', kind: 'minor', cell: ({ name }) => name },
  { title: 'Services', kind: 'number', cell: ({ net, currency }) => money(net, currency) },
]

export function ecSalesPage(visit: Visit): Promise<View | Response> {
  return returnPage(visit, {
    path: '/vat/ec-sales',
    about: 'Services under reverse charge, by VAT id. Left blank, the period is the last quarter that has ended.',
    filters: [QUARTER, { name: 'month', label: 'Or month', placeholder: 'YYYY-MM' }, TIME_ZONE],
    cells: EC_SALES_CELLS,
    compute: (query) => visit.billing.vat.ecSales(query),
    show: ({ period, rows }) => (
      <Card title={`Sales in ${period}`}>
        <Table name="Sales" rows={rows} columns={LIST_COLUMNS} empty="Nothing to report." />
      </Card>
    ),
  })
}

export async function exchangeRatesPage(visit: Visit): Promise<View> {
  const { limit, cursor } = pageOf(visit)
  const { data, nextCursor } = await visit.billing.exchangeRates.list({ limit, cursor })
  const columns: Column<ExchangeRate>[] = [
    { title: 'Day', cell: ({ date }) => day(date) },
    { title: 'Currency', cell: ({ currency }) => currency },
    { title: 'For one euro', kind: 'number', cell: ({ rate }) => rate },
    { title: 'Source', kind: 'minor', cell: ({ source }) => (source === 'ecb' ? 'ECB' : 'By hand') },
  ]
  return listing({
    title: 'Exchange rates',
    about: (
      <>
        For stating VAT in the home currency. <code>duecycle exchange-rates import</code> loads the ECB's.
      </>
    ),
    button: <ActionButton action={setExchangeRate} look="primary" />,
    filters: <VatTabs chosen="/vat/exchange-rates" />,
    table: <Table name="Exchange rates" rows={data} columns={columns} />,
    next: nextCursor,
  })
}
