import { sql } from 'kysely'
import { DAY_MS, utcDay } from '../../calc/time.js'
import { anyOf } from '../../db/any-of.js'
import type { BankLine } from '../../db/rows/bank.js'
import type { Sql } from '../../db/transaction.js'
import { compare, DAYS_APART, dayNumber, Likeness, type Verdict } from './likeness.js'
import type { MentionFinder } from './mentions.js'

const ROWS_PER_READ = 1000

const COLUMNS = [
  ...(['id', 'seq', 'source', 'account', 'booked_on', 'value_on', 'amount', 'currency', 'is_return'] as const),
  ...(['bank_id', 'end_to_end_id', 'counterparty_name', 'counterparty_account', 'reference', 'text'] as const),
  ...(['other_ids', 'related_id', 'checksum'] as const),
]

export interface Stored {
  id: string
  /** It was not booked because it may repeat this one, so the two stand for one transfer. */
  repeats: string | null
  likeness: Likeness
}

export type Recognition = { verdict: Exclude<Verdict, 'different'>; stored: Stored } | null

const NEARBY = Array.from({ length: 2 * DAYS_APART + 1 }, (_, index) => Math.ceil(index / 2) * (index % 2 ? -1 : 1))

const groupOf = ({ line, day }: Likeness, offset = 0) => `${day + offset} ${line.amount} ${line.currency}`
const keyOf = (it: Likeness) => `${groupOf(it)} ${it.line.counterparty_account} ${it.text}`

/**
 * The lines that other imports stored on the days of one file. Each stands for at most one line of that file, so a
 * transfer that the file has twice and the books once is booked once more. Use it only under `lockBank`.
 */
export class KnownLines {
  readonly #importId: string
  readonly #finder: MentionFinder
  readonly #days = new Set<number>()
  #lastSeq = 0
  readonly #byId = new Map<string, Stored>()
  readonly #byGroup = new Map<string, Set<Stored>>()
  readonly #byKey = new Map<string, Stored[]>()

  constructor(importId: string, finder: MentionFinder) {
    this.#importId = importId
    this.#finder = finder
  }

  /** Reads what was stored since the last batch, and the days that these lines add. */
  async load(db: Sql, lines: BankLine[]): Promise<void> {
    const days = new Set([...new Set(lines.map((line) => line.booked_on))].flatMap((day) => near(dayNumber(day))))
    // A count within two bounds takes the index, where `exists` would scan the table for a row that is rarely there.
    const { rows } = await sql<{ last: number; others: boolean }>`
      select last, ${this.#days.size > 0} and (select count(*) > 0 from bank_transactions
        where seq > ${this.#lastSeq} and seq <= last and import_id <> ${this.#importId}) as others
      from (select coalesce(max(seq), 0) as last from bank_transactions) newest`.execute(db)
    const { last = 0, others = false } = rows[0] ?? {}
    if (others) await this.#read(db, [...this.#days], this.#lastSeq)
    const added = [...days].filter((day) => !this.#days.has(day))
    if (added.length > 0) await this.#read(db, added, 0)
    for (const day of added) this.#days.add(day)
    this.#lastSeq = last
  }

  async #read(db: Sql, days: number[], afterSeq: number): Promise<void> {
    const dates = days.map((day) => utcDay(day * DAY_MS))
    const query = db.selectFrom('bank_transactions').select(COLUMNS).where('booked_on', '=', anyOf(dates))
    const page = query.where('import_id', '<>', this.#importId).orderBy('seq').limit(ROWS_PER_READ)
    for (let after: number | undefined = afterSeq; after !== undefined; ) {
      const rows: Awaited<ReturnType<typeof page.execute>> = await page.where('seq', '>', after).execute()
      for (const row of rows) {
        const repeats = row.amount > 0 ? row.related_id : null
        if (!this.#byId.has(row.id)) this.#add({ id: row.id, repeats, likeness: new Likeness(row, this.#finder) })
      }
      after = rows[ROWS_PER_READ - 1]?.seq
    }
  }

  #add(stored: Stored): void {
    const [group, key] = [groupOf(stored.likeness), keyOf(stored.likeness)]
    this.#byId.set(stored.id, stored)
    this.#byGroup.set(group, (this.#byGroup.get(group) ?? new Set()).add(stored))
    const alike = this.#byKey.get(key)
    if (alike) alike.push(stored)
    else this.#byKey.set(key, [stored])
  }

  /** `taken` has the ids that stand for other lines of the batch. */
  recognise(line: BankLine, taken: ReadonlySet<string>): Recognition {
    if (this.#byId.size === 0) return null
    const fresh = new Likeness(line, this.#finder)
    const groups = NEARBY.map((offset) => this.#byGroup.get(groupOf(fresh, offset)))
    let doubt: Recognition = null
    for (const candidates of [this.#byKey.get(keyOf(fresh)), ...groups]) {
      for (const stored of candidates ?? []) {
        if (taken.has(stored.id) || (stored.repeats && stored.likeness.line.source !== line.source)) continue
        const verdict = compare(fresh, stored.likeness)
        if (verdict === 'same') return { verdict, stored }
        if (verdict === 'doubtful') doubt ??= { verdict, stored }
      }
    }
    return doubt
  }

  /** Once the batch that took them has committed. */
  forget(ids: Iterable<string>): void {
    for (const id of ids) {
      const stored = this.#byId.get(id)
      if (!stored) continue
      const key = keyOf(stored.likeness)
      const alike = this.#byKey.get(key) ?? []
      alike.splice(alike.indexOf(stored), 1)
      if (alike.length === 0) this.#byKey.delete(key)
      this.#byGroup.get(groupOf(stored.likeness))?.delete(stored)
      this.#byId.delete(id)
    }
  }
}

const near = (day: number) => NEARBY.map((offset) => day + offset)
