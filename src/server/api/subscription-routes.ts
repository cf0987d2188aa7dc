import { hostedPageInput, hostedPageSchema } from '../../billing/changes/checkout-gateway.js'
import { approvalInput, holdInput } from '../../billing/changes/holds.js'
import { itemInput } from '../../billing/changes/items.js'
import { cancelInput, catchUpInput } from '../../billing/changes/lifecycle.js'
import { pauseInput, pausePreviewSchema } from '../../billing/changes/pause.js'
import { rescheduleInput, reschedulePreviewSchema } from '../../billing/changes/reschedule.js'
import { subscriptionInput } from '../../billing/changes/subscribe.js'
import { termsInput } from '../../billing/changes/terms.js'
import { subscriptionUpdate } from '../../billing/changes/update.js'
import { upgradeInput, upgradePreviewSchema } from '../../billing/changes/upgrade.js'
import { domainInput, domainQuery, domainSchema, domainUpdate } from '../../billing/domains/domains.js'
import { reasonInput } from '../../billing/input/reason.js'
import { serviceDetailsSchema } from '../../billing/services/details.js'
import { subscriptionQuery, subscriptionSchema } from '../../billing/subscriptions/queries.js'
import { currentUsageSchema, usageEventSchema, usageQuery } from '../../billing/usage/queries.js'
import { usageBatchInput, usageReceiptSchema } from '../../billing/usage/record.js'
import { RESOURCES as library } from '../../setup/resources.js'
import { cancelPreviewSchema } from '../../support/cancellation-preview.js'
import type { Route } from './route.js'
import { group, pageOf, resource } from './route-builders.js'

const subscriptions = resource(
  'subscriptions',
  '/subscriptions',
  'a subscription',
  subscriptionSchema,
  library.subscriptions.get,
)
const usageRoute = group('usage', '')
const domains = resource('domains', '/domains', 'a domain', domainSchema, library.domains.get)

export const SUBSCRIPTION_ROUTES: Route[] = [
  subscriptions.create(
    library.subscriptions.create,
    subscriptionInput,
    'create',
    'Subscribe, and charge the first period',
  ),
  subscriptions.list(library.subscriptions.list, subscriptionQuery),
  subscriptions.get(),
  subscriptions.update(library.subscriptions.update, subscriptionUpdate),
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
  domains.list(library.domains.list, domainQuery),
  domains.get(),
  domains.update(library.domains.update, domainUpdate),
]
