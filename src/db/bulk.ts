import { CompiledQuery, type QueryResult } from 'kysely'
import { iso } from '../calc/time.js'
import { arrayLiteral } from './array-literal.js'

export type Row = Record<string, unknown>

/** A row, and its values as they were read. */
export interface Tracked {
  row: Row
  before: unknown[]
  /** Only in tests: the text of each JSON value, as it was read. */
  texts?: (string | undefined)[]
}

/** Set by this package's own test suite. The check turns every JSON value into text twice, which production is spared. */
const CHECKS_JSON = Boolean(process.env.DUECYCLE_TEST_SUITE)

interface Executor {
  executeQuery<R>(query: CompiledQuery<R>): Promise<QueryResult<R>>
}

// Table and column names come from this package's own row types. Values only ever travel as parameters.
const quoted = (columns: string[]) => columns.map((column) => `"${column}"`).join(', ')

function differs(value: unknown, other: unknown): boolean {
  if (value === other) return false
  if (value instanceof Date) return !(other instanceof Date && value.getTime() === other.getTime())
  return !(Array.isArray(value) && Array.isArray(other) && value.length === 0 && other.length === 0)
}

const isJson = (cell: unknown) => typeof cell === 'object' && cell !== null && !(cell instanceof Date)
const textOf = (cell: unknown) => (isJson(cell) ? JSON.stringify(cell) : undefined)

function plain(cell: unknown): unknown {
  // Left to the driver, a date takes ten times as long.
  if (cell instanceof Date) return iso(cell)
  // JSON would make a null of it, where the database must refuse it.
  if (typeof cell === 'number' && !Number.isFinite(cell)) return String(cell)
  return cell ?? null
}

/** Rows as SQL: `source` has one row for each, and `values` has an expression for each column. */
interface Encoded {
  source: string
  values: string[]
  parameters: unknown[]
}

/** Sends an array for each column. Most columns have one value throughout a batch, and that is sent only once. */
function encode(table: string, rows: Row[], columns: string[]): Encoded {
  const parameters: unknown[] = []
  const bind = (value: unknown) => `$${parameters.push(value)}`
  const arrays = [`generate_series(1, ${rows.length})`]
  const values = columns.map((column) => {
    const first = rows[0]?.[column]
    if (!rows.some((row) => differs(row[column], first))) return bind(textOf(first) ?? plain(first))
    const cells = rows.map((row) => row[column])
    if (cells.some(isJson)) {
      arrays.push(`jsonb_array_elements(${bind(JSON.stringify(cells))}) as "${column}"`)
      return `nullif(batch."${column}", 'null')`
    }
    // The second array is never read. It gives the parameter the column's type.
    arrays.push(
      `unnest(coalesce(${bind(arrayLiteral(cells.map(plain)))}, array[(null::${table})."${column}"])) as "${column}"`,
    )
    return `batch."${column}"`
  })
  // In a `from` clause, each function's rows would first be copied into a store of their own.
  return { source: `(select ${arrays.join(', ')}) batch`, values, parameters }
}

/** One statement has one list of columns, so a row with others would lose a value or a default. */
function columnsOf(table: string, rows: Row[]): string[] {
  const columns = Object.keys(rows[0] ?? {})
  for (const row of rows) {
    const own = Object.keys(row)
    if (own.length === columns.length && own.every((name, at) => name === columns[at] || columns.includes(name)))
      continue
    const odd = [...own, ...columns].filter((name) => own.includes(name) !== columns.includes(name))
    throw new Error(`The rows of one insert into ${table} differ in their columns: ${odd.join(', ')}`)
  }
  return columns
}

export async function insertRows(db: Executor, table: string, rows: Row[]): Promise<void> {
  const columns = columnsOf(table, rows)
  const { source, values, parameters } = encode(table, rows, columns)
  const text = `insert into ${table} (${quoted(columns)}) select ${values.join(', ')} from ${source}`
  await db.executeQuery(CompiledQuery.raw(text, parameters))
}

/**
 * Takes the next numbers in the same statement. They roll back with the rows, which leaves no gap. The parts of a
 * combined document share one.
 */
export async function insertNumbered(db: Executor, table: string, rows: Row[]): Promise<void> {
  const places = new Map<unknown, number>()
  for (const row of rows) {
    const document = row.document_id ?? row.id
    row.number = places.get(document) ?? places.size + 1
    places.set(document, row.number as number)
  }
  const columns = columnsOf(table, rows).filter((column) => column !== 'number')
  const { source, values, parameters } = encode(table, rows, [...columns, 'number'])
  const text = `
    with counter as (
      update counters set last = last + ${places.size} where name = '${table}' returning last - ${places.size} as previous
    ),
    inserted as (
      insert into ${table} (${quoted(columns)}, number)
      select ${values.join(', ')} + (select previous from counter) from ${source}
    )
    select previous from counter`
  const result = await db.executeQuery(CompiledQuery.raw(text, parameters))
  const [{ previous }] = result.rows as [{ previous: number }]
  for (const row of rows) row.number = previous + (row.number as number)
}

export function trackRow(row: Row): Tracked {
  const before = Object.values(row)
  return CHECKS_JSON ? { row, before, texts: before.map(textOf) } : { row, before }
}

/** Changes are found by comparing references, so one inside a JSON value would never be written. */
function refuseChangesInPlace(table: string, tracked: Tracked[]): void {
  for (const { row, before, texts } of tracked) {
    const column = Object.keys(row)[before.findIndex((cell, index) => textOf(cell) !== texts?.[index])]
    if (column) throw new Error(`${table}.${column} of ${row.id} was changed in place: assign a new value instead`)
  }
}

/** Adds the row's changed columns to `changed`, and says whether it has any. */
function noteChanges({ row, before }: Tracked, changed: Set<string>): boolean {
  let hasAny = false
  let index = 0
  for (const column in row) {
    if (!differs(row[column], before[index++])) continue
    changed.add(column)
    hasAny = true
  }
  return hasAny
}

export async function updateChanged(db: Executor, table: string, tracked: Tracked[]): Promise<void> {
  if (CHECKS_JSON) refuseChangesInPlace(table, tracked)
  const changed = new Set<string>()
  const rows = tracked.filter((one) => noteChanges(one, changed)).map(({ row }) => row)
  if (rows.length === 0) return

  const { source, values, parameters } = encode(table, rows, [...changed, 'id'])
  const assignments = [...changed].map((column, index) => `"${column}" = ${values[index]}`).join(', ')
  const text = `update ${table} set ${assignments} from ${source} where ${table}.id = ${values.at(-1)}`
  await db.executeQuery(CompiledQuery.raw(text, parameters))
}
