import type { Plan } from '../../../billing/catalog/plans.js'
import type { Engine } from '../../../billing/engine/engine.js'
import type { Duecycle } from '../../../duecycle.js'
import type { Choice } from '../../ui/forms.js'
import { choicesOf } from '../../ui/questions.js'
import { planPriceOf } from '../parts/price.js'

/** The plans that are not archived and that fit, for a select. */
export async function offeredPlans(billing: Duecycle, fits: (plan: Plan) => boolean = () => true): Promise<Choice[]> {
  const { data } = await billing.plans.list({ archived: false, limit: 1000 })
  return data.filter(fits).map((plan) => [plan.id, `${plan.name}, ${planPriceOf(plan)}`])
}

/** The `present` panel is kept although it is no longer configured, so that saving the form does not drop it. */
export function panelChoices({ provisioners }: Engine, present?: string | null): Choice[] {
  return [['', 'None'], ...choicesOf(new Set([...provisioners.keys(), ...(present ? [present] : [])]))]
}
