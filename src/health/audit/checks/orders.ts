import { sql } from 'kysely'
import type { Check } from '../check.js'

/** Joined to a lateral function instead, the subscriptions would be read once for each order. */
const MEMBERS = sql`(select *, jsonb_array_elements(items)->>'subscriptionId' as member_id from orders) orders
  left join subscriptions member on member.id = member_id`

export const ORDER_CHECKS: Check[] = [
  {
    name: 'order_delivered_once',
    message: 'Orders that are paid and approved but not delivered, or were delivered unpaid, twice or only in part',
    offenders: () => sql`
      select id from orders where (delivered_at is not null) <> (status = 'paid' and approval is distinct from 'waiting')
      union select orders.id from ${MEMBERS}
      where member.order_id is distinct from orders.id or member.status = 'pending' and coalesce(delivered_at, closed_at) is not null
      union select data->>'orderId' from events where exists (select from orders) and type = 'order.delivered'
      group by 1 having count(*) > 1`,
  },
  {
    name: 'order_ahead_of_money',
    message: 'Orders that are not delivered but have an invoice, or a service that costs money and has started',
    offenders: () => sql`
      select orders.id from ${MEMBERS}
      where delivered_at is null and (exists (select from invoices where id = invoice_id)
        or member.generation > 0 and member.status <> 'ended'
          and (approval = 'waiting' or lines @> jsonb_build_array(jsonb_build_object('subscriptionId', member.id))))`,
  },
  {
    name: 'order_invoice',
    message: 'Orders that cost money and are delivered, but have no invoice',
    offenders: () => sql`
      select id from orders where delivered_at is not null and total > 0 and not exists (select from invoices where id = invoice_id)`,
  },
  {
    name: 'order_never_lapses',
    message: 'Unpaid orders that will never lapse',
    offenders: () => sql`select id from orders where status = 'pending' and lapse_at is null`,
  },
]
