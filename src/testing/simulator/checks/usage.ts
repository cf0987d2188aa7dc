import { sumOf } from '../../../calc/money.js'
import { DAY_MS } from '../../../calc/time.js'
import type { InvoiceRow } from '../../../db/rows/invoices.js'
import type { SubscriptionRow } from '../../../db/rows/subscriptions.js'
import type { UsageEventRow } from '../../../db/rows/usage.js'
import { TARIFFS } from '../models/tariffs.js'
import { YEARLY } from '../parts/monthly-usage.js'
import type { World } from '../world.js'
import type { Books, Check } from './books.js'
import { History } from './history.js'

const CHECK = 'usage billed once'

/** One meter of one plan in one period. */
interface Total {
  planId: string
  meter: string
  periodStart: string
}

const nameOf = ({ meter, planId, periodStart }: Total) => `${meter} on ${planId} from ${periodStart}`
const totalOf = (it: UsageEventRow) => ({
  planId: it.plan_id,
  meter: it.meter,
  periodStart: it.period_start.toISOString(),
})

/** The books have exactly the events that their senders were told were accepted, each under its plan and period. */
export const checkUsageIsKept: Check = (world, books) => {
  const unseen = new Map(world.diary.readings)
  for (const event of books.usage_events.filter((it) => it.subscription_id !== YEARLY)) {
    const { id, subscription_id: subscriptionId, meter, quantity, at, recorded_at } = event
    const stored = { id, subscriptionId, meter, quantity: Number(quantity), at: at.toISOString() }
    if (JSON.stringify(unseen.get(id)) === JSON.stringify(stored)) unseen.delete(id)
    else world.violate(CHECK, subscriptionId, `The books have ${id}, which was not accepted like that`)

    const history = new History(world, books, subscriptionId)
    const due = {
      planId: `${history.planAt(+at, +recorded_at)}`,
      meter,
      periodStart: new Date(
        history.uncutStart(history.periodAt(+at, +recorded_at)?.start ?? +event.period_start),
      ).toISOString(),
    }
    const filed = nameOf(totalOf(event))
    if (filed !== nameOf(due)) world.violate(CHECK, subscriptionId, `${id} counts as ${filed}, not as ${nameOf(due)}`)
  }
  for (const { id, subscriptionId } of unseen.values()) {
    world.violate(CHECK, subscriptionId, `${id} was accepted, and is not in the books`)
  }
}

/** Usage was refused only after the end, and not within three days if it is from before, or had to do with a plan that lacks a meter. */
export const checkUsageRefusals: Check = (world, { subscriptions, events }) => {
  const { backup, diary, setting } = world
  const hasEveryMeter = (planId: unknown) => setting.meteredPlans.includes(`${planId}`) && planId !== 'fortnightly'
  for (const { subscriptionId: id, code, at, usedFrom, usedAt } of diary.refusedReadings) {
    const row = subscriptions.find((it) => it.id === id)
    const end = row?.ended_at?.getTime() ?? Infinity
    const cancelledFor = row?.cancel_at_period_end ? +row.next_billing_at : Infinity
    const isPromptAndOwed =
      usedAt < Math.min(end, cancelledFor, ...(diary.endDates.get(id) ?? [])) && end <= at && at <= end + 3 * DAY_MS
    const named = events.flatMap((it) => (it.subscription_id === id && +it.at <= at && it.data.planId) || [])
    // One reading from before the start refuses its whole batch.
    if (usedFrom < (diary.startDates.get(id) ?? 0)) continue
    // Until the release has booked the forgotten renewals, a cancellation counts from the backup's billing date.
    const isOnHold = backup.quarantinedAt <= at && at <= backup.releasedAt
    if (code === 'subscription_ended' && diary.leavers.has(id) && isOnHold && usedAt > backup.takenAt) continue
    const isJustified =
      code === 'subscription_ended'
        ? !isPromptAndOwed && (end <= at || diary.leavers.has(id))
        : /^(unknown_meter|invalid_input)$/.test(code) &&
          ![diary.signUps.get(id)?.planId, ...named].every(hasEveryMeter)
    if (!isJustified) world.violate(CHECK, id, `Usage was refused as ${code} at ${new Date(at).toISOString()}`)
  }
}

function costOf(row: SubscriptionRow, total: Total, events: UsageEventRow[]): number {
  const tariff = TARIFFS[total.planId]?.find(({ meter }) => meter.key === total.meter)
  if (!tariff || (row.trial_ends_at && new Date(total.periodStart) < row.trial_ends_at)) return 0
  const quantities = events.toSorted((a, b) => +a.at - +b.at).map(({ quantity }) => Number(quantity))
  const by = { sum: sumOf(quantities, (it) => it), max: Math.max(0, ...quantities), last: quantities.at(-1) ?? 0 }
  return tariff.cost(by[tariff.meter.aggregate])
}

/** A level is billed once a period: under the plan that had its last reading, or for `max` its highest. */
function isOutranked(total: Total, events: UsageEventRow[]): boolean {
  const aggregateOf = (planId: string) =>
    TARIFFS[planId]?.find(({ meter }) => meter.key === total.meter)?.meter.aggregate
  if (aggregateOf(total.planId) === 'sum') return false
  const readings = events
    .filter((it) => it.meter === total.meter && it.period_start.toISOString() === total.periodStart)
    .toSorted((a, b) => +a.at - +b.at)
  const last = readings.at(-1)
  if (!last) return false
  const levelOn = (planId: string) => {
    const own = readings.flatMap((it) => (it.plan_id === planId ? Number(it.quantity) : []))
    return aggregateOf(planId) === 'max' ? Math.max(...own) : (own.at(-1) ?? 0)
  }
  const higher =
    aggregateOf(last.plan_id) === 'max' && readings.find((it) => levelOn(it.plan_id) > levelOn(last.plan_id))
  return (higher || last).plan_id !== total.planId
}

/** The renewals and the last invoice that stand, oldest first, each with the time when its usage was drawn up. */
function closingsOf(invoices: InvoiceRow[], history: History) {
  const drawnAt = (invoice: InvoiceRow): number => {
    const replaced = invoices.find(({ id }) => id === invoice.replaces_id)
    return replaced ? drawnAt(replaced) : +invoice.issued_at
  }
  // A last invoice that was voided with no successor has forgiven its usage.
  const stands = ({ id, kind, status, withdrawn_at }: InvoiceRow) =>
    kind === 'usage'
      ? !invoices.some((it) => it.replaces_id === id && it.kind === kind)
      : status !== 'void' && !withdrawn_at
  // One that goes out ahead leaves the usage of the period that is running.
  const closedBy = (invoice: InvoiceRow, at: number) =>
    invoice.period_start && at < +invoice.period_start
      ? (history.periodAt(+invoice.period_start - 1, at + 1)?.start ?? 0)
      : (invoice.period_start?.getTime() ?? Infinity)
  return invoices
    .filter((invoice) => (invoice.kind === 'period' || invoice.kind === 'usage') && stands(invoice))
    .map((invoice) => ({ invoice, at: drawnAt(invoice), before: closedBy(invoice, drawnAt(invoice)) }))
}

/** The first total of which the invoices so far have not billed exactly the price, if there is one. */
function misbilled(world: World, books: Books, row: SubscriptionRow, at: number, before: number): string | undefined {
  const own = (it: { subscription_id: string }) => it.subscription_id === row.id
  const history = new History(world, books, row.id)
  const invoices = closingsOf(books.invoices.filter(own), history).flatMap((it) => (it.at <= at ? it.invoice : []))
  const lines = invoices.flatMap((invoice) => invoice.lines)
  const events = books.usage_events.filter((it) => own(it) && +it.recorded_at < at)
  // A period that was invoiced owes its flat fees even with no event, unless the plan was left within a day.
  const begun = invoices.flatMap(({ period_start: start, issued_at, lines: [fee] }) => {
    const planId = `${start && history.planAt(+start, Math.max(+start, +issued_at) + 1)}`
    if (start && history.uncutStart(+start) < +start) return []
    // An upgrade that was paid late left the old plan's usage in the old plan's periods.
    if (fee?.kind === 'plan' && fee.description.split(' ')[0] !== planId) return []
    if (start && history.planAt(+start + DAY_MS - 1, at + 1) !== planId) return []
    const tariffs = (world.setting.meteredPlans.includes(planId) && TARIFFS[planId]) || []
    return tariffs.map(({ meter }) => ({ planId, meter: meter.key, periodStart: `${start?.toISOString()}` }))
  })
  for (const total of [...events.map(totalOf), ...begun, ...lines.flatMap(({ usage }) => usage ?? [])]) {
    const name = nameOf(total)
    const counted = events.filter((event) => nameOf(totalOf(event)) === name)
    const isOwed = Date.parse(total.periodStart) < before && !isOutranked(total, events)
    const cost = isOwed ? costOf(row, total, counted) : 0
    const billed = sumOf(lines, ({ usage, listAmount }) => (usage && nameOf(usage) === name ? listAmount : 0))
    if (billed !== cost) return `${billed} was billed for ${name}, which costs ${cost}`
  }
}

/** After each renewal, and after the end, the invoices add up to the price of the usage that had come by then. */
export const checkUsageIsBilled: Check = (world, books) => {
  for (const row of books.subscriptions.filter(({ id }) => id !== YEARLY)) {
    const closings = closingsOf(
      books.invoices.filter((it) => it.subscription_id === row.id),
      new History(world, books, row.id),
    )
    const moments = closings.map(({ invoice, at, before }) => ({ name: `With ${invoice.id}`, at, before }))
    if (row.status === 'ended') moments.push({ name: 'After the end', at: world.now + 1, before: Infinity })
    for (const { name, at, before } of moments) {
      const problem = misbilled(world, books, row, at, before)
      if (!problem) continue
      world.violate(CHECK, row.id, `${name}, ${problem}`)
      break
    }
  }
}
