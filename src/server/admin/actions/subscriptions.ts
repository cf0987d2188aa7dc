import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { toMajor } from '../../../calc/money.js'
import { DAY_MS, durationMs } from '../../../calc/time.js'
import type { Duecycle } from '../../../duecycle.js'
import { DuecycleError } from '../../../errors.js'
import { namesIn } from '../../../support/search/names.js'
import { CAUSES } from '../../../support/timeline/wording.js'
import { deadline, money } from '../../ui/format.js'
import type { Choice } from '../../ui/forms.js'
import { REASON } from '../../ui/questions.js'
import { owedBy } from '../parts/standing.js'
import { pathOf, type Visit } from '../visit.js'
import { actionsOn, but, type Caveat, done, type Place } from './action.js'
import { changeTerms, WHEN } from './change-terms.js'
import { offeredPlans } from './choices.js'
import { askCollection } from './collection.js'
import { foreseeCancellation, pausing } from './foresight.js'

const HOLD_TYPES = Object.entries({ manual: 'Manual', abuse: 'Abuse' })

async function planChoices(billing: Duecycle, { planId, currency }: Subscription): Promise<Choice[]> {
  const others = await offeredPlans(billing, (plan) => plan.currency === currency && plan.id !== planId)
  return [[planId, `${(await billing.plans.get(planId)).name}, the present plan`], ...others]
}

export const isLive = ({ status }: Subscription) => status !== 'ended'
export const isRunning = ({ status }: Subscription) => status === 'active' || status === 'trialing'
const holdsByStaff = ({ holds }: Subscription) => HOLD_TYPES.filter(([type]) => holds.some((h) => h.type === type))

function stillOff({ holds, status }: Subscription): Caveat | undefined {
  if (status === 'ended' || holds.length === 0) return
  return but(`the service stays off, because ${holds.map(({ type }) => CAUSES[type]).join(', and ')}`)
}

export async function loadSubscription({ billing, engine }: Visit, id: string): Promise<[Subscription, Place]> {
  const subscription = await billing.subscriptions.get(id)
  const { customerId } = subscription
  const names = await namesIn(engine, [subscription])
  const name = `${names.subscription(id)} of ${names.customer(customerId)}`
  return [subscription, { name, page: pathOf('subscriptions', id), customerId, subscriptionId: id }]
}

export const onSubscription = actionsOn('subscriptions', 'support', loadSubscription, {
  retry: {
    title: 'Retry now',
    offered: (subscription) => owedBy(subscription).length > 0 && subscription.instrumentId,
    about: () => 'Charges the oldest open invoice now. A decline counts as one of its retries.',
    previewed: true,
    async act(subscription, { billing }) {
      const [id, openInvoiceIds] = [subscription.id, owedBy(subscription)]
      await billing.subscriptions.retryNow(id)
      const [charge] = (await billing.charges.list({ invoiceId: openInvoiceIds[0], order: 'newest', limit: 1 })).data
      if (!(await billing.subscriptions.get(id)).openInvoiceIds.includes(openInvoiceIds[0] ?? ''))
        return done({ message: 'The invoice is paid' })
      const verdict = charge?.status === 'failed' ? 'The charge was declined' : 'The invoice is not paid yet'
      return done({ isWarning: true, message: verdict + (charge?.message ? `: ${charge.message}` : '') })
    },
  },
  extendGrace: {
    title: 'Extend grace',
    offered: (subscription) =>
      isLive(subscription) && subscription.status !== 'pending' && owedBy(subscription).length > 0,
    about: () => 'There is no suspension for debt until this day is over, and one in force is lifted. The debt stays.',
    ask: ({ timeZone }) => [
      { name: 'graceUntil', label: 'Until', type: 'date', hint: `The whole day, in ${timeZone}.`, required: true },
    ],
    async act({ id, timeZone, graceUntil: granted }, { billing, form, visit }) {
      const graceUntil = form.endOfComingDay('graceUntil', timeZone, visit.installation.now)
      const result = await billing.subscriptions.update(id, { graceUntil })
      const message = `The grace lasts until ${deadline(graceUntil, timeZone)}`
      if (granted && granted > graceUntil)
        return done({ isWarning: true, message: `${message}, and no longer until ${deadline(granted, timeZone)}` })
      const caveat = stillOff(result)
      return done(caveat ? caveat.after(message) : { message })
    },
  },
  resume: {
    title: 'Resume',
    offered: (subscription) => isLive(subscription) && subscription.cancelAtPeriodEnd,
    about: ({ cancelAt }) =>
      `Takes the cancellation${cancelAt ? ' and the end date' : ''} back, so that the subscription renews as before.`,
    act: ({ id }, { billing }) => billing.subscriptions.resume(id),
    message: 'The subscription will renew',
    unchanged: 'The subscription is not cancelled, so there is nothing to take back',
  },
  unpause: {
    title: 'Unpause',
    offered: ({ status }) => status === 'paused',
    about: () =>
      'The service comes back and billing goes on. If the present period is not paid, the next run bills it.',
    previewed: true,
    act: async ({ id }, { billing }) => stillOff(await billing.subscriptions.unpause(id)),
    message: 'The pause has ended',
    unchanged: 'The subscription is not paused',
  },
  liftHold: {
    title: 'Lift hold',
    offered: (subscription) => holdsByStaff(subscription).length > 0,
    about: () => 'The service comes back, unless something else keeps it off.',
    ask: (subscription) => [{ name: 'type', label: 'Hold', choices: holdsByStaff(subscription) }, REASON],
    act: async ({ id }, { billing, form }) =>
      stillOff(await billing.subscriptions.liftHold(id, { type: form.text('type'), ...form.reason })),
    message: 'The hold is lifted',
    unchanged: 'That hold had already been lifted',
  },
  changePlan: {
    title: 'Change plan',
    offered: isRunning,
    about: () => 'A change now credits the unused time and bills the rest of the period.',
    previewed: true,
    edits: true,
    ask: async (subscription, { billing }) => [
      { name: 'planId', label: 'Plan', choices: await planChoices(billing, subscription), value: subscription.planId },
      { name: 'quantity', label: 'Quantity', type: 'number', value: subscription.quantity },
      WHEN,
    ],
    foresee: ({ scheduledChange }, _, form) =>
      scheduledChange && form.text('when') === 'later' ? ['This replaces the change that was scheduled before.'] : [],
    act(subscription, submission) {
      const { form } = submission
      const terms = form.edited({ planId: form.text('planId'), quantity: form.number('quantity') })
      return changeTerms(subscription, terms, submission, 'The plan is changed')
    },
  },
  keepPlan: {
    title: 'Drop scheduled change',
    offered: ({ scheduledChange }) => scheduledChange,
    about: () => 'The subscription renews on its present plan.',
    act: ({ id }, { billing }) => billing.subscriptions.cancelDowngrade(id),
    message: 'The scheduled change is dropped',
    unchanged: 'No change is scheduled. It was dropped, or has already taken effect',
  },
  paymentMethod: {
    title: 'Change payment method',
    offered: isLive,
    about: () =>
      'A new payment method is charged for open invoices at the next run. Customers enter cards in the portal.',
    previewed: true,
    ask: (subscription, { engine }) => askCollection(engine, subscription),
    edits: true,
    async act({ id }, { billing, form }) {
      // What was left as it stood is left out, so a new gateway does not inherit the old one's ids.
      const edits = form.edited({
        collection: form.text<Subscription['collection']>('collection'),
        connector: form.optional('connector') ?? null,
        instrumentId: form.optional('instrumentId') ?? null,
        remoteCustomerId: form.optional('remoteCustomerId') ?? null,
      })
      const { collection, connector, instrumentId } = await billing.subscriptions.update(id, edits)
      if (collection === 'automatic' && !(connector && instrumentId))
        return but('nothing can be charged until it has both a gateway and a payment method')
    },
    message: 'The payment method is saved',
  },
  price: {
    title: 'Change price or coupon',
    offered: isLive,
    about: () =>
      'For this subscription alone, from its next period on. An invoice that is already issued stays as it is, unless it is unpaid and its period has not started.',
    previewed: true,
    ask: ({ unitAmount, currency, discount, pricing }) => [
      {
        name: 'unitAmount',
        label: `Price of one, in ${currency}`,
        value: toMajor(unitAmount, currency),
        hint: pricing ? 'Another price is for every seat, in place of the tiers.' : undefined,
      },
      { name: 'couponId', label: 'Coupon', value: discount?.couponId },
    ],
    edits: true,
    act: ({ id, currency }, { billing, form }) =>
      billing.subscriptions.update(
        id,
        form.edited({ unitAmount: form.money('unitAmount', currency), couponId: form.optional('couponId') ?? null }),
      ),
    message: 'The price is saved',
  },
  invoiceAhead: {
    title: 'Invoice ahead',
    offered: isLive,
    about: () =>
      'The invoice goes out this long before its period, and a card is charged when the period starts. An invoice that has gone out stays.',
    previewed: true,
    ask: ({ invoiceAhead }) => [
      {
        name: 'days',
        label: 'Days before the period',
        type: 'number',
        hint: 'Empty: as the settings say. 0: when the period starts.',
        value: invoiceAhead && Math.round(durationMs(invoiceAhead) / DAY_MS),
      },
    ],
    act({ id }, { billing, form }) {
      const days = form.optional('days')
      if (days !== undefined && !/^\d{1,4}$/.test(days))
        throw new DuecycleError('invalid_input', 'days: must be a whole number from 0 to 9999')
      return billing.subscriptions.update(id, { invoiceAhead: days === undefined ? null : `P${days}D` })
    },
    message: 'The lead is saved',
  },
  addItem: {
    title: 'Add one-off item',
    offered: isLive,
    about: () => 'It goes on the next invoice.',
    ask: ({ currency }) => [
      { name: 'description', label: 'Description', required: true, refusesCards: true },
      { name: 'unitAmount', label: `Amount in ${currency}`, required: true },
    ],
    act: ({ id, currency }, { billing, form }) =>
      billing.subscriptions.addItem(id, {
        description: form.text('description'),
        unitAmount: form.money('unitAmount', currency),
      }),
    message: 'The item waits for the next invoice',
  },
  removeItem: {
    title: 'Remove one-off item',
    offered: ({ items }) => items.length > 0,
    about: () => 'It will not be invoiced.',
    ask({ items, currency }) {
      const choices = items.map((it): Choice => [it.id, `${it.description}, ${money(it.unitAmount, currency)}`])
      return [{ name: 'itemId', label: 'Item', choices }]
    },
    act: ({ id }, { billing, form }) => billing.subscriptions.removeItem(id, form.text('itemId')),
    message: 'The item is removed',
  },
  pause: {
    title: 'Pause',
    offered: isRunning,
    about: () => 'Stops billing and switches the service off. Periods that pass wholly in the pause are not billed.',
    previewed: true,
    ask({ timeZone }) {
      const hint = `The service is back when this day begins in ${timeZone}. Left blank: until it is unpaused.`
      return [{ name: 'until', label: 'Until', type: 'date', hint }, REASON]
    },
    ...pausing('now'),
    message: 'The subscription is paused',
  },
  placeHold: {
    title: 'Place hold',
    offered: isLive,
    about: () => 'Switches the service off until staff lift the hold. Billing goes on, and a payment does not lift it.',
    dangerous: true,
    ask: () => [{ name: 'type', label: 'Hold', choices: HOLD_TYPES }, REASON],
    act: ({ id }, { billing, form }) =>
      billing.subscriptions.placeHold(id, { type: form.text('type'), ...form.reason }),
    message: 'The hold is placed',
    unchanged:
      'That hold is already in place and keeps its reason, so yours was not saved. To change it, lift the hold first',
  },
  cancel: {
    title: 'Cancel subscription',
    offered: isLive,
    about: () => 'If the present period is unpaid, and no charge for it is under way, it ends now in either case.',
    previewed: true,
    dangerous: true,
    ask: () => [
      { name: 'when', label: 'When', choices: Object.entries({ later: 'At the end of the paid period', now: 'Now' }) },
      REASON,
    ],
    foresee: foreseeCancellation,
    act: ({ id }, { billing, form }) =>
      billing.subscriptions[form.text('when') === 'now' ? 'end' : 'cancel'](id, form.reason),
    message: 'The subscription is cancelled',
    unchanged: 'The subscription is already cancelled, so nothing changes',
  },

  // Only the attention list leads to these.
  catchUp: {
    title: 'Catch up',
    offered: () => false,
    about: () => 'Billing the missed periods charges each of them, one after another, from the next run on.',
    previewed: true,
    ask() {
      const choices = Object.entries({ waive: 'Waive them, and bill only the present one', bill: 'Bill each of them' })
      return [{ name: 'missed', label: 'The missed periods', choices }]
    },
    act: ({ id }, { billing, form }) => billing.subscriptions.catchUp(id, { missed: form.text('missed') }),
    message: 'The next run bills the subscription',
  },
  approveSuspension: {
    title: 'Approve suspension',
    offered: () => false,
    about: () => 'The next run switches the service off, unless the debt is paid by then.',
    dangerous: true,
    act: ({ id }, { billing }) => billing.subscriptions.approve(id, { action: 'suspension' }),
    message: 'The suspension is approved',
    unchanged: 'The suspension was already approved',
  },
  approveTermination: {
    title: 'Approve termination',
    role: 'admin',
    offered: () => false,
    about: () => 'The next run deletes the service and its data, if the grounds still hold. That cannot be undone.',
    dangerous: true,
    act: ({ id }, { billing }) => billing.subscriptions.approve(id, { action: 'termination' }),
    message: 'The termination is approved',
    unchanged: 'The termination was already approved',
  },
  clearFault: {
    title: 'Try again',
    offered: () => false,
    about: () => 'The next run takes the subscription up again. If the error comes back, so does the entry.',
    act: ({ id }, { billing }) => billing.subscriptions.update(id, {}),
    message: 'The next run tries again',
  },
})
