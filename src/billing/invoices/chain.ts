import { sql } from 'kysely'
import { sumOf } from '../../calc/money.js'
import { anyOf } from '../../db/any-of.js'
import type { CreditNoteRow, InvoiceRow } from '../../db/rows/invoices.js'
import type { Line, PricedLine } from '../../db/rows/lines.js'
import type { Transaction } from '../../db/transaction.js'
import { matching } from '../input/paging.js'
import { negated, shareOfLine } from './line-shares.js'
import { isUpgradeOffer } from './offers.js'

/**
 * A renewal and the changes of plan that built on it. Each change moves what was billed for the unused time onto its own
 * lines, so only together do they say how much can still be given back.
 */
export interface Chain {
  /** Oldest first. An upgrade that also billed a prepaid period is in two chains, each with its own lines. */
  sales: InvoiceRow[]
  /** A change that awaits its payment. */
  offer: InvoiceRow | undefined
  /** With only their lines for the chain's time. The void of a sale that stays in the chain counts as one. */
  notes: Pick<CreditNoteRow, 'lines'>[]
}

/** For the time of the invoice's own period. The difference for a moved date is for that of the one before. */
export const isForTime = ({ kind, moved }: PricedLine) =>
  kind === 'plan' || kind === 'add_on' || (kind === 'proration' && !moved)

/** When the period that an invoice bills or changes ends. */
export const endOf = (sale: InvoiceRow) => sale.period_end?.toISOString() ?? sale.lines.at(-1)?.periodEnd

type Owner = Pick<InvoiceRow, 'customer_id' | 'subscription_id'>

/** An invoice, or the two sales that an upgrade made if it also billed a prepaid period. */
export function salesOf(invoice: InvoiceRow): InvoiceRow[] {
  const { change, lines } = invoice
  if (!change?.prepaid) return [invoice]
  const { firstLine, change: later } = change.prepaid
  return [
    { ...invoice, lines: lines.slice(0, firstLine) },
    { ...invoice, lines: lines.slice(firstLine), change: { ...later, applied: change.applied } },
  ]
}

/** Whether a line of the sale's invoice, or of a credit note on it, is for this sale's time. */
export function isLineOf(sale: InvoiceRow, line: Line): boolean {
  const start = sale.lines[0]?.periodStart ?? ''
  // Of an upgrade's two sales, only the first holds `prepaid`, and only the second starts after it was issued.
  if (sale.change?.prepaid) return isForTime(line) && (line.periodStart ?? '') < (endOf(sale) ?? '')
  const isPrepaid = sale.change !== null && start > sale.issued_at.toISOString()
  return isForTime(line) && (!isPrepaid || (line.periodStart ?? '') >= start)
}

/** The chain of the period that ends then. The caller holds the subscription's row lock. */
export async function chainUntil(tx: Transaction, owner: Owner, end: Date): Promise<Chain | undefined> {
  const chains = linked(await loadSales(tx, owner, end))
  const endsThen = (chain: InvoiceRow[]) =>
    endOf(chain.findLast(isSold) ?? (chain[0] as InvoiceRow)) === end.toISOString()
  const chain = chains.findLast((some) => !some[0]?.withdrawn_at && endsThen(some))
  return chain && withNotes(tx, chain)
}

/** The chain of a sale, as `salesOf` gives it. */
export async function chainOf(tx: Transaction, sale: InvoiceRow): Promise<Chain> {
  const isIt = (other: InvoiceRow) => other.id === sale.id && endOf(other) === endOf(sale)
  const chains = linked(await loadSales(tx, sale, sale.period_end))
  return withNotes(tx, chains.find((chain) => chain.some(isIt)) ?? [sale])
}

/** A void does not undo a change that was applied, so that stays in its chain, and so does the renewal that it built on. */
const STAYS_WHEN_VOID = sql`(
  select bool_or(change->'applied' is not null and (id = invoices.id
      or invoices.kind = 'period' and issued_at between invoices.period_start and invoices.voided_at))
    and not bool_or(replaces_id is not distinct from invoices.id)
  from invoices other where customer_id = invoices.customer_id and subscription_id = invoices.subscription_id)`

/** Every change of plan, the renewals that they built on, and those that end at `end`. */
async function loadSales(tx: Transaction, owner: Owner, end: Date | null): Promise<InvoiceRow[]> {
  const own = sql<boolean>`customer_id = ${owner.customer_id} and subscription_id = ${owner.subscription_id}
    and (status <> 'void' or withdrawn_at is null and ${STAYS_WHEN_VOID})`
  const invoices = await tx.sql
    .selectFrom('invoices')
    .selectAll()
    .where(own)
    .where(sql<boolean>`(kind = 'upgrade' or kind = 'period' and (period_end = ${end} or period_end in (
      select (line->>'periodEnd')::timestamptz from invoices, jsonb_array_elements(lines) line where ${own} and kind = 'upgrade')))`)
    .orderBy('number')
    .execute()
  return invoices.flatMap(salesOf)
}

/** A period that was waived, or billed by another system, has no renewal here. Its first change starts a chain. */
function linked(sales: InvoiceRow[]): InvoiceRow[][] {
  const chains: InvoiceRow[][] = []
  for (const sale of sales) {
    const buildsOn = (chain: InvoiceRow[]) => {
      const withdrawnAt = chain[0]?.withdrawn_at
      const stood =
        !withdrawnAt ||
        (sale.issued_at <= withdrawnAt && sale.lines[0]?.periodStart === chain[0]?.period_start?.toISOString())
      return stood && endOf(chain.at(-1) as InvoiceRow) === sale.lines[0]?.periodEnd
    }
    const chain = sale.kind === 'upgrade' ? chains.findLast(buildsOn) : undefined
    if (chain) chain.push(sale)
    else chains.push([sale])
  }
  return chains
}

const isSold = (sale: InvoiceRow) => !isUpgradeOffer(sale) || sale.status !== 'open'

async function withNotes(tx: Transaction, chain: InvoiceRow[]): Promise<Chain> {
  const sales = chain.filter(isSold)
  const notes = (await loadNotes(tx, sales)).map((note) => {
    const sale = sales.find(({ id }) => id === note.invoice_id) as InvoiceRow
    return { ...note, lines: note.lines.filter((line) => isLineOf(sale, line)) }
  })
  const voids = sales.flatMap(({ status, lines }) => (status === 'void' ? { lines: lines.filter(isForTime) } : []))
  return { sales, offer: chain.find((sale) => !isSold(sale)), notes: [...notes, ...voids] }
}

/** With those that this transaction has issued. */
export async function loadNotes(tx: Transaction, invoices: InvoiceRow[]): Promise<CreditNoteRow[]> {
  const ids = invoices.map(({ id }) => id)
  const stored = await tx.sql.selectFrom('credit_notes').selectAll().where('invoice_id', '=', anyOf(ids)).execute()
  const unwritten = tx.inserted('credit_notes') as CreditNoteRow[]
  return [...stored, ...unwritten.filter((note) => ids.includes(note.invoice_id))]
}

/** The signed lines that add up to what stands billed for time. A first sale's credit is for what was billed elsewhere. */
export function standingLines({ sales, notes }: Chain): Line[] {
  const billed = sales.flatMap(({ lines, change }, index) =>
    index > 0 ? lines : lines.slice(change?.tookIn).filter((line) => line.amount >= 0),
  )
  return [...billed, ...notes.flatMap(({ lines }) => lines.map(negated))].filter(isForTime)
}

/** The share of the lines for time whose money never came, or was disputed and given up. */
export async function writtenOffLines(tx: Transaction, { sales }: Chain): Promise<Line[]> {
  const [first] = sales
  if (!first) return []
  const debts = await tx.sql
    .selectFrom('invoices')
    .select(['id', 'kind', 'replaces_id', 'amount_due'])
    .where(
      matching({ customer_id: first.customer_id, subscription_id: first.subscription_id, status: 'uncollectible' }),
    )
    .execute()
  return sales.flatMap(({ id, lines, total }) => {
    const own = debts.filter((debt) => (debt.kind === 'dispute' ? debt.replaces_id : debt.id) === id)
    const lost = Math.min(
      total,
      sumOf(own, (debt) => debt.amount_due),
    )
    return lost > 0 ? lines.filter(isForTime).map((line) => shareOfLine(line, lost, total)) : []
  })
}
