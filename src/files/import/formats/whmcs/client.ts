import * as field from '../../../../billing/input/fields.js'
import { isPayPalAgreement, isPayPalSubscription } from '../../../../calc/paypal-ids.js'
import { isMemberState } from '../../../../calc/vat/member-states.js'
import { shown } from '../../../reading/problems.js'
import type { Row } from '../../../reading/row.js'
import { type CommonColumn, TAX_COLUMNS } from '../../columns.js'
import { readAdapters, readAddress, readName, readTaxStatus } from '../cells.js'
import type { FormerTax, Reading, Study, Subscriber } from '../format.js'
import { billedByPayPal, PAYPAL_CONNECTOR, settingsFor } from '../paypal.js'
import { STRIPE_CONNECTOR } from '../stripe/columns.js'
import { localeOf } from './languages.js'

/** What the queries for services and for domains both have. */
export const CLIENT_COLUMNS = {
  userid: 'text',
  email: 'text',
  firstname: 'text',
  lastname: 'text',
  companyname: 'text',
  address1: 'text',
  address2: 'text',
  city: 'text',
  postcode: 'text',
  state: 'text',
  country: 'text',
  language: 'text',
  ...TAX_COLUMNS,
  taxexempt: 'text',
  taxrate: 'text',
  taxtype: 'text',
  home_country: 'text',
  paymentmethod: 'text',
  gatewayid: 'text',
  disableautocc: 'text',
  subscriptionid: 'text',
  promoid: 'text',
  billable_items: 'text',
} as const
export type ClientColumn = keyof typeof CLIENT_COLUMNS

const TAX_TYPES = { inclusive: true, exclusive: false }
/** The customer pays these by hand. PayPal's own subscriptions have a `subscriptionid`. */
const BY_HAND = /^(banktransfer|mailin|paypal)$/i
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#039;': "'" }

/** WHMCS escapes these characters for HTML before it stores a text. */
export const decodeText = (cell: string) => cell.replace(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? entity)

export function readClient<C extends string>(row: Row<C | ClientColumn>): Subscriber['customer'] | null {
  const email = row.read('email', field.email)
  const address = readAddress(row, ['address1', 'address2', 'city', 'postcode', 'state', 'country'])
  const { taxId, taxStatus } = readTaxStatus(row)
  const country = address?.country ?? ''
  // WHMCS has only the one flag, which it also sets when a business abroad gives a valid VAT number.
  const isReversed = taxId !== null && isMemberState(country) && country !== row.read('home_country', field.country)
  const flagged = row.boolean('taxexempt') ? (isReversed ? 'reverse_charge' : 'exempt') : undefined
  const details = { id: row.id('userid'), name: readName(row, 'companyname', 'firstname', 'lastname'), address, taxId }
  const locale = localeOf(row.text('language') ?? '')
  return email === null ? null : { email, ...details, locale, taxStatus: taxStatus ?? flagged }
}

/** Whoever WHMCS does not tax pays the stored amount in full, also where its prices include tax. */
export function readTax<C extends string>(row: Row<C | ClientColumn>): { former: FormerTax; inclusive?: boolean } {
  const rate = row.read('taxrate', field.percent, row.percent('taxrate'))
  const inclusive = row.choice('taxtype', TAX_TYPES) ?? undefined
  if (row.boolean('taxexempt')) return { former: { column: 'taxexempt', percent: '0' }, inclusive }
  return { former: rate === null ? { column: null, unstated: true } : { column: 'taxrate', percent: rate }, inclusive }
}

/** WHMCS encrypts its tokens, so the customer at Stripe is found in the older `gatewayid`, or by email in Stripe's export. */
function foundAtStripe<C extends string>(row: Row<C | ClientColumn>, { byEmail }: Study<C>['customers']) {
  const stored = row.text('gatewayid') ?? ''
  const customer = /\bcus_\w+/.exec(stored)?.[0] ?? byEmail.get(row.text('email')?.toLowerCase() ?? '')?.id
  return { connector: STRIPE_CONNECTOR, customer, instrument: /\b(pm|card)_\w+/.exec(stored)?.[0] }
}

/** As in WHMCS, whoever has no stored instrument is sent an invoice. */
export function readPayment<C extends string>(
  row: Row<C | ClientColumn | CommonColumn>,
  { settings, warn }: Reading<C | ClientColumn>,
  customers: Study<C>['customers'],
) {
  const [method, elsewhere] = [row.text('paymentmethod') ?? '', row.text('subscriptionid')]
  const isBilledByPayPal = isPayPalSubscription(elsewhere)
  const agreement = /paypal/i.test(method) ? [elsewhere, row.text('gatewayid')].find(isPayPalAgreement) : undefined
  if (elsewhere && elsewhere !== agreement) {
    const risk = isBilledByPayPal
      ? billedByPayPal(elsewhere)
      : `its gateway may still collect under ${shown(elsewhere)}`
    warn('billed_elsewhere', 'subscriptionid', risk)
  }
  if (Number(row.text('promoid')))
    warn('not_carried', 'promoid', 'any discount is part of the price from now on, and does not end')
  if (Number(row.text('billable_items')))
    warn('not_carried', 'billable_items', 'the client has billable items that WHMCS would still invoice')
  const isByHand = row.boolean('disableautocc') === true || BY_HAND.test(method)
  const atStripe = /^stripe/i.test(method) && !isByHand ? foundAtStripe(row, customers) : undefined
  const atPayPal = agreement && !isByHand ? { connector: PAYPAL_CONNECTOR, instrument: agreement } : undefined
  const found = atStripe ?? atPayPal
  const flags = found ? settingsFor(settings, { atPayPal: found === atPayPal }) : settings
  const { connector, remote_customer_id, instrument_id } = readAdapters(row, flags, found)
  const isAutomatic = !isBilledByPayPal && (instrument_id !== null || (remote_customer_id !== null && !isByHand))
  if (method && !isByHand && !isAutomatic && !isBilledByPayPal) {
    warn(
      'not_carried',
      'paymentmethod',
      `nothing stored with ${shown(method)} came along, so it is collected by invoice`,
    )
  }
  return {
    collection: isAutomatic ? ('automatic' as const) : ('invoice' as const),
    connector,
    remote_customer_id,
    instrument_id,
  }
}
