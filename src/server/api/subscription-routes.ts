import { z } from 'zod'
import { portalLinkInput, portalLinkSchema } from '../../access/portal-links.js'
import { couponInput, couponSchema } from '../../billing/catalog/coupons.js'
import { planInput, planQuery, planSchema, planUpdate } from '../../billing/catalog/plans.js'
import { taxRateInput, taxRateQuery, taxRateSchema } from '../../billing/catalog/tax-rates.js'
import { appliedEntitlementsSchema } from '../../billing/changes/apply-entitlements.js'
import { hostedPageInput, hostedPageSchema } from '../../billing/changes/checkout-gateway.js'
import { customerSetupInput } from '../../billing/changes/checkout-setup.js'
import { approvalInput, holdInput } from '../../billing/changes/holds.js'
import { itemInput } from '../../billing/changes/items.js'
import { cancelInput, catchUpInput } from '../../billing/changes/lifecycle.js'
import { pauseInput, pausePreviewSchema } from '../../billing/changes/pause.js'
import { payAllInput, payAllSchema } from '../../billing/changes/pay-all.js'
import { paymentMethodInput } from '../../billing/changes/payment-methods.js'
import { rescheduleInput, reschedulePreviewSchema } from '../../billing/changes/reschedule.js'
import { subscriptionInput } from '../../billing/changes/subscribe.js'
import { termsInput } from '../../billing/changes/terms.js'
import { subscriptionUpdate } from '../../billing/changes/update.js'
import { upgradeInput, upgradePreviewSchema } from '../../billing/changes/upgrade.js'
import { balanceSchema } from '../../billing/corrections/credits.js'
import { customerInput, customerPatch, customerQuery, customerSchema } from '../../billing/customers/customers.js'
import { paymentMethodQuery, paymentMethodSchema } from '../../billing/customers/payment-methods.js'
import { domainInput, domainQuery, domainSchema, domainUpdate } from '../../billing/domains/domains.js'
import { pageQuery } from '../../billing/input/paging.js'
import { reasonInput } from '../../billing/input/reason.js'
import { serviceDetailsSchema } from '../../billing/services/details.js'
import { entitlementSchema } from '../../billing/subscriptions/entitlements.js'
import { subscriptionQuery, subscriptionSchema } from '../../billing/subscriptions/queries.js'
import { currentUsageSchema, usageEventSchema, usageQuery } from '../../billing/usage/queries.js'
import { usageBatchInput, usageReceiptSchema } from '../../billing/usage/record.js'
import { RESOURCES as library } from '../../setup/resources.js'
import { cancelPreviewSchema } from '../../support/cancellation-preview.js'
import { customerDataSchema } from '../../support/personal-data.js'
import type { Route } from './route.js'
import { group, pageOf, resource } from './route-builders.js'

const plans = resource('plans', '/plans', 'a plan', planSchema, library.plans.get)
const coupons = resource('coupons', '/coupons', 'a coupon', couponSchema, library.coupons.get)
const taxRates = resource('taxRates', '/tax-rates', 'a tax rate', taxRateSchema, library.taxRates.get)
const customers = resource('customers', '/customers', 'a customer', customerSchema, library.customers.get)
const methods = resource(
  'paymentMethods',
  '/payment-methods',
  'a payment method',
  paymentMethodSchema,
  library.paymentMethods.get,
)
const entitlementsRoute = group('entitlements', '/customers')
const subscriptions = resource(
  'subscriptions',
  '/subscriptions',
  'a subscription',
  subscriptionSchema,
  library.subscriptions.get,
)
const usageRoute = group('usage', '')
const domains = resource('domains', '/domains', 'a domain', domainSchema, library.domains.get)

/** What is sold, and to whom. */
export const SUBSCRIPTION_ROUTES: Route[] = [
  ...[
    plans.create(library.plans.create, planInput),
    plans.list(library.plans.list, planQuery),
    plans.get(),
    plans.update(library.plans.update, planUpdate),
    plans.action(
      'previewApplyEntitlements',
      library.plans.previewApplyEntitlements,
      'Count the subscriptions that have other features or limits than the plan',
      undefined,
      { output: appliedEntitlementsSchema, reads: true, repeat: 'again' },
    ),
    plans.action(
      'applyEntitlements',
      library.plans.applyEntitlements,
      "Give the plan's subscribers its features and limits now",
      undefined,
      { output: appliedEntitlementsSchema, repeat: 'again' },
    ),
  ],
  ...[
    coupons.create(library.coupons.create, couponInput),
    coupons.list(library.coupons.list, pageQuery),
    coupons.get(),
    coupons.action('expire', library.coupons.expire, 'Stop new redemptions'),
  ],
  ...[
    taxRates.create(library.taxRates.create, taxRateInput),
    taxRates.list(library.taxRates.list, taxRateQuery),
    taxRates.get(),
    taxRates.action('archive', library.taxRates.archive, 'Stop charging a rate'),
  ],

  ...[
    methods.create(library.paymentMethods.create, paymentMethodInput),
    methods.list(library.paymentMethods.list, paymentMethodQuery),
    methods.get(),
    methods.route('delete', '/{id}', 'remove', library.paymentMethods.remove, {
      summary: 'Remove a payment method, so that it is never charged again',
    }),
  ],
  ...[
    customers.create(library.customers.create, customerInput),
    customers.list(library.customers.list, customerQuery),
    customers.get(),
    customers.update(library.customers.update, customerPatch),
  ],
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

  subscriptions.create(
    library.subscriptions.create,
    subscriptionInput,
    'create',
    'Subscribe, and charge the first period',
  ),
  ...[
    subscriptions.list(library.subscriptions.list, subscriptionQuery),
    subscriptions.get(),
    subscriptions.update(library.subscriptions.update, subscriptionUpdate),
  ],
  subscriptions.action(
    'previewUpgrade',
    library.subscriptions.previewUpgrade,
    'Work out what an upgrade would charge',
    upgradeInput,
    {
      output: upgradePreviewSchema,
      reads: true,
    },
  ),
  subscriptions.action(
    'upgrade',
    library.subscriptions.upgrade,
    'Change the plan, quantity or add-ons now, prorated',
    upgradeInput,
  ),
  subscriptions.action(
    'scheduleDowngrade',
    library.subscriptions.scheduleDowngrade,
    'Change them at the next billing date',
    termsInput,
  ),
  subscriptions.action('cancelDowngrade', library.subscriptions.cancelDowngrade, 'Drop a scheduled change'),
  subscriptions.action(
    'previewCancel',
    library.subscriptions.previewCancel,
    'Work out what is billed until the end',
    cancelInput,
    { output: cancelPreviewSchema, reads: true },
  ),
  subscriptions.action('cancel', library.subscriptions.cancel, "End at the period's end, or on a date", cancelInput),
  subscriptions.action('resume', library.subscriptions.resume, 'Take a cancellation back'),
  subscriptions.action('end', library.subscriptions.end, 'End now', reasonInput),
  subscriptions.action(
    'previewReschedule',
    library.subscriptions.previewReschedule,
    'Work out the difference for moving the billing date',
    rescheduleInput,
    { output: reschedulePreviewSchema, reads: true },
  ),
  subscriptions.action('reschedule', library.subscriptions.reschedule, 'Move the billing date', rescheduleInput),
  subscriptions.action(
    'previewPause',
    library.subscriptions.previewPause,
    'Work out what paid time a pause would lose',
    pauseInput,
    {
      output: pausePreviewSchema,
      reads: true,
    },
  ),
  subscriptions.action(
    'pause',
    library.subscriptions.pause,
    "Stop billing and the service, now or at the period's end",
    pauseInput,
  ),
  subscriptions.action('unpause', library.subscriptions.unpause, 'End a pause, or take a scheduled one back'),
  subscriptions.action('catchUp', library.subscriptions.catchUp, 'Bill or waive missed periods', catchUpInput),
  subscriptions.action('retryNow', library.subscriptions.retryNow, 'Charge the oldest open invoice now'),
  subscriptions.action(
    'setUpInstrument',
    library.subscriptions.setUpInstrument,
    "Open the gateway's page for saving an instrument",
    hostedPageInput,
    {
      output: hostedPageSchema,
      repeat: 'again',
    },
  ),
  subscriptions.action(
    'refreshHostedPages',
    library.subscriptions.refreshHostedPages,
    'Ask the gateway what became of its hosted pages',
    undefined,
    {
      repeat: 'again',
    },
  ),
  subscriptions.route('post', '/{id}/items', 'addItem', library.subscriptions.addItem, {
    summary: 'Add a one-off item to the next invoice',
    input: itemInput,
    repeat: { read: library.subscriptions.get },
  }),
  subscriptions.route('delete', '/{id}/items/{itemId}', 'removeItem', library.subscriptions.removeItem, {
    summary: 'Remove an item that is not yet invoiced',
    repeat: { read: library.subscriptions.get },
  }),
  subscriptions.action('placeHold', library.subscriptions.placeHold, 'Suspend the service by hand', holdInput),
  subscriptions.action('liftHold', library.subscriptions.liftHold, 'Lift a hold that was placed by hand', holdInput),
  subscriptions.action(
    'approve',
    library.subscriptions.approve,
    'Approve a suspension or a termination',
    approvalInput,
  ),
  subscriptions.action(
    'detachService',
    library.subscriptions.detachService,
    'Let go of the service, and never call its provisioner again',
    reasonInput,
  ),
  subscriptions.route('get', '/{id}/service-details', 'serviceDetails', library.subscriptions.serviceDetails, {
    summary: 'Get whether the service is ready, and its details without their secrets',
    output: serviceDetailsSchema,
  }),
  subscriptions.action(
    'refreshServiceDetails',
    library.subscriptions.refreshServiceDetails,
    "Ask the provisioner for the service's details again",
  ),

  usageRoute('post', '/usage', 'record', library.usage.record, {
    summary: 'Record usage events, each once',
    input: usageBatchInput,
    output: usageReceiptSchema,
  }),
  usageRoute('get', '/usage', 'list', library.usage.list, {
    summary: 'List usage events',
    input: usageQuery,
    output: pageOf(usageEventSchema),
  }),
  usageRoute('get', '/subscriptions/{id}/usage', 'current', library.usage.current, {
    summary: "Get this period's usage and its cost",
    output: currentUsageSchema,
  }),

  { ...domains.create(library.domains.create, domainInput), repeat: 'again' },
  ...[
    domains.list(library.domains.list, domainQuery),
    domains.get(),
    domains.update(library.domains.update, domainUpdate),
  ],
]
