import type { Charge } from '../../../billing/charges/queries.js'
import { isCarrierId } from '../../../billing/input/one-off-ids.js'
import { reopeningsOf } from '../../../billing/invoices/payment-history.js'
import { findOrderRow } from '../../../billing/orders/queries.js'
import { sumOf } from '../../../calc/money.js'
import { namesIn } from '../../../support/search/names.js'
import { type InvoiceWithRefunds, withRefunds, withShares } from '../../../support/search/settlements.js'
import { Card, type Column, Day, Facts, PageHeader, Status, Table } from '../../ui/components.js'
import { documentFile } from '../../ui/document-file.js'
import { label, moment, money } from '../../ui/format.js'
import { onInvoice } from '../actions/invoices.js'
import { onOneOff } from '../actions/one-off.js'
import { CreditNotes } from '../parts/credit-notes.js'
import { InvoiceParts } from '../parts/invoice-parts.js'
import { Lines } from '../parts/lines.js'
import { Actions, CustomerLink, InvoiceLink, Link, SubscriptionLink } from '../parts/links.js'
import { InvoiceStanding } from '../parts/standing.js'
import { PaymentTable } from '../parts/tables.js'
import { treatmentInWords } from '../parts/vat.js'
import { pathOf, type View, type Visit } from '../visit.js'
import { orderPage } from './orders.js'

export async function invoicePage(visit: Visit, id: string): Promise<View> {
  const { billing, engine } = visit
  // An order's charges name its invoice before there is one.
  const order = await findOrderRow(engine.db.sql, id)
  if (order && !(await billing.orders.get(order.id)).invoiceId) return orderPage(visit, order.id)
  const issued = await billing.invoices.get(id)
  const invoiceId = issued.id
  const [invoice] = (await withRefunds(engine, [issued])) as [InvoiceWithRefunds]
  const { number, customerId, buyer, currency, replacesId, nextAttemptAt, refunded, refundPending } = invoice
  const [earlier, names, charges, payments, notes, reopenings] = await Promise.all([
    replacesId ? billing.invoices.get(replacesId) : null,
    namesIn(engine, [invoice, ...invoice.parts]),
    billing.charges.list({ invoiceId, order: 'newest' }),
    billing.payments.list({ invoiceId }),
    billing.creditNotes.list({ invoiceId }),
    reopeningsOf(engine.db.sql, invoiceId),
  ])
  const paymentRows = await withShares(engine, payments.data)
  const timeZone = names.timeZone(invoice)
  const facts = {
    Subscription: invoice.parts.length === 1 && !isCarrierId(invoice.subscriptionId) && (
      <SubscriptionLink id={invoice.subscriptionId} names={names} />
    ),
    For: invoice.kind === 'one_off' ? 'One-off' : label(invoice.kind),
    'Billed to': (
      <>
        {buyer.name}
        <small>{buyer.email}</small>
      </>
    ),
    'Tax id': buyer.taxId,
    VAT: buyer.vat && treatmentInWords(buyer.vat),
    Issued: <Day at={invoice.issuedAt} timeZone={timeZone} />,
    Due: invoice.status === 'open' && <Day at={invoice.dueAt} timeZone={timeZone} />,
    'Next attempt': nextAttemptAt && moment(nextAttemptAt, timeZone),
    Closed: invoice.closedAt && <Day at={invoice.closedAt} timeZone={timeZone} />,
    Refunded: refunded > 0 && money(refunded, currency),
    'Being refunded': refundPending > 0 && money(refundPending, currency),
    'Debt reopened on':
      reopenings.length > 0 &&
      reopenings.map((later) => (
        <div>
          <InvoiceLink {...later} />
        </div>
      )),
    Follows: earlier && <InvoiceLink {...earlier} />,
    'E-invoice': <Link to={`${pathOf('invoices', invoiceId)}/e-invoice`}>XML</Link>,
  }
  const heading = (
    <>
      {number} <InvoiceStanding of={invoice} />
    </>
  )
  const owner = <CustomerLink of={{ customerId }} names={names} />
  const body = (
    <>
      <PageHeader title={heading} about={owner}>
        <Actions of={{ ...onOneOff, ...onInvoice }} on={invoice} />
      </PageHeader>
      <div class="split">
        <div class="stack">
          <InvoiceParts of={invoice} names={names} />
          <Card>
            <Lines of={invoice} timeZone={timeZone} names={names} />
          </Card>
          {charges.data.length > 0 && <Charges rows={charges.data} invoiceId={invoiceId} timeZone={timeZone} />}
          <Card title="Payments">
            <PaymentTable rows={paymentRows} names={await namesIn(engine, paymentRows)} within="customer" />
          </Card>
          <CreditNotes rows={notes.data} invoices={[invoice]} names={names} />
        </div>
        <Card title="Details" aside={<Link to={`${pathOf('invoices', invoiceId)}/pdf`}>PDF</Link>}>
          <Facts of={facts} />
        </Card>
      </div>
    </>
  )
  return { title: number, body }
}

function Charges({ rows, invoiceId, timeZone }: { rows: Charge[]; invoiceId: string; timeZone: string }) {
  const columns: Column<Charge>[] = [
    { title: 'Sent', cell: ({ firstSentAt }) => <Day at={firstSentAt} timeZone={timeZone} /> },
    {
      title: 'Result',
      cell: ({ status, message }) => (
        <>
          <Status of={status} /> {message}
        </>
      ),
    },
    { title: "Gateway's id", kind: 'minor', cell: ({ remoteId }) => remoteId && <code>{remoteId}</code> },
    {
      title: 'Amount',
      kind: 'number',
      cell({ amount, currency, parts }) {
        const own = sumOf(parts, (part) => (part.invoiceId === invoiceId ? part.amount : 0))
        return [money(amount, currency), own !== amount && <small>{money(own, currency)} for this invoice</small>]
      },
    },
  ]
  return (
    <Card title="Charges">
      <Table name="Charges" rows={rows} columns={columns} />
    </Card>
  )
}

export function pdfOf(kind: 'invoices' | 'creditNotes') {
  return async ({ billing }: Visit, id: string): Promise<Response> =>
    documentFile((await billing[kind].get(id)).number, await billing[kind].pdf(id))
}
