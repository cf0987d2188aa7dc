import type { ReschedulePreview } from '../../../billing/changes/reschedule.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { periodOf } from '../../../support/timeline/wording.js'
import { counted, day, money } from '../../ui/format.js'
import { type Answers, REASON } from '../../ui/questions.js'
import { actionsOn } from './action.js'
import { isRunning, loadSubscription } from './subscriptions.js'

const WAYS = { prorate: 'Charge or credit them on the next invoice', none: 'Neither charge nor credit them' }

const requestIn = (form: Answers, { timeZone }: Subscription) => ({
  nextBillingAt: form.startOfDay('nextBillingAt', timeZone),
  prorate: form.text('days') !== 'none',
  ...form.reason,
})

function tellDifference(preview: ReschedulePreview, { timeZone, status }: Subscription): string[] {
  const { lines, currency, daysFree, daysLost } = preview
  return [
    ...lines.map((line) => {
      const amount = money(line.amount, currency) + (line.taxes.length > 0 ? ' before tax' : '')
      return `${line.description}, ${periodOf(line, day, timeZone)}: ${amount}.`
    }),
    status === 'trialing' && 'The trial ends on that day.',
    daysFree > 0 && `The customer gets ${counted(daysFree, 'day')} for nothing.`,
    daysLost > 0 && `The customer loses ${counted(daysLost, 'day')} of paid time, which the next period bills again.`,
  ].filter((sentence) => sentence !== false)
}

export const { reschedule: moveBillingDate } = actionsOn('subscriptions', 'support', loadSubscription, {
  reschedule: {
    title: 'Move billing date',
    offered: isRunning,
    about: () => 'The present period ends on the new date, and later periods count from it. Nothing is charged now.',
    previewed: true,
    async ask({ customerId, nextBillingAt, timeZone }, { billing }) {
      const { billingDay } = await billing.customers.get(customerId)
      const hint = [
        `When this day begins in ${timeZone}.`,
        nextBillingAt && `It is now ${day(nextBillingAt, timeZone)}.`,
        billingDay && `The customer's billing day is day ${billingDay} of the month.`,
      ]
      return [
        {
          name: 'nextBillingAt',
          label: 'Next billing date',
          type: 'date',
          required: true,
          hint: hint.filter(Boolean).join(' '),
        },
        { name: 'days', label: 'The days in between', choices: Object.entries(WAYS) },
        REASON,
      ]
    },
    foresee: async (it, { billing }, form) =>
      tellDifference(await billing.subscriptions.previewReschedule(it.id, requestIn(form, it)), it),
    act: (it, { billing, form }) => billing.subscriptions.reschedule(it.id, requestIn(form, it)),
    message: 'The billing date is moved',
    unchanged: 'That is its billing date already',
  },
})
