import { billLast } from '../../billing/cycle/last-invoice.js'
import { closeUsageMonth } from '../../billing/cycle/monthly-usage.js'
import { settledPeriods } from '../../billing/cycle/renew.js'
import { combinesInvoices, groupsIn, stepTogether } from '../../billing/cycle/together.js'
import { followExpiry } from '../../billing/domains/expiry.js'
import { withDomains } from '../../billing/domains/locked-domain.js'
import type { Engine } from '../../billing/engine/engine.js'
import { comingReviewTime, issueTime } from '../../billing/subscriptions/coming.js'
import { endTime } from '../../billing/subscriptions/end-date.js'
import { isInLastPeriod, type Locked, openInvoices, unpaidInvoices } from '../../billing/subscriptions/locked.js'
import { loadPricing, type Pricing } from '../../billing/subscriptions/pricing.js'
import { review } from '../../billing/subscriptions/review.js'
import { withUnfinishedBusiness } from '../../billing/subscriptions/row-lock.js'
import { cancellationTime, updateStanding } from '../../billing/subscriptions/standing.js'
import { closeIfCovered } from '../../billing/subscriptions/transitions.js'
import { reviseComing } from '../../billing/subscriptions/withdraw.js'
import { addMs, DAY_MS, earliest, isReached, latest } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import { Transaction } from '../../db/transaction.js'
import { messageOf } from '../../errors.js'

/** No renewal goes on an invoice that is issued longer than this before its own time. */
export const SAME_DAY_MS = 2 * DAY_MS

/** One step of the cycle at one subscription. */
export interface ForecastStep {
  row: SubscriptionRow
  at: Date
  /** As they stood when issued. Of a combined invoice, its own part. */
  invoices: InvoiceRow[]
  /** It only closes a month of usage. Such a step is listed if it issues an invoice. */
  closesMonth?: true
  /** The subscription has an unpaid invoice today. */
  awaitsPayment: boolean
  /** Why it would go on the attention list instead of being billed. */
  obstacle: string | null
}

/**
 * Takes subscriptions through the real cycle step, in the order of time, as if every invoice were paid at once.
 * Give it all of a customer's subscriptions together, since they spend one balance. `change` is made to each first.
 */
export async function rehearse(
  engine: Engine,
  snapshot: Transaction,
  rows: SubscriptionRow[],
  until: Date,
  change?: (locked: Locked) => void,
): Promise<ForecastStep[]> {
  // Never flushed, and dropped with the batch. Underneath, the database refuses any write.
  const tx = new Transaction(snapshot.sql, 'forecast')
  tx.now = snapshot.now
  const batch = await withUnfinishedBusiness(engine, tx, rows)
  if (change) {
    for (const locked of batch) {
      change(locked)
      updateStanding(locked)
    }
  }
  const indebted = new Set(batch.filter((locked) => openInvoices(locked).length > 0))
  for (const locked of indebted) assumePaid(locked, openInvoices(locked))
  const pricing = await loadPricing(engine, tx, rows, { preview: true })
  for (const locked of batch.filter(({ row }) => row.coming)) {
    locked.charges = []
    await reviseComing(locked, pricing.usage)
    assumePaid(locked)
  }
  const settledUntil = await settledPeriods(tx, batch)
  const ofDomains = batch.filter(({ row }) => row.domain)
  const domains = new Map((await withDomains(tx, ofDomains)).map((item) => [item.locked, item]))

  const agenda = new Agenda(until)
  for (const locked of batch) agenda.add(locked)
  const steps: ForecastStep[] = []
  for (let next = agenda.take(); next; next = agenda.take()) {
    const { locked: first, at } = next
    tx.now = at
    if (isReached(first.row.usage_due_at, at) && !isReached(ownStepAt(first), at)) {
      const invoices = rehearseMonth(first, pricing)
      const step = { row: first.row, at, invoices, awaitsPayment: indebted.has(first), obstacle: null }
      if (invoices.length > 0) steps.push({ ...step, closesMonth: true })
      agenda.add(first)
      continue
    }
    const group = groupOf(first, agenda, pricing)
    agenda.remove(group.filter((locked) => locked !== first))
    let failure: string | null = null
    const issued = new Map<Locked, InvoiceRow[]>()
    try {
      for (const locked of group) {
        locked.row.blocker = null
        const domain = domains.get(locked)
        if (domain) followExpiry(domain)
      }
      if (isForReview(first)) review(first)
      else if (first.row.status === 'ended') await billLast(first, pricing)
      else stepTogether(group, pricing, ({ row }) => ({ settledUntil: settledUntil.get(row.id) }))
      for (const locked of group) {
        const { row } = locked
        if (row.coming) await reviseComing(locked, pricing.usage)
        if (row.last_invoice_at) await billLast(locked, pricing)
        if (row.next_billing_at >= (settledUntil.get(row.id) ?? at) || locked === first) settledUntil.delete(row.id)
        const unwritten = locked.invoices.filter((invoice) => invoice.number === 0 && !invoice.withdrawn_at)
        issued.set(
          locked,
          unwritten.map((invoice) => ({ ...invoice })),
        )
        assumePaid(locked)
      }
    } catch (error) {
      failure = messageOf(error)
    }
    for (const locked of group) {
      const { row } = locked
      const obstacle = failure ?? row.blocker
      steps.push({ row, at, invoices: issued.get(locked) ?? [], awaitsPayment: indebted.has(locked), obstacle })
      if (!obstacle) agenda.add(locked)
    }
  }
  return steps
}

/** Its next step is a start or an end, and no renewal. */
function isForReview(locked: Locked): boolean {
  const { row } = locked
  return (
    row.status === 'paused' ||
    row.status === 'scheduled' ||
    row.coming !== null ||
    isReached(endTime(locked), locked.tx.now)
  )
}

function rehearseMonth(locked: Locked, pricing: Pricing): InvoiceRow[] {
  closeUsageMonth(locked, pricing)
  const invoices = locked.invoices.filter(({ kind }) => kind === 'usage').map((invoice) => ({ ...invoice }))
  assumePaid(locked)
  return invoices
}

/** The subscriptions that the renewal task would take together with this one. */
function groupOf(first: Locked, agenda: Agenda, pricing: Pricing): Locked[] {
  const isRenewing = (locked: Locked) =>
    locked.row.customer_id === first.row.customer_id &&
    ['active', 'trialing'].includes(locked.row.status) &&
    !isForReview(locked) &&
    !isInLastPeriod(locked.row)
  if (!isRenewing(first) || !combinesInvoices(first, pricing)) return [first]
  const others = agenda.upTo(addMs(first.tx.now, SAME_DAY_MS)).filter(isRenewing)
  return groupsIn([first, ...others], pricing).find((group) => group.includes(first)) ?? [first]
}

function assumePaid(locked: Locked, invoices = unpaidInvoices(locked)): void {
  for (const invoice of invoices) {
    invoice.amount_due = 0
    closeIfCovered(locked, invoice)
  }
  locked.invoices = unpaidInvoices(locked)
  locked.charges = []
  updateStanding(locked)
}

/** Its next step but for the closing of a month, which comes second at one moment. */
const ownStepAt = (locked: Locked) => earliest(nextStepAt(locked), endTime(locked))

function nextStepAt(locked: Locked): Date | null {
  const { row } = locked
  if (row.status === 'ended' || row.status === 'carrier') return row.last_invoice_at
  if (row.status === 'paused') return earliest(row.paused_until, cancellationTime(locked))
  if (row.status === 'pending') return null
  if (row.status === 'scheduled') return row.start_at
  return row.coming ? comingReviewTime(locked) : (issueTime(locked) ?? row.next_billing_at)
}

/**
 * Which subscription's step comes next. Those of one moment keep the order in which they were added. Those just past
 * the end are not taken, but may join an earlier one's invoice.
 */
class Agenda {
  readonly #until: Date
  #entries: { locked: Locked; due: Date; at: Date }[] = []

  constructor(until: Date) {
    this.#until = until
  }

  add(locked: Locked): void {
    const due = earliest(ownStepAt(locked), locked.row.usage_due_at)
    if (!due || due > addMs(this.#until, SAME_DAY_MS)) return
    const at = latest(locked.tx.now, due)
    this.#entries.splice(this.#entries.findLastIndex((entry) => entry.at <= at) + 1, 0, { locked, due, at })
  }

  take(): { locked: Locked; at: Date } | undefined {
    const index = this.#entries.findIndex(({ due }) => due <= this.#until)
    return index < 0 ? undefined : this.#entries.splice(index, 1)[0]
  }

  upTo(time: Date): Locked[] {
    return this.#entries.filter(({ at }) => at <= time).map(({ locked }) => locked)
  }

  remove(members: Locked[]): void {
    if (members.length > 0) this.#entries = this.#entries.filter(({ locked }) => !members.includes(locked))
  }
}
