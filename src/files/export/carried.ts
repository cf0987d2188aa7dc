import { isDeepStrictEqual } from 'node:util'
import { loadPlans } from '../../billing/catalog/plan-lookup.js'
import { ratesFor, ratesInForce } from '../../billing/catalog/tax-rates.js'
import { loadCustomers } from '../../billing/customers/customers.js'
import { isForTime } from '../../billing/invoices/chain.js'
import { itemsOn } from '../../billing/invoices/items.js'
import { readBalances } from '../../billing/ledger/balances.js'
import { periodOfComing } from '../../billing/subscriptions/coming.js'
import { discountAfter, isShort, isVoucher } from '../../billing/subscriptions/first-period.js'
import { periodOf, scheduleOf } from '../../billing/subscriptions/locked.js'
import { changesInterval, forInterval } from '../../billing/subscriptions/prices.js'
import { sumOf } from '../../calc/money.js'
import { asPiece } from '../../calc/pieces.js'
import { anyOf } from '../../db/any-of.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Discount } from '../../db/rows/terms.js'
import type { Sql } from '../../db/transaction.js'
import { notFound } from '../../errors.js'
import { asOnePeriod, withDifferences } from './moves.js'
import { loadMethods } from './payment-methods.js'
import { type SubscriptionRecord, subscriptionRecord } from './record.js'

/**
 * Subscriptions as `import` reads them. An unpaid period is invoiced afresh there, so each is written as it stood
 * before that invoice, and what has gone towards the invoice counts as the customer's credit.
 */
export async function carriedRecords(db: Sql, rows: SubscriptionRow[]): Promise<SubscriptionRecord[]> {
  const customerIds = new Set(rows.map((row) => row.customer_id))
  const customers = await loadCustomers(db, customerIds)
  const balances = await readBalances(db, customerIds)
  const rates = await ratesInForce(db)
  const planOf = await loadPlans(
    db,
    rows.flatMap((row) => [row.plan_id, row.scheduled_terms?.plan_id ?? row.plan_id]),
  )
  const unpaid = await db
    .selectFrom('invoices')
    .selectAll()
    .where('customer_id', '=', anyOf(customerIds))
    .where('kind', '=', 'period')
    .where('status', '=', 'open')
    .execute()
  for (const invoice of unpaid) balances.add(invoice, invoice.total - invoice.amount_due)
  const invoiceOf = new Map(unpaid.map((invoice) => [invoice.subscription_id, invoice]))

  const methodsOf = await loadMethods(db, customerIds)

  return (await withDifferences(db, rows)).map((row) => {
    const customer = customers.get(row.customer_id) ?? notFound('customer', row.customer_id)
    const invoice = invoiceOf.get(row.id)
    return subscriptionRecord(invoice ? beforeInvoice(row, invoice) : withPrepaidPeriod(row), {
      customer,
      planOf,
      taxRates: ratesFor(rates, customer.address),
      credit: Math.max(0, balances.of(row)),
      methods: methodsOf(row, customer),
    })
  })
}

function beforeInvoice(row: SubscriptionRow, invoice: InvoiceRow): SubscriptionRow {
  const pending_items = [...itemsOn(invoice), ...row.pending_items]
  return { ...row, pending_items, discount: row.coming ? row.discount : discountBefore(row, invoice) }
}

/** A coming period that is settled lengthens the present one. A change of terms then waits for its end. */
function withPrepaidPeriod(row: SubscriptionRow): SubscriptionRow {
  const { coming } = row
  if (!coming || row.status === 'ended') return row
  const end = new Date(coming.end)
  const left = discountAfter(
    forInterval(row.discount, row, coming.terms),
    coming.terms,
    periodOfComing(coming),
    scheduleOf(row, coming.terms),
  )
  const used = forInterval(left, coming.terms, row)
  return {
    ...row,
    ...asOnePeriod(row, coming, changesInterval(row, coming.terms) ? end : row.anchor),
    uncut: coming.uncut ?? null,
    discount: isDeepStrictEqual(row.discount, coming.coupon) ? used : row.discount,
  }
}

/** A coupon that ran out with the invoice has left only its amount. */
function discountBefore(row: SubscriptionRow, invoice: InvoiceRow): Discount | null {
  const [{ discount }, period] = [row, periodOf(invoice)]
  const amountOff = sumOf(invoice.lines.filter(isForTime), (line) => line.discount)
  if (amountOff === 0) return discount
  if (!discount) return { couponId: 'imported', percentOff: null, amountOff, periodsLeft: 1 }
  if (period && isShort(scheduleOf(row), asPiece(period, row.uncut))) {
    return isVoucher(discount) ? { ...discount, amountOff: discount.amountOff + amountOff } : discount
  }
  return discount.started && discount.periodsLeft ? { ...discount, periodsLeft: discount.periodsLeft + 1 } : discount
}
