import type { Engine } from '../../../billing/engine/engine.js'
import { namesIn } from '../../../support/search/names.js'
import type { Choice } from '../../ui/forms.js'
import type { Answers, Question } from '../../ui/questions.js'

/** Lets staff narrow a correction to one of the services that share an invoice or a payment. `whole` names all of them. */
export async function askService(
  engine: Engine,
  whole: string,
  services: { subscriptionId: string; note?: string }[],
): Promise<Question[]> {
  if (services.length < 2) return []
  const names = await namesIn(engine, services)
  const called = services.map(({ subscriptionId }) => names.subscription(subscriptionId))
  const choices = services.map(({ subscriptionId, note }, index): Choice => {
    const name = called[index] as string
    const isAmbiguous = called.indexOf(name) !== called.lastIndexOf(name)
    return [subscriptionId, [isAmbiguous ? `${name} (${subscriptionId})` : name, note].filter(Boolean).join(': ')]
  })
  return [{ name: 'subscriptionId', label: 'For', choices: [['', whole], ...choices] }]
}

export const serviceIn = (form: Answers) => ({ subscriptionId: form.optional('subscriptionId') })
