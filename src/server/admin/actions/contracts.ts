import { Duecycle } from '../../../duecycle.js'
import { day } from '../../ui/format.js'
import { type Answers, type Question, REASON } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionsOn } from './action.js'
import { panelChoices } from './choices.js'
import { withOwnService } from './own-service.js'
import { isLive, loadSubscription } from './subscriptions.js'

const dateQuestion = (name: string, label: string, hint: string): Question => ({ name, label, type: 'date', hint })

/** For a new subscription. */
export const CONTRACT_QUESTIONS: Question[] = [
  { name: 'unitAmount', label: 'Negotiated price of one', hint: "In the plan's currency. Left blank: the plan's." },
  dateQuestion('startAt', 'Start date', 'Nothing is billed or switched on before this day begins. Left blank: now.'),
  dateQuestion('cancelAt', 'End date', 'It ends when this day begins. A last period that is cut short is prorated.'),
  { name: 'periods', label: 'Or a fixed term, in periods', type: 'number' },
]

export async function contractIn(form: Answers, { billing }: Pick<Visit, 'billing'>) {
  const dateIn = (name: string) =>
    form.optional(name) ? form.startOfDay(name, form.optional('timeZone') ?? 'UTC') : undefined
  const plan = form.optional('unitAmount') ? await billing.plans.get(form.text('planId')) : undefined
  return {
    unitAmount: plan && form.money('unitAmount', plan.currency),
    startAt: dateIn('startAt'),
    cancelAt: dateIn('cancelAt'),
    periods: form.number('periods'),
  }
}

export const onContract = actionsOn('subscriptions', 'support', loadSubscription, {
  endDate: {
    title: 'Set end date',
    offered: isLive,
    about: () => 'It runs until then. A last period that is cut short is prorated, and what is owed stays owed.',
    previewed: true,
    ask({ cancelAt, timeZone }) {
      const hint = `When this day begins in ${timeZone}.${cancelAt ? ` It is now ${day(cancelAt, timeZone)}.` : ''}`
      return [{ ...dateQuestion('cancelAt', 'End date', hint), required: true }, REASON]
    },
    act: ({ id, timeZone }, { billing, form }) =>
      billing.subscriptions.cancel(id, { at: form.startOfDay('cancelAt', timeZone), ...form.reason }),
    refusals: { invalid_input: 'Choose an end date in the future' },
    message: 'The end date is set',
    unchanged: 'That is its end date already',
  },
  noEndDate: {
    title: 'Remove end date',
    offered: ({ status, cancelAt, cancelAtPeriodEnd }) => status !== 'ended' && cancelAt && !cancelAtPeriodEnd,
    about: () => 'The subscription then renews until it is cancelled.',
    act: ({ id }, { billing }) => billing.subscriptions.resume(id),
    message: 'The subscription will renew',
    unchanged: 'It has no end date',
  },
  trialEnd: {
    title: 'Change end of trial',
    offered: ({ status }) => status === 'trialing',
    about: () => 'Billing starts then, and later periods count from it.',
    previewed: true,
    ask: ({ timeZone }) => [
      dateQuestion('trialEndsAt', 'End of the trial', `When this day begins in ${timeZone}. Left blank: now.`),
    ],
    act: ({ id, timeZone }, { billing, form }) =>
      billing.subscriptions.update(id, {
        trialEndsAt: form.optional('trialEndsAt') ? form.startOfDay('trialEndsAt', timeZone) : 'now',
      }),
    message: 'The end of the trial is saved',
  },
  relink: {
    title: 'Change panel or service id',
    offered: isLive,
    about: () =>
      'From now on this subscription switches the service that you name on and off. The former one is left as it is: remove it at its panel yourself.',
    previewed: true,
    dangerous: true,
    ask({ provisioner, serviceId }, { engine }) {
      const hint = 'Its id at that panel. Left blank with another panel: that creates a service.'
      return [
        { name: 'provisioner', label: 'Panel', choices: panelChoices(engine, provisioner), value: provisioner },
        { name: 'serviceId', label: 'Service id', value: serviceId, hint },
      ]
    },
    act: ({ id }, { engine, form }) =>
      Duecycle.over(withOwnService(engine, form, id)).subscriptions.update(id, {
        provisioner: form.optional('provisioner') ?? null,
        serviceId: form.optional('serviceId') ?? null,
      }),
    message: 'The service is saved',
  },
})
