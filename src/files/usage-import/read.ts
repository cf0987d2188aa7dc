import { decimal } from '../../billing/catalog/meters.js'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { type Reported, usageEventInput } from '../../billing/usage/filing.js'
import { DuecycleError } from '../../errors.js'
import { dependsOnOrder, instantOf, readTime } from '../reading/dates.js'
import { EXPONENT, withoutExponent } from '../reading/numbers.js'
import { type Problem, shown } from '../reading/problems.js'
import { readLines, requirePlainFile } from '../reading/records.js'
import type { Row } from '../reading/row.js'
import { type FileOptions, openTable } from '../reading/table.js'

/** One row of a file: its event, or what is wrong with it. */
export type Entry = { row: number; event: Reported } | { problems: Problem[] }

/** Each call reads the file from its start. */
export type Entries = () => AsyncIterable<Entry>

const LAYOUT = {
  columns: { id: 'text', subscription_id: 'text', meter: 'text', quantity: 'number', at: 'time' },
  required: ['id', 'subscription_id', 'meter', 'quantity'],
} as const
type Column = keyof typeof LAYOUT.columns

export async function openCsv(path: string, options: FileOptions, timeZone: string): Promise<Entries> {
  const { header, width, batches } = await openTable(path, LAYOUT, options)
  // Overlooked, a column of times would put every event into the present period.
  const times = header.cells.find((heading) => /time|date|day|when|[\s_-]at$|^ts$/i.test(heading))
  if (times && !header.places.has('at')) {
    throw new DuecycleError(
      'invalid_file',
      `The header in row ${header.row} has ${shown(times)} but no column at. Give --map ${shown(`at=${times}`)}, or remove the column to count all as used now`,
    )
  }
  return async function* () {
    for await (const rows of batches()) yield* rows.map((row) => entryOfRow(row, width, timeZone))
  }
}

function entryOfRow(row: Row<Column>, width: number, timeZone: string): Entry {
  // Its last cell may have lost digits, and an event cannot be corrected.
  if (row.cells.length < width) {
    return { problems: [row.problem(null, `ends after ${row.cells.length} cells, as in a file that was cut off`)] }
  }
  row.require(...LAYOUT.required)
  const id = row.id('id', { mayBeDecimal: true })
  const subscriptionId = row.id('subscription_id')
  const meter = row.read('meter', field.id)
  const quantity = row.read('quantity', decimal, quantityOf(row))
  const at = row.time('at', timeZone) ?? undefined
  if (row.ok && !at && row.text('at') !== null) row.refuse('at', 'is not a date')
  if (!(row.ok && id && subscriptionId && meter && quantity)) return { problems: row.problems }
  return { row: row.number, event: { id, subscriptionId, meter, quantity, at } }
}

function quantityOf(row: Row<Column>): string | null {
  const text = row.text('quantity') ?? ''
  if (!EXPONENT.test(text)) return row.measure('quantity')
  return withoutExponent(text) ?? row.refuse('quantity', 'may have lost digits. Write the number in full')
}

export async function openJsonLines(
  path: string,
  { encoding = 'utf-8' }: FileOptions,
  timeZone: string,
): Promise<Entries> {
  await requirePlainFile(path)
  return async function* () {
    for await (const [row, line] of readLines(path, encoding))
      if (line.trim() !== '') yield entryOfLine(row, line, timeZone)
  }
}

/** A line is what `usage.record` takes, or spells `subscription_id` and its time as a CSV file may. */
function entryOfLine(row: number, line: string, timeZone: string): Entry {
  const refuse = (message: string) => ({ problems: [{ row, column: null, message }] })
  try {
    const value = JSON.parse(line)
    if (value === null || typeof value !== 'object' || Array.isArray(value)) return refuse('must be one JSON object')
    const { subscription_id: subscriptionId, quantity, at, ...rest } = value
    const written = typeof at === 'string' && at.length < 100 && !dependsOnOrder(at) && readTime(at, 'dmy')
    const time = written ? instantOf(written, timeZone).toISOString() : (at ?? undefined)
    const event = { subscriptionId, quantity: withoutExponent(quantity) ?? quantity, at: time, ...rest }
    return { row, event: parse(usageEventInput, event) }
  } catch (error) {
    if (error instanceof SyntaxError) return refuse(`${shown(line)} is not JSON. Each line must be one whole object`)
    if (error instanceof DuecycleError) return refuse(error.message)
    throw error
  }
}
