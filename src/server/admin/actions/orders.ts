import type { Order } from '../../../billing/orders/queries.js'
import { askAmount, REASON } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionsOn, but, type Place } from './action.js'
import { askReference, recordTransfer } from './transfers.js'

async function loadOrder({ billing }: Visit, id: string): Promise<[Order, Place]> {
  const order = await billing.orders.get(id)
  return [order, { name: `Order ${order.number}`, page: pathOf('orders', id), customerId: order.customerId }]
}

const isPending = ({ status }: Order) => status === 'pending'
const isWaiting = ({ status, approval }: Order) => approval === 'waiting' && (status === 'pending' || status === 'paid')

export const onOrder = actionsOn('orders', 'support', loadOrder, {
  approve: {
    title: 'Approve',
    offered: isWaiting,
    about: ({ status }) =>
      status === 'paid'
        ? 'Its invoice is issued, and its services start now.'
        : 'It is delivered as soon as it is paid.',
    act: ({ id }, { billing }) => billing.orders.approve(id),
    message: 'The order is approved',
    unchanged: 'The order was already approved',
  },
  reject: {
    title: 'Reject',
    offered: isWaiting,
    about: () =>
      'What a gateway took is refunded. A transfer stays on the attention list until you have sent it back. The customer is told, but not why.',
    dangerous: true,
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.orders.reject(id, form.reason),
    message: 'The order is rejected',
    unchanged: 'The order was already rejected',
  },
  recordPayment: {
    title: 'Record payment',
    offered: isPending,
    about: () => 'For money that came by transfer or in cash. The order is delivered once it is covered.',
    previewed: true,
    ask: async ({ amountDue, currency, customerId }, { engine }, answers) => [
      askAmount(amountDue, currency),
      ...(await askReference(engine, customerId, answers)),
    ],
    act: ({ id: orderId, customerId, currency }, submission) =>
      recordTransfer({ orderId, customerId, amount: submission.form.money('amount', currency) }, submission),
  },
  charge: {
    title: 'Charge the default method',
    offered: isPending,
    about: () => "Charges the customer's default payment method now, after their credit.",
    async act({ id }, { billing }) {
      const { status, lastDecline } = await billing.orders.pay(id)
      if (status === 'pending')
        return but(lastDecline ? `it was declined: ${lastDecline}` : 'the money has not come yet')
    },
    message: 'The order is charged',
    unchanged: 'The order was already paid',
  },
  cancel: {
    title: 'Cancel',
    offered: isPending,
    about: () => 'Its coupon is free again. A part payment stays as surplus, on the attention list.',
    dangerous: true,
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.orders.cancel(id, form.reason),
    message: 'The order is cancelled',
    unchanged: 'The order had already been cancelled, or had lapsed',
  },
})
