import type { PostgresPoolClient } from 'kysely'
import type { Engine } from '../../../billing/engine/engine.js'
import { memoryPool } from '../../../db/embedded.js'
import { type Pool, SCHEMA } from '../../../db/pool.js'
import { openEngine } from '../../../setup/open.js'

/** What the migrations fill, and a run leaves alone. */
const KEPT_TABLES = ['installation', 'counters', 'sellers', 'migrations']

/** The rows of each table that has any, as JSON. */
export type Dump = { name: string; columns: string; rows: string }[]

/** A database that the simulator has to itself, and empties before each run. */
export class Scratch {
  /** Reads the database with no fault in the way. Only for use between steps. */
  readonly inspector: Engine
  readonly client: PostgresPoolClient
  #tables = ''
  #clock = 0

  private constructor(inspector: Engine, client: PostgresPoolClient) {
    this.inspector = inspector
    this.client = client
  }

  static async inMemory(): Promise<Scratch> {
    const scratch = await Scratch.open(await memoryPool())
    // The tables stay tiny, so planning a statement takes longer than running any plan.
    await scratch.rows('set plan_cache_mode = force_generic_plan')
    await scratch.rows('set synchronous_commit = off')
    return scratch
  }

  /** All work goes through one connection, so that nothing but the seed decides its order. */
  static async open(pool: Pool): Promise<Scratch> {
    const client = await pool.connect()
    const shared = { query: client.query.bind(client), release() {} } as PostgresPoolClient
    const end = () => {
      client.release()
      return pool.end()
    }
    const options = { sandbox: true, email: { enabled: false } }
    const inspector = await openEngine(options, { pool: { ...pool, connect: async () => shared, end } })
    const scratch = new Scratch(inspector, client)
    const tables = await scratch.rows<{ name: string }>(
      'select tablename::text as name from pg_tables where schemaname = $1 and tablename <> all($2) order by 1',
      [SCHEMA, KEPT_TABLES],
    )
    scratch.#tables = tables.map(({ name }) => name).join(', ')
    // New statistics could change a plan, and with it the order of rows that tie.
    for (const { name } of tables) await scratch.rows(`alter table ${name} set (autovacuum_enabled = false)`)
    // The clock moves at most steps, and a setting of the session is far cheaper to write and read than a row.
    await scratch.rows(`
      create or replace function clock_now() returns timestamptz language sql as
      $$ select current_setting('simulator.now')::timestamptz $$`)
    await scratch.setClock(Date.now())
    return scratch
  }

  async rows<Row>(text: string, parameters: unknown[] = []): Promise<Row[]> {
    return (await this.client.query<Row>(text, parameters)).rows
  }

  /** The replica role passes the triggers that keep history from being rewritten. */
  async empty(): Promise<void> {
    await this.rows(`
      set session_replication_role = replica;
      truncate ${this.#tables} restart identity;
      update counters set last = 0;
      update installation set held_at = null, hold_reason = null, last_run_at = null, generation_floor = 0;
      reset session_replication_role`)
    await this.rows('vacuum installation, counters')
  }

  async dump(): Promise<Dump> {
    const tables = [...this.#tables.split(', '), 'installation', 'counters'].map(
      (name) => `select '${name}' as name, jsonb_agg(it order by it::text)::text as rows from ${name} it`,
    )
    return this.rows(`
      select name, rows, (select string_agg(quote_ident(attname), ', ') from pg_attribute
        where attrelid = name::regclass and attnum > 0 and not attisdropped and attgenerated = '') as columns
      from (${tables.join(' union all ')}) tables where rows is not null order by name`)
  }

  /** Like a snapshot, it keeps the database's identity, and so is not on hold by itself. Sequences are not set back. */
  async load(dump: Dump): Promise<void> {
    await this.rows(`set session_replication_role = replica; truncate ${this.#tables}, installation, counters`)
    for (const { name, columns, rows } of dump) {
      const source = `select ${columns} from jsonb_populate_recordset(null::${name}, $1::text::jsonb)`
      await this.rows(`insert into ${name} (${columns}) overriding system value ${source}`, [rows])
    }
    await this.rows('reset session_replication_role')
  }

  async setClock(time: number): Promise<void> {
    if (time === this.#clock) return
    this.#clock = time
    await this.rows("select set_config('simulator.now', $1, false)", [new Date(time).toISOString()])
  }

  close(): Promise<void> {
    return this.inspector.db.close()
  }
}
