import { isDeepStrictEqual } from 'node:util'
import { type BillingPeriod, isLaterPiece, storePeriod } from '../../calc/pieces.js'
import { addDuration, addMs, DAY_MS, latest } from '../../calc/time.js'
import type { InvoiceKind, InvoiceRow } from '../../db/rows/invoices.js'
import type { PricedLine } from '../../db/rows/lines.js'
import type { Collection, Coming, HeldTerms, SubscriptionRow } from '../../db/rows/subscriptions.js'
import { translate } from '../catalog/wording.js'
import { AUTOMATIC_DUE_MS } from '../engine/limits.js'
import { applyCredit } from '../invoices/close.js'
import { creditFor, type Draft, draftInvoice, type GatewayAmounts } from '../invoices/draft.js'
import { type InvoiceHeading, issueInvoice } from '../invoices/issue.js'
import type { Balances } from '../ledger/balances.js'
import { markBilled } from '../usage/closing.js'
import { beginStint, type PeriodTest } from '../usage/stints.js'
import { leadOf, nextTerms } from './coming.js'
import { deferredLines, handedOver } from './deferred.js'
import { discountAfter, periodLines } from './first-period.js'
import { limitsByPlan } from './limits.js'
import { type Locked, periodFrom, scheduleAhead, scheduleOf } from './locked.js'
import { differenceLines } from './moves.js'
import { atNewPrices, enterNewPrices, newPricesAt } from './new-prices.js'
import { feeOf, forInterval, itemLines, lastingPart, namesOf, termsOfRow } from './prices.js'
import { includedRates, type Pricing } from './pricing.js'
import { namingService } from './service-name.js'
import { activate, closeIfCovered } from './transitions.js'
import { usageLines } from './usage-lines.js'

/** A draft, with what the customer's balance would settle of it. Making one changes nothing. */
export interface Quote extends Draft {
  credit: number
  amountDue: number
}

export interface PeriodQuote extends Quote {
  period: BillingPeriod
  held: HeldTerms
  /** Its lines before tax, for a combined invoice to tax them with the others'. */
  priced: PricedLine[]
  /** Which periods' usage it bills. */
  closes: PeriodTest
}

/** What a connector takes in the subscription's currency. With none, any amount will do. */
export function amountsAt({ engine, row }: Locked, connector: string | null): GatewayAmounts {
  const gateway = engine.connectors.get(connector ?? '')?.adapter
  return { minimum: gateway?.minimumAmount?.(row.currency) ?? 0, step: gateway?.amountStep?.(row.currency) ?? 1 }
}

/** What its invoices can be collected in. */
export function gatewayAmounts(locked: Locked): GatewayAmounts {
  return amountsAt(locked, locked.row.collection === 'automatic' ? locked.row.connector : null)
}

export function quote(locked: Locked, lines: readonly PricedLine[], pricing: Pricing): Quote {
  const { row, engine } = locked
  const named = namingService(lines, row)
  return withCredit(
    locked,
    draftInvoice(named, pricing.customer(row.customer_id), pricing.taxation(row), engine.policy.taxRounding),
    pricing,
  )
}

export const languageOf = ({ engine, row }: Locked, pricing: Pricing) =>
  engine.policy.languages.ofCustomer(pricing.customer(row.customer_id))

/** Also puts it in the customer's language. */
export function withCredit(locked: Locked, draft: Draft, pricing: Pricing): Quote {
  translate(draft, languageOf(locked, pricing))
  const credit = creditFor(draft.total, pricing.balances.of(locked.row), gatewayAmounts(locked))
  return Object.assign(draft, { credit, amountDue: draft.total - credit })
}

export function nextPeriod({ row }: Locked, schedule = scheduleOf(row)): BillingPeriod {
  return periodFrom(row, row.next_billing_at, schedule)
}

/**
 * The fee is for the period, and the usage for those that have closed. A period that starts later than now is quoted on
 * the terms that will then hold.
 */
export function quotePeriod(locked: Locked, period: BillingPeriod, pricing: Pricing): PeriodQuote {
  const { row, tx } = locked
  const isAhead = period.start > tx.now
  const newPrices = newPricesAt(row, period.start)
  const terms = isAhead ? nextTerms(row) : atNewPrices(termsOfRow(row), newPrices)
  const discount = forInterval(row.discount, row, terms)
  const { features } = pricing.plan(terms.plan_id)
  const recurring = periodLines(
    terms,
    namesOf(terms, pricing.plan),
    discount,
    period,
    isAhead ? scheduleAhead(row) : scheduleOf(row),
  )
  const closedBy = isAhead ? row.period_start : period.start
  const closes = (start: Date) => start < closedBy
  const difference = [...differenceLines(row, pricing.differences), ...deferredLines(row)]
  const lines = [...recurring, ...difference, ...usageLines(row, pricing, closes), ...itemLines(row)]
  const rates = includedRates(row, terms, pricing)
  const price = { unitAmount: terms.unit_amount, discount: lastingPart(discount), rates }
  const plan_limits = limitsByPlan(terms, (id) => pricing.plan(id).limits)
  const held: HeldTerms = { terms, price, billedAmount: feeOf(recurring), features, plan_limits, coupon: row.discount }
  if (period.uncut) held.uncut = storePeriod(period.uncut)
  if (newPrices.length > 0) held.priceChangeIds = newPrices.map(({ changeId }) => changeId)
  return Object.assign(quote(locked, lines, pricing), { period, held, closes, priced: lines })
}

/** `start` is that of a period which is invoiced ahead. */
function dueDate({ row, tx, engine }: Locked, kind: InvoiceKind, collection: Collection, start = tx.now): Date {
  if (kind === 'dispute') return tx.now
  if (row.status === 'pending') return addMs(tx.now, engine.policy.pendingExpiryMs)
  if (collection === 'automatic') return addMs(latest(tx.now, start), AUTOMATIC_DUE_MS)
  return latest(start, addDuration(tx.now, row.payment_terms ?? engine.policy.paymentTerms, row.time_zone))
}

type Heading = Pick<InvoiceHeading, 'id' | 'kind' | 'period' | 'change' | 'replacesId'> & {
  dueAt?: Date
  /** Makes it the coming invoice, which is not charged before its period starts. */
  coming?: Omit<Coming, 'invoiceId' | 'status'>
}

/** Issues a quote. With nothing left to pay, the invoice is paid at once; otherwise an automatic one awaits its charge. */
export function bill(
  locked: Locked,
  { coming, ...heading }: Heading,
  quoted: Quote,
  balances: Balances,
  collection: Collection = locked.row.collection,
): InvoiceRow {
  const { engine, tx, row } = locked
  const invoice = issueInvoice(
    engine,
    tx,
    {
      subscription: row,
      dueAt: dueDate(locked, heading.kind, collection, coming && new Date(coming.start)),
      ...heading,
    },
    quoted,
  )
  if (engine.policy.freezesCollection) invoice.buyer = { ...invoice.buyer, collection }
  locked.invoices.push(invoice)
  if (coming) {
    row.coming = { ...coming, invoiceId: invoice.id, status: 'open' }
    if (leadOf(locked)) invoice.remind_at = reminderTime(locked, invoice, collection)
  } else if (collection === 'automatic') {
    invoice.next_attempt_at = tx.now
  }
  applyCredit(tx, invoice, quoted.credit, balances)
  closeIfCovered(locked, invoice)
  return invoice
}

/** A reminder within a day of the invoice would only repeat it. */
function reminderTime({ engine, tx }: Locked, invoice: InvoiceRow, collection: Collection): Date | null {
  const { remindBeforeMs } = engine.policy
  const time = addMs(invoice.due_at, -remindBeforeMs)
  return collection === 'invoice' && remindBeforeMs > 0 && time >= addMs(tx.now, DAY_MS) ? time : null
}

/** Issues a period's invoice. If the period starts later than now, its terms are held until then. */
export function billPeriod(locked: Locked, quoted: PeriodQuote, pricing: Pricing, collection?: Collection): InvoiceRow {
  const { row, tx } = locked
  const { period, held } = quoted
  if (row.pending_items.length > 0) row.pending_items = []
  markBilled(locked.engine, row, pricing, quoted.closes)
  row.cycle_queued = null
  row.blocker = null
  const heading: Heading = { kind: 'period', period }
  if (period.start > tx.now) {
    heading.coming = { ...held, start: period.start.toISOString(), end: period.end.toISOString() }
  } else {
    if (row.status === 'trialing') activate(locked)
    enterNewPrices(locked, held)
    enterPeriod(row, period, held)
    row.discount = discountAfter(row.discount, row, period, scheduleOf(row))
  }
  return bill(locked, heading, quoted, pricing.balances, collection)
}

/** Makes what the period was billed at the present price. What has not changed is not written again. */
export function enterPeriod(
  row: SubscriptionRow,
  period: BillingPeriod,
  { features, plan_limits, price, billedAmount }: HeldTerms,
): void {
  if (features.join('\n') !== row.features.join('\n')) row.features = features
  if (!isDeepStrictEqual(plan_limits, row.plan_limits)) row.plan_limits = plan_limits
  if (!isDeepStrictEqual(price, row.present_price)) row.present_price = price
  row.billed_amount = billedAmount
  if (period.uncut) row.uncut = storePeriod(period.uncut)
  // Usage counts by the uncut period, so a second piece brings no second allowance or flat fee.
  if (!isLaterPiece(period)) beginStint(row, period.uncut ?? period)
  if (row.deferred) Object.assign(row, handedOver(row))
}
