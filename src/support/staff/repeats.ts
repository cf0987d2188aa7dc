import { sql } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import * as field from '../../billing/input/fields.js'
import { documentNumber } from '../../billing/invoices/queries.js'
import { IS_REVERSED } from '../../billing/ledger/unreturned.js'
import { anyOf } from '../../db/any-of.js'

/** A payment that has the reference which staff are about to record. */
export interface EarlierPayment {
  id: string
  amount: number
  currency: string
  receivedAt: Date
  timeZone: string | undefined
  invoiceNumbers: string[]
}

/** Newest first, whichever invoice they were entered on. Case and spaces do not count, and a gateway's id does. */
export async function paymentsWithReference(
  engine: Engine,
  customerId: string,
  reference: string,
): Promise<EarlierPayment[]> {
  if (!field.text.safeParse(reference).success) return []
  const db = engine.db.sql
  const folded = (text: unknown) => sql`lower(replace(${text}, ' ', ''))`
  const payments = await db
    .selectFrom('payments')
    .selectAll()
    .where('customer_id', '=', customerId)
    .where(sql<boolean>`${folded(reference)} = ${folded(sql`coalesce(reference, remote_id)`)}`)
    .where(sql<boolean>`not ${sql.raw(IS_REVERSED)}`)
    .orderBy('seq', 'desc')
    .execute()
  if (payments.length === 0) return []
  const paid = await db
    .selectFrom('ledger')
    .innerJoin('invoices', 'invoices.id', 'ledger.invoice_id')
    .innerJoin('subscriptions', 'subscriptions.id', 'invoices.subscription_id')
    .select(['ledger.payment_id', 'invoices.prefix', 'invoices.number', 'subscriptions.time_zone'])
    .where('ledger.customer_id', '=', customerId)
    .where('ledger.kind', '=', 'payment')
    .where('ledger.payment_id', '=', anyOf(payments.map(({ id }) => id)))
    .orderBy('invoices.number')
    .execute()
  return payments.map(({ id, amount, currency, received_at: receivedAt }) => {
    const invoices = paid.filter(({ payment_id }) => payment_id === id)
    return {
      id,
      amount,
      currency,
      receivedAt,
      timeZone: invoices[0]?.time_zone,
      invoiceNumbers: [...new Set(invoices.map(documentNumber))],
    }
  })
}

/** The transfers that were taken for repeats of a payment, and wait for a person. */
export function repeatsOf(engine: Engine, paymentId: string) {
  const repeats = engine.db.sql.selectFrom('repeated_payments').select(['id', 'noticed_at', 'received_at', 'account'])
  return repeats.where('payment_id', '=', paymentId).orderBy('noticed_at').execute()
}
