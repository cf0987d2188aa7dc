import { z } from 'zod'
import type { PaymentMethodRow } from '../../db/rows/payment-methods.js'
import { DuecycleError } from '../../errors.js'
import { checkoutInput, isOpenPage, openPageFor } from '../changes/checkout.js'
import { type HostedPage, hostingGateway, visitPageFirst } from '../changes/checkout-gateway.js'
import type { Debts } from '../charges/debts.js'
import { CAP_REACHED, DeclineCap } from '../charges/decline-cap.js'
import { type GatewayCall, openCharge } from '../charges/open.js'
import { advanceOrder, amountToCharge } from '../charges/orders/deliver.js'
import { isWaiting, lockMembers } from '../charges/orders/members.js'
import { makeCalls } from '../charges/send.js'
import { chosenMethods, getUsableMethod } from '../customers/payment-methods.js'
import { type Engine, refuseInQuarantine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { parse } from '../input/parse.js'
import { amountsAt } from '../subscriptions/bill.js'
import { type CycleLock, newCycleLock } from '../subscriptions/cycle-lock.js'
import { type Locked, unresolvedCharge } from '../subscriptions/locked.js'
import { useMethod } from '../subscriptions/payment-method.js'
import { type LockedOrder, proForma } from '../subscriptions/pro-forma.js'
import { changeOrder, chargeUnderWay, refuseUnlessPayable } from './locked-order.js'
import { getOrder, type Order, orderNumber } from './queries.js'

export const payInput = z.strictObject({
  /** Left out: the customer's default. None is needed if their credit covers the order. */
  paymentMethodId: field.id.optional(),
})

/** Charges a saved method before it returns. Declined, the order stays pending. One that is paid is not charged again. */
export async function payOrder(engine: Engine, id: string, input: z.input<typeof payInput> = {}): Promise<Order> {
  const { paymentMethodId } = parse(payInput, input)
  await visitOrderPage(engine, id, 'cancel')
  const cycleLock = newCycleLock(engine, { urgent: true })
  const calls = await changeOrder(engine, id, async (locked) => {
    if (locked.order.status === 'paid') return []
    refuseInQuarantine(locked.tx)
    refuseUnlessPayable(locked)
    if (unresolvedCharge(locked)) throw chargeUnderWay()
    return chargeOrSettle(locked, await methodFor(locked, paymentMethodId), cycleLock)
  })
  await makeCalls(engine, calls, cycleLock)
  return getOrder(engine, id)
}

/** Delivers an order that the customer's credit covers. If it does not, nothing happens: no method is charged. */
export async function settleByCredit(engine: Engine, id: string): Promise<Order> {
  await changeOrder(engine, id, async (locked) => {
    refuseInQuarantine(locked.tx)
    refuseUnlessPayable(locked)
    if (unresolvedCharge(locked)?.checkout_url === null) throw chargeUnderWay()
    await advanceOrder(locked)
  })
  return getOrder(engine, id)
}

async function methodFor({ engine, tx, order }: LockedOrder, id: string | undefined): Promise<PaymentMethodRow | null> {
  if (id) return getUsableMethod(engine, tx.sql, order.customer_id, id)
  return (await chosenMethods(tx.sql, await getRow(tx.sql, 'customers', order.customer_id))).default
}

async function chargeOrSettle(
  locked: LockedOrder,
  method: PaymentMethodRow | null,
  cycleLock: CycleLock,
): Promise<GatewayCall[]> {
  const gateway = amountsAt(locked, method?.connector ?? null)
  const amount = await amountToCharge(locked, gateway)
  if (amount === 0) {
    if (method) for (const member of (await lockMembers(locked)).filter(isWaiting)) useMethod(member.locked.row, method)
    await advanceOrder(locked, { gateway })
    return []
  }
  if (!method) throw new DuecycleError('instrument_missing', 'The customer has no default payment method')

  // Every attempt after the first counts as a retry.
  const invoice = { ...proForma(locked, amount), failures: locked.order.attempts }
  const asking = { ...locked, row: { ...locked.row, instrument_id: method.instrument_id }, invoices: [invoice] }
  const cap = await DeclineCap.lock(locked.tx, [asking])
  if (cap.delayFor(invoice, method)) throw new DuecycleError('too_many_declines', CAP_REACHED)
  return [openCharge([{ locked, invoice }], cycleLock, null, method)]
}

/** The gateway's page on which the customer pays the order. Asking again gives the same page for as long as it is good. */
export async function checkOutOrder(
  engine: Engine,
  id: string,
  input: z.input<typeof checkoutInput>,
): Promise<HostedPage> {
  const request = parse(checkoutInput, input)
  const connector = hostingGateway(engine, request.connector).gateway.name
  const order = await getRow(engine.db.sql, 'orders', id)
  const language = engine.policy.languages.ofCustomer(await getRow(engine.db.sql, 'customers', order.customer_id))

  const debtsIn = async ([carrier]: Locked[]): Promise<Debts> => {
    const locked = carrier as LockedOrder
    refuseUnlessPayable(locked)
    const charge = unresolvedCharge(locked)
    if (charge && !isOpenPage(charge)) throw chargeUnderWay()
    const amount = await amountToCharge(locked, amountsAt(locked, connector))
    if (amount > 0) return [{ locked, invoice: proForma(locked, amount) }]
    throw new DuecycleError('invalid_input', 'Nothing is left for a gateway to take. Use orders.pay')
  }
  const description = language.say('payment.forOrder', { number: orderNumber(order) })
  const subject = { ids: [order.carrier_id], payerId: order.carrier_id, debtsIn, description }
  return { url: (await openPageFor(engine, subject, { ...request, connector })).checkout_url }
}

/** Asks the gateway now what became of the order's payment page. Call it when the customer comes back. */
export async function refreshOrder(engine: Engine, id: string): Promise<Order> {
  await visitOrderPage(engine, id, 'lookup')
  return getOrder(engine, id)
}

export async function visitOrderPage(engine: Engine, id: string, action: 'lookup' | 'cancel'): Promise<void> {
  const { carrier_id } = await getRow(engine.db.sql, 'orders', id)
  await visitPageFirst(engine, carrier_id, action)
}
