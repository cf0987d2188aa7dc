import type { Dispute } from '../../../billing/corrections/disputes.js'
import type { Refund } from '../../../billing/corrections/refunds.js'
import { namesIn } from '../../../support/search/names.js'
import { type Share, subscriptionsPaidBy, withShares } from '../../../support/search/settlements.js'
import { Card, type Column, Day, Facts, PageHeader, Status, Table } from '../../ui/components.js'
import { moment, money } from '../../ui/format.js'
import { newDispute, onDispute } from '../actions/disputes.js'
import { onPayment } from '../actions/payments.js'
import { Actions, CustomerLink, InvoiceLink, SubscriptionLink } from '../parts/links.js'
import type { View, Visit } from '../visit.js'
import { actionColumn } from './listing.js'

const reversalColumns = (timeZone: string): Column<Refund | Dispute>[] => [
  // Beside a dispute, "withdrawn" would read as if the customer had dropped it.
  { title: 'Status', cell: ({ status }) => <Status of={status === 'withdrawn' ? 'taken_back' : status} /> },
  { title: 'Day', kind: 'minor', cell: ({ createdAt }) => <Day at={createdAt} timeZone={timeZone} /> },
  {
    title: 'Reason',
    cell: (row) => (
      <>
        {row.reason}
        <small>{'message' in row ? row.message : row.reference}</small>
      </>
    ),
  },
  { title: 'Amount', kind: 'number', cell: ({ amount, currency }) => money(amount, currency) },
]

export async function paymentPage({ billing, engine }: Visit, paymentId: string): Promise<View> {
  const payment = await billing.payments.get(paymentId)
  const { customerId, subscriptionId, invoiceId, currency, surplus, remoteId, reversal } = payment
  const [[paid], invoice, refunds, disputes] = await Promise.all([
    withShares(engine, [payment]),
    invoiceId ? billing.invoices.get(invoiceId) : null,
    billing.refunds.list({ paymentId, customerId }),
    billing.disputes.list({ paymentId, customerId }),
  ])
  const reopened = await Promise.all((reversal?.invoiceIds ?? []).map((id) => billing.invoices.get(id)))
  const shares = paid?.shares ?? []
  const paidFor = subscriptionsPaidBy(shares)
  const names = await namesIn(engine, [payment, ...paidFor])
  const timeZone = names.timeZone(payment)
  const services =
    paidFor.length > 0 ? paidFor.map((one) => one.subscriptionId) : subscriptionId ? [subscriptionId] : []
  const facts = {
    Received: moment(payment.receivedAt, timeZone),
    Booked: payment.bookedAt !== payment.receivedAt && moment(payment.bookedAt, timeZone),
    Reversed: reversal && (
      <>
        {moment(reversal.at, timeZone)}
        <small>{reversal.reason}</small>
      </>
    ),
    'Debt reopened on':
      reopened.length > 0 &&
      reopened.map((invoice) => (
        <div>
          <InvoiceLink {...invoice} />
        </div>
      )),
    'Meant for': invoice && !shares.some((share) => share.invoiceId === invoiceId) && <InvoiceLink {...invoice} />,
    [services.length > 1 ? 'Subscriptions' : 'Subscription']:
      services.length > 0 &&
      services.map((id) => (
        <div>
          <SubscriptionLink id={id} names={names} />
        </div>
      )),
    Through: payment.connector ?? 'Recorded by hand',
    "Gateway's id": remoteId && <code>{remoteId}</code>,
    Reference: payment.reference,
    'Into account': payment.account,
    Surplus: surplus > 0 && money(surplus, currency),
  }
  const shareColumns: Column<Share>[] = [
    { title: 'Invoice', cell: ({ invoiceId, number }) => <InvoiceLink id={invoiceId} number={number} /> },
    { title: 'Paid', kind: 'number', cell: ({ amount }) => money(amount, currency) },
  ]
  const disputeColumns = [
    ...reversalColumns(timeZone),
    actionColumn<Dispute>(onDispute, ({ status }) => status !== 'won'),
  ]
  const title = `${reversal ? 'Reversed payment' : 'Payment'} of ${money(payment.amount, currency)}`
  const body = (
    <>
      <PageHeader title={title} about={<CustomerLink of={{ customerId }} names={names} />}>
        <Actions of={{ ...onPayment, newDispute }} on={payment} />
      </PageHeader>
      <Card title="Details">
        <Facts of={facts} />
      </Card>
      <Card title={reversal ? 'Invoices that it had been booked to' : 'Invoices that it paid'}>
        <Table name="Invoices" rows={shares} columns={shareColumns} empty="None." />
      </Card>
      <Card title="Refunds">
        <Table name="Refunds" rows={refunds.data} columns={reversalColumns(timeZone)} empty="None." />
      </Card>
      {disputes.data.length > 0 && (
        <Card title="Disputes">
          <Table name="Disputes" rows={disputes.data} columns={disputeColumns} />
        </Card>
      )}
    </>
  )
  return { title, body }
}
