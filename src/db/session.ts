import type pg from 'pg'
import { arrayLiteral } from './array-literal.js'
import type { Client } from './client.js'
import { nameRows } from './named-rows.js'
import { applySettings } from './settings.js'
import type { Timeouts } from './timeouts.js'
import { BACKEND, type Backend, lastRowsOf, type Watch } from './watch.js'

const isTexts = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'string')
const asParameter = (value: unknown) => (isTexts(value) ? arrayLiteral(value) : value)

/**
 * One connection, with Duecycle's settings and a watch on each statement. Behind a pooler, every transaction may get
 * another of the server's sessions, which other programs use too. There the settings are made anew in each
 * transaction, and end with it.
 */
export class Session {
  isPooled = false
  /** Only followed behind a pooler. */
  inTransaction = false
  readonly #client: Client
  readonly #watch: Watch
  readonly #introduction: string
  #backend: Backend | null = null
  #lostTo: Error | undefined

  private constructor(client: Client, watch: Watch, timeouts: Timeouts) {
    this.#client = client
    this.#watch = watch
    this.#introduction = `select ${BACKEND}, ${applySettings(timeouts, `pg_backend_pid() <> ${client.processID ?? 0}`)}`
    client.once('error', (cause) => {
      this.#lostTo = new Error(`Connection terminated: ${cause.message}`, { cause })
    })
  }

  static async over(client: Client, watch: Watch, timeouts: Timeouts): Promise<Session> {
    const session = new Session(client, watch, timeouts)
    await session.#introduce()
    session.isPooled = session.#backend?.pid !== client.processID
    return session
  }

  query(text: string, values: readonly unknown[] = []): Promise<pg.QueryResult> {
    return this.isPooled ? this.#queryPooled(text, values) : this.#send(text, values)
  }

  async #queryPooled(text: string, values: readonly unknown[]): Promise<pg.QueryResult> {
    if (text === 'begin' || text.startsWith('start transaction')) {
      this.inTransaction = true
      await this.#introduce(text === 'begin' ? 'begin isolation level read committed;' : `${text};`)
      return { command: 'BEGIN', rowCount: null, oid: 0, fields: [], rows: [] }
    }
    if (this.inTransaction) {
      this.inTransaction = text !== 'commit' && text !== 'rollback'
      return this.#send(text, values)
    }
    await this.#queryPooled('begin', [])
    const result = await this.#send(text, values).catch(async (error) => {
      await this.#queryPooled('rollback', []).catch(() => {})
      throw error
    })
    await this.#queryPooled('commit', [])
    return result
  }

  async #introduce(opening = ''): Promise<void> {
    this.#backend = null
    const [backend = null] = await lastRowsOf<Backend>(this.#send(opening + this.#introduction, []))
    this.#backend = backend
  }

  /** The test suite gives its statements names, which makes the driver prepare them. */
  async #send(text: string | pg.QueryConfig, values: readonly unknown[]): Promise<pg.QueryResult> {
    // The driver would only say that there was an error.
    if (this.#lostTo) throw this.#lostTo
    const stopWatching = this.#watch.start(this.#client, this.#backend)
    try {
      const statement = typeof text === 'string' ? { text } : text
      const result = await this.#client.query({ rowMode: 'array', ...statement }, values.map(asParameter))
      // A text of several statements has a result for each.
      for (const each of [result].flat()) nameRows(each)
      return result
    } finally {
      stopWatching()
    }
  }
}
