import { sql } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import { explainSeatConflict } from '../../billing/subscriptions/row-lock.js'
import { transactWithStanding, updateStandings } from '../../billing/subscriptions/standing.js'
import { takeAdvisoryLock } from '../../db/advisory-locks.js'
import { violates } from '../../db/failures.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { refuseProblems } from '../reading/problems.js'
import type { Row } from '../reading/row.js'
import type { Table } from '../reading/table.js'
import type { LoadOptions } from './options.js'
import { Findings, type LoadReport } from './report.js'

const UNIQUE_KEYS = ['plans', 'customers', 'payment_methods', 'subscriptions', 'credit_grants', 'tax_rates']
  .map((table) => `${table}_pkey`)
  .concat('one_live_domain', 'one_method_per_instrument')

/** Loads one kind of file. A bad row keeps its problems on itself, and is left out. */
interface Loader<C extends string, Counts> {
  counts: Counts
  load(rows: Row<C>[]): Promise<void>
  finish?(): Promise<void>
}

/** Carries a dry run's result out of its transaction, which a throw rolls back. */
class TakenBack<Report> extends Error {
  readonly report: Report

  constructor(report: Report) {
    super('A dry run')
    this.report = report
  }
}

/**
 * Loads a whole file in one transaction, so that a bad row, a stop or a crash leaves nothing, and no billing run sees a
 * part of it. A dry run does the same work, and so meets the same problems.
 */
export async function loadFile<C extends string, Counts extends Pick<LoadReport, 'imported' | 'existing'>>(
  engine: Engine,
  table: Table<C>,
  { dryRun, maxProblems, onProgress }: LoadOptions,
  start: (tx: Transaction, findings: Findings) => Promise<Loader<C, Counts>>,
): Promise<LoadReport & Counts> {
  const { width, ignoredColumns } = table
  try {
    return await transactWithStanding(engine, async (tx) => {
      await prepare(tx)
      const findings = new Findings(maxProblems)
      const loader = await start(tx, findings)
      let done = 0
      for await (const rows of table.batches()) {
        await loader.load(rows)
        await updateStandings(tx)
        await tx.flush()
        for (const row of rows) {
          findings.errors.add(...row.problems)
          if (row.cells.length < width) findings.warn('short_row', row.problem(null, `${row.cells.length} cells`))
        }
        done += rows.length
        onProgress?.(done, table.rowCount)
      }
      await loader.finish?.()
      const report = { dryRun, rows: done, ...loader.counts, ignoredColumns, ...findings.summary() }
      if (dryRun) throw new TakenBack(report)
      refuseProblems(findings.errors)
      return report
    })
  } catch (error) {
    if (error instanceof TakenBack) return error.report
    if (UNIQUE_KEYS.some((name) => violates(error, name))) {
      throw new DuecycleError(
        'id_conflict',
        'Nothing was loaded: an id in the file was taken during the import. Run it again',
      )
    }
    return explainSeatConflict(error)
  }
}

async function prepare(tx: Transaction): Promise<void> {
  // The second of two imports waits here, and then finds the rows of the first.
  await takeAdvisoryLock(tx, 'import')
  await tx.readClock()
  // Keeps its events out of the outbox: an import sends nothing.
  await sql`set local duecycle.importing = on`.execute(tx.sql)
  // Statistics know nothing of uncommitted rows, so plans made for small tables would scan them ever more slowly.
  await sql`set local enable_seqscan = off`.execute(tx.sql)
  await sql`discard plans`.execute(tx.sql)
  await sql`create temporary table keys_in_file (key text collate "C" primary key, first_row int) on commit drop`.execute(
    tx.sql,
  )
}

/**
 * Fails each row whose key an earlier row had. The keys are kept in the database, since a million do not fit in memory.
 * It is also the one statement that every batch sends, which keeps a file of bad rows clear of the idle timeout.
 */
export async function refuseRepeats<C extends string>(
  tx: Transaction,
  column: C,
  keyed: { row: Row<C>; key: string }[],
): Promise<void> {
  const firstRows = new Map(keyed.toReversed().map(({ key, row }) => [key, row.number]))
  const keys = [...firstRows.keys()]
  const { rows: earlier } = await sql<{ key: string; first_row: number }>`
    with added as (
      insert into keys_in_file select * from unnest(${keys}::text[], ${[...firstRows.values()]}::int[])
      on conflict do nothing)
    select * from keys_in_file where key = any(${keys}::text[])`.execute(tx.sql)
  for (const { key, first_row } of earlier) firstRows.set(key, first_row)
  for (const { key, row } of keyed) {
    if (firstRows.get(key) !== row.number) row.refuse(column, `is also in row ${firstRows.get(key)}`)
  }
}
