import type { Domain } from '../../../billing/domains/domains.js'
import { inOwnScript } from '../../../billing/subscriptions/service-name.js'
import type { Duecycle } from '../../../duecycle.js'
import { day } from '../../ui/format.js'
import { type Answers, choicesOf, type Question } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionsOn, done, type Place } from './action.js'
import { offeredPlans } from './choices.js'
import { askCollection } from './collection.js'
import { loadCustomer } from './customers.js'

const EXPIRY: Question = {
  name: 'expiresAt',
  label: 'Expires on',
  type: 'date',
  hint: 'As the registry shows it, in UTC.',
  required: true,
}

const RENEWAL: Question = {
  name: 'autoRenew',
  label: 'Renewal',
  choices: Object.entries({ on: 'Bill and renew automatically', off: 'Let it expire' }),
}

/** The day's start, so that a renewal is never a few hours late. */
const expiryIn = (form: Answers) => form.startOfDay('expiresAt', 'UTC')

/** A change can move a domain to a new subscription, and can make it due at once. */
async function outcomeFor({ billing, now }: { billing: Duecycle; now: string }, domain: Domain) {
  const { name, subscriptionId, expiresAt, autoRenew, renewalPending } = domain
  const { nextBillingAt, timeZone, openInvoiceIds } = await billing.subscriptions.get(subscriptionId)
  const billed = nextBillingAt && nextBillingAt > now ? `on ${day(nextBillingAt, timeZone)}` : 'at the next run'
  const renewal = !autoRenew
    ? 'It will not be renewed'
    : openInvoiceIds.length > 0
      ? 'It is renewed once its invoice is paid'
      : `Its renewal is billed ${billed}`
  return done({
    message: `${inOwnScript(name)} expires on ${day(expiresAt)}. ${renewalPending ? 'A renewal that is paid for is still to be made' : renewal}`,
    isWarning: renewalPending,
    to: pathOf('subscriptions', subscriptionId),
  })
}

export const { addDomain } = actionsOn('customers', 'support', loadCustomer, {
  addDomain: {
    title: 'Add domain',
    about: () =>
      'For a domain that is already registered. Its renewal is billed 14 days before it expires, or at the next run if that is past.',
    ask: async (_, { billing, engine }) => [
      { name: 'name', label: 'Domain', hint: 'Such as example.com or müller.de', required: true },
      EXPIRY,
      { name: 'registrar', label: 'Registrar', choices: choicesOf(engine.registrars.keys()) },
      {
        name: 'planId',
        label: 'Plan',
        hint: 'One that is billed by the year, and has no meters.',
        choices: await offeredPlans(billing, (plan) => plan.interval === 'year' && plan.meters.length === 0),
      },
      RENEWAL,
      ...askCollection(engine),
    ],
    async act(customer, { billing, form, visit }) {
      const started = visit.installation.now
      const domain = await billing.domains.create({
        customerId: customer.id,
        name: form.required('name'),
        expiresAt: expiryIn(form),
        registrar: form.required('registrar'),
        planId: form.required('planId'),
        autoRenew: form.text('autoRenew') !== 'off',
        collection: form.text<'invoice'>('collection'),
        connector: form.optional('connector'),
        instrumentId: form.optional('instrumentId'),
        remoteCustomerId: form.optional('remoteCustomerId'),
      })
      return outcomeFor({ billing, now: started }, domain)
    },
  },
})

async function load({ billing }: Visit, name: string): Promise<[Domain & { id: string }, Place]> {
  const domain = await billing.domains.get(name)
  const { customerId, subscriptionId } = domain
  const page = pathOf('subscriptions', subscriptionId)
  return [
    { ...domain, id: domain.name },
    { name: inOwnScript(domain.name), page, customerId, subscriptionId },
  ]
}

export const onDomain = actionsOn('domains', 'support', load, {
  expiry: {
    title: 'Set expiry',
    about: ({ renewalPending }) =>
      renewalPending
        ? 'If you have renewed it at the registrar yourself, enter its new expiry. It is then not renewed a second time.'
        : "Corrects the registry's date. The renewal is billed ahead of it.",
    edits: true,
    ask: ({ expiresAt }) => [{ ...EXPIRY, value: expiresAt.slice(0, 10) }],
    act: async ({ name }, { billing, form, visit }) =>
      outcomeFor(
        { billing, now: visit.installation.now },
        await billing.domains.update(name, { expiresAt: expiryIn(form) }),
      ),
  },
  renewal: {
    title: 'Change renewal',
    about: () =>
      'Letting it expire voids an unpaid invoice for its renewal. It can be turned on again until its release.',
    edits: true,
    ask: ({ autoRenew }) => [{ ...RENEWAL, value: autoRenew ? 'on' : 'off' }],
    async act({ name }, { billing, form, visit }) {
      const domain = await billing.domains.update(name, { autoRenew: form.text('autoRenew') !== 'off' })
      return outcomeFor({ billing, now: visit.installation.now }, domain)
    },
  },
})
