import { z } from 'zod'
import { parse } from '../../billing/input/parse.js'
import { DuecycleError } from '../../errors.js'
import { dependsOnOrder, readTime } from './dates.js'
import { findHeader, type Header, type Layout } from './header.js'
import { readNumber, splitUnit } from './numbers.js'
import { explainReadFailure, MAX_ROW_LENGTH, readRecords, requirePlainFile } from './records.js'
import { Row, type Sheet } from './row.js'

const ROWS_PER_BATCH = 500

/** How to read a file where its content does not say. The command line has a flag for each. */
export const fileOptions = z.object({
  encoding: z.string().default('utf-8'),
  decimal: z.enum(['.', ',']).optional(),
  dateOrder: z.enum(['dmy', 'mdy']).optional(),
  /** The file's own heading for a column. */
  map: z.record(z.string(), z.string()).default({}),
})
export type FileOptions = z.input<typeof fileOptions> & { signal?: AbortSignal }

export interface Table<C extends string> {
  header: Header<C>
  rowCount: number
  /** A row with fewer cells ends before the last column that is read. */
  width: number
  /** Headings that the layout has no use for. */
  ignoredColumns: string[]
  /** Streams the rows below the header, without the empty ones. Each call reads the file again. */
  batches(): AsyncGenerator<Row<C>[]>
}

/**
 * Opens a CSV file as people save them. It reads the file once, so that bad bytes and broken quotes are refused before
 * any work starts, and so that a column's other values can settle an ambiguous one.
 */
export async function openTable<C extends string>(
  path: string,
  layout: Layout<C>,
  options: FileOptions = {},
): Promise<Table<C>> {
  const { encoding, map, decimal, dateOrder } = parse(fileOptions, options)
  await requirePlainFile(path)
  const header = await findHeader(path, layout, { encoding, map }).catch((error) => explainReadFailure(error, encoding))
  const read = new Set(header.places.values())
  const ignored = [...header.cells.entries()].filter(
    ([place, cell]) => cell && !read.has(place) && !layout.alsoRead?.test(cell),
  )
  const sheet: Sheet<C> = {
    header,
    telling: ignored.flatMap(([place, cell]) => (layout.telling?.test(cell) ? place : [])),
    decodeText: layout.decodeText,
    decimal,
    dateOrder,
    marks: new Map(),
    orders: new Map(),
  }
  const batches = () => readBatches(path, encoding, sheet, options.signal)

  const surveyed = [...header.places.keys()].filter((column) => layout.columns[column] !== 'text')
  let rowCount = 0
  for await (const rows of batches()) {
    rowCount += rows.length
    for (const column of surveyed) {
      const survey = layout.columns[column] === 'number' ? surveyNumber : surveyDate
      for (const row of rows) survey(sheet, column, row.text(column) ?? '')
    }
  }
  return { header, rowCount, width: Math.max(...read) + 1, ignoredColumns: ignored.map(([, cell]) => cell), batches }
}

function note<C, V>(seen: Map<C, Set<V>>, column: C, value: V): void {
  seen.set(column, (seen.get(column) ?? new Set<V>()).add(value))
}

function surveyNumber<C extends string>({ marks }: Sheet<C>, column: C, text: string): void {
  if (!/[.,]/.test(text)) return
  const { number } = splitUnit(text)
  const [point, comma] = [readNumber(number, '.'), readNumber(number, ',')]
  if (!point !== !comma) note(marks, column, point ? '.' : ',')
}

function surveyDate<C extends string>({ orders }: Sheet<C>, column: C, text: string): void {
  if (!dependsOnOrder(text)) return
  const [dayFirst, monthFirst] = [readTime(text, 'dmy'), readTime(text, 'mdy')]
  if (!dayFirst !== !monthFirst) note(orders, column, dayFirst ? 'dmy' : 'mdy')
}

async function* readBatches<C extends string>(path: string, encoding: string, sheet: Sheet<C>, signal?: AbortSignal) {
  const { header } = sheet
  let batch: Row<C>[] = []
  let [number, length] = [0, 0]
  try {
    for await (const cells of readRecords(path, encoding, header.delimiter)) {
      if (signal?.aborted)
        throw new DuecycleError('invalid_file', 'Stopped before the end of the file. Nothing was loaded')
      if (++number <= header.row || isFiller(cells, header.cells)) continue
      for (const cell of cells) {
        length += cell.length + 1
        // The parser forgives a stray quote, as in 19" rack. One that opens a cell would swallow the rows below it.
        if (cell[0] === '"' && /[\r\n]/.test(cell)) {
          throw new DuecycleError('invalid_file', `Row ${number}: a quote is never closed`)
        }
      }
      if (batch.push(new Row(sheet, number, cells)) < ROWS_PER_BATCH && length < 4 * MAX_ROW_LENGTH) continue
      yield batch
      batch = []
      length = 0
    }
  } catch (error) {
    explainReadFailure(error, encoding)
  }
  if (batch.length > 0) yield batch
}

/** An empty row, or the header again where two exports were joined. */
function isFiller(cells: string[], headings: string[]): boolean {
  return (
    cells.every((cell) => cell.trim() === '') || headings.every((heading, place) => heading === cells[place]?.trim())
  )
}
