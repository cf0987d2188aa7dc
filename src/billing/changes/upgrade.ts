import { z } from 'zod'
import { formatMoney } from '../../calc/money.js'
import { addMs, DAY_MS, HOUR_MS, sameTime } from '../../calc/time.js'
import type { Change } from '../../db/rows/invoices.js'
import { DuecycleError } from '../../errors.js'
import { chargeNewInvoice } from '../charges/collect.js'
import { getChargeRow } from '../charges/queries.js'
import { makeCalls } from '../charges/send.js'
import { type Engine, refuseInQuarantine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { getRow } from '../input/get-row.js'
import { matching } from '../input/paging.js'
import { parse } from '../input/parse.js'
import { appliedUpgrade, isUpgradeOffer } from '../invoices/offers.js'
import { lineSchema, lineView } from '../invoices/queries.js'
import { bill, quote } from '../subscriptions/bill.js'
import { billedUntil } from '../subscriptions/billed-time.js'
import { changeWhenFree, newCycleLock } from '../subscriptions/cycle-lock.js'
import { givesBack, MAX_DEFERRED, netLines } from '../subscriptions/deferred.js'
import { type Locked, openInvoices, periodOf, unresolvedCharge } from '../subscriptions/locked.js'
import { loadPricing } from '../subscriptions/pricing.js'
import { prorate } from '../subscriptions/proration.js'
import { getSubscription, type Subscription } from '../subscriptions/queries.js'
import { withUnfinishedBusiness } from '../subscriptions/row-lock.js'
import { optionField, scheduledAfter } from '../subscriptions/scheduled-terms.js'
import { applyFromNextPeriod, applyUpgrade } from '../subscriptions/transitions.js'
import { refusal, refuseIf, refuseObstacle } from './refusals.js'
import { changedTerms, termsInput } from './terms.js'

const PREVIEW_LIFE_MS = HOUR_MS
const OFFER_LIFE_MS = DAY_MS

export const upgradeInput = termsInput.extend({
  /** From a preview, so that the charge equals it although seconds have passed. At most an hour old. */
  prorationAt: field.time.optional(),
  /** `before`: it applies once it is paid. `after`: now, and its invoice is a debt. `next_invoice`: now, and billed then. */
  payment: z.enum(['before', 'after', 'next_invoice']).default('before'),
})

export const upgradePreviewSchema = z.object({
  prorationAt: field.isoTime,
  currency: z.string(),
  lines: z.array(lineSchema),
  tax: z.int(),
  total: z.int(),
  creditApplied: z.int(),
  amountDue: z.int(),
  nextBillingAt: field.isoTime,
  /** The lines go on the next invoice, so nothing is due now. */
  deferred: z.boolean(),
})
export type UpgradePreview = z.infer<typeof upgradePreviewSchema>

/** Everything about an upgrade, worked out with nothing changed. The preview and the upgrade both come from here. */
async function planUpgrade(stored: Locked, request: z.output<typeof upgradeInput>, preview: boolean) {
  refuseIf(stored, 'subscription_ended', 'subscription_pending', 'subscription_paused', 'subscription_past_due')
  if (request.payment === 'before' || stored.row.awaits_placing || openInvoices(stored).some(isUpgradeOffer))
    refuseIf(stored, 'charge_unresolved', 'invoice_open')
  const locked = inPresentPeriod(stored)
  const { row, tx } = locked
  refuseIf(locked, 'billing_date_passed')
  const at = request.prorationAt ?? tx.now
  if (request.prorationAt && !(await isFresh(locked, at))) {
    throw new DuecycleError(
      'invalid_input',
      'prorationAt: must be from the last hour, and since the last renewal or change. Preview again',
    )
  }
  const terms = await changedTerms(tx, row, request)
  const pricing = await loadPricing(locked.engine, tx, [{ ...row, scheduled_terms: terms }], { preview })
  const named = [
    ...(['planId', 'quantity', 'addOns'] as const).filter((name) => request[name] !== undefined),
    ...Object.keys(request.options ?? {}).map(optionField),
  ]
  const scheduled = scheduledAfter(row, terms, named)
  const plan = { at, scheduled, pricing, newPeriod: null, nextBillingAt: row.next_billing_at, deferred: null }
  if (row.status === 'trialing')
    return { ...plan, change: { terms, billedAmount: 0 }, quoted: quote(locked, [], pricing) }

  const { period, change, quoted, alone, waiting } = await prorate(locked, terms, named, at, pricing)
  if (request.payment === 'next_invoice' && !period && canDefer(locked) && !givesBack([...waiting, ...alone.lines])) {
    const later = { ...quote(locked, netLines(alone), pricing), credit: 0, amountDue: 0 }
    return { ...plan, change: alone.change, quoted: later, deferred: { ...alone, at: tx.now.toISOString() } }
  }
  if ((period || givesBack(quoted.lines)) && openInvoices(locked).some(({ kind }) => kind !== 'usage')) {
    const { code, message } = refusal(locked, 'invoice_open')
    throw new DuecycleError(
      code,
      `${message}, whose time this change would credit. Schedule it, or wait for the payment`,
    )
  }
  return { ...plan, change, quoted, newPeriod: period, nextBillingAt: period?.end ?? row.next_billing_at }
}

/** The row's dates move only when a period is paid. A change in an unpaid one is worked out as if they had. */
function inPresentPeriod(locked: Locked): Locked {
  const unpaid = openInvoices(locked).find(({ kind }) => kind === 'period')
  const period = unpaid && periodOf(unpaid)
  if (!period) return locked
  return { ...locked, row: { ...locked.row, period_start: period.start, next_billing_at: period.end, moves: null } }
}

/** Only an invoice can bring the period's chain to a moved date. */
function canDefer({ row }: Locked): boolean {
  return sameTime(billedUntil(row), row.next_billing_at) && (row.deferred?.length ?? 0) < MAX_DEFERRED
}

/** A time before the last change would credit the present terms for a stretch that was not paid at their price. */
async function isFresh({ row, tx }: Locked, at: Date): Promise<boolean> {
  if (at > tx.now || at < addMs(tx.now, -PREVIEW_LIFE_MS) || at < row.period_start) return false
  if (row.moves?.present && new Date(row.moves.present.at) > at) return false
  if (row.deferred?.some((change) => new Date(change.at) > at)) return false
  const laterChange = await tx.sql
    .selectFrom('invoices')
    .select('id')
    .where(matching({ customer_id: row.customer_id, subscription_id: row.id }))
    .where(appliedUpgrade())
    .where('issued_at', '>', at)
    .executeTakeFirst()
  return laterChange === undefined
}

export async function previewUpgrade(
  engine: Engine,
  id: string,
  input: z.input<typeof upgradeInput>,
): Promise<UpgradePreview> {
  return (await foreseeUpgrade(engine, id, input)).preview
}

/** With the change that the upgrade would make. */
export async function foreseeUpgrade(
  engine: Engine,
  id: string,
  input: z.input<typeof upgradeInput>,
): Promise<{ preview: UpgradePreview; change: Change }> {
  const request = parse(upgradeInput, input)
  return engine.db.snapshot(async (tx) => {
    const row = await getRow(tx.sql, 'subscriptions', id)
    const [subscription] = await withUnfinishedBusiness(engine, tx, [row])
    const { at, nextBillingAt, change, quoted, deferred } = await planUpgrade(subscription as Locked, request, true)
    const preview = {
      prorationAt: at.toISOString(),
      currency: row.currency,
      lines: quoted.lines.map(lineView),
      tax: quoted.tax,
      total: quoted.total,
      creditApplied: quoted.credit,
      amountDue: quoted.amountDue,
      nextBillingAt: nextBillingAt.toISOString(),
      deferred: deferred !== null,
    }
    return { preview, change }
  })
}

/**
 * Changes the plan, quantity, options or add-ons now, prorated. By default the change applies when its invoice is paid, so a
 * subscription that comes back on its old plan is waiting for that, and a decline throws `payment_declined`.
 */
export async function upgrade(engine: Engine, id: string, input: z.input<typeof upgradeInput>): Promise<Subscription> {
  const request = parse(upgradeInput, input)
  const cycleLock = newCycleLock(engine, { urgent: true })
  const calls = await changeWhenFree(engine, id, async (locked) => {
    refuseInQuarantine(locked.tx)
    const { newPeriod, change, scheduled, quoted, pricing, deferred } = await planUpgrade(locked, request, false)
    if (locked.row.status === 'trialing') {
      applyFromNextPeriod(locked, change.terms, pricing.plan)
      locked.row.scheduled_terms = scheduled
      return []
    }
    if (deferred) {
      const { row } = locked
      row.deferred = [...(row.deferred ?? []), deferred]
      applyUpgrade(locked, change, null, `${formatMoney(quoted.total, row.currency)} goes on the next invoice`)
      return []
    }
    if (quoted.amountDue > 0) refuseObstacle(locked)
    const sold: Change = request.payment === 'before' ? change : { ...change, applied: true }
    const invoice = bill(locked, { kind: 'upgrade', period: newPeriod, change: sold }, quoted, pricing.balances)
    if (sold.applied) applyUpgrade(locked, sold, invoice)
    // The retry task charges it once the earlier charge is settled.
    return unresolvedCharge(locked) ? [] : chargeNewInvoice([{ locked, invoice }], cycleLock)
  })
  await makeCalls(engine, calls, cycleLock)
  for (const call of calls) {
    const charge = await getChargeRow(engine.db.sql, call.charge.id)
    // The backup may have paid it since.
    if (charge.status === 'failed' && (await getRow(engine.db.sql, 'invoices', charge.invoice_id)).status === 'void')
      throw new DuecycleError('payment_declined', `The upgrade was declined: ${charge.message}`)
  }
  return getSubscription(engine, id)
}

/**
 * Issues an upgrade's invoice and leaves the saved instrument alone, for a customer who is about to pay on the gateway's
 * page. It lapses soon, since an open invoice stands in the way of other changes.
 */
export async function offerUpgrade(
  engine: Engine,
  id: string,
  input: Omit<z.input<typeof upgradeInput>, 'payment'>,
): Promise<void> {
  const request = parse(upgradeInput, input)
  await changeWhenFree(engine, id, async (locked) => {
    refuseInQuarantine(locked.tx)
    const { newPeriod, change, quoted, pricing } = await planUpgrade(locked, request, false)
    const dueAt = addMs(locked.tx.now, OFFER_LIFE_MS)
    bill(locked, { kind: 'upgrade', period: newPeriod, change, dueAt }, quoted, pricing.balances).next_attempt_at = null
  })
}
