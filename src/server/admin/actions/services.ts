import { DuecycleError } from '../../../errors.js'
import { day } from '../../ui/format.js'
import { type Answers, REASON } from '../../ui/questions.js'
import { actionsOn } from './action.js'
import { pausing } from './foresight.js'
import { loadSubscription, onSubscription } from './subscriptions.js'

const { pause } = onSubscription

type Metadata = Readonly<Record<string, string>>

/** The domain is always asked for, since it is how a panel knows the customer's account. */
const keysOf = (metadata: Metadata) => [...new Set(['domain', ...Object.keys(metadata)])]
const fieldOf = (key: string) => `key.${encodeURIComponent(key)}`
const DOMAIN_HINT = "A hosting account's main domain. It shows on invoices."

function editedMetadata(metadata: Metadata, form: Answers): Metadata {
  const edits = keysOf(metadata).flatMap((key) => (form.isEdited(fieldOf(key)) ? { key, field: fieldOf(key) } : []))
  if (form.optional('newKey') || form.optional('newValue')) {
    const key = form.required('newKey')
    form.required('newValue')
    if (Object.hasOwn(metadata, key)) throw new DuecycleError('invalid_input', 'newKey: is already in use')
    edits.push({ key, field: 'newValue' })
  }
  const pairs = new Map(Object.entries(metadata))
  for (const { key, field } of edits) {
    if (form.text(field)) pairs.set(key, form.text(field))
    else pairs.delete(key)
  }
  return Object.fromEntries(pairs)
}

export const onService = actionsOn('subscriptions', 'support', loadSubscription, {
  schedulePause: {
    title: 'Pause after this period',
    offered: (it) => pause.offered?.(it) && !it.scheduledPause && !it.cancelAtPeriodEnd,
    about: () => 'The service runs for as long as it is paid. Then billing stops, and the service is switched off.',
    previewed: true,
    ask: pause.ask,
    ...pausing('period_end'),
    message: 'The pause is scheduled',
  },
  dropPause: {
    title: 'Drop scheduled pause',
    offered: ({ scheduledPause }) => scheduledPause,
    about: ({ nextBillingAt, timeZone }) =>
      `The subscription renews${nextBillingAt ? ` on ${day(nextBillingAt, timeZone)}` : ''} as usual.`,
    // The library's call would also end a pause that has begun since the form was opened.
    act: async ({ id, scheduledPause }, { billing }) => scheduledPause && billing.subscriptions.unpause(id),
    message: 'The scheduled pause is dropped',
    unchanged: 'No pause is scheduled. It was dropped, or has already begun',
  },
  metadata: {
    title: 'Change metadata',
    about: () => 'The panel is given these with each call. Empty a field to remove it.',
    ask: ({ metadata }) => [
      ...keysOf(metadata).map((key) => ({
        name: fieldOf(key),
        label: key,
        value: metadata[key],
        hint: key === 'domain' ? DOMAIN_HINT : undefined,
      })),
      { name: 'newKey', label: 'New key' },
      { name: 'newValue', label: 'Its value', refusesCards: true },
    ],
    edits: true,
    act: ({ id, metadata }, { billing, form }) =>
      billing.subscriptions.update(id, { metadata: editedMetadata(metadata, form) }),
    message: 'The metadata is saved',
  },
  fetchDetails: {
    title: 'Fetch details',
    offered: ({ provisioner, serviceLink, service }) =>
      provisioner && serviceLink === 'own' && service.desired === 'running',
    about: () => "The next run asks the panel for the service's address and login. The customer gets no mail.",
    act: ({ id }, { billing }) => billing.subscriptions.refreshServiceDetails(id),
    message: 'The panel will be asked',
  },
  detach: {
    title: 'Detach service',
    offered: ({ provisioner, serviceLink }) => provisioner && serviceLink !== 'detached',
    about: ({ serviceId, provisioner, status }) =>
      `This subscription never again switches ${serviceId ?? 'its service'} at ${provisioner ?? 'a panel'} on or off, nor deletes it. That cannot be undone.` +
      (status === 'ended' ? '' : ' Its billing goes on: cancel it too if it should not.'),
    dangerous: true,
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.subscriptions.detachService(id, form.reason),
    message: 'The service is detached',
    unchanged: 'The service was already detached',
  },
})
