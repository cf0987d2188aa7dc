import type { ChargeRow, FlagReason, PaymentRow } from '../../../db/rows/money.js'
import type { Instrument } from '../../../ports/charge-result.js'
import { amountsAt } from '../../subscriptions/bill.js'
import type { LockedOrder } from '../../subscriptions/pro-forma.js'
import type { BackDating } from '../back-dating.js'
import { receivePayment } from '../payments.js'
import { saveInstrument } from '../save-instrument.js'
import { advanceOrder } from './deliver.js'
import { lockHeldMoney, sumHeld } from './held-money.js'
import { lockMembers } from './members.js'

/** Money that does not yet deliver the order is held for it. Money that it has no use for is surplus. */
export async function receiveForOrder(
  locked: LockedOrder,
  payment: PaymentRow,
  { mismatch, dating }: { mismatch?: FlagReason; dating?: BackDating } = {},
): Promise<void> {
  const { tx, order } = locked
  const isWanted = payment.currency === order.currency && (order.status === 'pending' || (await restsOnCredit(locked)))
  const { connector } = payment
  const gateway = connector ? amountsAt(locked, connector) : undefined
  const debts = isWanted ? await advanceOrder(locked, { incoming: payment, gateway }) : []
  // It names no invoice that does not exist, and an order of trials alone never has one. Its carrier ties it to the order.
  if (!order.delivered_at || order.items.every(({ trialDays }) => trialDays > 0)) payment.invoice_id = null
  receivePayment(tx, payment, debts, mismatch ?? (isWanted && !order.delivered_at ? 'order' : undefined), dating)
}

/** It waits for its approval, and the credit that makes it paid may be spent on something else by then. */
async function restsOnCredit(locked: LockedOrder): Promise<boolean> {
  const { status, delivered_at, total } = locked.order
  return status === 'paid' && !delivered_at && sumHeld(await lockHeldMoney(locked)) < total
}

/** The order's subscriptions go on with what paid for it: the saved method, or the one from the gateway's page. */
export async function keepInstrument(locked: LockedOrder, charge: ChargeRow, fromPage?: Instrument): Promise<void> {
  const saved = { instrumentId: charge.instrument_id, remoteCustomerId: charge.remote_customer_id ?? undefined }
  const instrument = charge.instrument_id ? saved : fromPage && { ...saved, ...fromPage }
  if (!instrument || locked.order.status !== 'pending') return
  for (const member of await lockMembers(locked)) {
    await saveInstrument(member.locked, charge.connector, instrument, charge.first_sent_at, 'It paid for the order')
  }
}
