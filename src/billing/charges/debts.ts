import { groupBy } from '../../calc/groups.js'
import { sumOf } from '../../calc/money.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { ChargeRow } from '../../db/rows/money.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import { type Details, emit, sharedBy } from '../events/emit.js'
import type { EVENT_DATA, EventData, EventType } from '../events/types.js'
import { documentIdOf } from '../invoices/combined.js'
import { getInvoiceParts } from '../invoices/queries.js'
import { partsOf } from '../subscriptions/charge-parts.js'
import { invoiceOf, type Locked } from '../subscriptions/locked.js'
import { isOrder, proForma } from '../subscriptions/pro-forma.js'
import { lockSubscriptions } from '../subscriptions/row-lock.js'

/** What one subscription owes on one invoice. */
export interface Debt {
  locked: Locked
  invoice: InvoiceRow
}

/** What one charge or one invoice covers: at least one debt, all of one customer and in one currency. */
export type Debts = [Debt, ...Debt[]]

export const isAny = <T extends Debt>(debts: T[]): debts is [T, ...T[]] => debts.length > 0

export const membersIn = (debts: Debt[]) => [...new Set(debts.map(({ locked }) => locked))]

export const owedOn = (debts: Debt[]) => sumOf(debts, ({ invoice }) => invoice.amount_due)

export const byId = (batch: Locked[]) => new Map(batch.map((locked) => [locked.row.id, locked]))

export function debtsOfCharge(batch: ReadonlyMap<string, Locked>, charge: ChargeRow): Debts {
  return partsOf(charge).map(({ subscriptionId, invoiceId }) => {
    const locked = batch.get(subscriptionId)
    if (!locked) throw new Error(`Charge ${charge.id} needs the lock of subscription ${subscriptionId}`)
    return { locked, invoice: isOrder(locked) ? proForma(locked, charge.amount) : invoiceOf(locked, invoiceId) }
  }) as Debts
}

/** Locks the subscription of each of an invoice's parts, and returns the parts in their order. */
export async function lockInvoice(
  engine: Engine,
  tx: Transaction,
  id: string,
  alsoLoad: string[] = [],
): Promise<Debts> {
  const parts = await getInvoiceParts(tx.sql, id)
  const ids = parts.map((part) => part.subscription_id)
  const batch = byId(
    await lockSubscriptions(engine, tx, ids, { invoiceIds: [...parts.map((part) => part.id), ...alsoLoad] }),
  )
  return parts.map((part) => {
    const locked = batch.get(part.subscription_id) as Locked
    return { locked, invoice: invoiceOf(locked, part.id) }
  }) as Debts
}

/** The one subscription's, if one is named. */
export function partsFor<T extends Debt>(debts: T[], subscriptionId: string | undefined, whole: string): T[] {
  const own = debts.filter(({ invoice }) => subscriptionId === undefined || invoice.subscription_id === subscriptionId)
  if (own.length > 0 || subscriptionId === undefined) return own
  throw new DuecycleError(
    'invalid_input',
    `subscriptionId: ${JSON.stringify(subscriptionId)} has no part in this ${whole}`,
  )
}

export function byDocument<T extends Debt>(debts: T[]): [T, ...T[]][] {
  return [...groupBy(debts, ({ invoice }) => documentIdOf(invoice)).values()]
}

type SharedType = {
  [Type in EventType]: 'subscriptionIds' extends keyof (typeof EVENT_DATA)[Type] ? Type : never
}[EventType]

/** One event for them all. It is the first subscription's, and lists the others too. */
export function emitForAll<Type extends SharedType, Data>(
  debts: Debts,
  type: Type,
  ...details: Details<Data, EventData<Type>>
): void
export function emitForAll(debts: Debts, type: SharedType, data: EventData<SharedType>, reason?: string | null): void {
  const [{ locked, invoice }] = debts
  const rows = membersIn(debts).map(({ row }) => row)
  for (const row of rows) row.updated_at = locked.tx.now
  const ids = rows.map(({ id }) => id)
  emit<SharedType>(locked.tx, type, invoice, sharedBy(ids, data), reason)
}
