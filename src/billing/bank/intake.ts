import { setImmediate } from 'node:timers/promises'
import { sql } from 'kysely'
import { z } from 'zod'
import type { BankLine, BankTransactionRow } from '../../db/rows/bank.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { lockBank } from '../corrections/bank-line.js'
import { type Engine, transact } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import { emit } from '../events/emit.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { sortCredits } from './credits.js'
import { KnownLines } from './known-lines.js'
import { MentionFinder } from './mentions.js'
import { findReturned, looksLikeReturn } from './returns.js'
import { suggestByAmount } from './suggestions.js'
import { bookLines, factsOf, markMatched } from './transfers.js'

export const tallySchema = z.object({
  matched: z.int(),
  /** They wait for a person. */
  unmatched: z.int(),
  /** Debits, and payouts like one that was ignored. */
  ignored: z.int(),
  /** An earlier import has them. */
  duplicates: z.int(),
})
export type Tally = z.infer<typeof tallySchema>

/** Books the lines of one file, a batch to a transaction. Cut short at any point, it can simply be run again. */
export async function takeInLines(
  engine: Engine,
  lines: Iterable<BankLine>,
  { dryRun = false, onProgress }: { dryRun?: boolean; onProgress?: (done: number) => void } = {},
): Promise<Tally> {
  const { rows } = await sql<{ prefix: string }>`select distinct prefix from invoices order by 1`.execute(engine.db.sql)
  const intake = new Intake(engine, new MentionFinder(rows.map(({ prefix }) => prefix)), dryRun)
  const postponed: BankLine[] = []
  let done = 0
  await inBatches(lines, async (batch) => {
    postponed.push(...(await intake.take(batch, false)))
    done += batch.length
    onProgress?.(done)
  })
  // Credits first, since a return may take one of them back.
  postponed.sort((a, b) => Math.sign(b.amount) - Math.sign(a.amount))
  await inBatches(postponed, (batch) => intake.take(batch, true))
  if (!dryRun) {
    await transact(engine, async (tx) => {
      await lockBank(tx)
      await suggestByAmount(tx.sql)
    })
  }
  return intake.tally
}

const LINES_PER_TURN = 10

/** The next batch is read while the database works on one. */
async function inBatches(lines: Iterable<BankLine>, work: (batch: BankLine[]) => Promise<unknown>) {
  let batch: BankLine[] = []
  let working: Promise<unknown> | undefined
  try {
    for (const line of lines) {
      // Or the whole batch would be read before the database had been given anything to do.
      if (working && batch.length % LINES_PER_TURN === 0) await setImmediate()
      if (batch.push(line) < BATCH_SIZE) continue
      await working
      working = work(batch)
      // It is awaited later, and must not count as unhandled until then.
      working.catch(() => {})
      batch = []
    }
  } finally {
    await working
  }
  if (batch.length > 0) await work(batch)
}

class Intake {
  readonly tally: Tally = { matched: 0, unmatched: 0, ignored: 0, duplicates: 0 }
  readonly #engine: Engine
  readonly #finder: MentionFinder
  readonly #isDryRun: boolean
  readonly #id: string
  readonly #known: KnownLines

  constructor(engine: Engine, finder: MentionFinder, isDryRun: boolean) {
    this.#engine = engine
    this.#finder = finder
    this.#isDryRun = isDryRun
    this.#id = engine.runtime.newId()
    this.#known = new KnownLines(this.#id, finder)
  }

  /** Returns the lines that must wait for the end of the file: a later one may settle a doubt, or be what a debit returns. */
  take(lines: BankLine[], isLast: boolean): Promise<BankLine[]> {
    return transactWithStanding(this.#engine, async (tx) => {
      await lockBank(tx)
      const { rows, postponed, taken, sightings } = await this.#sift(tx, lines, isLast)
      const credits = rows.filter(({ amount }) => amount > 0)
      const { bookings, links } = await sortCredits(tx.sql, credits, this.#finder)
      await ignoreKnownPayouts(tx.sql, credits)
      await proposeReturns(tx.sql, rows.filter(looksLikeReturn))

      const matched = bookings.length + links.length
      const ignored = rows.filter(({ status }) => status === 'ignored').length
      tx.afterCommit(() => {
        this.#known.forget(taken)
        this.tally.matched += matched
        this.tally.ignored += ignored
        this.tally.unmatched += rows.length - matched - ignored
        this.tally.duplicates += lines.length - rows.length - postponed.length
      })
      if (this.#isDryRun) return postponed

      await bookLines(this.#engine, tx, bookings)
      for (const link of links) markMatched(tx, link, link.paymentId)
      for (const row of rows) {
        tx.insert('bank_transactions', row)
        if (row.status === 'unmatched')
          emit(tx, 'bank_transaction.unmatched', row, { ...factsOf(row), cause: row.cause })
      }
      await noteSightings(tx.sql, sightings)
      return postponed
    })
  }

  async #sift(tx: Transaction, lines: BankLine[], isLast: boolean) {
    await this.#known.load(tx.sql, lines)
    const rows: BankTransactionRow[] = []
    const postponed: BankLine[] = []
    const taken = new Set<string>()
    const sightings: Sighting[] = []
    for (const line of lines) {
      const { verdict, stored } = this.#known.recognise(line, taken) ?? {}
      if (!isLast && (verdict === 'doubtful' || (!stored && looksLikeReturn(line)))) {
        postponed.push(line)
        continue
      }
      // An erased line resembles any of its amount, so a doubt does not use it up: its own line may be still to come.
      if (stored && (verdict === 'same' || !stored.likeness.line.checksum)) taken.add(stored.id)
      if (stored?.repeats) taken.add(stored.repeats)
      // A debit books nothing, so a doubt about one is not worth a person's time.
      if (!stored || (verdict === 'doubtful' && line.amount > 0)) rows.push(this.#newRow(tx, line, stored?.id ?? null))
      else if (line.bank_id && stored.likeness.idIn(line.source) === undefined)
        sightings.push({ id: stored.id, ids: { [line.source]: line.bank_id } })
    }
    return { rows, postponed, taken, sightings }
  }

  #newRow(tx: Transaction, line: BankLine, repeatedId: string | null): BankTransactionRow {
    const isCredit = line.amount > 0
    return {
      id: this.#engine.runtime.newId(),
      imported_at: tx.now,
      import_id: this.#id,
      ...line,
      other_ids: null,
      status: isCredit ? 'unmatched' : 'ignored',
      cause: isCredit ? 'no_match' : 'debit',
      customer_id: null,
      payment_id: null,
      related_id: repeatedId,
      suggestions: [],
      checksum: null,
    }
  }
}

interface Sighting {
  id: string
  ids: Record<string, string>
}

/** So that another transfer, alike in all but its id in that source, is not taken for this one too. */
async function noteSightings(db: Sql, sightings: Sighting[]): Promise<void> {
  if (sightings.length === 0) return
  await sql`update bank_transactions set other_ids = coalesce(other_ids, '{}') || seen.ids
    from jsonb_to_recordset(${JSON.stringify(sightings)}) seen (id text, ids jsonb)
    where bank_transactions.id = any(${sightings.map(({ id }) => id)}) and bank_transactions.id = seen.id`.execute(db)
}

async function ignoreKnownPayouts(db: Sql, credits: BankTransactionRow[]): Promise<void> {
  const payouts = credits.filter(({ cause }) => cause === 'payout')
  if (payouts.length === 0) return
  const ignored = db.selectFrom('bank_transactions').select('counterparty_name').distinct()
  const gateways = await ignored.where('status', '=', 'ignored').where('cause', '=', 'payout').execute()
  for (const row of payouts) {
    if (gateways.some((it) => it.counterparty_name === row.counterparty_name)) row.status = 'ignored'
  }
}

/** Words alone make a debit wait only if there is a credit for them to be about. */
async function proposeReturns(db: Sql, debits: BankTransactionRow[]): Promise<void> {
  const taken: string[] = []
  for (const row of debits) {
    const credit = await findReturned(db, row, taken)
    if (credit) taken.push(credit.id)
    if (credit || row.is_return)
      Object.assign(row, { status: 'unmatched', cause: 'return', related_id: credit?.id ?? null })
  }
}
