import type { Engine } from '../../../billing/engine/engine.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import type { Choice } from '../../ui/forms.js'
import { choicesOf, type Question } from '../../ui/questions.js'

/** How a subscription is paid: by invoice, or with which instrument at which gateway. */
export function askCollection({ connectors }: Engine, present?: Subscription, hasDefault = false): Question[] {
  const ways = Object.entries({ automatic: 'Charge the payment method', invoice: 'Send an invoice' })
  const names = new Set([...connectors.keys(), ...(present?.connector ? [present.connector] : [])])
  const gateways: Choice[] = [...choicesOf(names), ['', hasDefault ? "The customer's default" : 'None']]
  const hint = "The gateway's id of a saved card or mandate. Never a card number."
  const gateway = present ? present.connector : hasDefault ? '' : gateways[0]?.[0]
  const goesWith = ['connector', 'instrumentId', 'remoteCustomerId']
  const ofGateway = { goesWith, refusesCards: true }
  return [
    { name: 'collection', label: 'Collection', choices: ways, value: present?.collection },
    { name: 'connector', label: 'Gateway', choices: gateways, value: gateway, goesWith },
    { name: 'instrumentId', label: 'Payment method', hint, value: present?.instrumentId, ...ofGateway },
    { name: 'remoteCustomerId', label: 'Customer id at the gateway', value: present?.remoteCustomerId, ...ofGateway },
  ]
}
