import { checkoutInput } from '../../billing/changes/checkout.js'
import { hostedPageSchema } from '../../billing/changes/checkout-gateway.js'
import { reasonInput } from '../../billing/input/reason.js'
import { orderInput } from '../../billing/orders/create.js'
import { payInput } from '../../billing/orders/pay.js'
import { orderQuery, orderSchema } from '../../billing/orders/queries.js'
import { quoteInput, quoteSchema } from '../../billing/orders/quote.js'
import { RESOURCES as library } from '../../setup/resources.js'
import type { Route } from './route.js'
import { resource } from './route-builders.js'

const orders = resource('orders', '/orders', 'an order', orderSchema, library.orders.get)

export const ORDER_ROUTES: Route[] = [
  orders.route('post', '/quote', 'quote', library.orders.quote, {
    summary: 'See what an order would cost',
    input: quoteInput,
    output: quoteSchema,
    reads: true,
  }),
  orders.create(library.orders.create, orderInput),
  orders.list(library.orders.list, orderQuery),
  orders.get(),
  orders.action('pay', library.orders.pay, 'Charge an order to a saved payment method', payInput),
  orders.action('checkout', library.orders.checkout, "Open the gateway's payment page for an order", checkoutInput, {
    output: hostedPageSchema,
    repeat: 'again',
  }),
  orders.action(
    'refreshHostedPages',
    library.orders.refreshHostedPages,
    "Ask the gateway about an order's page",
    undefined,
    { repeat: 'again' },
  ),
  orders.action('cancel', library.orders.cancel, 'Cancel an unpaid order', reasonInput),
  orders.action('approve', library.orders.approve, 'Approve an order'),
  orders.action('reject', library.orders.reject, 'Reject an order, and refund it', reasonInput),
]
