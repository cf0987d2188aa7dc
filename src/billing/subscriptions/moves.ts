import { sql } from 'kysely'
import type { Period } from '../../calc/periods.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { Line, PricedLine } from '../../db/rows/lines.js'
import type { Moves } from '../../db/rows/moves.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Transaction } from '../../db/transaction.js'
import { type Chain, chainOf, endOf, loadNotes, salesOf, standingLines, writtenOffLines } from '../invoices/chain.js'
import { columnsOf, limited, negated, partOver, withColumns } from '../invoices/line-shares.js'
import { feeOf } from './prices.js'

// The difference for a moved billing date, on its way to an invoice. It stays on the row until its renewal is paid or
// written off, so an invoice that is voided or withdrawn has nothing to hand back.

export const spanOf = ({ periodStart, periodEnd }: PricedLine): Period => ({
  start: new Date(periodStart as string),
  end: new Date(periodEnd as string),
})

const isCredit = (line: PricedLine) => line.listAmount < 0

export function waitingLines(moves: Moves | null): Line[] {
  return moves ? [...moves.earlier, ...(moves.present?.lines ?? [])].filter((line) => feeOf([line]) !== 0) : []
}

const onlyEarlier = (earlier: readonly Line[]): Moves | null => (earlier.length > 0 ? { present: null, earlier } : null)

/** For when a period passes with no invoice. */
export const carriedOver = (moves: Moves | null) => onlyEarlier(waitingLines(moves))

/** Added time, as far as it had passed by `time`. */
function servedBy(line: Line, time: Date): Line[] {
  const { start, end } = spanOf(line)
  if (time >= end) return [line]
  return time > start ? [partOver(line, { start, end: time })] : []
}

/** What the last invoice takes. Added time that an end cuts off was neither paid nor served. */
export function afterEnd(moves: Moves | null, at: Date): Moves | null {
  const present = moves?.present?.lines.flatMap((line) => (isCredit(line) ? line : servedBy(line, at))) ?? []
  return carriedOver(onlyEarlier([...(moves?.earlier ?? []), ...present]))
}

/** For an end that writes the period off: its deferred changes are owed only as far as they were served. */
export function deferredAfterEnd({ deferred }: SubscriptionRow, at: Date): SubscriptionRow['deferred'] {
  return deferred?.map((one) => ({ ...one, lines: one.lines.flatMap((line) => servedBy(line, at)) })) ?? null
}

/** A change of plan credits and bills all the time from `at`, so only added time that has passed is left to bill. */
export function afterChange(row: SubscriptionRow, at: Date, startsPeriod: boolean): { moves?: Moves | null } {
  const { present, earlier = [] } = row.moves ?? {}
  if (!present) return {}
  const left = [...earlier, ...present.lines.flatMap((line) => (isCredit(line) ? [] : servedBy(line, at)))]
  if (startsPeriod) return { moves: onlyEarlier(left) }
  return {
    moves: { present: { ...present, billedUntil: row.next_billing_at.toISOString(), lines: [] }, earlier: left },
  }
}

/** The waiting lines as an invoice would take them now: a credit is less what has gone back since, or never came. */
export async function differenceOf(tx: Transaction, row: SubscriptionRow): Promise<Line[]> {
  const lines = waitingLines(row.moves)
  const difference = lines.filter(({ moved }) => !moved?.invoiceId)
  for (const id of new Set(lines.flatMap(({ moved }) => moved?.invoiceId ?? []))) {
    const credits = lines.filter(({ moved }) => moved?.invoiceId === id)
    const invoice = await tx.sql.selectFrom('invoices').selectAll().where('id', '=', id).executeTakeFirstOrThrow()
    for (const sale of salesOf(invoice)) {
      const own = credits.filter((line) => isCreditFor(sale, line))
      if (own.length > 0) difference.push(...(await lessLost(tx, sale, own)))
    }
  }
  return difference.filter((line) => feeOf([line]) !== 0)
}

/** By time too, since an upgrade's invoice may hold the sales of two periods. */
function isCreditFor(sale: InvoiceRow, { moved, periodStart }: Line): boolean {
  const [from, start] = [`${periodStart}`, `${sale.lines[0]?.periodStart}`]
  return moved?.invoiceId === sale.id && start <= from && from < `${endOf(sale)}`
}

async function lessLost(tx: Transaction, sale: InvoiceRow, credits: Line[]): Promise<Line[]> {
  const chain = await chainOf(tx, sale)
  const writtenOff = await writtenOffLines(tx, chain)
  if (chain.notes.length === 0 && writtenOff.length === 0) return credits
  const standing = [...standingLines(chain), ...writtenOff.map(negated)]
  const spans = new Map(credits.map((line) => [line.periodStart, spanOf(line)]))
  const ofPeriod = standing.filter(({ periodEnd }) => periodEnd === endOf(sale))
  const stillBilled = [...spans.values()].flatMap((span) => ofPeriod.map((line) => partOver(line, span)))
  const billed = credits.map(negated)
  return withColumns(billed, limited(columnsOf(billed), columnsOf(stillBilled), columnsOf(standing))).map(negated)
}

/** By subscription. Reads only for those whose date was moved, which are few. */
export async function loadDifferences(tx: Transaction, rows: SubscriptionRow[]): Promise<Map<string, Line[]>> {
  const differences = new Map<string, Line[]>()
  for (const row of rows) if (row.moves) differences.set(row.id, await differenceOf(tx, row))
  return differences
}

/** What the row's next renewal, or its last invoice, takes. The row may have gone on since `differences` was read. */
export function differenceLines(row: SubscriptionRow, differences: ReadonlyMap<string, Line[]>): Line[] {
  if (!row.moves) return []
  const credits = differences.get(row.id)?.filter(isCredit) ?? []
  return [...credits, ...waitingLines(row.moves).filter((line) => !isCredit(line))]
}

/** The lines by which later invoices have given back some of a chain's time, less their credit notes. */
export async function creditedByMoves(tx: Transaction, { sales }: Chain): Promise<Line[]> {
  const sale = sales.at(-1)
  if (!sale) return []
  const later = await tx.sql
    .selectFrom('invoices')
    .selectAll()
    .where('customer_id', '=', sale.customer_id)
    .where(
      sql<boolean>`status <> 'void' and lines @> ${JSON.stringify([{ moved: { invoiceId: sale.id } }])}::text::jsonb`,
    )
    .execute()
  if (later.length === 0) return []
  const notes = await loadNotes(tx, later)
  const lines = [...later.flatMap(({ lines }) => lines), ...notes.flatMap(({ lines }) => lines.map(negated))]
  return lines.filter((line) => isCreditFor(sale, line))
}
