import { MINUTE_MS } from '../../calc/time.js'
import { ChargeResult } from '../../ports/charge-result.js'
import type { ChargeRequest, GatewayNotice } from '../../ports/connector.js'
import { asPageResult } from '../gateway/pages.js'
import { statementText } from '../gateway/statement.js'
import { toPayPal } from './amounts.js'
import type { PayPalCall } from './client.js'
import { chargeLabels, labelIn } from './labels.js'
import { captureResult } from './outcomes.js'
import { nullIfMissing } from './rejection.js'
import { type Capture, captureOf, captureSchema, type Order, orderSchema, type Transaction } from './resources.js'
import { isDebit, isPayment, transactionsOfSends } from './search.js'
import { onlyWallet } from './wallets.js'

// Orders and their captures, which charges and pages share. A payment's id is its capture's.

export const ORDERS = '/v2/checkout/orders'
export const CAPTURES = '/v2/payments/captures'
const MAX_DESCRIPTION_BYTES = 127
const MAX_DESCRIPTOR_LENGTH = 22
/** Under the five minutes after which the engine asks for the second time. */
const WALLET_WAIT_MS = 3 * MINUTE_MS

function fitting(text: string): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_DESCRIPTION_BYTES))
  return text.slice(0, read)
}

export function createOrder(call: PayPalCall, request: ChargeRequest, paypal: object): Promise<Order> {
  const description = statementText(request) ?? request.checkout?.description
  const unit = {
    ...chargeLabels(request),
    amount: toPayPal(request),
    description: description && fitting(description),
    soft_descriptor:
      request.statement?.invoiceNumber?.replace(/[^a-z0-9.-]/gi, '-').slice(-MAX_DESCRIPTOR_LENGTH) || undefined,
  }
  const body = { intent: 'CAPTURE', purchase_units: [unit], payment_source: { paypal } }
  return call.post(orderSchema, [ORDERS], body, request.idempotencyKey)
}

export const getOrder = (call: PayPalCall, id: string) => call.get(orderSchema, [ORDERS, id])
export const getCapture = (call: PayPalCall, id: string) => call.get(captureSchema, [CAPTURES, id])

/** An order is captured once, however often this is asked. */
export function captureOrder(call: PayPalCall, id: string): Promise<Order> {
  return call.post(orderSchema, [ORDERS, id, 'capture'], {}, `capture-${id}`)
}

async function orderOf(call: PayPalCall, capture: Capture): Promise<Order | null> {
  const id = capture.supplementary_data?.related_ids?.order_id
  return id ? getOrder(call, id).catch(nullIfMissing) : null
}

/** With the wallet that was saved. PayPal may save it a moment after the payment, whose result waits for that briefly. */
export async function pageResult(call: PayPalCall, capture: Capture, known?: Order): Promise<ChargeResult> {
  const result = asPageResult(captureResult(capture))
  if (result.status !== 'succeeded') return result
  const vault = (known ?? (await orderOf(call, capture)))?.payment_source?.paypal?.attributes?.vault
  if (vault?.id) return { ...result, instrument: { instrumentId: vault.id, remoteCustomerId: vault.customer?.id } }
  if (vault?.status !== 'APPROVED') return result
  const instrument = vault.customer && (await onlyWallet(call, vault.customer.id))
  if (instrument) return { ...result, instrument }
  const mayYetCome = (await call.now()) < capture.create_time + WALLET_WAIT_MS
  return mayYetCome ? ChargeResult.pending(capture.id, 'PayPal has the payment, and is saving the wallet') : result
}

async function paymentResult(call: PayPalCall, capture: Capture): Promise<ChargeResult> {
  return labelIn(capture)?.onPage ? pageResult(call, capture) : captureResult(capture)
}

/** Null for a payment that something else made in the same account. */
export async function chargeNotice(call: PayPalCall, capture: Capture): Promise<GatewayNotice | null> {
  const reference = labelIn(capture)?.reference
  if (!reference) return null
  reference.subscriptionId ||= (await orderOf(call, capture))?.purchase_units[0]?.reference_id ?? 'unknown'
  return { type: 'charge', reference, result: await paymentResult(call, capture) }
}

/**
 * Null also for a denied payment. PayPal may carry out a repeat of a request that it denied, and list the denial hours
 * before the success.
 */
export function labelOfRow(row: Transaction) {
  const counts = isPayment(row) && !isDebit(row) && row.transaction_status !== 'D'
  return counts ? labelIn({ invoice_id: row.invoice_id, custom_id: row.custom_field }) : null
}

/** No route finds an order by our key, so only the search can. */
export async function searchPayment(call: PayPalCall, request: ChargeRequest): Promise<ChargeResult | null> {
  for await (const row of transactionsOfSends(call, request.firstSentAt)) {
    if (labelOfRow(row)?.reference.idempotencyKey !== request.idempotencyKey) continue
    return paymentResult(call, await getCapture(call, row.transaction_id))
  }
  return null
}

export function capturedResult(order: Order): ChargeResult | undefined {
  const capture = captureOf(order)
  return capture && captureResult(capture)
}
