import { z } from 'zod'
import { portalLinkInput, portalLinkSchema } from '../../access/portal-links.js'
import { hostedPageSchema } from '../../billing/changes/checkout-gateway.js'
import { customerSetupInput } from '../../billing/changes/checkout-setup.js'
import { payAllInput, payAllSchema } from '../../billing/changes/pay-all.js'
import { paymentMethodInput } from '../../billing/changes/payment-methods.js'
import { balanceSchema } from '../../billing/corrections/credits.js'
import { customerInput, customerPatch, customerQuery, customerSchema } from '../../billing/customers/customers.js'
import { paymentMethodQuery, paymentMethodSchema } from '../../billing/customers/payment-methods.js'
import { entitlementSchema } from '../../billing/subscriptions/entitlements.js'
import { RESOURCES as library } from '../../setup/resources.js'
import { customerDataSchema } from '../../support/personal-data.js'
import type { Route } from './route.js'
import { group, pageOf, resource } from './route-builders.js'

const customers = resource('customers', '/customers', 'a customer', customerSchema, library.customers.get)
const methods = resource(
  'paymentMethods',
  '/payment-methods',
  'a payment method',
  paymentMethodSchema,
  library.paymentMethods.get,
)
const entitlementsRoute = group('entitlements', '/customers')

export const CUSTOMER_ROUTES: Route[] = [
  methods.create(library.paymentMethods.create, paymentMethodInput),
  methods.list(library.paymentMethods.list, paymentMethodQuery),
  methods.get(),
  methods.route('delete', '/{id}', 'remove', library.paymentMethods.remove, {
    summary: 'Remove a payment method, so that it is never charged again',
  }),
  customers.create(library.customers.create, customerInput),
  customers.list(library.customers.list, customerQuery),
  customers.get(),
  customers.update(library.customers.update, customerPatch),
  customers.route(
    'get',
    '/{id}/balances',
    'balances',
    async (engine, id) => ({ data: await library.customers.balances(engine, id) }),
    {
      summary: "Get a customer's credit in each currency",
      output: z.object({ data: z.array(balanceSchema) }),
    },
  ),
  customers.action(
    'checkout',
    library.customers.checkout,
    "Open the gateway's page for paying all open invoices in one currency",
    payAllInput,
    { output: payAllSchema, repeat: 'again' },
  ),
  customers.route('get', '/{id}/data', 'exportData', library.customers.exportData, {
    summary: 'Get all that is held on a customer',
    output: customerDataSchema,
  }),
  customers.action('erase', library.customers.erase, "Erase a customer's personal data"),
  customers.action('portalLink', library.customers.portalLink, "Make a link to a customer's portal", portalLinkInput, {
    output: portalLinkSchema,
    repeat: 'again',
  }),
  customers.action(
    'setUpInstrument',
    library.customers.setUpInstrument,
    "Open the gateway's page for adding a payment method",
    customerSetupInput,
    { output: hostedPageSchema, repeat: 'again' },
  ),
  customers.action(
    'refreshHostedPages',
    library.customers.refreshHostedPages,
    'Ask the gateway what became of those pages',
    undefined,
    { repeat: 'again' },
  ),
  entitlementsRoute(
    'get',
    '/{id}/entitlements',
    'list',
    (engine, customerId) => library.entitlements.list(engine, { customerId }),
    {
      summary: 'List the features that a customer has now',
      output: pageOf(entitlementSchema),
      idFrom: 'customerId',
    },
  ),
  entitlementsRoute(
    'get',
    '/{id}/entitlements/{feature}',
    'has',
    async (engine, id, feature) => ({ granted: await library.entitlements.has(engine, id, feature) }),
    {
      summary: 'Check whether a customer has a feature now',
      output: z.object({ granted: z.boolean() }),
    },
  ),
  entitlementsRoute(
    'get',
    '/{id}/entitlements/limits/{key}',
    'limit',
    async (engine, id, key) => ({ limit: await library.entitlements.limit(engine, id, key) }),
    {
      summary: "Get a customer's limit: the sum over their running subscriptions, or 0",
      output: z.object({ limit: z.int() }),
    },
  ),
]
