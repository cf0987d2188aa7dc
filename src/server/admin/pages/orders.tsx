import { hasRole } from '../../../access/staff/accounts.js'
import type { Order } from '../../../billing/orders/queries.js'
import { inFours } from '../../../calc/payment-reference.js'
import { namesIn } from '../../../support/search/names.js'
import { Card, Facts, PageHeader, Table } from '../../ui/components.js'
import { moment, money } from '../../ui/format.js'
import { onOrder } from '../actions/orders.js'
import { Actions, CustomerLink, LinkTo, StatusTabs, SubscriptionLink } from '../parts/links.js'
import { OrderStatus, OrderTable } from '../parts/orders.js'
import { pageOf } from '../parts/tables.js'
import type { View, Visit } from '../visit.js'
import { listing } from './listing.js'

export async function ordersPage(visit: Visit): Promise<View> {
  const { customerId, status } = visit.query as { customerId?: string; status?: Order['status'] }
  const { data, nextCursor } = await visit.billing.orders.list({
    ...pageOf(visit),
    order: 'newest',
    customerId,
    status,
  })
  const table = <OrderTable rows={data} names={await namesIn(visit.engine, data)} />
  const filters = <StatusTabs of={['pending', 'paid', 'expired', 'cancelled']} />
  return listing({ title: 'Orders', filters, table, next: nextCursor })
}

const listed = (values: Readonly<Record<string, string | number>>) =>
  Object.entries(values).map(([key, value]) => <small>{`${key}: ${value}`}</small>)

export async function orderPage({ billing, engine, member }: Visit, id: string): Promise<View> {
  const order = await billing.orders.get(id)
  const { status, terms, invoiceId } = order
  const names = await namesIn(engine, [order, ...order.items])
  const sum = (amount: number) => money(amount, order.currency)
  const title = `Order ${order.number}`
  const body = (
    <>
      <PageHeader
        title={
          <>
            {title} <OrderStatus {...order} />
          </>
        }
        about={<CustomerLink of={order} names={names} />}
      >
        <Actions of={onOrder} on={order} />
      </PageHeader>
      <div class="split">
        <div class="stack">
          <Card title="Items">
            <Table
              name="Items"
              rows={order.items}
              columns={[
                {
                  title: 'Subscription',
                  cell: ({ subscriptionId }) => <SubscriptionLink id={subscriptionId} names={names} />,
                },
                { title: 'Chosen', cell: ({ options, fields }) => listed({ ...options, ...fields }) },
              ]}
            />
          </Card>
          <Card title="Pro forma">
            <Table
              name="Lines"
              rows={order.lines}
              empty="Nothing was to be paid."
              columns={[
                { title: 'Description', cell: ({ description }) => description },
                { title: 'Quantity', kind: 'number', cell: ({ quantity }) => quantity },
                { title: 'Amount', kind: 'number', cell: ({ amount }) => sum(amount) },
              ]}
            />
            <div class="totals">
              <Facts
                of={{
                  Tax: order.tax > 0 && sum(order.tax),
                  Total: sum(order.total),
                  Received: sum(order.amountPaid),
                  Due: sum(order.amountDue),
                }}
              />
            </div>
          </Card>
        </div>
        <Card title="Details">
          <Facts
            of={{
              Id: <code>{id}</code>,
              Invoice: invoiceId && (
                <LinkTo of="invoices" id={invoiceId}>
                  Open
                </LinkTo>
              ),
              Reference: <code>{inFours(order.reference)}</code>,
              Coupon: order.couponId,
              Placed: moment(order.createdAt),
              Lapses: status === 'pending' && moment(order.expiresAt),
              Paid: order.paidAt && moment(order.paidAt),
              Charge: order.paymentInProgress ? 'Under way' : order.lastDecline && `Declined: ${order.lastDecline}`,
              'Terms accepted': terms && `${moment(terms.acceptedAt)}${terms.url ? `, ${terms.url}` : ''}`,
              // It lets anybody pay for the order or cancel it.
              "Customer's page": status === 'pending' && hasRole(member, 'support') && <code>{order.url}</code>,
            }}
          />
        </Card>
      </div>
    </>
  )
  return { title, body }
}
