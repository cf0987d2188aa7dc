import type { Child, PropsWithChildren } from 'hono/jsx'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { sumOf } from '../../../calc/money.js'
import type { Status } from '../../../health/status.js'
import { type Figures, nextRenewals, readFigures } from '../../../support/overview/overview.js'
import { type Names, namesIn } from '../../../support/search/names.js'
import { Badge, Card, type Column, Day, Empty, Facts, Message, PageHeader, Table } from '../../ui/components.js'
import { counted, money, relative } from '../../ui/format.js'
import { Freshness, readCached } from '../parts/cached.js'
import { Chart } from '../parts/chart.js'
import { titleOfKind } from '../parts/guides.js'
import { CustomerLink, Link, SubscriptionLink, Tabs } from '../parts/links.js'
import { listPriceOf } from '../parts/price.js'
import { useVisit, type View, type Visit } from '../visit.js'

const RENEWALS_SHOWN = 7

export async function overviewPage(visit: Visit): Promise<View> {
  const { engine, query } = visit
  const cached = await readCached(visit, 'overview', () => readFigures(engine))
  const renewals = await nextRenewals(engine, RENEWALS_SHOWN)
  const names = await namesIn(engine, renewals)
  const currencies = cached?.value.currencies ?? []
  const currency = currencies.find((code) => code === query.currency) ?? currencies[0]
  const body = (
    <>
      <PageHeader title="Overview">
        {currencies.length > 1 && (
          <Tabs name="currency" label="Currency" tabs={currencies.map((code) => [code, code])} chosen={currency} />
        )}
      </PageHeader>
      {cached && <Waiting counts={cached.value.status.attention} />}
      {cached && currency && <Charts figures={cached.value} currency={currency} />}
      {cached && !currency && (
        <Card>
          <Empty>
            Nothing has been billed yet. Start with <Link to="/plans">a plan</Link> and{' '}
            <Link to="/customers">a customer</Link>, or run <code>duecycle import</code>.
          </Empty>
        </Card>
      )}
      <Freshness of={cached} />
      <div class="split">
        <Renewals rows={renewals} names={names} />
        <div class="stack">
          {cached && <Subscribers status={cached.value.status} />}
          <Health status={cached?.value.status} />
        </div>
      </div>
    </>
  )
  return { title: 'Overview', body }
}

function Waiting({ counts }: { counts: Status['attention'] }) {
  const kinds = Object.entries(counts)
  const total = sumOf(kinds, ([, count]) => count)
  if (total === 0) return null
  return (
    <Message tone="warn">
      <Link to="/attention">
        <strong>{`${counted(total, 'item')} ${total === 1 ? 'needs' : 'need'} attention`}</strong>
      </Link>{' '}
      {kinds.map(([kind, count]) => ` · ${titleOfKind(kind)} (${count.toLocaleString('en')})`)}
    </Message>
  )
}

function Charts({ figures, currency }: { figures: Figures; currency: string }) {
  const inCurrency = <Row extends { currency: string }>(rows: Row[]) => rows.filter((row) => row.currency === currency)
  const [mrr, collections, recovery] = [
    inCurrency(figures.mrr),
    inCurrency(figures.collections),
    inCurrency(figures.recovery),
  ]
  const busy = [...mrr.filter((row) => row.opening || row.closing), ...collections.filter((row) => row.net)]
  const first = busy.map((row) => row.month).sort()[0] ?? ''
  const months = [...new Set([...mrr, ...collections].map((row) => row.month))].sort().filter((month) => month >= first)
  const monthly = <Row extends { month: string }>(rows: Row[], pick: (row: Row) => number) =>
    months.map((month) => sumOf(rows, (row) => (row.month === month ? pick(row) : 0)))
  const sum = (amount = 0) => money(amount, currency)

  const growth = (mrr.at(-1)?.closing ?? 0) - (mrr.at(-1)?.opening ?? 0)
  const collected = monthly(collections, (row) => row.net)
  const [fell, recovered] = [monthly(recovery, (row) => row.fellPastDue), monthly(recovery, (row) => row.recovered)]
  const owed = (recovery[0]?.opening ?? 0) + sumOf(fell, Number)
  const frame = { months, currency }
  return (
    <div class="grid figures">
      <Figure
        title="Monthly recurring revenue"
        report={`mrr?currency=${currency}`}
        value={sum(mrr.at(-1)?.closing)}
        note={`${growth < 0 ? 'Down' : 'Up'} ${sum(Math.abs(growth))} this month`}
      >
        <Chart {...frame} series={[{ name: 'MRR', look: 'area', amounts: monthly(mrr, (row) => row.closing) }]} />
      </Figure>
      <Figure
        title="Collected this month"
        report={`collections?currency=${currency}`}
        value={sum(collected.at(-1))}
        note="Less refunds and disputes"
      >
        <Chart {...frame} series={[{ name: 'collected', look: 'bar', amounts: collected }]} />
      </Figure>
      <Figure
        title="Recovered"
        report={`recovery?currency=${currency}`}
        value={sum(sumOf(recovered, Number))}
        note={owed > 0 ? `Of ${sum(owed)} past due in these months` : 'Nothing fell past due'}
      >
        <Chart
          {...frame}
          series={[
            { name: 'fell past due', look: 'faint-bar', amounts: fell },
            { name: 'recovered', look: 'bar', amounts: recovered },
          ]}
        />
      </Figure>
    </div>
  )
}

function Figure(props: PropsWithChildren<{ title: string; report: string; value: string; note: string }>) {
  return (
    <Card title={props.title} aside={<Link to={`/reports/${props.report}`}>Report</Link>}>
      <div>
        <p class="figure">{props.value}</p>
        <small>{props.note}</small>
      </div>
      {props.children}
    </Card>
  )
}

function Renewals({ rows, names }: { rows: Subscription[]; names: Names }) {
  const columns: Column<Subscription>[] = [
    { title: 'Customer', cell: (row) => <CustomerLink of={row} names={names} /> },
    { title: 'Subscription', cell: ({ id }) => <SubscriptionLink id={id} names={names} /> },
    { title: 'Price', kind: 'minor', cell: listPriceOf },
    {
      title: 'Renews',
      kind: 'number',
      cell: ({ nextBillingAt, timeZone }) => nextBillingAt && <Day at={nextBillingAt} timeZone={timeZone} />,
    },
  ]
  return (
    <Card title="Renews next">
      <Table name="Next renewals" rows={rows} columns={columns} empty="Nothing is set to renew." />
    </Card>
  )
}

function Subscribers({ status: { subscriptions, pastDue, suspended } }: { status: Status }) {
  const count = (show: string, number: number): Child => (
    <Link to={`/subscriptions?show=${show}`}>{number.toLocaleString('en')}</Link>
  )
  const facts = {
    Active: count('active', subscriptions.active),
    'On trial': count('trialing', subscriptions.trialing),
    'Past due': count('past_due', pastDue),
    Suspended: count('suspended', suspended),
  }
  return (
    <Card title="Subscriptions">
      <Facts of={facts} />
    </Card>
  )
}

function Health({ status }: { status: Status | undefined }) {
  const { isWorking, lastRunAt, now } = useVisit().installation
  const facts = {
    'Last pass': lastRunAt ? relative(lastRunAt, now) : 'Never',
    'Due now': status && counted(status.due, 'renewal'),
    'At gateways': status && counted(status.unresolvedCharges, 'charge'),
    'At panels': status && counted(status.unappliedChanges, 'change'),
  }
  return (
    <Card title="Worker" aside={<Badge tone={isWorking ? 'good' : 'bad'}>{isWorking ? 'Running' : 'Quiet'}</Badge>}>
      <Facts of={facts} />
      {!isWorking && (
        <small>
          Nothing is billed unless <code>duecycle serve</code>, <code>worker</code> or <code>run</code> does it.
        </small>
      )}
    </Card>
  )
}
