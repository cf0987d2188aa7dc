import type { Customer } from '../../../billing/customers/customers.js'
import type { Invoice } from '../../../billing/invoices/queries.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import type { Names } from '../../../support/search/names.js'
import type { InvoiceWithRefunds, PaymentWithShares } from '../../../support/search/settlements.js'
import { Badge, type Column, Day, Table } from '../../ui/components.js'
import { money } from '../../ui/format.js'
import type { Visit } from '../visit.js'
import { CustomerLink, InvoiceLink, LinkTo, SubscriptionLink } from './links.js'
import { listPriceOf } from './price.js'
import { InvoiceStanding, nextDateOf, nextEventOf, Standing } from './standing.js'

const PAGE_SIZE = 25
const SHARES_SHOWN = 3

/** The page of a list that the visit asks for. */
export const pageOf = ({ query }: Visit) => ({ limit: PAGE_SIZE, order: 'newest' as const, cursor: query.cursor })

/** For a list within another page. */
export const LATEST = { limit: 5, order: 'newest' as const }

interface Rows<Row> {
  rows: Row[]
  names: Names
  /** What all the rows belong to, which then needs no column. */
  within?: 'customer' | 'subscription'
  empty?: string
}

type Owned = { customerId: string }

/** Adds the customer as the second column. A phone has no room for that, and shows it in the first. */
function withCustomer<Row extends Owned>(columns: Column<Row>[], names: Names, within?: string): Column<Row>[] {
  const [first, ...others] = columns
  if (within || !first) return columns
  const link = (row: Row) => <CustomerLink of={row} names={names} />
  const cell = (row: Row) => (
    <>
      {first.cell(row)}
      <small class="on-phone">{link(row)}</small>
    </>
  )
  return [{ ...first, cell }, { title: 'Customer', kind: 'minor', cell: link }, ...others]
}

export function CustomerTable({ rows, names, empty }: Rows<Customer>) {
  const columns: Column<Customer>[] = [
    {
      title: 'Customer',
      cell: ({ id, name, email }) => (
        <LinkTo of="customers" id={id}>
          {name ?? email}
        </LinkTo>
      ),
    },
    { title: 'Email', cell: ({ email }) => email },
    { title: 'Country', kind: 'minor', cell: ({ address }) => address?.country },
    {
      title: 'Created',
      kind: 'minor',
      cell: ({ id, createdAt }) => <Day at={createdAt} timeZone={names.timeZone({ customerId: id })} />,
    },
  ]
  return <Table name="Customers" rows={rows} columns={columns} empty={empty} />
}

export function SubscriptionTable({ rows, names, within, empty }: Rows<Subscription>) {
  const columns: Column<Subscription>[] = [
    {
      title: 'Subscription',
      cell: ({ id, serviceId }) => (
        <>
          <SubscriptionLink id={id} names={names} />
          {serviceId && !names.subscription(id).includes(serviceId) && <small>{serviceId}</small>}
        </>
      ),
    },
    { title: 'Status', cell: (row) => <Standing of={row} /> },
    { title: 'Price', kind: 'minor', cell: listPriceOf },
    {
      title: 'Next billing',
      kind: 'minor',
      cell(row) {
        const at = nextDateOf(row)
        return at && [nextEventOf(row), ' ', <Day at={at} timeZone={row.timeZone} />]
      },
    },
  ]
  return <Table name="Subscriptions" rows={rows} columns={withCustomer(columns, names, within)} empty={empty} />
}

/** What an invoice bills. On a subscription's page, its share of a combined one. */
function billed({ parts, subscriptionId, currency }: Invoice, names: Names, ownId?: string) {
  if (parts.length === 1) return !ownId && names.subscription(subscriptionId)
  const own = parts.find((part) => part.subscriptionId === ownId)
  const due = own?.amountDue ? `${money(own.amountDue, currency)} due` : 'nothing due'
  return `${parts.length} services${own ? `. This one: ${money(own.total, currency)}, ${due}` : ''}`
}

export function InvoiceTable({
  rows,
  names,
  within,
  empty,
  subscriptionId,
}: Rows<InvoiceWithRefunds> & { subscriptionId?: string }) {
  const columns: Column<InvoiceWithRefunds>[] = [
    {
      title: 'Invoice',
      cell: (invoice) => (
        <>
          <InvoiceLink {...invoice} />
          <small>{billed(invoice, names, subscriptionId)}</small>
        </>
      ),
    },
    { title: 'Status', cell: (row) => <InvoiceStanding of={row} /> },
    { title: 'Issued', kind: 'minor', cell: (row) => <Day at={row.issuedAt} timeZone={names.timeZone(row)} /> },
    { title: 'Total', kind: 'number', cell: ({ total, currency }) => money(total, currency) },
  ]
  return <Table name="Invoices" rows={rows} columns={withCustomer(columns, names, within)} empty={empty} />
}

export function PaymentTable({ rows, names, within, empty }: Rows<PaymentWithShares>) {
  const columns: Column<PaymentWithShares>[] = [
    {
      title: 'Payment',
      cell: ({ id, amount, currency, surplus, shares, reversal }) => (
        <>
          <LinkTo of="payments" id={id}>
            {money(amount, currency)}
          </LinkTo>{' '}
          {surplus > 0 && <Badge tone="warn">Surplus</Badge>}
          {reversal && <Badge tone="bad">Reversed</Badge>}
          <small class="origin">
            {shares.slice(0, SHARES_SHOWN).map(({ invoiceId, number }) => (
              <InvoiceLink id={invoiceId} number={number} />
            ))}
            {shares.length > SHARES_SHOWN && `and ${shares.length - SHARES_SHOWN} more`}
          </small>
        </>
      ),
    },
    { title: 'Through', kind: 'minor', cell: ({ connector, reference }) => connector ?? `By hand: ${reference}` },
    { title: 'Received', cell: (row) => <Day at={row.receivedAt} timeZone={names.timeZone(row)} /> },
  ]
  return <Table name="Payments" rows={rows} columns={withCustomer(columns, names, within)} empty={empty} />
}
