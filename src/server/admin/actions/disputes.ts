import type { Dispute } from '../../../billing/corrections/disputes.js'
import { money } from '../../ui/format.js'
import { askAmount, REASON } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionsOn, type Place } from './action.js'
import { serviceIn } from './ask-service.js'
import { askPaidService, loadPayment } from './payments.js'

export const { dispute: newDispute } = actionsOn('payments', 'support', loadPayment, {
  dispute: {
    title: 'Record dispute',
    offered: ({ reversal }) => !reversal,
    about: () => 'For a chargeback, or a transfer or debit that the bank took back. What it had paid is owed again.',
    previewed: true,
    dangerous: true,
    ask: async ({ id, customerId, amount, currency, connector }, visit) => [
      ...(await askPaidService({ id, customerId }, visit)),
      { ...askAmount(amount, currency), hint: 'With any fee that was taken too.' },
      {
        name: 'reference',
        label: connector ? `The dispute's id at ${connector}` : "The bank's reference",
        hint: connector ? 'With any other text, it is booked a second time when the gateway reports it.' : undefined,
        required: true,
        refusesCards: connector !== null,
      },
      REASON,
    ],
    act: ({ id, currency }, { billing, form }) =>
      billing.disputes.record({
        paymentId: id,
        amount: form.money('amount', currency),
        reference: form.required('reference'),
        ...serviceIn(form),
        ...form.reason,
      }),
    message: 'The dispute is recorded',
    unchanged: 'A dispute with this reference was already recorded, so nothing was booked',
  },
})

/** A dispute is shown on its payment's page. */
async function loadDispute(visit: Visit, id: string): Promise<[Dispute, Place]> {
  const dispute = await visit.billing.disputes.get(id)
  const [, place] = await loadPayment(visit, dispute.paymentId)
  return [dispute, { ...place, name: `The dispute ${dispute.reference} of ${money(dispute.amount, dispute.currency)}` }]
}

export const onDispute = actionsOn('disputes', 'support', loadDispute, {
  win: {
    title: 'Record as won',
    about: () => 'Only once the money is back. It pays the reopened debt, or is surplus if the customer has paid that.',
    previewed: true,
    act: ({ id }, { billing }) => billing.disputes.win(id),
    message: 'The dispute is won, and its money is booked',
    unchanged: 'The dispute was already recorded as won',
  },
})
