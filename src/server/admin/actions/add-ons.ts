import type { Plan } from '../../../billing/catalog/plans.js'
import { getRow } from '../../../billing/input/get-row.js'
import { plainAddOns } from '../../../billing/products/options.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { DuecycleError } from '../../../errors.js'
import type { Choice } from '../../ui/forms.js'
import { owedBy } from '../parts/tables.js'
import { actionsOn, done } from './action.js'
import { outcomeOf, paymentFor, WHEN } from './change-time.js'
import { offeredPlans } from './offers.js'
import type { Answers } from './questions.js'
import { onSubscription } from './subscriptions.js'

const SHARED_TERMS = ['currency', 'interval', 'intervalCount', 'taxInclusive'] as const

const NONE_FITS = 'No plan fits. An admin can create one under Plans.'

const canBeAdded = (plan: Plan, subscription: Subscription) =>
  SHARED_TERMS.every((term) => plan[term] === subscription[term]) &&
  plan.meters.length === 0 &&
  !plan.pricing &&
  ![subscription, ...subscription.addOns].some(({ planId }) => planId === plan.id)

/** The form changes one add-on, so that it leaves alone what a colleague did to another. */
function listWith(form: Answers, addOns: readonly { planId: string; quantity: number }[]) {
  const planId = form.required('addOns')
  const quantity = form.number('quantity')
  if (quantity === undefined) throw new DuecycleError('invalid_input', 'quantity: is required')
  const all = new Map(addOns.map((addOn) => [addOn.planId, addOn.quantity])).set(planId, quantity)
  return Array.from(all, ([planId, quantity]) => ({ planId, quantity })).filter((addOn) => addOn.quantity > 0)
}

export const { addOns: changeAddOns } = actionsOn('subscriptions', 'support', onSubscription.changePlan.load, {
  addOns: {
    title: 'Change add-ons',
    offered: ({ status }) => status === 'active' || status === 'trialing',
    about: ({ scheduledChange }) =>
      'An add-on is a plan with the same currency, interval and tax. A change now is prorated.' +
      (scheduledChange
        ? ' It also drops the change that is scheduled, whereas one on the next billing date joins it.'
        : ''),
    previewed: true,
    async ask(subscription, { billing }) {
      const present = subscription.addOns
        .filter(({ option }) => !option)
        .map(({ planId, name, quantity }): Choice => [planId, `${name}, now ${quantity}`])
      const others = await offeredPlans(billing, (plan) => canBeAdded(plan, subscription))
      const choices = [...present, ...others]
      return [
        { name: 'addOns', label: 'Add-on', choices, hint: choices.length > 0 ? undefined : NONE_FITS },
        { name: 'quantity', label: 'New quantity', type: 'number', value: 1, hint: '0 removes it.', required: true },
        WHEN,
      ]
    },
    async act({ id, addOns, cancelAtPeriodEnd }, { billing, engine, form, at }) {
      if (form.text('when') !== 'later') {
        const when = form.text('when')
        const change = { addOns: listWith(form, addOns), prorationAt: at }
        const changed = await billing.subscriptions.upgrade(id, { ...change, payment: paymentFor(when) })
        return done(outcomeOf(when, changed, owedBy(changed).length > 0, 'The add-ons are changed'))
      }
      if (cancelAtPeriodEnd)
        throw new DuecycleError('invalid_input', 'when: it is cancelled, and ends before then. Resume it first')
      const row = await getRow(engine.db.sql, 'subscriptions', id)
      const next = row.scheduled_terms ?? row
      const kept = { planId: next.plan_id, quantity: next.quantity, options: next.options ?? undefined }
      await billing.subscriptions.scheduleDowngrade(id, { ...kept, addOns: listWith(form, plainAddOns(next)) })
      return done({ message: 'The change is scheduled' })
    },
    refusals: {
      plan_unchanged: 'The subscription already has that quantity of the add-on. To undo a scheduled change, drop it',
    },
  },
})
