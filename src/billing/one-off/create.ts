import { z } from 'zod'
import { MAX_AMOUNT } from '../../calc/money.js'
import { lockId } from '../../db/advisory-locks.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { chargeNewInvoice } from '../charges/collect.js'
import type { GatewayCall } from '../charges/open.js'
import { makeCalls } from '../charges/send.js'
import { type ChosenMethods, chosenMethods, shareCustomer } from '../customers/payment-methods.js'
import { type Engine, refuseInQuarantine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { findRow, getRow } from '../input/get-row.js'
import { hashOf } from '../input/hash.js'
import { carrierIdOf, invoiceIdOf } from '../input/one-off-ids.js'
import { parse } from '../input/parse.js'
import { getInvoice, type Invoice } from '../invoices/queries.js'
import { readMoneyOnAccount } from '../ledger/on-account.js'
import { bill, quote } from '../subscriptions/bill.js'
import { addCarrier } from '../subscriptions/carrier.js'
import { awaitCycleLock, type CycleLock, newCycleLock } from '../subscriptions/cycle-lock.js'
import type { Locked } from '../subscriptions/locked.js'
import { followDefault } from '../subscriptions/payment-method.js'
import { pricedLine } from '../subscriptions/prices.js'
import { loadPricing } from '../subscriptions/pricing.js'
import { collection } from '../subscriptions/queries.js'
import { transactWithStanding } from '../subscriptions/standing.js'
import { confirmNewId } from '../vat/id-checks.js'
import { isBillingStopped, lockForgottenCarrier, payFromFound } from './restored.js'

export const MAX_LINES = 200

const lineInput = z.strictObject({
  description: field.text,
  /** Below zero for a discount. */
  unitAmount: z
    .int('must be a whole number of minor units, such as 990 for 9.90')
    .refine((value) => Math.abs(value) <= MAX_AMOUNT, field.TOO_LARGE),
  quantity: field.quantity.default(1),
})

export const invoiceInput = z.strictObject({
  id: field.newId.optional(),
  customerId: field.id,
  currency: field.currency,
  lines: z
    .array(lineInput)
    .min(1, 'must have at least one line')
    .refine((lines) => lines.length <= MAX_LINES, {
      error: `may have at most ${MAX_LINES} lines`,
      params: { code: 'limit_exceeded' },
    }),
  taxInclusive: z.boolean().default(false),
  /** Left out: `automatic` if the customer has a default payment method, and otherwise `invoice`. */
  collection: collection.optional(),
  paymentTerms: field.duration.nullable().default(null),
})
type Request = z.output<typeof invoiceInput>

/** Issues an invoice that belongs to no service. An automatic one is charged before this returns, and stays open if declined. */
export async function createInvoice(engine: Engine, input: z.input<typeof invoiceInput>): Promise<Invoice> {
  const request = parse(invoiceInput, input)
  const id = request.id === undefined ? engine.runtime.newId() : invoiceIdOf(request.id)
  const carrierId = carrierIdOf(id, request.customerId)
  const requestHash = request.id === undefined ? null : hashOf(input)
  await confirmNewId(engine, request.customerId)
  const cycleLock = newCycleLock(engine, { urgent: true })

  const calls = await transactWithStanding(engine, async (tx) => {
    if (requestHash && (await isRepeat(tx, id, requestHash, request))) return null
    refuseInQuarantine(tx)
    const customer = await shareCustomer(tx, request.customerId)
    const found = requestHash ? await lockForgottenCarrier(engine, tx, carrierId) : null
    const owner = { id: carrierId, customer_id: customer.id, currency: request.currency }
    const locked = found?.locked ?? (await addCarrier(engine, tx, owner))
    Object.assign(locked.row, owner, { request_hash: requestHash, payment_terms: request.paymentTerms })
    chooseCollection(locked, await chosenMethods(tx.sql, customer), request)
    const invoice = await issue(locked, id, request)
    if (!found) return charge(locked, invoice, cycleLock)
    await payFromFound(found, invoice)
    return []
  })

  if (calls) await makeCalls(engine, calls, cycleLock)
  // A repeat that overtakes the first request's charge should report how that went.
  else if ((await getInvoice(engine, id)).status === 'open') await awaitCycleLock(engine, carrierId)
  return getInvoice(engine, id)
}

async function isRepeat(tx: Transaction, id: string, requestHash: string, request: Request): Promise<boolean> {
  await lockId(tx, 'invoices', id)
  const existing = await findRow(tx.sql, 'invoices', id)
  if (!existing) return false
  if ((await getRow(tx.sql, 'subscriptions', existing.subscription_id)).request_hash === requestHash) return true
  throw new DuecycleError('id_conflict', `A different invoice already has the id ${JSON.stringify(request.id)}`)
}

/** One that is collected by invoice follows the default too, so that it is paid online at that gateway. */
function chooseCollection({ row }: Locked, chosen: ChosenMethods, request: Request): void {
  followDefault(row, chosen)
  row.collection = request.collection ?? (chosen.default ? 'automatic' : 'invoice')
  if (row.collection === 'automatic' && !chosen.default) {
    throw new DuecycleError('instrument_missing', 'The customer has no default payment method')
  }
}

async function issue(locked: Locked, id: string, { lines, taxInclusive }: Request): Promise<InvoiceRow> {
  const priced = lines.map((line) => pricedLine('item', line.description, { ...line, taxInclusive }))
  const pricing = await loadPricing(locked.engine, locked.tx, [locked.row])
  const quoted = quote(locked, priced, pricing)
  if (quoted.total <= 0) {
    throw new DuecycleError('invalid_input', 'lines: must add up to more than zero. To give money back, grant credit')
  }
  return bill(locked, { id, kind: 'one_off', period: null }, quoted, pricing.balances)
}

/** Money on account goes first, and the next run charges the card what it leaves. */
async function charge(locked: Locked, invoice: InvoiceRow, cycleLock: CycleLock): Promise<GatewayCall[]> {
  // A forgotten "Pay all" may have paid this very job, which the restore lost.
  locked.row.awaits_placing = await isBillingStopped(locked.tx, invoice)
  if (locked.row.awaits_placing) return []
  const onAccount = await readMoneyOnAccount(locked.tx.sql, [invoice.customer_id])
  return onAccount.of(invoice) > 0 ? [] : chargeNewInvoice([{ locked, invoice }], cycleLock)
}
