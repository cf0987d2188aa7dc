import type { Charge } from '../../../billing/charges/queries.js'
import type { Refund } from '../../../billing/corrections/refunds.js'
import { ChargeResult } from '../../../ports/charge-result.js'
import { moment, money } from '../../ui/format.js'
import { type Question, REASON } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionsOn, type Done, done, type Place } from './action.js'

const ATTENTION: Place = { name: 'Needs attention', page: '/attention' }
const REMOTE_ID: Question = { name: 'remoteId', label: "The gateway's id for it", required: true }

function placeOf(what: string, { amount, currency, customerId, subscriptionId }: Charge | Refund): Place {
  return { ...ATTENTION, name: `The ${what} of ${money(amount, currency)}`, customerId, subscriptionId }
}

/** The gateway's own news may have come while the form was open. */
function unless(expected: 'succeeded' | 'failed', { status }: Charge | Refund): Done | undefined {
  if (status === expected) return
  const standing = status === 'submitted' || status === 'awaiting' ? 'unresolved' : status
  return done({ isWarning: true, message: `That is not how it is booked: it stands as ${standing}` })
}

async function loadCharge({ billing }: Visit, id: string): Promise<[Charge, Place]> {
  const charge = await billing.charges.get(id)
  return [charge, placeOf('charge', charge)]
}

const whereToLook = ({ connector, firstSentAt, idempotencyKey }: Charge) =>
  `It was sent to ${connector} on ${moment(firstSentAt)}, with the key ${idempotencyKey}.`

export const onCharge = actionsOn('charges', 'support', loadCharge, {
  succeeded: {
    title: 'Record as paid',
    about: (charge) =>
      `${whereToLook(charge)} If the gateway shows that it took ${money(charge.amount, charge.currency)}, this books that payment.`,
    ask: ({ remoteId }) => [{ ...REMOTE_ID, value: remoteId }],
    act: async ({ id }, { billing, form }) =>
      unless('succeeded', await billing.charges.resolve(id, ChargeResult.succeeded(form.required('remoteId')))),
    unchanged: 'This payment was already recorded',
    message: 'The payment is recorded',
  },
  declined: {
    title: 'Record as declined',
    about: (charge) => `${whereToLook(charge)} If the gateway shows a decline, this books it, and retries follow.`,
    ask: () => [{ name: 'message', label: "The gateway's reason", required: true }],
    act: async ({ id }, { billing, form }) =>
      unless('failed', await billing.charges.resolve(id, ChargeResult.failed({ message: form.required('message') }))),
    unchanged: 'This decline was already recorded',
    message: 'The decline is recorded',
  },
  void: {
    title: 'Void charge',
    about: (charge) =>
      `${whereToLook(charge)} Void it only if the gateway has no trace of it: the next run charges ${money(charge.amount, charge.currency)} again.`,
    dangerous: true,
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.charges.void(id, form.reason),
    message: 'The charge is void',
  },
})

async function loadRefund({ billing }: Visit, id: string): Promise<[Refund, Place]> {
  const refund = await billing.refunds.get(id)
  return [refund, placeOf('refund', refund)]
}

export const onRefund = actionsOn('refunds', 'support', loadRefund, {
  succeeded: {
    title: 'Record as refunded',
    about: ({ amount, currency, connector }) => `Only if ${connector} shows that ${money(amount, currency)} went back.`,
    ask: () => [REMOTE_ID],
    act: async ({ id }, { billing, form }) =>
      unless('succeeded', await billing.refunds.resolve(id, ChargeResult.succeeded(form.required('remoteId')))),
    unchanged: 'This refund was already recorded',
    message: 'The refund is recorded',
  },
  failed: {
    title: 'Record as failed',
    about: () => 'The money becomes surplus, to be refunded again or moved to credit.',
    ask: () => [{ name: 'message', label: "The gateway's reason", required: true }],
    act: async ({ id }, { billing, form }) =>
      unless('failed', await billing.refunds.resolve(id, ChargeResult.failed({ message: form.required('message') }))),
    unchanged: 'This failure was already recorded',
    message: 'The failure is recorded',
  },
  resend: {
    title: 'Send again',
    about: ({ amount, currency, connector }) =>
      `Only if ${connector} has no trace of the refund: the next run sends ${money(amount, currency)} again.`,
    dangerous: true,
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.refunds.resend(id, form.reason),
    message: 'The next run sends the refund again',
  },
})

const loadNotice = async (_: Visit, id: string): Promise<[string, Place]> => [
  id,
  { ...ATTENTION, name: `The gateway's notice ${id}` },
]

export const onNotice = actionsOn('notices', 'support', loadNotice, {
  dismiss: {
    title: 'Dismiss',
    about: () => 'Takes the notice off the attention list for good. The books do not change.',
    async act(id, { billing }) {
      await billing.webhooks.dismiss(id)
      return done({ message: 'The notice is dismissed' })
    },
  },
})
