import type { z } from 'zod'
import type { Reduction } from '../../calc/discounts.js'
import { sumOf } from '../../calc/money.js'
import { asPiece } from '../../calc/pieces.js'
import type { Change, InvoiceRow } from '../../db/rows/invoices.js'
import type { PricedLine } from '../../db/rows/lines.js'
import { DuecycleError } from '../../errors.js'
import type { Debt } from '../charges/debts.js'
import { obstacle } from '../charges/dunning.js'
import type { Engine } from '../engine/engine.js'
import { parse } from '../input/parse.js'
import { reasonInput } from '../input/reason.js'
import { chainOf, endOf, isForTime } from '../invoices/chain.js'
import type { Invoice } from '../invoices/queries.js'
import { bill, quote } from '../subscriptions/bill.js'
import { combineQuotes } from '../subscriptions/combine-quotes.js'
import { deferredUntil, givesBack } from '../subscriptions/deferred.js'
import { periodLines } from '../subscriptions/first-period.js'
import { isComing, type Locked, periodOf, scheduleOf } from '../subscriptions/locked.js'
import { afterOnePeriod, feeOf, lastingPart, namesOf } from '../subscriptions/prices.js'
import { includedRates, loadPricing, type Pricing } from '../subscriptions/pricing.js'
import { prorate } from '../subscriptions/proration.js'
import { correct, takeBackByHand } from './invoices.js'

/**
 * Takes back what is open of an invoice and returns a new one, at the subscriptions' present prices and the customer's
 * present tax.
 */
export async function reissueInvoice(
  engine: Engine,
  id: string,
  input: z.input<typeof reasonInput> = {},
): Promise<Invoice> {
  const { reason } = parse(reasonInput, input)
  return correct(engine, id, undefined, async (parts) => {
    const { tx, row } = parts[0].locked
    const rows = parts.map(({ locked, invoice: { change } }) =>
      change ? { ...locked.row, scheduled_terms: change.terms } : locked.row,
    )
    for (const part of parts) await refuseIfBuiltOn(part)
    const pricing = await loadPricing(engine, tx, rows)
    pricing.balances.add(row, takeBackByHand(parts, reason))
    const drafts = []
    for (const part of parts) drafts.push(await draftAgain(part, pricing))
    combineQuotes(drafts, pricing)
    const successors = drafts.map(({ locked, invoice, heading, quote: quoted }) => {
      const successor = bill(locked, heading, quoted, pricing.balances)
      successor.dead_instruments = invoice.dead_instruments
      const waits = invoice.kind === 'dispute' || (locked.row.status === 'pending' && obstacle(locked))
      if (waits) successor.next_attempt_at = null
      return successor
    })
    return successors[0] as InvoiceRow
  })
}

/** A later change has credited its lines as they are. */
async function refuseIfBuiltOn({ locked: { row, tx }, invoice }: Debt): Promise<void> {
  if (invoice.kind !== 'period' && !invoice.change?.applied) return
  if (invoice.change?.prepaid) refuseReissue('It also bills a period that was paid ahead')
  const { sales } = await chainOf(tx, invoice)
  const hasDeferred = deferredUntil(row, new Date(`${endOf(invoice)}`)).length > 0
  if (hasDeferred || sales.at(-1)?.id !== invoice.id) refuseReissue('A later change of plan builds on this invoice')
}

function refuseReissue(cause: string): never {
  throw new DuecycleError('invalid_input', `${cause}. Correct it with a credit note`)
}

async function draftAgain({ locked, invoice }: Debt, pricing: Pricing) {
  const { row } = locked
  const { change, kind } = invoice
  const period = periodOf(invoice)
  const replacesId = invoice.kind === 'dispute' ? (invoice.replaces_id ?? invoice.id) : invoice.id
  let lines: readonly PricedLine[] = invoice.lines
  // A discount that kept its taxes would pass for the reversal of an earlier line.
  if (invoice.kind === 'one_off') lines = invoice.lines.map(({ amount, taxes, ...priced }) => priced)
  let coming = isComing(row, invoice) ? row.coming : null
  if (coming) {
    coming = { ...coming, price: { ...coming.price, rates: includedRates(row, coming.terms, pricing) } }
  } else if (invoice.kind === 'period' && period) {
    const recurring = periodLines(
      row,
      namesOf(row, pricing.plan),
      discountAgain(locked, invoice),
      asPiece(period, row.uncut),
      scheduleOf(row),
    )
    lines = [...recurring, ...lines.filter(({ kind }) => kind !== 'plan' && kind !== 'add_on')]
    row.billed_amount = feeOf(recurring)
    const discount = row.discount?.started ? lastingPart(row.discount) : row.present_price.discount
    row.present_price = { unitAmount: row.unit_amount, discount, rates: includedRates(row, row, pricing) }
  }
  const again =
    change && !change.applied
      ? await prorateAgain(locked, invoice, change, pricing)
      : { period, change, quoted: quote(locked, lines, pricing) }
  if (change?.applied && givesBack(again.quoted.lines) && !givesBack(invoice.lines)) {
    refuseReissue("It would give back an earlier invoice's tax")
  }
  return {
    locked,
    invoice,
    quote: again.quoted,
    priced: lines,
    heading: { kind, replacesId, coming: coming ?? undefined, period: again.period, change: again.change },
  }
}

/** Its credit must keep the tax of the lines that it reverses, so the lines cannot simply be taxed afresh. */
function prorateAgain(locked: Locked, invoice: InvoiceRow, change: Change, pricing: Pricing) {
  const { terms, previous, named } = change
  const { unit_amount } = previous && previous.terms.unit_amount !== locked.row.unit_amount ? locked.row : terms
  return prorate(
    locked,
    { ...terms, unit_amount },
    named,
    new Date(invoice.lines.at(-1)?.periodStart ?? invoice.issued_at),
    pricing,
  )
}

/** The coupon that the invoice had, or one that it lacked. A coupon that has run out since leaves only its amount. */
function discountAgain({ row }: Locked, invoice: InvoiceRow): Reduction {
  const { discount } = row
  const amountOff = sumOf(invoice.lines.filter(isForTime), (line) => line.discount)
  if (discount?.started) return discount
  if (!discount || amountOff > 0) return { amountOff, percentOff: null }
  row.discount = afterOnePeriod(discount)
  return discount
}
