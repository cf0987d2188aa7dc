import { utcDay } from '../../calc/time.js'
import { shown } from '../reading/problems.js'
import { readLines } from '../reading/records.js'
import { detailsOf } from './mt940-details.js'
import type { Reader, StatementLine } from './statement.js'
import { accountOrNull, dayIn, ibanAmong, idOrNull, malformed, minorUnits, requireBalance } from './values.js'

interface Field {
  tag: string
  line: number
  lines: string[]
}

const LONGEST_FIELD = 500
const TAG = /^:(\d\d[A-Z]?|NS):/
/** Between the balances, anything else that looks like a tag is a text that was cut there, as in `14:25:00`. */
const TAG_AMONG_LINES = /^:(6[02][FM]|61|86|NS):/
const BALANCE = /^([CD])\d{6}([A-Z]{3})?([\d,]+)$/
const MOVEMENT = /^(\d\d)(\d{4})(\d{4}| {4})?([RE]?)([CD])[A-Z]?([\d,]+)(?:[A-Z].{0,3}(.*?)(?:\/\/(.*))?)?$/

async function* fieldsOf(path: string, encoding: string): AsyncGenerator<Field> {
  let field: Field | undefined
  let tags = TAG
  for await (const [line, written] of readLines(path, encoding)) {
    // A SWIFT envelope or a control character may stand before the first tag.
    const text: string = tags === TAG_AMONG_LINES ? written : written.replace(/^(?:.*\{4:)?[\p{Cc}\s]*/u, '')
    const [start, tag] = tags.exec(text) ?? []
    if (!start || !tag) {
      if (field && field.lines.push(text) > LONGEST_FIELD) malformed(field.line, `field ${field.tag} has no end`)
      continue
    }
    if (field) yield field
    field = { tag, line, lines: [text.slice(start.length)] }
    if (/^6[02]/.test(tag)) tags = tag.startsWith('60') ? TAG_AMONG_LINES : TAG
  }
  if (field) yield field
}

export const readMt940: Reader = async function* (path, { encoding }, onBalanced) {
  let account: string | null = null
  let open: { line: number; currency: string; opening: number; moved: number } | undefined
  let unfinished: number | undefined
  let movement: { read: StatementLine; details: string[] } | undefined
  for await (const field of fieldsOf(path, encoding)) {
    const { tag, line, lines } = field
    if (tag === '86' || tag === 'NS') {
      movement?.details.push(...(tag === 'NS' ? lines.map((text) => text.slice(2)) : lines))
      continue
    }
    if (movement) yield { ...movement.read, ...(movement.details.length > 0 && detailsOf(movement.details)) }
    movement = undefined

    if (/^2[05]/.test(tag)) unfinished ??= line
    if (tag.startsWith('25')) account = accountOf(lines[0] as string)
    else if (tag === '34F') malformed(line, "this is an MT942 interim report. Import the day's MT940 statement")
    else if (tag.startsWith('60')) {
      if (open) malformed(open.line, 'the statement has no closing balance')
      const { amount, currency } = balanceOf(field)
      open = { line, currency, opening: amount, moved: 0 }
    } else if (tag === '61' || tag.startsWith('62')) {
      if (!open) malformed(line, 'the statement has no opening balance (field 60F)')
      if (tag === '61') {
        movement = { read: movementOf(field, account, open.currency), details: [] }
        if (!movement.read.isPending) open.moved += movement.read.amount
        continue
      }
      const closing = balanceOf(field, open.currency)
      if (closing.currency !== open.currency) malformed(line, `the statement opened in ${open.currency}`)
      requireBalance(line, open.currency, open.opening, open.moved, closing.amount)
      onBalanced()
      open = unfinished = undefined
    }
  }
  const cutOff = open?.line ?? unfinished
  if (cutOff) malformed(cutOff, 'the statement has no closing balance, as in a file that was cut off')
}

/** Banks put their BIC before an IBAN, and the currency after it. */
function accountOf(text: string): string | null {
  const last = text.trim().split('/').at(-1)
  return ibanAmong(last, last?.replace(/[A-Z]{3}$/, '')) ?? accountOrNull(text)
}

function balanceOf({ line, lines: [text = ''] }: Field, known?: string) {
  const [, direction, currency = known, digits] =
    BALANCE.exec(text.trim()) ?? malformed(line, `${shown(text)} is not a balance`)
  const amount = minorUnits(line, digits, currency)
  return { amount: direction === 'D' ? 0 - amount : amount, currency: currency as string }
}

function movementOf({ line, lines }: Field, account: string | null, currency: string): StatementLine {
  const [text = '', supplement] = lines
  const [, year, valued = '', booked = '', mark, direction, digits, own, bankId] =
    MOVEMENT.exec(text.trimEnd()) ?? malformed(line, `${shown(text)} is not a statement line (field 61)`)
  const valueYear = Number(year) + (Number(year) < 70 ? 2000 : 1900)
  const valueOn = dayOf(line, valueYear, valued)
  // The booking day has no year, and may lie across New Year from the value day.
  const monthsApart = Number(valued.slice(0, 2)) - Number(booked.slice(0, 2))
  const amount = minorUnits(line, digits, currency)
  const isReturn = mark === 'R'
  return {
    row: line,
    account,
    bookedOn: booked.trim() ? dayOf(line, valueYear + Math.trunc(monthsApart / 7), booked) : valueOn,
    valueOn,
    amount: (direction === 'C') === isReturn ? 0 - amount : amount,
    currency,
    isPending: mark === 'E',
    isReturn,
    bankId: idOrNull(bankId),
    endToEndId: null,
    counterpartyName: null,
    // Some banks name it here.
    counterpartyAccount: ibanAmong(supplement, own),
    reference: null,
    text: idOrNull(own) ?? '',
  }
}

/** Interest and fees are dated 30 February by banks that count every month as 30 days. */
function dayOf(line: number, year: number, monthAndDay: string): string {
  if (monthAndDay !== '0229' && monthAndDay !== '0230') return dayIn(line, `${year}${monthAndDay}`)
  return utcDay(Date.UTC(year, 2, 0))
}
