import { ratesInForce, requirePlacedAddress } from '../../billing/catalog/tax-rates.js'
import type { Engine } from '../../billing/engine/engine.js'
import * as field from '../../billing/input/fields.js'
import { askVies, loadVerdicts } from '../../billing/vat/id-checks.js'
import {
  idStatusOf,
  type Taxation,
  type TaxedBuyer,
  taxationOf,
  type Verdict,
  vatIdOf,
} from '../../billing/vat/treatment.js'
import { sumOf } from '../../calc/money.js'
import { COUNTRY_CODES } from '../../calc/places.js'
import { taxLines } from '../../calc/tax.js'
import type { CustomerRow } from '../../db/rows/catalog.js'
import type { Buyer } from '../../db/rows/shop.js'
import { DuecycleError } from '../../errors.js'

/** Whom prices are for: a customer, somebody who has given their details, or a visitor of whom a country is assumed. */
export type Audience = { customer: CustomerRow } | { buyer: Buyer } | { country: string | undefined }

const DETAILS = ['email', 'name', 'line1', 'postalCode', 'city', 'region', 'country', 'taxId'] as const
export type Detail = (typeof DETAILS)[number]
/** Some countries have no postal codes. */
export const OPTIONAL_DETAILS: readonly Detail[] = ['postalCode', 'region', 'taxId']
/** In the EU it tells a territory outside the VAT area from its state. */
const needsPostalCode = (engine: Engine, country: string) =>
  engine.policy.vat !== null && ['DE', 'ES', 'FI', 'FR', 'GR', 'IT', 'PT'].includes(country)

/** By field, the end of a message's key. */
export type Faults = Record<string, string>

/** Somebody who is not stored, as the rules of tax take them. */
export function taxedAs(audience: Exclude<Audience, { customer: CustomerRow }>): TaxedBuyer & { verdict?: Verdict } {
  if ('country' in audience) {
    const { country } = audience
    return { address: country ? { country } : null, tax_id: null, tax_status: 'taxable' }
  }
  const { address, taxId, isTaxIdValid } = audience.buyer
  const taxed = { address, tax_id: taxId, tax_status: 'taxable' } as const
  const vatId = vatIdOf(taxed)
  return vatId ? { ...taxed, verdict: { vat_id: vatId.id, valid: isTaxIdValid, checked_at: null } } : taxed
}

export interface TaxView extends Taxation {
  country: string | undefined
  /** A VAT id that would free from VAT has no answer yet. */
  isUnconfirmed: boolean
  /** They have given their address. */
  isKnown: boolean
  /** Whether the country makes any difference. */
  varies: boolean
  /** What a list price comes to for them. */
  gross(amounts: number[], price: { tax_inclusive: boolean }): number
}

export async function taxViewOf({ db, policy }: Engine, audience: Audience): Promise<TaxView> {
  const { verdict, ...buyer } =
    'customer' in audience
      ? { ...audience.customer, verdict: (await loadVerdicts(db.sql, [audience.customer])).get(audience.customer.id) }
      : taxedAs(audience)
  const rates = await ratesInForce(db.sql)
  const taxation = taxationOf(policy.vat, rates, buyer, verdict)
  const isExempt = taxation.status !== 'taxable'
  return {
    ...taxation,
    country: buyer.address?.country ?? policy.vat?.home,
    isUnconfirmed: !isExempt && policy.vat !== null && idStatusOf(policy.vat.home, buyer, verdict) === 'pending',
    isKnown: !('country' in audience),
    varies: policy.vat !== null || rates.length > 0,
    gross(amounts, { tax_inclusive: inclusive }) {
      const lines = amounts.map((amount) => ({ amount, inclusive, rates: taxation.rates }))
      return sumOf(taxLines(lines, policy.taxRounding, isExempt), ({ net, taxes }) => net + sumOf(taxes, (tax) => tax))
    },
  }
}

/** Checks the form of details, and asks VIES about a VAT id that would change the tax. */
export async function readBuyer(
  engine: Engine,
  form: Readonly<Record<string, string>>,
  knownEmail?: string,
): Promise<{ buyer: Buyer } | { faults: Faults }> {
  const typed = Object.fromEntries(DETAILS.map((name) => [name, form[name]?.trim() ?? ''])) as Record<Detail, string>
  if (knownEmail) typed.email = knownEmail
  const { email, name, taxId, ...parts } = typed
  const faults: Faults = {}
  for (const detail of DETAILS) {
    const text = typed[detail]
    if (!text && !OPTIONAL_DETAILS.includes(detail)) faults[detail] = 'missing'
    else if (text && (!field.text.safeParse(text).success || /\p{Cc}/u.test(text))) faults[detail] = 'text'
  }
  if (email && !knownEmail && !(field.email.safeParse(email).success && /@.+\../.test(email))) faults.email = 'email'
  if (!COUNTRY_CODES.includes(parts.country)) faults.country = 'choice'
  if (!parts.postalCode && needsPostalCode(engine, parts.country)) faults.postalCode = 'missing'
  if (Object.keys(faults).length > 0) return { faults }

  const address = Object.fromEntries(Object.entries(parts).filter(([, text]) => text))
  try {
    await requirePlacedAddress(engine.db.sql, address, null)
  } catch (error) {
    if (error instanceof DuecycleError && error.code === 'invalid_input') return { faults: { region: 'region' } }
    throw error
  }
  const buyer: Buyer = { email, name, address, taxId: taxId || null, isTaxIdValid: null }
  const { vat } = engine.policy
  const taxed = taxedAs({ buyer })
  const status = vat && idStatusOf(vat.home, taxed)
  if (status === 'malformed' || status === 'other_country') return { faults: { taxId: `taxId.${status}` } }
  const vatId = taxed.verdict?.vat_id
  if (status === 'pending' && vatId) buyer.isTaxIdValid = await askVies(engine, vatId)
  return buyer.isTaxIdValid === false ? { faults: { taxId: 'taxId.invalid' } } : { buyer }
}
