import { isValidIBAN } from 'ibantools'
import { formatMoney, toMinor } from '../../calc/money.js'
import { utcDay } from '../../calc/time.js'
import { DuecycleError } from '../../errors.js'
import { readTime } from '../reading/dates.js'
import { shown } from '../reading/problems.js'

export function malformed(line: number, problem: string): never {
  throw new DuecycleError('invalid_file', `Line ${line}: ${problem}`)
}

/** These formats have no thousands marks, and may leave out the digits on either side of the decimal one. */
export function minorUnits(line: number, text: string | undefined, currency: string | undefined): number {
  const [, sign, whole, fraction] = /^([+-]?)(\d{0,18})(?:[.,](\d{0,18}))?$/.exec(text ?? '') ?? []
  if (!whole && !fraction) malformed(line, text ? `${shown(text)} is not an amount` : 'the amount is missing')
  if (!currency) malformed(line, 'the currency is missing')
  try {
    return toMinor(`${sign === '-' ? '-' : ''}${whole || 0}.${fraction || 0}`, currency.toUpperCase())
  } catch (error) {
    if (error instanceof DuecycleError) malformed(line, error.message)
    throw error
  }
}

/** The day with which `2027-03-01T23:30:00+01:00` or `20270301233000` begins: the bank's own day. */
export function dayIn(line: number, text: string): string {
  const written = readTime(/^\d{4}-?\d\d-?\d\d/.exec(text)?.[0] ?? '', 'dmy')
  return written ? utcDay(written.wallMs) : malformed(line, `${shown(text)} is not a date`)
}

/** Banks fill a missing id with a word. */
export function idOrNull(text: string | null | undefined): string | null {
  return !text || /^(not ?provided|nonref|nicht angegeben|n\/a|[0\s-]*)$/i.test(text.trim()) ? null : text.trim()
}

export function accountOrNull(text: string | null | undefined): string | null {
  return idOrNull(text?.replace(/[\s']/g, '').toUpperCase())
}

export function ibanAmong(...texts: (string | undefined)[]): string | null {
  return texts.map(accountOrNull).find((text) => text && isValidIBAN(text)) ?? null
}

export function requireBalance(line: number, currency: string, opening: number, moved: number, closing: number): void {
  if (opening + moved === closing) return
  const [first, lines, sum, last] = [opening, moved, opening + moved, closing].map((it) => formatMoney(it, currency))
  malformed(
    line,
    `the statement does not add up. It opens with ${first} and its lines come to ${lines}, which makes ${sum}, but it closes with ${last}`,
  )
}
