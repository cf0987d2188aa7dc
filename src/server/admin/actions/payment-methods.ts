import type { Customer } from '../../../billing/customers/customers.js'
import { methodName } from '../../../billing/customers/payment-methods.js'
import { getRow } from '../../../billing/input/get-row.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import type { StoredMethod } from '../../../db/rows/payment-methods.js'
import { loadWallet } from '../../../support/portal/wallet.js'
import { namesIn } from '../../../support/search/names.js'
import type { Choice } from '../../ui/forms.js'
import { choicesOf } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionsOn, but, type Place } from './action.js'
import { loadCustomer } from './customers.js'
import { loadSubscription } from './subscriptions.js'

export const walletOf = ({ engine, installation }: Visit, customerId: string) =>
  loadWallet(engine, customerId, new Date(installation.now))

async function methodChoices(visit: Visit, customerId: string, none: string): Promise<Choice[]> {
  const { methods } = await walletOf(visit, customerId)
  return [['', none], ...methods.map((method): Choice => [method.id, methodName(method)])]
}

export const onWallet = actionsOn('customers', 'support', loadCustomer, {
  addPaymentMethod: {
    title: 'Add method',
    about: () =>
      'For a card or mandate that is already saved at the gateway. Customers enter new ones in the portal. Nothing is charged to it until it is chosen.',
    ask: (_, { engine }) => [
      { name: 'connector', label: 'Gateway', choices: choicesOf(engine.connectors.keys()) },
      {
        name: 'instrumentId',
        label: 'Payment method',
        hint: "The gateway's id of it. Never a card number.",
        required: true,
        refusesCards: true,
      },
      { name: 'remoteCustomerId', label: 'Customer id at the gateway', refusesCards: true },
    ],
    async act({ id: customerId }: Customer, { billing, form }) {
      const { revokedAt } = await billing.paymentMethods.create({
        customerId,
        connector: form.text('connector'),
        instrumentId: form.text('instrumentId'),
        remoteCustomerId: form.optional('remoteCustomerId'),
      })
      if (revokedAt) return but('the gateway says that it is detached or revoked')
    },
    message: 'The payment method is added',
    unchanged: 'The customer already has that payment method',
  },
  defaultMethod: {
    title: 'Set default and backup',
    about: () =>
      'For the subscriptions that follow the default. A new one is charged for their open invoices at the next run.',
    previewed: true,
    edits: true,
    async ask({ id, defaultPaymentMethodId, backupPaymentMethodId }, visit) {
      const choices = await methodChoices(visit, id, 'None')
      return [
        { name: 'defaultPaymentMethodId', label: 'Default', choices, value: defaultPaymentMethodId },
        { name: 'backupPaymentMethodId', label: 'Backup', choices, value: backupPaymentMethodId },
      ]
    },
    act: ({ id }, { billing, form }) =>
      billing.customers.update(
        id,
        form.edited({
          defaultPaymentMethodId: form.optional('defaultPaymentMethodId') ?? null,
          backupPaymentMethodId: form.optional('backupPaymentMethodId') ?? null,
        }),
      ),
    message: 'The choice is saved',
  },
})

async function loadMethod({ engine }: Visit, id: string): Promise<[StoredMethod, Place]> {
  const method = await getRow(engine.db.sql, 'payment_methods', id)
  const { customer_id: customerId } = method
  const name = `${methodName(method)} of ${(await namesIn(engine, [{ customerId }])).customer(customerId)}`
  return [method, { name, page: pathOf('customers', customerId), customerId }]
}

export const onMethod = actionsOn('payment-methods', 'support', loadMethod, {
  remove: {
    title: 'Remove',
    about: () =>
      'It is never charged again, and stays saved at the gateway. Its subscriptions follow the default from now on.',
    previewed: true,
    dangerous: true,
    async foresee({ id, customer_id }, visit) {
      const wallet = await walletOf(visit, customer_id)
      const successor = id === wallet.default?.id ? wallet.backup : wallet.default
      return [
        successor
          ? `Any subscription that used it is charged to ${methodName(successor)}.`
          : 'The customer is left with no default, so any subscription that used it has no payment method.',
      ]
    },
    act: ({ id }, { billing }) => billing.paymentMethods.remove(id),
    message: 'The payment method is removed',
    unchanged: 'It had already been removed',
  },
})

export const { chooseMethod } = actionsOn('subscriptions', 'support', loadSubscription, {
  chooseMethod: {
    title: 'Choose a saved method',
    about: () => 'A new payment method is charged for open invoices at the next run, unless collection is by invoice.',
    previewed: true,
    ask: async ({ customerId, paymentMethodId }: Subscription, visit) => [
      {
        name: 'paymentMethodId',
        label: 'Payment method',
        choices: await methodChoices(visit, customerId, "Follow the customer's default"),
        value: paymentMethodId,
      },
    ],
    async act({ id }, { billing, form }) {
      const paymentMethodId = form.optional('paymentMethodId') ?? null
      const { instrumentId } = await billing.subscriptions.update(id, { paymentMethodId })
      if (!instrumentId) return but('the customer has no default, so nothing can be charged')
    },
    message: 'The payment method is chosen',
  },
})
