import type Stripe from 'stripe'
import type { Instrument } from '../../ports/charge-result.js'
import { idOf, nullIfMissing, type StripeCall } from './client.js'

type Attempt = Stripe.Charge | Stripe.SetupAttempt | string | null

/** iDEAL, Bancontact and Sofort work once. What they leave for later charges is a SEPA debit with an id of its own. */
function generatedDebit(attempt: Attempt): string | undefined {
  const details = typeof attempt === 'string' ? undefined : attempt?.payment_method_details
  return idOf((details?.ideal ?? details?.bancontact ?? details?.sofort)?.generated_sepa_debit)
}

export function savedInstrument(
  intent: Stripe.PaymentIntent | Stripe.SetupIntent,
  latestAttempt: Attempt,
): Instrument | undefined {
  const instrumentId = generatedDebit(latestAttempt) ?? idOf(intent.payment_method)
  const remoteCustomerId = idOf(intent.customer)
  return instrumentId && remoteCustomerId ? { instrumentId, remoteCustomerId } : undefined
}

export function chosenInstrument(customer: Stripe.Customer): string | null {
  return idOf(customer.invoice_settings?.default_payment_method) ?? idOf(customer.default_source) ?? null
}

export async function defaultInstrument(call: StripeCall, customerId: string): Promise<string | null> {
  const customer = await call.ask('customer', (sdk) => sdk.customers.retrieve(customerId)).catch(nullIfMissing)
  if (!customer || customer.deleted) return null
  const chosen = chosenInstrument(customer)
  if (chosen) return chosen
  // Checkout saves a method without making it the default. With several, a guess could charge the wrong one.
  const saved = await call.ask('list', (sdk) => sdk.customers.listPaymentMethods(customerId, { limit: 2 }))
  const [only, another] = saved.data
  return only && !another ? only.id : null
}
