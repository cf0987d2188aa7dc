import { z } from 'zod'
import { isCurrency } from '../../calc/currencies.js'
import { MAX_AMOUNT } from '../../calc/money.js'
import { INTERVALS } from '../../calc/periods.js'
import { countryCode } from '../../calc/places.js'
import { DAY_MS, durationMs } from '../../calc/time.js'
import { inZone } from '../../calc/zones.js'
import { isCarrierId } from './one-off-ids.js'

const LONGEST_DURATION_MS = 100 * 366 * DAY_MS

function passes(check: () => unknown): boolean {
  try {
    return check() !== false
  } catch {
    return false
  }
}

export const textUpTo = (length: number) =>
  z
    .string()
    .max(length)
    .refine((value) => value.isWellFormed() && !value.includes('\0'), 'contains bytes that are not text')

export const text = textUpTo(500).refine((value) => value.trim() !== '', 'must not be blank')

export const id = textUpTo(200).regex(/^[^\s\p{Cc}](?:[^\p{Cc}]*[^\s\p{Cc}])?$/u, {
  error: 'must not be blank, have spaces at its ends or contain control characters',
})

/** For what is being named now. In a URL's path these two mean a folder, even when encoded. */
export const newId = id
  .refine((value) => value !== '.' && value !== '..', 'must not be "." or ".."')
  .refine((value) => !isCarrierId(value), 'has a form that is kept for one-off invoices')

export const newlyNamed = z.object({ id: newId })

/** An id that a gateway or a panel gave. Blank counts as none. */
export const remoteId = textUpTo(255)
  .nullable()
  .transform((value) => value?.trim() || null)

/** For a check against `MAX_AMOUNT`. */
export const TOO_LARGE = {
  error: `is past the limit of ${MAX_AMOUNT} minor units`,
  params: { code: 'amount_too_large' },
}

export const amount = z
  .number('must be a number of minor units')
  .refine(Number.isInteger, 'must be a whole number of minor units, such as 990 for 9.90')
  .min(0, 'must not be negative')
  .refine((value) => value <= MAX_AMOUNT, TOO_LARGE)
  .meta({ type: 'integer', maximum: MAX_AMOUNT })

export const positiveAmount = amount.refine((value) => value !== 0, 'must be more than zero')

export const currency = z
  .string()
  .toUpperCase()
  .refine(isCurrency, { error: 'is not an ISO 4217 currency', params: { code: 'unknown_currency' } })

export const quantity = z.int().min(1).max(1_000_000)
export const interval = z.enum(INTERVALS)
export const intervalCount = z.int().min(1).max(1000)
const NO_DAY = 'must be a day of the month, from 1 to 31'
export const dayOfMonth = z.int(NO_DAY).min(1, NO_DAY).max(31, NO_DAY)
export const trialDays = z.int().min(0).max(3650)

/** A decimal string from 0 to 100. A number is taken too, and kept as its decimal digits. */
export const percent = z
  .union([z.string(), z.number()])
  .transform(String)
  .refine(
    (value) => /^\d{1,3}(\.\d{1,4})?$/.test(value) && Number(value) <= 100,
    'must be from 0 to 100, with at most four decimals',
  )

export const time = z
  .union([z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 }), z.iso.date()], {
    error: (issue) =>
      issue.input === undefined ? undefined : 'must be an ISO 8601 time, such as 2027-01-31T00:00:00Z',
  })
  .transform((value) => new Date(value))
  .refine((value) => value.getUTCFullYear() >= 1970 && value.getUTCFullYear() < 3000, 'must be from 1970 to 2999')

export const month = z.string().regex(/^(19[7-9]\d|2\d{3})-(0[1-9]|1[0-2])$/, 'must be a month, such as 2027-01')

export const duration = z
  .string()
  .refine(
    (value) => passes(() => durationMs(value) >= 0 && durationMs(value) <= LONGEST_DURATION_MS),
    'must be an ISO 8601 duration of up to 100 years, such as P7D or PT12H',
  )

export const timeZone = z
  .string()
  .refine((value) => passes(() => inZone(new Date(0), value)), 'must be an IANA time zone, such as Europe/Berlin')

export const email = textUpTo(320).regex(/^[^\s@<>,;"\p{Cc}]+@[^\s@<>,;"\p{Cc}]+$/u, 'must be an email address')

const TWO_LETTERS = /^[A-Z]{2}$/

/** Two letters stay as they are, also where they are no ISO code. A name becomes its code. */
export const countryAsCoded = textUpTo(100)
  .overwrite((text) => (TWO_LETTERS.test(text.toUpperCase()) ? text.toUpperCase() : (countryCode(text) ?? text)))
  .refine((code) => TWO_LETTERS.test(code), 'must be a country, by its name or its two-letter ISO 3166 code')

/** `UK` becomes `GB` as well. */
export const country = countryAsCoded.overwrite((code) => countryCode(code) ?? code)

export const address = z
  .strictObject({ line1: text, line2: text, city: text, postalCode: text, region: text, country })
  .partial()

export const metadata = z
  .record(id, textUpTo(500))
  .refine((pairs) => Object.keys(pairs).length <= 50, 'may have at most 50 keys')

/** A time in an object that the library returns. */
export const isoTime = z.string().meta({ format: 'date-time' })

export const isUuid = (value: string) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(value)

export const uuid = z.string().refine(isUuid, 'is not an id that Duecycle gave')

function isLocale(tag: string): boolean {
  try {
    return Intl.DateTimeFormat.supportedLocalesOf(tag).length > 0
  } catch {
    return false
  }
}

/** Takes `de_DE` too, as PHP and POSIX spell it. */
export const locale = z
  .string()
  .max(35)
  .overwrite((tag) => tag.replaceAll('_', '-'))
  .refine(isLocale, { error: 'must be a language tag, such as de or en-US', abort: true })
  .overwrite((tag) => String(Intl.getCanonicalLocales(tag)))
