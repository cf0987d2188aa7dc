import { z } from 'zod'
import { couponPlans } from '../../../billing/catalog/coupons.js'
import { metersInput, seatTiersInput, thresholdsInput } from '../../../billing/catalog/meters.js'
import { translationsInput } from '../../../billing/catalog/names.js'
import { limitsInput } from '../../../billing/catalog/plans.js'
import { billingEmails, emailsIn } from '../../../billing/customers/billing-emails.js'
import * as field from '../../../billing/input/fields.js'
import { sameTime } from '../../../calc/time.js'
import type { Row } from '../../reading/row.js'
import { OWN_COLUMNS, type OwnColumn, type SharedColumn } from '../columns.js'
import {
  readAdapters,
  readAddress,
  readDiscount,
  readInterval,
  readOptionalId,
  readTaxStatus,
  readZone,
} from './cells.js'
import type { Reading, Source, Subscriber } from './format.js'
import type { GivenTerms } from './given-terms.js'
import {
  chosenOptions,
  features,
  holds,
  moves,
  newPrices,
  offSpans,
  paymentMethods,
  pricedIn,
  readJson,
  scheduledPause,
  taxRates,
  uncutPeriod,
} from './own-json.js'

const STATUSES = {
  active: 'active',
  'past due': 'active',
  trialing: 'trialing',
  trial: 'trialing',
  paused: 'paused',
  suspended: 'suspended',
  pending: 'pending',
  scheduled: 'scheduled',
  ended: 'ended',
  cancelled: 'ended',
  canceled: 'ended',
  expired: 'ended',
  terminated: 'ended',
} as const
type Status = (typeof STATUSES)[keyof typeof STATUSES]

export const COLLECTIONS = { automatic: 'automatic', invoice: 'invoice' } as const
const END_REASONS = {
  requested: 'requested',
  cancelled: 'cancelled',
  expired: 'expired',
  terminated: 'terminated',
  unpaid: 'unpaid',
  'trial ended': 'trial_ended',
} as const

export function readCustomer<C extends string>(row: Row<C | SharedColumn>): Subscriber['customer'] | null {
  const email = row.read('email', field.email)
  const customer = {
    id: readOptionalId(row, 'customer_id'),
    name: row.read('name', field.text),
    address: readAddress(row, ['address_line1', 'address_line2', 'city', 'postal_code', 'region', 'country']),
    ...readTaxStatus(row),
    locale: row.read('locale', field.locale),
    buyerReference: row.read('buyer_reference', field.text),
    combineInvoices: row.boolean('combine_invoices'),
    metadata: readJson(row, 'customer_metadata', field.metadata),
  }
  return email === null ? null : { email, ...customer }
}

export function readBooks<C extends string>(
  row: Row<C | SharedColumn>,
  currency: string | null,
  warn: Reading<SharedColumn>['warn'],
): Pick<Subscriber, 'taxRates' | 'credit' | 'methods' | 'followsDefault'> {
  if (row.text('unsettled_charge')) {
    warn('billed_elsewhere', 'unsettled_charge', 'a charge was under way. If it succeeds, this period is charged twice')
  }
  return {
    taxRates: readJson(row, 'tax_rates', taxRates),
    credit: row.money('credit_balance', currency),
    methods: readJson(row, 'payment_methods', paymentMethods),
    followsDefault: row.boolean('follows_default'),
  }
}

function readTerms(row: Row<OwnColumn>, currency: string | null): GivenTerms | null {
  const [plan, unit_amount, interval_unit] = [
    row.read('plan', field.id),
    row.money('amount', currency),
    readInterval(row, 'interval'),
  ]
  const rest = {
    negotiated: row.boolean('negotiated') ?? undefined,
    planName: row.read('plan_name', field.text),
    translations: readJson(row, 'plan_translations', translationsInput),
    quantity: row.integer('quantity', field.quantity) ?? 1,
    interval_count: row.integer('interval_count', field.intervalCount) ?? 1,
    tax_inclusive: row.boolean('tax_inclusive') ?? undefined,
    add_ons: currency ? readJson(row, 'add_ons', pricedIn(currency).addOns) : undefined,
    options: readJson(row, 'options', chosenOptions),
    limits: readJson(row, 'limits', limitsInput),
    meters: readJson(row, 'meters', metersInput),
    pricing: readJson(row, 'pricing', seatTiersInput),
    usage_interval: row.choice('usage_interval', { month: 'month' } as const),
    usage_thresholds: readJson(row, 'usage_thresholds', thresholdsInput),
    trialEnd: row.choice('trial_end_action', { invoice: 'invoice', end: 'end' } as const) ?? undefined,
    features: readJson(row, 'features', features),
    exclusive_group: row.read('exclusive_group', field.id) ?? undefined,
  }
  return plan && unit_amount !== null && interval_unit ? { plan, unit_amount, interval_unit, ...rest } : null
}

function readDetails(row: Row<OwnColumn>, currency: string | null, zone: string) {
  return {
    cancel_at_period_end: row.boolean('cancel_at_period_end') ?? false,
    start_at: row.time('start_at', zone),
    cancel_at: row.time('cancel_at', zone),
    uncut: readJson(row, 'uncut_period', uncutPeriod),
    collection: row.choice('collection', COLLECTIONS) ?? 'automatic',
    period_start: row.time('period_start', zone) ?? undefined,
    billed_amount: row.money('billed_amount', currency) ?? undefined,
    trial_ends_at: row.time('trial_ends_at', zone),
    paused_until: row.time('paused_until', zone),
    scheduled_pause: readJson(row, 'scheduled_pause', scheduledPause),
    ended_at: row.time('ended_at', zone),
    end_reason: row.choice('end_reason', END_REASONS),
    payment_terms: row.read('payment_terms', field.duration),
    invoice_ahead: row.read('invoice_ahead', field.duration),
    grace: row.read('grace', field.duration),
    grace_until: row.time('grace_until', zone),
    catch_up_until: row.time('catch_up_until', zone),
    pending_items: (currency && readJson(row, 'items', pricedIn(currency).items)) || [],
    moves: readJson(row, 'moves', moves),
    new_prices: readJson(row, 'new_prices', newPrices),
    off_spans: readJson(row, 'off_spans', offSpans),
    metadata: readJson(row, 'metadata', field.metadata) ?? {},
  }
}

/** A row without a status has the one that its dates imply. A status that they contradict is a problem. */
function readStatus(row: Row<OwnColumn>, dates: ReturnType<typeof readDetails>, next: Date | null, now: Date): Status {
  const { ended_at, paused_until, trial_ends_at, start_at } = dates
  const startsLater = start_at !== null && start_at > now
  const isTrial = trial_ends_at !== null && sameTime(trial_ends_at, next)
  const implied = ended_at
    ? 'ended'
    : paused_until
      ? 'paused'
      : startsLater
        ? 'scheduled'
        : isTrial
          ? 'trialing'
          : 'active'
  const status: Status = row.choice('status', STATUSES) ?? implied
  if (status === 'ended') return status
  if (status === 'scheduled') row.requireValue('start_at', start_at)
  else if (startsLater) row.refuse('start_at', `is in the future, which cannot go with the status ${status}`)
  if (status === 'scheduled' && start_at && next && !(isTrial ? start_at <= next : sameTime(start_at, next))) {
    row.refuse('start_at', 'must be the next billing date, or the start of a trial that ends then')
  }
  if (ended_at) row.refuse('ended_at', `cannot go with the status ${status}`)
  if (paused_until && status !== 'paused') row.refuse('paused_until', `cannot go with the status ${status}`)
  if (trial_ends_at && next && !isTrial && (status === 'trialing' || trial_ends_at > next)) {
    row.refuse('trial_ends_at', 'must be the next billing date while the trial lasts')
  }
  return status
}

function read(row: Row<OwnColumn>, { settings, now, warn }: Reading<OwnColumn>): Subscriber | null {
  row.require('id', 'email', 'plan', 'amount', 'currency', 'interval')
  const [id, customer, currency] = [row.id('id'), readCustomer(row), row.read('currency', field.currency)]
  const billingDay = row.integer('billing_day', field.dayOfMonth)
  const emails = row.read('billing_emails', z.string().transform(emailsIn).pipe(billingEmails))
  const terms = readTerms(row, currency)
  const zone = readZone(row, settings)
  const [anchor, given] = [row.time('anchor', zone), row.time('next_billing_at', zone)]
  const details = readDetails(row, currency, zone)
  const status = readStatus(row, details, given, now)
  if (status !== 'ended' && status !== 'pending') row.requireValue('next_billing_at', given)
  const started = row.boolean('discount_started') ?? (status !== 'trialing' && status !== 'scheduled')
  const worth = readDiscount(row, currency, { coupon: 'coupon', started })
  const planIds = readJson(row, 'discount_plans', couponPlans)
  const discount = worth && planIds ? { ...worth, planIds } : worth
  const scheduled = currency ? readJson(row, 'scheduled_change', pricedIn(currency).change) : null
  const held = readJson(row, 'holds', holds) ?? []
  if (status !== 'paused' && status !== 'ended' && held.some(({ type }) => type === 'pause')) {
    row.fail('holds', 'a pause goes with the status paused')
  }
  const adapters = readAdapters(row, settings)
  const books = readBooks(row, currency, warn)
  if (!row.ok || !id || !customer || !currency || !terms) return null

  if (status === 'pending') {
    warn('skipped', 'status', 'its first invoice was never paid')
    return null
  }
  const next = given ?? details.ended_at ?? now
  if (status === 'suspended' && held.length === 0) {
    held.push({ type: next <= now ? 'non_payment' : 'manual', reason: 'Suspended in the old system' })
    warn(
      'assumed',
      'status',
      `suspended ${next <= now ? 'until it pays, as it is overdue' : 'by hand, as it is paid up'}`,
    )
  }
  const state: Subscriber['state'] = {
    status: status === 'suspended' ? 'active' : status,
    currency,
    time_zone: zone,
    anchor: anchor ?? next,
    next_billing_at: next,
    discount,
    ...details,
    ...adapters,
  }
  return {
    id,
    customer: { ...customer, billingDay, billingEmails: emails },
    terms,
    scheduled,
    holds: held,
    state,
    ...books,
  }
}

export const own: Source<OwnColumn> = {
  layout: {
    columns: OWN_COLUMNS,
    required: ['id', 'email', 'plan', 'amount', 'currency', 'interval', 'next_billing_at'],
    telling:
      /discount|coupon|promo|cancel|suspend|pause|trial|auto.?renew|^(qty|seats|units|active|end.?date|ends.?at)$/i,
  },
  sources: {
    id: 'id',
    email: 'email',
    plan: 'plan',
    amount: 'amount',
    next: 'next_billing_at',
  },
  study: async () => ({ read }),
}
