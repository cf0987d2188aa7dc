import type { PausePreview } from '../../../billing/changes/pause.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { counted, day, money } from '../../ui/format.js'
import type { Answers } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import type { Submission } from './action.js'

/** A pause and its preview, from one reading of the form. */
export function pausing(at: 'now' | 'period_end') {
  const requestIn = (form: Answers, { timeZone }: Subscription) => ({
    at,
    until: form.optional('until') && form.startOfDay('until', timeZone),
    ...form.reason,
  })
  return {
    foresee: async (it: Subscription, { billing }: Visit, form: Answers) =>
      tellLoss(await billing.subscriptions.previewPause(it.id, requestIn(form, it)), it.timeZone),
    act: (it: Subscription, { billing, form }: Submission) => billing.subscriptions.pause(it.id, requestIn(form, it)),
  }
}

function tellLoss({ paidTimeLost: lost, nextPeriod: next }: PausePreview, timeZone: string): string[] {
  const later = next?.daysPaused
    ? [
        `The period from ${day(next.start, timeZone)} is billed in full, although the service is off for ${counted(next.daysPaused, 'day')} of it. A pause until ${day(next.end, timeZone)} would waive it.`,
      ]
    : []
  if (!lost) return next?.daysPaused ? later : ['No paid time is lost.']
  const time = lost.days > 0 ? counted(lost.days, 'day') : 'less than a day'
  const span = `from ${day(lost.from, timeZone)} until ${day(lost.until, timeZone)}`
  return [
    `The customer loses ${time} of paid time, ${span}, worth ${money(lost.amount, lost.currency)}. It is not given back.`,
    'To keep that time, use “Pause after this period” instead.',
    ...later,
  ]
}

/** A charge that is under way cannot be called back, and its result comes after the cancellation. */
export async function foreseeCancellation(subscription: Subscription, { billing }: Visit, form: Answers) {
  const { data } = await billing.charges.list({ subscriptionId: subscription.id, order: 'newest' })
  const charge = data.find(({ status }) => status === 'submitted' || status === 'awaiting')
  if (!charge) return []
  const underWay = `A charge of ${money(charge.amount, charge.currency)} is still under way, and is not stopped.`
  if (form.text('when') === 'now')
    return [
      `${underWay} If it succeeds, the customer has paid and is not served: it goes on the attention list, to be refunded.`,
    ]
  if (charge.kind !== 'period') return [underWay]
  return [
    `${underWay} That end holds only if it succeeds. If it fails, the subscription ends then, and is not charged again.`,
  ]
}
