import type { Payment } from '../../../billing/charges/queries.js'
import { sumOf } from '../../../calc/money.js'
import { namesIn } from '../../../support/search/names.js'
import { subscriptionsPaidBy, withShares } from '../../../support/search/settlements.js'
import { day, money } from '../../ui/format.js'
import { askAmount, REASON } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionsOn, done, type Place } from './action.js'
import { askService, serviceIn } from './ask-service.js'

export async function loadPayment({ billing, engine }: Visit, id: string): Promise<[Payment, Place]> {
  const payment = await billing.payments.get(id)
  const { amount, currency, customerId, subscriptionId } = payment
  const name = `${money(amount, currency)} from ${(await namesIn(engine, [payment])).customer(customerId)}`
  return [payment, { name, page: pathOf('payments', id), customerId, subscriptionId }]
}

export async function askPaidService(payment: Pick<Payment, 'id' | 'customerId'>, { engine }: Pick<Visit, 'engine'>) {
  const [paid] = await withShares(engine, [payment])
  return askService(engine, 'The whole payment', subscriptionsPaidBy(paid?.shares ?? []))
}

export const onPayment = actionsOn('payments', 'support', loadPayment, {
  refund: {
    title: 'Refund',
    offered: ({ reversal }) => !reversal,
    about: () => 'Any surplus goes back first. The rest is taken off its invoice with a credit note.',
    previewed: true,
    dangerous: true,
    async ask({ id, customerId, amount, surplus, currency, connector }, { billing, engine }) {
      const { data } = await billing.refunds.list({ paymentId: id, customerId })
      const left = amount - sumOf(data, (refund) => (refund.status === 'failed' ? 0 : refund.amount))
      const ways = { ...(connector && { gateway: `Through ${connector}` }), manual: 'Outside Duecycle: only record it' }
      const sources = { invoice: 'The payment and its invoice', credit: "The customer's credit" }
      return [
        ...(await askPaidService({ id, customerId }, { engine })),
        askAmount(surplus || left, currency),
        { name: 'way', label: 'Paid back', choices: Object.entries(ways) },
        { name: 'source', label: 'Taken from', choices: Object.entries(sources) },
        REASON,
      ]
    },
    refusals: {
      adapter_unsupported:
        'This payment cannot be refunded from here. Refund it at the gateway, then choose "Outside Duecycle" below',
    },
    async act({ id, currency }, { billing, form }) {
      const { status, amount, message } = await billing.refunds.create({
        paymentId: id,
        amount: form.money('amount', currency),
        manual: form.text('way') === 'manual',
        fromCredit: form.text('source') === 'credit',
        ...serviceIn(form),
        ...form.reason,
      })
      if (status === 'succeeded') return done({ message: `${money(amount, currency)} is refunded` })
      const verdict = status === 'failed' ? 'The refund failed' : 'The refund is under way'
      return done({ isWarning: true, message: verdict + (message ? `: ${message}` : '') })
    },
  },
  moveToCredit: {
    title: 'Move surplus to credit',
    offered: ({ surplus }) => surplus > 0,
    about: () => 'The surplus pays open invoices now, and later ones before anything is charged.',
    previewed: true,
    act: ({ id }, { billing }) => billing.payments.moveToCredit(id),
    message: 'The surplus is now credit',
  },
  reverse: {
    title: 'Reverse',
    offered: ({ connector, reversal }) => !connector && !reversal,
    about: () =>
      'For a booking mistake, such as the wrong customer or amount. What it paid is owed again, and its reference is free.',
    previewed: true,
    dangerous: true,
    ask: ({ bookedAt }) => [
      { ...REASON, hint: 'It shows on the timeline. The customer does not see it.', required: true },
      {
        name: 'backdate',
        label: 'Take it out of the books',
        choices: [
          ['', 'Today'],
          ['yes', `On its own date, ${day(bookedAt)}`],
        ],
        hint: 'A closed month stays as it is either way.',
      },
    ],
    act: ({ id }, { billing, form }) =>
      billing.payments.reverse(id, { reason: form.required('reason'), backdate: form.text('backdate') === 'yes' }),
    message: 'The payment is reversed',
    unchanged: 'The payment was already reversed',
  },
  clearFlag: {
    title: 'Mark as dealt with',
    offered: () => false,
    about: () => 'Takes the payment off the attention list. Any surplus stays in the books, and can still be refunded.',
    act: ({ id }, { billing }) => billing.payments.clearFlag(id),
    message: 'The payment is off the attention list',
    unchanged: 'The payment was already off the attention list',
  },
})
