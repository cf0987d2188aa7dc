import type { z } from 'zod'
import type { termsInput } from '../../../billing/changes/terms.js'
import type { Subscription } from '../../../billing/subscriptions/queries.js'
import { DuecycleError } from '../../../errors.js'
import { owedBy } from '../parts/standing.js'
import { type Done, done, type Submission } from './action.js'

/** When a change of plan, add-ons or options applies, and when it is paid for. */
export const WHEN = {
  name: 'when',
  label: 'When',
  hint: 'A plain “Now” applies once its invoice is paid.',
  choices: Object.entries({
    now: 'Now',
    after: 'Now, with an invoice to pay afterwards',
    next_invoice: 'Now, billed with the next invoice',
    later: 'On the next billing date',
  }),
}

/** Makes the change at the time that the form's `WHEN` says. `made` says what has changed. */
export async function changeTerms(
  { id, cancelAtPeriodEnd }: Subscription,
  terms: z.input<typeof termsInput>,
  { billing, form, at }: Submission,
  made: string,
): Promise<Done> {
  const when = form.text('when')
  if (when === 'later') {
    if (cancelAtPeriodEnd)
      throw new DuecycleError('invalid_input', 'when: it is cancelled, and ends before then. Resume it first')
    await billing.subscriptions.scheduleDowngrade(id, terms)
    return done({ message: 'The change is scheduled' })
  }
  const payment = when === 'after' || when === 'next_invoice' ? when : 'before'
  const changed = await billing.subscriptions.upgrade(id, { ...terms, prorationAt: at, payment })
  if (payment === 'before' && owedBy(changed).length > 0)
    return done({ isWarning: true, message: 'The change applies once its invoice is paid' })
  return done({
    message: changed.deferredLines.length > 0 ? `${made}, and the next invoice bills the difference` : made,
  })
}
