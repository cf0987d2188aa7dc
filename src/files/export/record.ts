import { withoutWording } from '../../billing/catalog/wording.js'
import { paymentMethodView } from '../../billing/customers/payment-methods.js'
import { copiedLimits } from '../../billing/subscriptions/limits.js'
import { isNegotiated } from '../../billing/subscriptions/negotiated.js'
import { newPricesOf } from '../../billing/subscriptions/new-prices.js'
import { toMajor } from '../../calc/money.js'
import type { CustomerRow, PlanRow, TaxRateRow } from '../../db/rows/catalog.js'
import type { Moves } from '../../db/rows/moves.js'
import type { StoredMethod } from '../../db/rows/payment-methods.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Terms } from '../../db/rows/terms.js'
import type { OwnColumn } from '../import/columns.js'

export type SubscriptionRecord = Record<OwnColumn, string>
type PlanOf = (id: string) => PlanRow

function cellOf(value: string | number | boolean | Date | object | null | undefined): string {
  if (value === null || value === undefined) return ''
  if (value instanceof Date) return value.toISOString()
  if (typeof value !== 'object') return String(value)
  return Object.keys(value).length > 0 ? JSON.stringify(value) : ''
}

function addOnsOf(terms: Terms, currency: string) {
  return terms.add_ons.map(({ planId, name, unitAmount, quantity, option }) => ({
    option,
    plan: planId,
    name,
    amount: toMajor(unitAmount, currency),
    quantity,
    limits: terms.plan_limits ? copiedLimits(terms, planId) : undefined,
  }))
}

function termsOf(terms: Terms, row: SubscriptionRow, planOf: PlanOf) {
  const { currency } = row
  return {
    plan: terms.plan_id,
    plan_name: planOf(terms.plan_id).name,
    amount: toMajor(terms.unit_amount, currency),
    negotiated: isNegotiated(row, terms),
    pricing: terms.tiers,
    quantity: terms.quantity,
    interval: terms.interval_unit,
    interval_count: terms.interval_count,
    tax_inclusive: terms.tax_inclusive,
    add_ons: addOnsOf(terms, currency),
    options: terms.options,
    features: terms.features,
    limits: copiedLimits(terms, terms.plan_id),
    meters: planOf(terms.plan_id).meters,
    usage_interval: planOf(terms.plan_id).usage_interval,
    usage_thresholds: planOf(terms.plan_id).usage_thresholds,
    exclusive_group: terms.exclusive_group,
  }
}

function customerOf({ id, email, name, address, tax_id, tax_status, metadata }: CustomerRow) {
  return {
    customer_id: id,
    email,
    name,
    address_line1: address?.line1,
    address_line2: address?.line2,
    city: address?.city,
    postal_code: address?.postalCode,
    region: address?.region,
    country: address?.country,
    tax_id,
    tax_status,
    customer_metadata: metadata,
  }
}

function methodOf(method: StoredMethod, customer: CustomerRow) {
  const { customerId, currency, revokedAt, removedAt, createdAt, ...carried } = paymentMethodView(method)
  const role = (['default', 'backup'] as const).find((role) => customer[`${role}_payment_method_id`] === method.id)
  return Object.fromEntries(Object.entries({ ...carried, role }).filter(([, value]) => value != null))
}

function movesOf({ present, earlier }: Moves) {
  return {
    present: present && { ...present, lines: present.lines.map(withoutWording) },
    earlier: earlier.map(withoutWording),
  }
}

interface RecordContext {
  customer: CustomerRow
  planOf: PlanOf
  /** Those of the customer's address. */
  taxRates: TaxRateRow[]
  credit: number
  methods: StoredMethod[]
}

/** A row of the file that `import` reads: all that decides the subscription's next invoices. */
export function subscriptionRecord(
  row: SubscriptionRow,
  { customer, planOf, taxRates, credit, methods }: RecordContext,
): SubscriptionRecord {
  const { currency, discount } = row
  const values = {
    id: row.id,
    ...customerOf(customer),
    ...termsOf(row, row, planOf),
    currency,
    anchor: row.anchor,
    next_billing_at: row.next_billing_at,
    status: row.status,
    cancel_at_period_end: row.cancel_at_period_end,
    collection: row.collection,
    time_zone: row.time_zone,
    connector: row.connector,
    remote_customer_id: row.remote_customer_id,
    instrument_id: row.instrument_id,
    provisioner: row.service_role === 'detached' ? null : row.provisioner,
    service_id: row.service_id,
    discount_percent: discount?.percentOff,
    discount_amount: discount?.amountOff ? toMajor(discount.amountOff, currency) : null,
    discount_periods: discount?.periodsLeft,
    discount_started: discount && discount.started === true,
    coupon: discount?.couponId,
    discount_plans: discount?.planIds,
    period_start: row.period_start,
    billed_amount: toMajor(row.billed_amount, currency),
    trial_ends_at: row.trial_ends_at,
    paused_until: row.paused_until,
    ended_at: row.ended_at,
    end_reason: row.end_reason,
    payment_terms: row.payment_terms,
    invoice_ahead: row.invoice_ahead,
    grace: row.grace,
    grace_until: row.grace_until,
    catch_up_until: row.catch_up_until,
    items: row.pending_items.map(({ unitAmount, ...item }) => ({
      ...withoutWording(item),
      amount: toMajor(unitAmount, currency),
    })),
    scheduled_change: row.scheduled_terms && termsOf(row.scheduled_terms, row, planOf),
    holds: row.holds.map(({ type, reason, since }) => ({ type, reason, since })),
    off_spans: row.off_spans,
    metadata: row.metadata,
    tax_rates: taxRates.map(({ id, name, percent, country, region }) => ({ id, name, percent, country, region })),
    credit_balance: credit > 0 ? toMajor(credit, currency) : null,
    unsettled_charge: row.unresolved_charge_id,
    scheduled_pause: row.scheduled_pause,
    combine_invoices: customer.combine_invoices,
    billing_day: customer.billing_day,
    moves: row.moves && movesOf(row.moves),
    start_at: row.start_at,
    cancel_at: row.cancel_at,
    uncut_period: row.uncut,
    new_prices: newPricesOf(row),
    trial_end_action: planOf(row.plan_id).trial_end,
    follows_default: row.follows_default,
    payment_methods: methods.map((method) => methodOf(method, customer)),
    locale: customer.locale,
    buyer_reference: customer.buyer_reference,
    plan_translations: planOf(row.plan_id).translations,
    billing_emails: customer.billing_emails?.join(', '),
  } satisfies Record<OwnColumn, unknown>
  return Object.fromEntries(
    Object.entries(values).map(([column, value]) => [column, cellOf(value)]),
  ) as SubscriptionRecord
}
