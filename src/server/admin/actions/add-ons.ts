import { loadPlans } from '../../../billing/catalog/plan-lookup.js'
import type { Plan } from '../../../billing/catalog/plans.js'
import { getRow } from '../../../billing/input/get-row.js'
import { plainAddOns } from '../../../billing/products/options.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { DuecycleError } from '../../../errors.js'
import type { Choice } from '../../ui/forms.js'
import type { Answers } from '../../ui/questions.js'
import { actionsOn, type Submission } from './action.js'
import { changeTerms, WHEN } from './change-terms.js'
import { offeredPlans } from './choices.js'
import { isRunning, loadSubscription } from './subscriptions.js'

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

/** A schedule takes the place of the one before it, so it has to repeat that one's terms. */
async function termsIn({ id, addOns }: Subscription, { engine, form }: Submission) {
  if (form.text('when') !== 'later') return { addOns: listWith(form, addOns) }
  const row = await getRow(engine.db.sql, 'subscriptions', id)
  const next = row.scheduled_terms ?? row
  const { plan_id: planId, quantity } = next
  const plan = await loadPlans(engine.db.sql, [row.plan_id, planId])
  // Within a product, an option that is not named would stay.
  const had = plan(planId).product_id === plan(row.plan_id).product_id ? Object.keys(row.options ?? {}) : []
  const options = { ...Object.fromEntries(had.map((key) => [key, null])), ...next.options }
  return { planId, quantity, options, addOns: listWith(form, plainAddOns(next)) }
}

export const { addOns: changeAddOns } = actionsOn('subscriptions', 'support', loadSubscription, {
  addOns: {
    title: 'Change add-ons',
    offered: isRunning,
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
    act: async (subscription, submission) =>
      changeTerms(subscription, await termsIn(subscription, submission), submission, 'The add-ons are changed'),
    refusals: {
      plan_unchanged: 'The subscription already has that quantity of the add-on. To undo a scheduled change, drop it',
    },
  },
})
