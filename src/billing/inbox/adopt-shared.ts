import { sameTime } from '../../calc/time.js'
import { DuecycleError } from '../../errors.js'
import { type Debt, owedOn } from '../charges/debts.js'
import { openDebts } from '../charges/payments.js'
import { lockedSameDay } from '../cycle/same-day.js'
import { billTogether } from '../cycle/together.js'
import type { Engine } from '../engine/engine.js'
import { getRow } from '../input/get-row.js'
import { matching } from '../input/paging.js'
import { isComing, isInLastPeriod, type Locked, unpaidInvoices } from '../subscriptions/locked.js'
import { loadPricing } from '../subscriptions/pricing.js'
import { review } from '../subscriptions/review.js'
import { lockSubscriptions } from '../subscriptions/row-lock.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { awaitResult, bookAgainst, dueQuote, type Forgotten, isInTheBooks, stopBilling } from './forgotten.js'
import { isFor } from './periods.js'

// A forgotten charge for several subscriptions names only the oldest. Its amount has to show which the others were.

class DoesNotAddUp extends Error {}

/**
 * Books it if the debts that it would have been for add up to its amount. Otherwise any of the customer's subscriptions
 * in that currency may be paid already, so their billing stops until the money is placed.
 */
export async function adoptShared(engine: Engine, charge: Forgotten): Promise<void> {
  const { result } = charge
  const amount = result.status === 'succeeded' ? result.amount : undefined
  const currency = result.status === 'succeeded' ? result.currency : undefined
  try {
    return await withAccount(engine, charge, async (named, account) => {
      if (currency !== named.row.currency) throw new DoesNotAddUp()
      const debts = (await candidates(named, account, charge)).find((some) => owedOn(some) === amount)
      if (!debts) throw new DoesNotAddUp()
      await bookAgainst(named, debts, charge)
    })
  } catch (error) {
    if (!(error instanceof DoesNotAddUp)) throw error
  }

  const problem = "It is for several subscriptions, so the customer's billing in its currency waits for its amount"
  await withAccount(engine, charge, async (named, account) => {
    for (const locked of account) stopBilling(locked)
    await (amount && currency ? bookAgainst(named, [], charge, 'unplaced') : awaitResult(named, charge, problem))
  })
  if (!amount || !currency) throw new DuecycleError('charge_unresolved', problem)
}

/** Locks all that the customer may have paid for in the currency. It does nothing if the charge is in the books. */
function withAccount(
  engine: Engine,
  charge: Forgotten,
  work: (named: Locked, account: Locked[]) => Promise<void>,
): Promise<void> {
  return transactWithStanding(engine, async (tx) => {
    const { subscriptionId, idempotencyKey } = charge.reference
    const { customer_id, currency } = await getRow(tx.sql, 'subscriptions', subscriptionId)
    const all = tx.sql.selectFrom('subscriptions').select('id').where(matching({ customer_id, currency }))
    const ids = (await all.execute()).map(({ id }) => id)
    const account = await lockSubscriptions(engine, tx, ids, { chargeIds: [idempotencyKey] })
    if (await isInTheBooks(tx, account, charge)) return
    for (const locked of account) review(locked)
    await work(account.find(({ row }) => row.id === subscriptionId) as Locked, account)
  })
}

/** What one charge is ever made for: what one card owes on an invoice, all that is open of it, or all that is open. */
async function candidates(named: Locked, account: Locked[], { reference }: Forgotten): Promise<Debt[][]> {
  const { row } = named
  let invoice = unpaidInvoices(named).find((open) => isFor(open, reference))
  const isNext = reference.periodStart !== null && sameTime(new Date(reference.periodStart), row.next_billing_at)
  if (!invoice && reference.kind === 'period' && isNext) invoice = await billGroupOf(named, account)
  if (invoice?.status !== 'open') return []

  const { id, document_id } = invoice
  const all = openDebts(account)
  const parts = all.filter(
    (debt) => debt.invoice.id === id || (document_id && debt.invoice.document_id === document_id),
  )
  const sameCard = parts.filter(({ locked }) => locked.row.instrument_id === row.instrument_id)
  const started = all.filter((debt) => parts.includes(debt) || !isComing(debt.locked.row, debt.invoice))
  // An invoice for one service has a key of the other kind.
  return [sameCard, parts, started, all].filter((debts) => debts.length > 1 || document_id)
}

/** Issues the invoice again that the backup is too old to have, and returns the named subscription's part. */
async function billGroupOf(named: Locked, account: Locked[]) {
  const { engine, tx } = named
  const renews = (locked: Locked) => {
    const { row } = locked
    const goesOn =
      ['scheduled', 'trialing', 'active'].includes(row.status) &&
      !isInLastPeriod(row) &&
      !row.cancel_at_period_end &&
      !row.scheduled_pause
    return goesOn && !row.coming && !row.off_schedule && !unpaidInvoices(locked).some(({ kind }) => kind === 'period')
  }
  const group = lockedSameDay(engine, account.filter(renews)).find((some) => some.includes(named))
  if (!group) return undefined
  const rows = group.map(({ row }) => row)
  const pricing = await loadPricing(engine, tx, rows)
  const members = group.map((locked) => ({
    locked,
    quote: dueQuote(locked, pricing),
    collection: locked.row.collection,
  }))
  return billTogether(members, pricing).find(({ locked }) => locked === named)?.invoice
}
