import { DuecycleError } from '../../../errors.js'
import { paymentsWithReference, repeatsOf } from '../../../support/staff/repeats.js'
import { moment } from '../../ui/format.js'
import type { Choice } from '../../ui/forms.js'
import { pathOf } from '../visit.js'
import { actionsOn, done } from './action.js'
import { loadPayment } from './payments.js'
import { describeEarlierPayments } from './transfers.js'

export const { bookRepeat } = actionsOn('payments', 'support', loadPayment, {
  bookRepeat: {
    title: 'Book as another transfer',
    about: () => "Only if the bank's statement shows that the same amount came again, and it is not yet booked.",
    previewed: true,
    async ask({ id }, { engine }) {
      const choices = (await repeatsOf(engine, id)).map((it): Choice => [it.id, `${moment(it.noticed_at)}, ${it.id}`])
      return [{ name: 'repeatId', label: 'Reported on', choices }]
    },
    async foresee({ customerId, reference }, { engine }) {
      const booked = await paymentsWithReference(engine, customerId, reference ?? '')
      return [`This reference is already booked: ${describeEarlierPayments(booked)}.`]
    },
    async act({ id: originalId, customerId, invoiceId, amount, currency, reference }, { billing, engine, form }) {
      const id = form.text('repeatId')
      const repeat = (await repeatsOf(engine, originalId)).find((waiting) => waiting.id === id)
      if (!reference || !repeat)
        throw new DuecycleError('invalid_input', 'Nothing was recorded: that transfer has been booked or dismissed')
      const transfer = { customerId, invoiceId: invoiceId ?? undefined, amount, currency, reference }
      const arrival = { receivedAt: repeat.received_at?.toISOString(), account: repeat.account ?? undefined }
      await billing.payments.record({ ...transfer, ...arrival, id, distinct: true })
      return done({ message: 'The transfer is booked', to: pathOf('payments', id) })
    },
  },
})
