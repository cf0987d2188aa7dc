import type { CreditNote } from '../../../billing/corrections/credit-notes.js'
import type { Invoice } from '../../../billing/invoices/queries.js'
import type { Names } from '../../../support/search/names.js'
import { Card, type Column, Day, Table } from '../../ui/components.js'
import { money } from '../../ui/format.js'
import { pathOf } from '../visit.js'
import { InvoiceLink, Link } from './links.js'

export function CreditNotes({ rows, invoices, names }: { rows: CreditNote[]; invoices: Invoice[]; names: Names }) {
  if (rows.length === 0) return null
  const columns: Column<CreditNote>[] = [
    {
      title: 'PDF',
      cell: ({ id, number, reason }) => (
        <>
          <Link to={`${pathOf('credit-notes', id)}/pdf`}>
            <span class="whole">{number}</span>
          </Link>
          <small>{reason}</small>
        </>
      ),
    },
    {
      title: 'For invoice',
      cell({ invoiceId }) {
        const invoice = invoices.find(({ id }) => id === invoiceId)
        return invoice && <InvoiceLink {...invoice} />
      },
    },
    {
      title: 'E-invoice',
      kind: 'minor',
      cell: ({ id }) => <Link to={`${pathOf('credit-notes', id)}/e-invoice`}>XML</Link>,
    },
    { title: 'Issued', kind: 'minor', cell: (note) => <Day at={note.issuedAt} timeZone={names.timeZone(note)} /> },
    { title: 'Total', kind: 'number', cell: ({ total, currency }) => money(total, currency) },
  ]
  return (
    <Card title="Credit notes">
      <Table name="Credit notes" rows={rows} columns={columns} />
    </Card>
  )
}
