import { isoOrNull } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import { DuecycleError } from '../../errors.js'
import { block } from '../charges/collect.js'
import { saveInstrument } from '../charges/save-instrument.js'
import { billLast } from '../cycle/last-invoice.js'
import { billMonths } from '../cycle/monthly-usage.js'
import type { Engine } from '../engine/engine.js'
import { isUuid } from '../input/fields.js'
import { markUncollectible } from '../invoices/close.js'
import { restoreCarrier } from '../one-off/restored.js'
import { billPeriod } from '../subscriptions/bill.js'
import { isSharedKey } from '../subscriptions/charge-parts.js'
import { endOnDate } from '../subscriptions/end-date.js'
import { type Locked, unpaidInvoices, unresolvedCharge } from '../subscriptions/locked.js'
import { loadPricing } from '../subscriptions/pricing.js'
import { isOrder, proForma } from '../subscriptions/pro-forma.js'
import { lockSubscription } from '../subscriptions/row-lock.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { startComing } from '../subscriptions/start.js'
import { endSubscription, fulfil } from '../subscriptions/transitions.js'
import { monthEnd } from '../usage/stints.js'
import { adoptShared } from './adopt-shared.js'
import { awaitResult, bookAgainst, dueQuote, type Forgotten, isInTheBooks, stopBilling } from './forgotten.js'
import { isFor, isOffSchedule, unbilledPeriod } from './periods.js'
import { noteUnplaced } from './unplaced.js'

const BEHIND_ANOTHER = "An earlier charge is unresolved, so the subscription's billing waits for this one's result"

/**
 * Books it by its subscription, kind and period. Money that fits no invoice is kept as surplus. Idempotent.
 * `complete` says that the gateway's payments for the earlier periods have all been booked.
 */
export async function adopt(engine: Engine, charge: Forgotten, complete: boolean): Promise<void> {
  const { subscriptionId, idempotencyKey } = charge.reference
  if (!isUuid(idempotencyKey) || !charge.result.remoteId) {
    throw new DuecycleError('invalid_input', "The notice lacks our key or the gateway's id")
  }
  await restoreCarrier(engine, subscriptionId, 'currency' in charge.result ? charge.result.currency : undefined)
  if (isSharedKey(idempotencyKey)) return adoptShared(engine, charge)
  const step = () =>
    transactWithStanding(engine, async (tx) => {
      const locked = await lockSubscription(engine, tx, subscriptionId, { chargeIds: [idempotencyKey] })
      if (await isInTheBooks(tx, [locked], charge)) return 'done'
      if (!locked.row.off_schedule && !locked.row.awaits_placing && isOffSchedule(locked, charge.reference)) {
        // Committed by itself, since the books may yet refuse the charge.
        locked.row.off_schedule = true
        block(locked, 'off_schedule')
        return 'again'
      }
      const start = unbilledPeriod(locked, charge.reference)
      if (start && start > locked.row.next_billing_at) {
        if (!complete) throw new DuecycleError('invoice_open', 'Earlier periods are missing. Run "duecycle reconcile"')
        await passOverPeriod(locked)
        return 'again'
      }
      // It cannot be entered beside the other. Once that is resolved, the cycle would charge for the same again.
      if (charge.result.status === 'pending' && unresolvedCharge(locked) && !isOrder(locked)) {
        stopBilling(locked)
        await awaitResult(locked, charge, BEHIND_ANOTHER)
        return 'waits'
      }
      if (start && !locked.row.coming) await dueInvoice(locked)
      const { kind, periodStart, periodEnd } = charge.reference
      if (kind === 'usage' && periodStart) await drawUpMonths(locked, periodStart, periodEnd)
      else if (kind === 'usage' && !(await drawUpLastInvoice(locked))) return 'again'
      await book(locked, charge)
      return 'done'
    })
  let outcome = await step()
  while (outcome === 'again') outcome = await step()
  if (outcome === 'waits') throw new DuecycleError('charge_unresolved', BEHIND_ANOTHER)
}

async function dueInvoice(locked: Locked): Promise<InvoiceRow> {
  const { row, tx } = locked
  const open = unpaidInvoices(locked).find(({ kind }) => kind === 'period')
  if (open) return open
  const pricing = await loadPricing(locked.engine, tx, [row])
  return billPeriod(locked, dueQuote(locked, pricing), pricing)
}

/** The charge shows that those months were closed, unless the database has that already. */
async function drawUpMonths(locked: Locked, periodStart: string, periodEnd: string | undefined): Promise<void> {
  const { row, tx } = locked
  const start = new Date(periodStart)
  const end = periodEnd ? new Date(periodEnd) : monthEnd(row, start)
  if (!end || end.toISOString() <= (row.metering?.closedUntil ?? '')) return
  billMonths(locked, await loadPricing(locked.engine, tx, [row]), end, { start, end })
}

/** The charge shows that the subscription has ended. The cycle would otherwise bill its last usage a second time. */
async function drawUpLastInvoice(locked: Locked): Promise<boolean> {
  const { row, tx } = locked
  if (row.status !== 'ended') {
    const wasCancelled = row.cancel_at_period_end && row.next_billing_at <= tx.now
    if (wasCancelled) endSubscription(locked, 'cancelled', row.next_billing_at)
    else if (row.cancel_at && row.cancel_at <= tx.now) endOnDate(locked, row.cancel_at)
    else endSubscription(locked, 'requested', tx.now, 'The gateway has the payment of its last invoice')
    // The commit withdraws the coming invoice, whose usage and items belong on the last one.
    if (row.coming) return false
  }
  if (row.last_invoice_at) await billLast(locked, await loadPricing(locked.engine, tx, [row]))
  return true
}

/** A later period was charged, so this one was settled in some way that the gateway did not see. */
async function passOverPeriod(locked: Locked): Promise<void> {
  if (locked.row.coming) return startComing(locked, locked.row.coming)
  const invoice = await dueInvoice(locked)
  if (invoice.status !== 'open') return
  markUncollectible(locked.tx, invoice, 'A later period was paid after the backup, so this one is not charged')
  fulfil(locked, invoice)
  await noteUnplaced(locked.tx.sql, {
    id: `invoice:${invoice.id}`,
    subscriptionId: invoice.subscription_id,
    cause: `The period from ${isoOrNull(invoice.period_start)} was settled after the backup, but not at the gateway. Its invoice is written off, and still takes a payment by hand`,
  })
}

async function book(locked: Locked, charge: Forgotten): Promise<void> {
  const { reference, result } = charge
  if (
    isOrder(locked) &&
    locked.order.status === 'pending' &&
    (result.status !== 'pending' || !unresolvedCharge(locked))
  ) {
    const amount = (result.status === 'succeeded' && result.amount) || locked.order.total
    return bookAgainst(locked, [{ locked, invoice: proForma(locked, amount) }], charge)
  }
  const invoice = unpaidInvoices(locked).find(
    (open) =>
      isFor(open, reference) &&
      // There is one invoice for each period or month, one last one and one on a carrier, but there may be several of the others.
      (['period', 'usage', 'one_off'].includes(open.kind) ||
        result.status === 'pending' ||
        open.amount_due === result.amount),
  )
  if (result.status === 'pending' && (!invoice || unresolvedCharge(locked))) {
    throw new DuecycleError('charge_unresolved', 'It fits no open invoice. If it succeeds, it is kept as surplus')
  }
  await bookAgainst(locked, invoice ? [{ locked, invoice }] : [], charge)
  const { connector, follows_default, instrument_id } = locked.row
  // Whether the page's card became the default is forgotten, so one that follows the default goes on doing that.
  const takesCard = !locked.order && connector === charge.gateway.name && !(follows_default && instrument_id)
  if (result.status === 'succeeded' && result.instrument && takesCard) {
    await saveInstrument(locked, charge.gateway.name, result.instrument)
  }
}
