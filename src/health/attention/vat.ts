import { type RawBuilder, sql } from 'kysely'
import { ratesInForce } from '../../billing/catalog/tax-rates.js'
import type { Engine, VatPolicy } from '../../billing/engine/engine.js'
import { isUsableOn, latestExchanges, USABLE_DAYS } from '../../billing/vat/exchange-rates.js'
import { BUILT_IN_RATES } from '../../billing/vat/standard-rates.js'
import { idStatusOf, ratesAt, type TaxedBuyer, vatIdOf } from '../../billing/vat/treatment.js'
import { codesOfCountry } from '../../calc/places.js'
import { addMs, DAY_MS, utcDay } from '../../calc/time.js'
import { readVatId } from '../../calc/vat/ids.js'
import { currencyOf, isMemberState, MEMBER_STATES } from '../../calc/vat/member-states.js'
import { vatPlaceOf } from '../../calc/vat/territories.js'
import type { TaxRateRow } from '../../db/rows/catalog.js'
import type { VatIdRow } from '../../db/rows/vat.js'
import type { Transaction } from '../../db/transaction.js'
import { describeThreshold, readThreshold } from '../../reports/vat/threshold.js'
import type { AttentionKind } from './sources.js'

interface Entry {
  kind: AttentionKind
  customer_id?: string
  object_id?: string
  since: Date
  cause: string
}

/** For how long an invoice with VAT stays listed once its buyer's id is confirmed, and how far back that looks. */
const CORRECTION_MS = 30 * DAY_MS

/** The attention list's entries about VAT. Without the option, only those about a reverse charge that was set by hand. */
export async function vatSources(engine: Engine, tx: Transaction): Promise<RawBuilder<unknown>[]> {
  const { vat } = engine.policy
  const entries = await doubtfulReverseCharges(engine, tx)
  if (vat) {
    entries.push(
      ...(await unusableIds(vat, tx)),
      ...(await missingRates(vat, tx)),
      ...(await missingExchangeRates(vat, tx)),
      ...(await nearThreshold(vat, tx)),
    )
  }
  const listed = sql`select kind, customer_id, null, object_id, since, cause
    from jsonb_to_recordset(${JSON.stringify(entries)}::text::jsonb)
      entry (kind text, customer_id text, object_id text, since timestamptz, cause text)`
  return vat ? [listed, withoutCountry(), chargedBeforeConfirmation(tx.now)] : [listed]
}

type Holder = TaxedBuyer & Omit<VatIdRow, 'customer_id'> & { id: string; created_at: Date }

async function holdersOfIds(tx: Transaction, test: RawBuilder<unknown>): Promise<Holder[]> {
  const { rows } = await sql<Holder>`
    select id, created_at, address, tax_id, tax_status, vat_ids.*
    from customers left join vat_ids on customer_id = id where tax_id is not null and ${test}`.execute(tx.sql)
  return rows
}

async function doubtfulReverseCharges(engine: Engine, tx: Transaction): Promise<Entry[]> {
  const holders = await holdersOfIds(tx, sql`tax_status = 'reverse_charge'`)
  if (holders.length === 0) return []
  const home = engine.policy.vat?.home ?? (await sellersState(engine, tx))
  return holders.flatMap((holder): Entry[] => {
    const doubt = doubtAbout(holder, home)
    const cause = `Reverse charge is set by hand, but ${doubt}`
    return doubt ? [{ kind: 'reverse_charge_doubtful', customer_id: holder.id, since: holder.created_at, cause }] : []
  })
}

async function sellersState({ policy }: Engine, tx: Transaction): Promise<string | null> {
  const seller = await tx.sql
    .selectFrom('sellers')
    .select('details')
    .where('id', '=', policy.sellerId)
    .executeTakeFirst()
  const { country, inVatArea } = vatPlaceOf(seller?.details.address ?? null)
  return inVatArea ? country : (readVatId(seller?.details.taxId, null)?.country ?? null)
}

/** Only the EU's rules and ids are known here, so nothing is said of a buyer elsewhere. */
function doubtAbout(holder: Holder, home: string | null): string | null {
  const { country, inVatArea } = vatPlaceOf(holder.address)
  if (country ? !inVatArea : !home && !isMemberState(holder.tax_id?.slice(0, 2) ?? '')) return null
  const vatId = vatIdOf(holder)
  if (home && (country ?? vatId?.country) === home) return `the customer is in ${home}, like the seller`
  if (!vatId) return `${JSON.stringify(holder.tax_id)} is not a well-formed VAT id`
  if (vatId.country === home) return `${vatId.id} is an id of ${home}, like the seller's`
  return holder.vat_id === vatId.id && holder.valid === false ? `VIES says that ${vatId.id} is not valid` : null
}

async function unusableIds({ home }: VatPolicy, tx: Transaction): Promise<Entry[]> {
  const abroad = [...MEMBER_STATES, 'MC'].filter((state) => state !== home).flatMap(codesOfCountry)
  const holders = await holdersOfIds(
    tx,
    sql`tax_status = 'taxable' and address->>'country' = any(${abroad})
      and (valid and check_at > 'epoch' and left(vat_id, 2) = address->>'country') is not true`,
  )
  return holders.flatMap((holder): Entry[] => {
    const status = idStatusOf(home, holder, holder)
    const vatId = vatIdOf(holder)?.id
    const since = (holder.vat_id === vatId && holder.since) || holder.created_at
    const entry = (kind: AttentionKind, fault: string) => [
      { kind, customer_id: holder.id, since, cause: `${fault}, so VAT is charged` },
    ]
    if (status === 'invalid') return entry('vat_id_invalid', `VIES says that ${vatId} is not valid`)
    if (status === 'malformed')
      return entry('vat_id_invalid', `${JSON.stringify(holder.tax_id)} is not a well-formed VAT id`)
    if (status === 'other_country') {
      return entry('vat_id_invalid', `${vatId} is from another country than the address in ${holder.address?.country}`)
    }
    const isStuck = status === 'pending' && holder.vat_id === vatId && holder.error && since <= addMs(tx.now, -DAY_MS)
    return isStuck ? entry('vat_id_unchecked', `${vatId} could not be checked for a day (${holder.error})`) : []
  })
}

/** The built-in rates that stand in for missing ones, at home and wherever there are customers. */
export async function builtInRatesInUse(vat: VatPolicy, tx: Transaction): Promise<(TaxRateRow & { since: Date })[]> {
  const rates = await ratesInForce(tx.sql)
  const { rows } = await sql<{ country: string | null; since: Date }>`
    select address->>'country' as country, min(created_at) as since from customers
    where tax_status = 'taxable' group by 1 order by 2`.execute(tx.sql)
  const used = [...rows, { country: vat.home, since: tx.now }].flatMap(({ country, since }) =>
    ratesAt(vat, rates, country ? { country } : null).map((rate) => ({ rate, since })),
  )
  return BUILT_IN_RATES.flatMap((builtIn) => {
    const since = used.find(({ rate }) => rate === builtIn)?.since
    return since ? { ...builtIn, since } : []
  })
}

async function missingRates(vat: VatPolicy, tx: Transaction): Promise<Entry[]> {
  return (await builtInRatesInUse(vat, tx)).map(({ country, percent, since }) => {
    const cause = `No tax rate is entered for ${country}, so the built-in standard rate of ${percent}% is charged`
    return { kind: 'vat_rate_missing', object_id: country, since, cause }
  })
}

async function missingExchangeRates({ home }: VatPolicy, tx: Transaction): Promise<Entry[]> {
  const into = currencyOf(home)
  const { rows } = await sql<{ currency: string; count: number; since: Date }>`
    select currency, count(distinct number), min(issued_at) as since from invoices
    where issued_at > ${addMs(tx.now, -USABLE_DAYS * DAY_MS)} and currency <> ${into} and tax <> 0
      and buyer->'vat'->>'treatment' <> 'outside' and buyer->'vat'->'exchange' is null
    group by 1`.execute(tx.sql)
  const currencies = rows.map(({ currency }) => currency)
  const exchanges = await latestExchanges(tx.sql, currencies, into, utcDay(tx.now))
  return rows.flatMap(({ currency, count, since }): Entry[] => {
    const exchange = exchanges.get(currency)
    if (exchange && isUsableOn(exchange, tx.now)) return []
    const invoices = count === 1 ? '1 invoice does not state its' : `${count} invoices do not state their`
    const cause = `There is no recent exchange rate for ${currency}, so ${invoices} VAT in ${into}`
    return [{ kind: 'exchange_rate_missing', object_id: currency, since, cause }]
  })
}

async function nearThreshold({ home, belowThreshold }: VatPolicy, tx: Transaction): Promise<Entry[]> {
  const threshold = belowThreshold && (await readThreshold(tx, home))
  if (!threshold || (threshold.state === 'below' && threshold.uncounted.length === 0)) return []
  const passed = threshold.state === 'exceeded' ? 'The home rate no longer applies. ' : ''
  return [{ kind: 'vat_threshold', since: tx.now, cause: passed + describeThreshold(threshold) }]
}

/** Those whose country cannot be placed are with the entries about tax. */
const withoutCountry = () => sql`
  select 'tax_place_unknown', id, null, null, created_at, 'The address has no country, so the home rate is charged'
  from customers where address->>'country' is null and tax_status = 'taxable' and erased_at is null
    and exists (select from subscriptions where customer_id = customers.id and status <> 'ended')`

/** A business cannot deduct VAT that it should not have been charged. */
const chargedBeforeConfirmation = (now: Date) => sql`
  select distinct 'vat_charged_to_business', invoices.customer_id, null, coalesce(document_id, id)::text, since,
    'The invoice carries VAT, since ' || vat_id || ' was confirmed only after it was issued'
  from vat_ids join invoices using (customer_id)
  where valid and since > ${addMs(now, -CORRECTION_MS)}
    and issued_at between since - make_interval(secs => ${CORRECTION_MS / 1000}) and since
    and buyer->'vat'->>'vatId' = vat_id and buyer->'vat'->>'treatment' in ('destination', 'below_threshold')
    and buyer->'vat'->>'country' = replace(left(vat_id, 2), 'EL', 'GR')
    and tax > 0 and status <> 'void' and amount_credited < total`
