import type { Engine } from '../../../billing/engine/engine.js'
import { mailMode } from '../../../messages/mail/lanes.js'
import type { Mail } from '../../../messages/mail/mail.js'
import type { WebhookDelivery } from '../../../messages/webhooks/deliveries.js'
import type { WebhookEndpoint } from '../../../messages/webhooks/endpoints.js'
import { noteAction } from '../../../support/staff/activity.js'
import type { Answers, Question } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionAt, actionsOn, done, type Place, shownOnce } from './action.js'

const MAIL = { name: 'Mail', page: '/mail' }
const WEBHOOKS = { name: 'Webhooks', page: '/webhooks' }

/** All that is shown outside an admin's form, since a path or a query can hold a token. */
export const hostOf = ({ url }: WebhookEndpoint) => new URL(url).host

const askEndpoint = (endpoint: WebhookEndpoint | null): Question[] => [
  { name: 'url', label: 'URL', type: 'url', value: endpoint?.url, required: true },
  { name: 'description', label: 'Description', value: endpoint?.description },
  {
    name: 'eventTypes',
    label: 'Events',
    value: endpoint?.eventTypes.join(', ') ?? '*',
    hint: 'With commas between, such as invoice.paid, service.*',
  },
  {
    name: 'state',
    label: 'State',
    choices: Object.entries({ enabled: 'Enabled', disabled: 'Disabled' }),
    value: endpoint?.enabled === false ? 'disabled' : 'enabled',
  },
]

const endpointIn = (form: Answers) => ({
  url: form.text('url'),
  description: form.optional('description') ?? null,
  eventTypes: form.list('eventTypes'),
  enabled: form.text('state') !== 'disabled',
})

export const newEndpoint = actionAt('/new/endpoint', 'admin', WEBHOOKS, {
  title: 'Add endpoint',
  about: () => 'It gets the events that happen from now on.',
  ask: askEndpoint,
  async act(_, { billing, form }) {
    const { secret } = await billing.webhookEndpoints.create(endpointIn(form))
    return shownOnce('This secret signs its deliveries.', secret as string)
  },
})

/** A warning is not noted by itself, and this one follows a change. */
async function waitsForEndpoint(engine: Engine, what: string) {
  await noteAction(engine, `${what}, once its endpoint is enabled`)
  return done({ isWarning: true, message: 'The endpoint is disabled, so nothing is sent until it is enabled' })
}

async function loadEndpoint({ billing }: Visit, id: string): Promise<[WebhookEndpoint, Place]> {
  const endpoint = await billing.webhookEndpoints.get(id)
  return [endpoint, { ...WEBHOOKS, name: `The endpoint at ${hostOf(endpoint)}` }]
}

export const onEndpoint = actionsOn('webhooks', 'admin', loadEndpoint, {
  replay: {
    title: 'Replay failed',
    about: () => 'Sends all its deliveries again that were given up or wait for a retry.',
    async act(endpoint, { billing, engine }) {
      const { replayed, endpointDisabled } = await billing.webhookEndpoints.replayFailed(endpoint.id)
      if (endpointDisabled) return waitsForEndpoint(engine, `Replay: What failed at ${hostOf(endpoint)}`)
      if (replayed === 0) return done({ isWarning: true, message: 'No delivery has failed or waits for a retry' })
      return done({ message: `Deliveries that will be sent again: ${replayed}` })
    },
  },
  test: {
    title: 'Send test',
    about: () => 'Sends it a signed webhook.test event, whatever events it takes. No other endpoint gets it.',
    async act(endpoint, { billing, engine }) {
      const { id, endpointDisabled } = await billing.webhookEndpoints.sendTest(endpoint.id)
      if (endpointDisabled) return waitsForEndpoint(engine, `Send test: To ${hostOf(endpoint)}`)
      return done({ message: 'The test event will be sent. Reload to see the answer', to: pathOf('deliveries', id) })
    },
  },
  edit: {
    title: 'Edit',
    about: () => 'Deliveries that are still waiting go to the new URL.',
    ask: askEndpoint,
    edits: true,
    act({ id }, { billing, form }) {
      const { enabled, ...texts } = endpointIn(form)
      return billing.webhookEndpoints.update(id, { ...form.edited(texts), ...(form.isEdited('state') && { enabled }) })
    },
    message: 'The endpoint is saved',
  },
  rotate: {
    title: 'Replace secret',
    about: () => 'For a day, deliveries are signed with the old secret too.',
    act: async ({ id }, { billing }) =>
      shownOnce('This is the new secret.', (await billing.webhookEndpoints.rotateSecret(id)).secret),
  },
  remove: {
    title: 'Remove',
    about: () => 'Its deliveries go with it, sent or not.',
    dangerous: true,
    act: ({ id }, { billing }) => billing.webhookEndpoints.remove(id),
    message: 'The endpoint is removed',
  },
})

async function loadDelivery({ billing }: Visit, id: string): Promise<[WebhookDelivery, Place]> {
  const delivery = await billing.webhookDeliveries.get(id)
  return [delivery, { name: `Delivery ${id} of ${delivery.event.type}`, page: pathOf('deliveries', id) }]
}

export const onDelivery = actionsOn('deliveries', 'support', loadDelivery, {
  replay: {
    title: 'Replay',
    about: () => 'Sends it again with the same webhook-id, so the receiver can tell that it is a repeat.',
    async act({ id }, { billing, engine }) {
      const { endpointDisabled } = await billing.webhookDeliveries.replay(id)
      if (endpointDisabled) return waitsForEndpoint(engine, `Replay: Delivery ${id}`)
      return done({ message: 'The delivery will be sent again' })
    },
  },
})

const fateOfMail = (engine: Engine) =>
  mailMode(engine) === 'keep' ? 'will be kept here (this sandbox sends none)' : 'will be sent'

async function loadMail({ billing }: Visit, id: string): Promise<[Mail, Place]> {
  const mail = await billing.mail.get(id)
  return [mail, { name: mail.subject, page: pathOf('mail', id), customerId: mail.customerId }]
}

export const onMail = actionsOn('mail', 'support', loadMail, {
  resend: {
    title: 'Resend',
    about: () => "It goes to the customer's present address, unless what it says is no longer true.",
    async act({ id }, { billing, engine }) {
      const mail = await billing.mail.resend(id)
      const to = pathOf('mail', mail.id)
      if (mail.status === 'dropped') return done({ to, isWarning: true, message: `It is not sent. ${mail.reason}` })
      const isPutOff = mail.nextAttemptAt !== null && new Date(mail.nextAttemptAt) > new Date(await billing.clock.now())
      if (isPutOff) return done({ to, isWarning: true, message: 'It is not due yet, and goes out when its time comes' })
      return done({ to, message: `The mail to ${mail.to} ${fateOfMail(engine)}` })
    },
  },
})

export const resendFailedMail = actionAt('/resend-failed-mail', 'support', MAIL, {
  title: 'Resend all failed',
  about: () =>
    "All mail that was given up or waits for a retry goes to its customer's present address, unless it is no longer true.",
  async act(_, { billing, engine }) {
    const { resent, dropped } = await billing.mail.resendFailed()
    const going = resent > 0 ? `Mail that ${fateOfMail(engine)}: ${resent}` : 'No failed mail is left to send'
    const message = dropped > 0 ? `${going}. No longer true, and so dropped: ${dropped}` : going
    return done({ message, isWarning: resent === 0 })
  },
})
