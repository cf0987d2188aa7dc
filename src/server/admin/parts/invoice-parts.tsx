import type { Invoice } from '../../../billing/invoices/queries.js'
import type { Names } from '../../../support/search/names.js'
import { Card, type Column, Status, Table } from '../../ui/components.js'
import { money } from '../../ui/format.js'
import { SubscriptionLink } from './links.js'

/** How each service's part of a combined invoice stands. */
export function InvoiceParts({ of: { parts, currency }, names }: { of: Invoice; names: Names }) {
  if (parts.length < 2) return null
  const columns: Column<Invoice['parts'][number]>[] = [
    { title: 'Service', cell: ({ subscriptionId }) => <SubscriptionLink id={subscriptionId} names={names} /> },
    { title: 'Status', cell: ({ status }) => <Status of={status === 'paid' ? 'settled' : status} /> },
    { title: 'Total', kind: 'minor', cell: ({ total }) => money(total, currency) },
    { title: 'Due', kind: 'number', cell: ({ amountDue }) => money(amountDue, currency) },
  ]
  return (
    <Card title="Services">
      <Table name="Services" rows={parts} columns={columns} />
    </Card>
  )
}
