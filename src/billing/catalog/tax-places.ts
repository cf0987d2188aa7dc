import { countryCode, enclosingRegion, type Place, regionCode, unplacedPart } from '../../calc/places.js'
import type { TaxRateRow } from '../../db/rows/catalog.js'

export type Rate = Pick<TaxRateRow, 'name' | 'percent' | 'country' | 'region'>

const asTyped = (region: Place['region']) => region?.trim().toUpperCase() || null
const spellingOf = ({ country, region }: Place) => `${country} ${asTyped(region)}`

/** A country or a region that cannot be placed stands for itself, so an operator's own zones match their like. */
const countryOf = ({ country }: Place) => (country ? (countryCode(country) ?? country) : null)
const regionOf = ({ country, region }: Place) => (country && region && regionCode(country, region)) || asTyped(region)

export const isSamePlace = (one: Place, other: Place) =>
  countryOf(one) === countryOf(other) && regionOf(one) === regionOf(other)

export const isSameSpelling = (one: Place, other: Place) => spellingOf(one) === spellingOf(other)

export const isSameName = (one: Rate, other: Rate) => one.name.trim().toLowerCase() === other.name.trim().toLowerCase()

export const isSameTax = (one: Rate, other: Rate) =>
  isSameName(one, other) && Number(one.percent) === Number(other.percent) && isSamePlace(one, other)

export const describeRate = ({ name, percent, country, region }: Rate) =>
  `${name} of ${percent}% for ${country}${region ? `, ${region}` : ''}`

/**
 * Of one place's rates, those of one spelling, since an operator who has `GB` and `UK` means one tax by the two.
 * The customer's own comes first, then the ISO code, then the oldest. A rate that is there twice counts once.
 */
function chargedOnce<R extends Rate>(rates: R[], own: Place): R[] {
  const [oldest, second] = rates
  if (!oldest || !second) return rates
  const standard = { country: countryOf(oldest), region: regionOf(oldest) }
  const spelling = [own, standard].find((place) => rates.some((rate) => isSameSpelling(rate, place))) ?? oldest
  return rates
    .filter((rate) => isSameSpelling(rate, spelling))
    .filter((rate, index, all) => all.findIndex((other) => isSameTax(rate, other)) === index)
}

/**
 * The rates of the address's country and those of its region, out of `rates` in the order of their creation.
 * A province with none of its own takes those of the region that it lies in.
 */
export function matchRates<R extends Rate>(rates: readonly R[], address: Place): R[] {
  const country = countryOf(address)
  if (!country) return []
  const inCountry = rates.filter((rate) => countryOf(rate) === country)
  const ratesOf = (region: string | null) => inCountry.filter((rate) => regionOf(rate) === region)
  const national = ratesOf(null)
  let regional: R[] = []
  let region = national.length < inCountry.length ? regionOf(address) : null
  for (; region && regional.length === 0; region = enclosingRegion(country, region)) regional = ratesOf(region)
  const charged = [...chargedOnce(national, { country: address.country }), ...chargedOnce(regional, address)]
  return inCountry.filter((rate) => charged.includes(rate))
}

/** The part of an address that is missing or cannot be placed, if one of the rates may be lost by that. */
export function partInDoubt(rates: readonly Rate[], address: Place): keyof Place | null {
  const inCountry = rates.filter((rate) => countryOf(rate) === countryOf(address))
  const unplaced = unplacedPart(address)
  if (inCountry.length === 0) return rates.length > 0 && (!address.country || unplaced === 'country') ? 'country' : null
  const regional = inCountry.filter((rate) => rate.region !== null)
  if (regional.length === 0 || regional.some((rate) => isSamePlace(rate, address))) return null
  return !address.region || unplaced ? 'region' : null
}
