import type { Subscription } from '../../../billing/subscriptions/queries.js'
import type { InvoiceWithRefunds } from '../../../support/search/settlements.js'
import { Status } from '../../ui/components.js'

export const endsBeforeRenewal = ({ cancelAt, nextBillingAt }: Subscription) =>
  cancelAt !== null && nextBillingAt !== null && cancelAt <= nextBillingAt

/** The next billing date, or the end. A paused subscription keeps a date on which nothing is billed. */
export function nextDateOf(subscription: Subscription) {
  const { status, cancelAtPeriodEnd, scheduledPause, nextBillingAt, comingInvoice } = subscription
  if (endsBeforeRenewal(subscription)) return subscription.cancelAt
  if (status === 'paused' && !cancelAtPeriodEnd) return null
  const outlasts = (cancelAtPeriodEnd || scheduledPause) && comingInvoice && comingInvoice.status !== 'open'
  return outlasts ? comingInvoice.periodEnd : nextBillingAt
}

/** The ids of its open invoices, without the one whose period has not started. */
export const owedBy = ({ openInvoiceIds, comingInvoice }: Subscription) =>
  openInvoiceIds.filter((id) => id !== comingInvoice?.id)

/** What happens on that date in place of a renewal. */
export const nextEventOf = (it: Subscription) =>
  it.cancelAtPeriodEnd || endsBeforeRenewal(it) ? 'Ends' : it.scheduledPause && 'Pauses'

export function Standing({ of }: { of: Subscription }) {
  const { status, billingState, cancelAtPeriodEnd, service } = of
  const isRunning = status === 'active' || status === 'trialing'
  const isEnding = cancelAtPeriodEnd || endsBeforeRenewal(of)
  const willBeCharged =
    isRunning && !isEnding && of.collection === 'automatic' && (of.unitAmount > 0 || of.pricing !== null)
  const marks = [
    isRunning &&
      of.provisioner !== null &&
      of.serviceLink === 'own' &&
      service.desired === 'running' &&
      service.applied !== 'running' &&
      'starting',
    isRunning && service.desired === 'suspended' && 'suspended',
    billingState === 'past_due' && 'past_due',
    willBeCharged && !of.instrumentId && 'no_payment_method',
    status !== 'ended' && isEnding && 'cancelling',
    of.scheduledPause !== null && !cancelAtPeriodEnd && 'pausing',
    status !== 'ended' && of.serviceLink !== 'own' && `${of.serviceLink}_service`,
  ].filter((mark) => mark !== false)
  return <Statuses of={status === 'active' && marks.length > 0 ? marks : [status, ...marks]} />
}

export function InvoiceStanding({ of }: { of: InvoiceWithRefunds }) {
  const { status, total, amountCredited, refunded, refundPending } = of
  if (refunded > 0 && refunded === total) return <Status of="refunded" />
  const credited = amountCredited - refunded - refundPending
  const marks = [
    refunded > 0 && 'partly_refunded',
    refundPending > 0 && 'refund_pending',
    credited > 0 && (credited === total ? 'credited' : 'partly_credited'),
  ].filter((mark) => mark !== false)
  return <Statuses of={[status, ...marks]} />
}

function Statuses({ of }: { of: string[] }) {
  return (
    <span class="badges">
      {of.map((mark) => (
        <Status of={mark} />
      ))}
    </span>
  )
}
