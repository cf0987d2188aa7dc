import { type Insertable, type Kysely, type Selectable, sql } from 'kysely'
import { insertNumbered, insertRows, type Row, type Tracked, trackRow, updateChanged } from './bulk.js'
import type { Tables } from './tables.js'

export type Sql = Kysely<Tables>
type Table = keyof Tables

/**
 * Parents before children. Numbered tables come late, because their counter stays locked until the commit.
 * A table that is not listed is written last.
 */
const INSERT_ORDER: Table[] = [
  'plans',
  'customers',
  'subscriptions',
  'events',
  'ledger',
  'mrr_movements',
  'invoices',
  'charges',
  'payments',
  'refunds',
]
const NUMBERED: Table[] = ['invoices', 'credit_notes']

const rank = (table: Table) => (INSERT_ORDER.includes(table) ? INSERT_ORDER.indexOf(table) : INSERT_ORDER.length)

/**
 * A transaction that gathers its writes. Billing code changes plain rows in memory, one subscription at a time, and
 * `flush` turns all of it into one statement per table.
 */
export class Transaction {
  readonly sql: Sql
  readonly actor: string
  /** The database's clock, as of the last `readClock`. */
  now = new Date(Number.NaN)
  /** The database may be a restored copy, so nothing may leave it: no charge, no panel call, no message. */
  quarantined = false
  /** Panels may have seen generations up to this, in days that a restore has forgotten. */
  generationFloor = 0
  /** PostgreSQL's id for it, as of the last `readClock`. Null until it has locked or written a row. */
  id: string | null = null
  /** Subscriptions that were locked or added, until `updateStandings` takes them. Nothing is written while any waits. */
  readonly awaitingStanding: { row: { id: string } }[] = []

  #inserts = new Map<Table, Row[]>()
  #tracked = new Map<Table, Tracked[]>()
  #lastSteps: (() => Promise<void>)[] = []
  #onceNumbered: (() => void)[] = []
  #afterCommit: (() => void)[] = []

  constructor(sql: Sql, actor: string) {
    this.sql = sql
    this.actor = actor
  }

  async readClock(): Promise<void> {
    const { rows } = await sql<Pick<Transaction, 'now' | 'quarantined' | 'generationFloor' | 'id'>>`
      select clock_now() as now, is_held() as quarantined, generation_floor as "generationFloor",
        pg_current_xact_id_if_assigned()::xid as id from installation`.execute(this.sql)
    Object.assign(this, rows[0])
  }

  /** The row is written as it stands at the flush, so it can still be changed. One table's rows need the same columns. */
  insert<T extends Table, R extends Insertable<Tables[T]>>(table: T, row: R): R {
    append(this.#inserts, table, row as Row)
    return row
  }

  /** Columns assigned on these rows are written at the flush. Replace JSON values: a change inside one is not seen. */
  track<T extends Table>(table: T, rows: Selectable<Tables[T]>[]): void {
    for (const row of rows as Row[]) append(this.#tracked, table, trackRow(row))
  }

  inserted<T extends Table>(table: T): readonly Insertable<Tables[T]>[] {
    return (this.#inserts.get(table) ?? []) as Insertable<Tables[T]>[]
  }

  /** For work that must see all else that the transaction does, such as one event for many changed rows. */
  atTheEnd(step: () => Promise<void>): void {
    this.#lastSteps.push(step)
  }

  async takeLastSteps(): Promise<void> {
    for (const step of this.#lastSteps.splice(0)) await step()
  }

  /** Called when the new invoices have their numbers, before the tables that follow them are written. */
  onceNumbered(callback: () => void): void {
    this.#onceNumbered.push(callback)
  }

  afterCommit(callback: () => void): void {
    this.#afterCommit.push(callback)
  }

  /** Writes what was gathered and forgets it. The commit does this itself. */
  async flush(): Promise<void> {
    const [forgotten] = this.awaitingStanding
    if (forgotten) {
      throw new Error(
        `Subscription ${forgotten.row.id} would be written without its standing: call updateStandings first`,
      )
    }
    await this.takeLastSteps()
    // Updates go first: a resolved charge or a void invoice frees the unique slot that its successor takes.
    for (const [table, tracked] of this.#tracked) await updateChanged(this.sql, table, tracked)
    for (const [table, rows] of [...this.#inserts].sort(([a], [b]) => rank(a) - rank(b))) {
      await (NUMBERED.includes(table) ? insertNumbered : insertRows)(this.sql, table, rows)
      if (table === 'invoices') for (const callback of this.#onceNumbered.splice(0)) callback()
    }
    this.#tracked.clear()
    this.#inserts.clear()
  }

  committed(): void {
    for (const callback of this.#afterCommit) callback()
  }
}

function append<V>(lists: Map<Table, V[]>, table: Table, value: V): void {
  const list = lists.get(table)
  if (list) list.push(value)
  else lists.set(table, [value])
}
