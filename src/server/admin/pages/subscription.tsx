import { printedExpiry } from '../../../billing/customers/card-expiry.js'
import { getRow } from '../../../billing/input/get-row.js'
import type { ServiceDetails } from '../../../billing/services/details.js'
import { awaitsOrder } from '../../../billing/subscriptions/pro-forma.js'
import { type Subscription, subscriptionView } from '../../../billing/subscriptions/queries.js'
import { DAY_MS, durationMs } from '../../../calc/time.js'
import type { AddOn } from '../../../db/rows/terms.js'
import type { Wallet } from '../../../support/portal/wallet.js'
import { type Names, namesIn } from '../../../support/search/names.js'
import { withRefunds } from '../../../support/search/settlements.js'
import { readOutlook } from '../../../support/timeline/outlook.js'
import { limitsInWords } from '../../../support/timeline/wording.js'
import { Card, Day, Facts, PageHeader, Status } from '../../ui/components.js'
import * as words from '../../ui/format.js'
import { changeAddOns } from '../actions/add-ons.js'
import { onContract } from '../actions/contracts.js'
import { changeOptions } from '../actions/options.js'
import { chooseMethod, walletOf } from '../actions/payment-methods.js'
import { moveBillingDate } from '../actions/reschedule.js'
import { onService } from '../actions/services.js'
import { onSubscription } from '../actions/subscriptions.js'
import { AttentionCard, readEntries } from '../parts/attention.js'
import { DomainCard } from '../parts/domains.js'
import { ActionButton, Actions, CustomerLink, Link, LinkTo } from '../parts/links.js'
import { NextSteps, Reasons } from '../parts/outlook.js'
import { MethodLabel } from '../parts/payment-methods.js'
import { listPriceOf, tierPricesOf } from '../parts/price.js'
import { endsBeforeRenewal, nextDateOf, nextEventOf, Standing } from '../parts/standing.js'
import { InvoiceTable, LATEST } from '../parts/tables.js'
import { eventPageOf, readTimeline, Timeline } from '../parts/timeline.js'
import { Usage } from '../parts/usage.js'
import { type View, type Visit, withQuery } from '../visit.js'

const COMING_STATES = {
  open: 'Invoiced, not yet due',
  paid: 'Paid ahead',
  void: 'Waived',
  uncollectible: 'Written off',
}

// A domain has its own form for its renewal.
const { changePlan, pause, unpause, ...onDomainsSubscription } = onSubscription
const onOtherSubscription = {
  ...onSubscription,
  changeOptions,
  changeAddOns,
  moveBillingDate,
  ...onContract,
  ...onService,
}

export async function subscriptionPage(visit: Visit, subscriptionId: string): Promise<View> {
  const { billing, engine } = visit
  const row = await getRow(engine.db.sql, 'subscriptions', subscriptionId)
  const subscription = await subscriptionView(engine.db.sql, row)
  const { customerId, scheduledChange } = subscription
  const [domain, outlook, invoices, usage, attention, events] = await Promise.all([
    row.domain && billing.domains.get(row.domain.name),
    readOutlook(engine, subscriptionId, words),
    billing.invoices.list({ ...LATEST, subscriptionId }),
    billing.usage.current(subscriptionId),
    billing.attention.list({ limit: LATEST.limit, subscriptionId }),
    billing.events.list({ ...eventPageOf(visit), subscriptionId }),
  ])
  const [names, entries, invoiceRows] = await Promise.all([
    namesIn(engine, [
      subscription,
      scheduledChange ?? {},
      ...subscription.newPrices,
      ...usage.meters,
      ...usage.pending,
    ]),
    readTimeline(visit, events),
    withRefunds(engine, invoices.data),
  ])

  const title = names.subscription(subscriptionId)
  const heading = (
    <>
      {title} <Standing of={subscription} />
    </>
  )
  const owner = <CustomerLink of={{ customerId }} names={names} />
  const all = invoices.nextCursor && <Link to={withQuery('/invoices', { customerId })}>All of the customer's</Link>
  const body = (
    <>
      <PageHeader title={heading} about={owner}>
        {!awaitsOrder(row) && <Actions of={domain ? onDomainsSubscription : onOtherSubscription} on={subscription} />}
      </PageHeader>
      <Reasons standing={outlook.standing} />
      <div class="split">
        <div class="stack">
          <AttentionCard of={await readEntries(visit, attention.data)} />
          <NextSteps title="What happens next" of={outlook} />
          <Usage of={usage} names={names} subscription={subscription} />
          <Card title="Invoices" aside={all}>
            <InvoiceTable rows={invoiceRows} names={names} within="subscription" subscriptionId={subscriptionId} />
          </Card>
          <Timeline entries={entries} />
        </div>
        <div class="stack">
          {domain?.subscriptionId === subscriptionId && <DomainCard of={domain} />}
          <Terms of={subscription} names={names} nextAddOns={row.scheduled_terms?.add_ons} />
          <Connections
            of={subscription}
            hasService={!domain}
            details={(await billing.subscriptions.serviceDetails(subscriptionId)).details}
            wallet={await walletOf(visit, customerId)}
          />
        </div>
      </div>
    </>
  )
  return { title, body }
}

const inWords = (options = {}) =>
  Object.entries(options)
    .map(([key, value]) => `${key}: ${value}`)
    .join(', ')

function Terms({
  of: subscription,
  names,
  nextAddOns,
}: {
  of: Subscription
  names: Names
  nextAddOns?: readonly AddOn[]
}) {
  const { currency, timeZone, discount, cancelAtPeriodEnd, scheduledChange } = subscription
  const { comingInvoice, invoiceAhead } = subscription
  // A cancelled one keeps its scheduled change, in case the cancellation is taken back.
  const change = !cancelAtPeriodEnd && scheduledChange
  const pause = subscription.pausedUntil
    ? { until: subscription.pausedUntil }
    : !cancelAtPeriodEnd && subscription.scheduledPause
  const dayOf = (at: string | null) => at && <Day at={at} timeZone={timeZone} />
  const priced = (name: string, { quantity, unitAmount }: { quantity: number; unitAmount: number }) =>
    `${name}, ${quantity} × ${words.money(unitAmount, currency)}`
  const listed = (addOns: readonly AddOn[]) => addOns.map((addOn) => priced(addOn.name, addOn)).join('; ')
  const facts = {
    Id: <code>{subscription.id}</code>,
    Price: `${listPriceOf(subscription)}${subscription.negotiated ? ', negotiated' : ''}`,
    Tiers: subscription.pricing && tierPricesOf(subscription.pricing, currency),
    Starts: subscription.status === 'scheduled' && dayOf(subscription.startAt),
    Product: subscription.productId && <LinkTo of="products" id={subscription.productId} />,
    Order: subscription.orderId && <LinkTo of="orders" id={subscription.orderId} />,
    Options: inWords(subscription.options),
    'Add-ons': listed(subscription.addOns),
    'New price': subscription.newPrices
      .map(({ planId, amount, pricing, startsAt }) => {
        const price = pricing ? tierPricesOf(pricing, currency) : `${words.money(amount, currency)} each`
        return `${names.plan(planId)}, ${price} from ${words.day(startsAt, timeZone)}`
      })
      .join('; '),
    'One-off items': subscription.items.map((item) => priced(item.description, item)).join('; '),
    'Changes to bill': subscription.deferredLines
      .map(({ description, quantity, amount }) => `${description} × ${quantity}, ${words.money(amount, currency)}`)
      .join('; '),
    Coupon: discount?.couponId,
    'Changes to': change && `${names.plan(change.planId)} × ${change.quantity}`,
    'Options then': change && inWords(change.options) !== inWords(subscription.options) && inWords(change.options),
    'Add-ons then':
      change && nextAddOns && listed(nextAddOns) !== listed(subscription.addOns) && (listed(nextAddOns) || 'None'),
    [nextEventOf(subscription) ?? 'Next billing']: dayOf(nextDateOf(subscription)),
    'End date': subscription.status !== 'ended' && !endsBeforeRenewal(subscription) && dayOf(subscription.cancelAt),
    'Next period': comingInvoice && (
      <LinkTo of="invoices" id={comingInvoice.id}>
        {COMING_STATES[comingInvoice.status]}
      </LinkTo>
    ),
    'Invoiced ahead': invoiceAhead && `By ${words.counted(Math.round(durationMs(invoiceAhead) / DAY_MS), 'day')}`,
    'Paused until': pause && (dayOf(pause.until) ?? 'Further notice'),
    'Trial ends': subscription.status === 'trialing' && dayOf(subscription.trialEndsAt),
    'Grace until': subscription.graceUntil && words.deadline(subscription.graceUntil, timeZone),
    'Time zone': timeZone,
    Features: subscription.entitlements.join(', '),
    Limits: limitsInWords(subscription.limits),
    Created: dayOf(subscription.createdAt),
  }
  return (
    <Card title="Details">
      <Facts of={facts} />
      <Facts of={subscription.metadata} />
    </Card>
  )
}

const LINKS = {
  own: null,
  shared: 'Shared. Another subscription tells the panel its state',
  detached: 'Detached. This subscription no longer changes it',
}

function Connections({
  of: subscription,
  hasService,
  details,
  wallet,
}: {
  of: Subscription
  hasService: boolean
  details: ServiceDetails['details']
  wallet: Wallet
}) {
  const { collection, instrumentId, remoteCustomerId, provisioner, serviceId, serviceLink, service } = subscription
  const idOf = (id: string | null) => id && <code>{id}</code>
  const method = subscription.followsDefault ? wallet.default : wallet.find(subscription.paymentMethodId)
  const canChoose = subscription.status !== 'ended' && wallet.methods.length > 0
  const payment = {
    Collection: collection === 'invoice' ? 'By invoice' : 'Automatic',
    Method: method ? <MethodLabel of={method} wallet={wallet} /> : !instrumentId && 'None',
    Expires: method && printedExpiry(method),
    Follows: subscription.followsDefault && "The customer's default",
    Gateway: subscription.connector,
    'Id there': idOf(instrumentId),
    Customer: idOf(remoteCustomerId),
  }
  const panel = {
    Control: LINKS[serviceLink],
    'Should be':
      serviceLink !== 'detached' &&
      (subscription.status === 'scheduled' ? 'Off until the start' : <Status of={service.desired} />),
    Confirmed: provisioner && serviceLink === 'own' && (service.applied ? <Status of={service.applied} /> : 'Not yet'),
    Panel: provisioner ?? 'None',
    'Service id': idOf(serviceId),
  }
  return (
    <>
      <Card title="Payment" aside={canChoose && <ActionButton action={chooseMethod} id={subscription.id} />}>
        <Facts of={payment} />
      </Card>
      {hasService && (
        <Card title="Service">
          <Facts of={panel} />
          <Facts
            of={Object.fromEntries(details.map(({ label, value }) => [label, value ?? 'Only the customer sees it']))}
          />
        </Card>
      )}
    </>
  )
}
