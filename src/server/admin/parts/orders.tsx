import type { Order } from '../../../billing/orders/queries.js'
import type { Names } from '../../../support/search/names.js'
import { Badge, type Column, Day, Status, Table } from '../../ui/components.js'
import { money } from '../../ui/format.js'
import { CustomerLink, LinkTo } from './links.js'

export function OrderStatus({ status, approval }: Pick<Order, 'status' | 'approval'>) {
  if (status === 'paid' && approval === 'waiting') return <Badge tone="warn">Waits for approval</Badge>
  return <Status of={approval === 'rejected' ? approval : status} />
}

/** Without `names`, they are all one customer's. */
export function OrderTable({ rows, names }: { rows: Order[]; names?: Names }) {
  const customer: Column<Order>[] = names
    ? [{ title: 'Customer', cell: (order) => <CustomerLink of={order} names={names} /> }]
    : []
  const columns: Column<Order>[] = [
    {
      title: 'Order',
      cell: ({ id, number }) => (
        <LinkTo of="orders" id={id}>
          {number}
        </LinkTo>
      ),
    },
    ...customer,
    { title: 'Placed', kind: 'minor', cell: ({ createdAt }) => <Day at={createdAt} /> },
    { title: 'Status', cell: (order) => <OrderStatus {...order} /> },
    { title: 'Total', kind: 'number', cell: ({ total, currency }) => money(total, currency) },
  ]
  return <Table name="Orders" rows={rows} columns={columns} />
}
