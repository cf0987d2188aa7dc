import { DuecycleError } from '../../errors.js'
import { lockRetryLimits, retryAll } from '../charges/collect.js'
import { CAP_REACHED } from '../charges/decline-cap.js'
import { makeCalls } from '../charges/send.js'
import { type Engine, refuseInQuarantine } from '../engine/engine.js'
import { getRow } from '../input/get-row.js'
import { isCarrierId } from '../input/one-off-ids.js'
import { getInvoice, type Invoice } from '../invoices/queries.js'
import { changeAllWhenFree, newCycleLock } from '../subscriptions/cycle-lock.js'
import { sharingAnInvoice } from '../subscriptions/groups.js'
import { type Locked, openInvoices, unresolvedCharge } from '../subscriptions/locked.js'
import { nextMethod } from '../subscriptions/payment-method.js'
import { getSubscription, type Subscription } from '../subscriptions/queries.js'
import { refuseIf, refuseObstacle } from './refusals.js'

/**
 * Charges the oldest open invoice now, without waiting for its next retry. A decline counts as that retry. Of a
 * combined invoice it charges all that the same instrument owes.
 */
export async function retryNow(engine: Engine, id: string): Promise<Subscription> {
  await chargeOldest(engine, id)
  return getSubscription(engine, id)
}

/** The same for a one-off invoice. */
export async function retryInvoiceNow(engine: Engine, id: string): Promise<Invoice> {
  const { subscriptionId, status } = await getInvoice(engine, id)
  if (!isCarrierId(subscriptionId)) {
    throw new DuecycleError('invalid_input', 'The invoice belongs to a subscription. Use subscriptions.retryNow')
  }
  if (status !== 'open') throw new DuecycleError('invoice_closed', `The invoice is ${status}, not open`)
  await chargeOldest(engine, subscriptionId)
  return getInvoice(engine, id)
}

async function chargeOldest(engine: Engine, id: string): Promise<void> {
  const cycleLock = newCycleLock(engine, { urgent: true })
  const { id: known } = await getRow(engine.db.sql, 'subscriptions', id)
  const ids = [known, ...(await sharingAnInvoice(engine.db.sql, [known])).flat()]
  const calls = await changeAllWhenFree(engine, ids, async (batch) => {
    const locked = batch.find(({ row }) => row.id === known) as Locked
    const { row, tx } = locked
    refuseInQuarantine(tx)
    refuseIf(locked, 'charge_unresolved')
    const [invoice] = openInvoices(locked)
    if (!invoice) throw new DuecycleError('invoice_closed', 'The subscription has no open invoice')
    refuseObstacle(locked)
    const limits = await lockRetryLimits(tx, [locked])
    limits.cap.turnToBackup(locked, invoice)
    const method = nextMethod(locked, invoice)
    if (!method) {
      throw new DuecycleError('instrument_missing', 'The instrument is missing or was declined for good. Set a new one')
    }
    if (limits.cap.delayFor(invoice, method)) throw new DuecycleError('too_many_declines', CAP_REACHED)
    const alike = batch.filter((other) => other.row.collection === row.collection && !unresolvedCharge(other))
    for (const other of alike) {
      const part = openInvoices(other).find(({ number }) => number === invoice.number)
      if (part) limits.cap.turnToBackup(other, part)
      if (part && nextMethod(other, part)?.instrument_id === method.instrument_id) part.next_attempt_at = tx.now
    }
    const companions = batch.filter((other) => other !== locked)
    return retryAll([locked], companions, limits, cycleLock)
  })
  await makeCalls(engine, calls, cycleLock)
}
