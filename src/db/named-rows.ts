import { compileFunction } from 'node:vm'
import type pg from 'pg'

type RowMaker = (cells: unknown[]) => pg.QueryResultRow

/** By their source. There is one for each list of columns that this package selects. */
const makers = new Map<string, RowMaker>()

/**
 * Turns rows that came as arrays into objects. The driver's own objects grow as it fills them, which for a subscription
 * leaves 16 kB of garbage. An object literal is made at its full size, so one is compiled for each list of columns.
 */
export function nameRows(result: pg.QueryResult): void {
  if (result.rows.length === 0) return
  const source = `return { ${result.fields.map(({ name }, place) => `${JSON.stringify(name)}: cells[${place}]`)} }`
  const make = makers.get(source) ?? (compileFunction(source, ['cells']) as RowMaker)
  makers.set(source, make)
  result.rows = result.rows.map(make)
}
