import { sql } from 'kysely'
import { z } from 'zod'
import { codesOfCountry, type Place, unplacedPart } from '../../calc/places.js'
import { isoOrNull } from '../../calc/time.js'
import { lockId, takeAdvisoryLock } from '../../db/advisory-locks.js'
import { anyOf } from '../../db/any-of.js'
import type { Address, CreatedRow, TaxRateRow } from '../../db/rows/catalog.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { type Engine, transact } from '../engine/engine.js'
import { emit, NOBODY } from '../events/emit.js'
import { identify } from '../input/creation.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { matching, type Page, pageQuery, readPage } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { describeRate, isSameName, isSamePlace, isSameTax, matchRates, partInDoubt, type Rate } from './tax-places.js'

export const taxRateSchema = z.object({
  id: z.string(),
  name: z.string(),
  percent: z.string(),
  country: z.string(),
  region: z.string().nullable(),
  archived: z.boolean(),
  startsAt: field.isoTime.nullable(),
  /** When the rate that replaces it starts. */
  endsAt: field.isoTime.nullable(),
  /** Where a standard rate that was loaded comes from, and its date. */
  source: z.string().nullable(),
  createdAt: field.isoTime,
})
export type TaxRate = z.infer<typeof taxRateSchema>

function taxRateView(row: TaxRateRow): TaxRate {
  const { id, name, percent, country, region, archived, source } = row
  const dates = { startsAt: isoOrNull(row.starts_at), endsAt: isoOrNull(row.ends_at) }
  return { id, name, percent, country, region, archived, ...dates, source, createdAt: row.created_at.toISOString() }
}

/** Those in force and those that start later, oldest first. With `countries`, only theirs, under whichever code they are stored. */
export async function ratesFromNow(db: Sql, countries?: Iterable<string>): Promise<TaxRateRow[]> {
  const rates = unended(db)
  if (!countries) return rates.execute()
  const codes = [...countries].flatMap(codesOfCountry)
  return codes.length > 0 ? rates.where('country', '=', anyOf(codes)).execute() : []
}

/** Oldest first. */
export function ratesInForce(db: Sql): Promise<TaxRateRow[]> {
  return unended(db).where(sql<boolean>`(starts_at is null or starts_at <= clock_now())`).execute()
}

function unended(db: Sql) {
  const hasNotEnded = sql<boolean>`not archived and (ends_at is null or ends_at > clock_now())`
  return db.selectFrom('tax_rates').selectAll().where(hasNotEnded).orderBy('seq')
}

export const inForceAt = (rates: readonly TaxRateRow[], at: Date) =>
  rates.filter(({ starts_at, ends_at }) => !(starts_at && starts_at > at) && !(ends_at && ends_at <= at))

export function ratesFor(rates: readonly TaxRateRow[], address: Address | null): TaxRateRow[] {
  return address ? matchRates(rates, address) : []
}

function unplaced(place: Place, part: keyof Place): DuecycleError {
  const problem = part === 'country' ? 'is not a country' : `is not a state or region of ${place.country}`
  return new DuecycleError(
    'invalid_input',
    `${part}: ${JSON.stringify(place[part])} ${problem}. Give its name or its code`,
  )
}

/** For the form of a tax rate. The library takes any place, since an operator may have zones of their own. */
export function requirePlace(place: Place): void {
  const part = unplacedPart(place)
  if (part) throw unplaced(place, part)
}

/** For forms, where somebody can correct it. A region matters only where it may cost a rate. */
export async function requirePlacedAddress(db: Sql, address: Place | null, stored: Place | null): Promise<void> {
  if (!address?.country || !unplacedPart(address)) return
  if (address.country === stored?.country && address.region === stored.region) return
  const rates = await ratesFromNow(db, [address.country])
  if (rates.length === 0) requirePlace({ country: address.country })
  else if (address.region && partInDoubt(rates, address)) throw unplaced(address, 'region')
}

export const taxRateInput = z.strictObject({
  id: field.id.optional(),
  name: field.text,
  percent: field.percent,
  country: field.countryAsCoded,
  region: field.text.nullable().default(null),
  /** Invoices that are issued from then on carry it. Left out: now. */
  startsAt: field.time.optional(),
  /** That rate ends in the moment in which this one starts, so that no invoice gets both or neither. */
  replaces: field.id.optional(),
})

export async function createTaxRate(engine: Engine, input: z.input<typeof taxRateInput>): Promise<TaxRate> {
  const request = parse(taxRateInput, input)
  return transact(engine, async (tx) => {
    if (input.id) await lockId(tx, 'tax_rates', input.id)
    const { existing, created } = await identify(engine, tx, 'tax_rates', input)
    if (existing) return taxRateView(existing)
    await lockTaxRates(tx)
    return taxRateView(await addTaxRate(tx, created, request))
  })
}

export const lockTaxRates = (tx: Transaction) => takeAdvisoryLock(tx, 'tax rates')

/** A row that is in force from its creation, and replaces none. */
export function plainRate(created: CreatedRow, { name, percent, country, region }: Rate): TaxRateRow {
  const dates = { starts_at: null, ends_at: null, replaces_id: null }
  return { ...created, name, percent, country, region, archived: false, ...dates, source: null }
}

/** The caller holds `lockTaxRates`. */
export async function addTaxRate(
  tx: Transaction,
  created: CreatedRow,
  { replaces, startsAt, ...rate }: z.output<typeof taxRateInput>,
): Promise<TaxRateRow> {
  const row = { ...plainRate(created, rate), starts_at: startsAt ?? null }
  const ended = replaces ? await replace(tx, replaces, row) : []
  const start = row.starts_at ?? tx.now
  const twin = (await ratesFromNow(tx.sql)).find(
    (other) => !ended.includes(other.id) && isSameTax(other, rate) && !(other.ends_at && other.ends_at <= start),
  )
  if (twin) {
    const state = startsLater(twin, tx) ? 'entered' : 'in force'
    const problem = `${describeRate(twin)} is already ${state}, as ${JSON.stringify(twin.id)}`
    throw new DuecycleError('invalid_input', `${problem}. A second one would double the tax`)
  }
  emit(tx, 'tax_rate.created', NOBODY, { taxRateId: created.id })
  return tx.insert('tax_rates', row)
}

const startsLater = ({ starts_at }: TaxRateRow, tx: Transaction) => starts_at !== null && starts_at > tx.now

/** Returns the ids of the rates that give way. */
async function replace(tx: Transaction, id: string, successor: TaxRateRow): Promise<string[]> {
  await refuseSecondReplacement(tx, id, successor)
  const old = await tracked(tx, id)
  if (old.ends_at && !old.archived) {
    const problem = `${describeRate(old)} has a successor from ${old.ends_at.toISOString()}`
    throw new DuecycleError('invalid_input', `replaces: ${problem}. Replace or archive that one`)
  }
  const oldStart = startsLater(old, tx) ? old.starts_at : null
  successor.starts_at ??= oldStart
  successor.replaces_id = id
  if (successor.starts_at && successor.starts_at > (oldStart ?? tx.now)) {
    old.ends_at = successor.starts_at
    return [id]
  }
  archive(tx, old)
  if (!oldStart || !old.replaces_id) return [id]
  // It never applied, so the new rate follows the one before it.
  const earlier = await tracked(tx, old.replaces_id)
  successor.replaces_id = earlier.id
  earlier.ends_at = startsLater(successor, tx) ? successor.starts_at : tx.now
  return [id, earlier.id]
}

/** Archiving it again would take nothing away, and the new rate would come on top of its successor. */
async function refuseSecondReplacement(tx: Transaction, id: string, place: Place): Promise<void> {
  const old = await getRow(tx.sql, 'tax_rates', id)
  if (!old.archived) return
  const later = tx.sql.selectFrom('tax_rates').selectAll().where('archived', '=', false).where('seq', '>', old.seq)
  const successor = (await later.orderBy('seq', 'desc').execute())
    .filter((rate) => isSamePlace(rate, old) || isSamePlace(rate, place))
    .sort((one, other) => Number(isSameName(other, old)) - Number(isSameName(one, old)))[0]
  if (!successor) return
  const now = `${describeRate(successor)} (${JSON.stringify(successor.id)})`
  throw new DuecycleError('invalid_input', `replaces: ${describeRate(old)} is already archived, and ${now} is in force`)
}

async function tracked(tx: Transaction, id: string): Promise<TaxRateRow> {
  const row = await getRow(tx.sql, 'tax_rates', id)
  tx.track('tax_rates', [row])
  return row
}

function archive(tx: Transaction, row: TaxRateRow): void {
  if (!row.archived) emit(tx, 'tax_rate.archived', NOBODY, { taxRateId: row.id })
  row.archived = true
}

/** If it has not started, the rate that it was to replace goes on. */
export function archiveTaxRate(engine: Engine, id: string): Promise<TaxRate> {
  return transact(engine, async (tx) => {
    await lockTaxRates(tx)
    const row = await tracked(tx, id)
    if (!row.archived && row.replaces_id && startsLater(row, tx))
      (await tracked(tx, row.replaces_id)).ends_at = row.ends_at
    archive(tx, row)
    return taxRateView(row)
  })
}

export async function getTaxRate(engine: Engine, id: string): Promise<TaxRate> {
  return taxRateView(await getRow(engine.db.sql, 'tax_rates', id))
}

export const taxRateQuery = pageQuery.extend({ country: field.country.optional(), archived: z.boolean().optional() })

export async function listTaxRates(engine: Engine, input: z.input<typeof taxRateQuery> = {}): Promise<Page<TaxRate>> {
  const query = parse(taxRateQuery, input)
  const rates = engine.db.sql
    .selectFrom('tax_rates')
    .selectAll()
    .where(matching({ archived: query.archived }))
    .$if(query.country !== undefined, (all) => all.where('country', 'in', codesOfCountry(query.country ?? '')))
  return readPage(rates, { column: 'seq' }, query, taxRateView)
}
