import { sumOf } from '../../../calc/money.js'
import { DAY_MS } from '../../../calc/time.js'
import type { InvoiceRow } from '../../../db/rows/invoices.js'
import type { Line } from '../../../db/rows/lines.js'
import { OPTION_NAME } from '../parts/orders.js'
import { type Books, type Check, tookEffect } from './books.js'

const CHECK = 'each day billed once'

/** Oldest first. */
export const movesOf = ({ events }: Books, id: string) =>
  events.filter((it) => it.type === 'subscription.rescheduled' && it.subscription_id === id)

function beginsDay(time: Date, day: number, timeZone: string): boolean {
  const dayAt = (ms: number) => Number(new Date(ms).toLocaleDateString('en', { timeZone, day: 'numeric' }))
  const isLastOfMonth = dayAt(+time + 1.5 * DAY_MS) === 1
  return dayAt(+time - 1) !== dayAt(+time) && (dayAt(+time) === day || (dayAt(+time) < day && isLastOfMonth))
}

/** Until staff move it, each month of a subscription that came after the billing day ends as that day begins. */
export const checkBillingDayIsKept: Check = (world, books) => {
  for (const { id, customer_id, created_at, time_zone } of books.subscriptions) {
    const chosen = world.diary.billingDays.get(customer_id)
    if (!chosen || +created_at <= chosen.confirmedAt || movesOf(books, id).length > 0) continue
    for (const { subscription_id, period_end: end, lines } of books.invoices) {
      const isMonthly = /^(basic|pro)\b/.test(lines.find(({ kind }) => kind === 'plan')?.description ?? '')
      const isCut = world.diary.endDates.get(id)?.includes(Number(end))
      if (subscription_id !== id || !end || !isMonthly || isCut || beginsDay(end, chosen.day, time_zone)) continue
      world.violate(CHECK, id, `A period ends at ${end.toISOString()}, and the billing day is ${chosen.day}`)
    }
  }
}

/** A product's option is prorated too, and is no seat. */
const isTime = ({ kind, description }: Line) =>
  kind === 'plan' || (kind === 'proration' && !description.includes(OPTION_NAME))
const covers = (line: Line, time: number) =>
  isTime(line) && Date.parse(`${line.periodStart}`) <= time && time < Date.parse(`${line.periodEnd}`)
const unitsOf = ({ quantity, amount }: Line) => Math.sign(amount) * Number(quantity)

/** The signed units of each of an invoice's lines for that time. */
export const unitsAt = ({ lines }: InvoiceRow, time: number) => lines.filter((line) => covers(line, time)).map(unitsOf)

/** Oldest first. Null if some has gone back by another way or was never charged, which is not credited in whole units. */
export function salesInUnits({ invoices }: Books, id: string): InvoiceRow[] | null {
  const own = invoices.filter((it) => it.subscription_id === id && !it.withdrawn_at).sort((a, b) => a.number - b.number)
  const isFree = (line: Line) => isTime(line) && line.amount === 0 && line.periodStart !== line.periodEnd
  const isLost = ({ amount_credited, status, change }: InvoiceRow) =>
    amount_credited > 0 || status === 'uncollectible' || (status === 'void' && change?.applied)
  const builtOnWithdrawn = ({ change }: InvoiceRow) =>
    invoices.some((it) => it.id === change?.prepaid?.invoiceId && it.withdrawn_at)
  if (own.some((it) => isLost(it) || builtOnWithdrawn(it) || it.lines.some(isFree))) return null
  return own.filter((it) => (it.kind === 'upgrade' ? tookEffect(it) : it.status !== 'void'))
}

/** The middle of each stretch between the lines' dates. A short one may have been rounded to nothing. */
export function daysOn(invoices: InvoiceRow[]): number[] {
  const lines = invoices.flatMap((it) => it.lines.filter(isTime))
  const dates = lines.flatMap((it) => [it.periodStart, it.periodEnd].map((date) => Date.parse(`${date}`)))
  dates.sort((a, b) => a - b)
  return dates.flatMap((date, index) => ((dates[index + 1] ?? date) - date > DAY_MS ? date + DAY_MS / 2 : []))
}

/**
 * Counts units on the invoices of a moved subscription, as a customer would with a calendar: once charges and credits
 * are netted, each day is paid for as the last invoice for it says, and none between two renewals is left out.
 */
export const checkMovedDaysAreBilledOnce: Check = (world, books) => {
  for (const { id } of books.subscriptions) {
    if (movesOf(books, id).length === 0 || world.diary.movedWithoutProration.has(id)) continue
    const sales = world.diary.changedUnpaid.has(id) ? null : salesInUnits(books, id)
    if (!sales) continue
    const lastStart = Math.max(...sales.map(({ kind, period_start }) => (kind === 'period' ? Number(period_start) : 0)))
    for (const time of daysOn(sales)) {
      const units = sales.map((sale) => unitsAt(sale, time))
      const net = sumOf(units.flat(), Number)
      const stated = sumOf(units.findLast((some) => some.length > 0) ?? [], (count) => Math.max(0, count))
      const isWaived = books.waivers.some((it) => it.subscription_id === id && +it.period_end > time)
      if (net === stated && (net > 0 || time > lastStart || isWaived)) continue
      world.violate(CHECK, id, `${net} units are billed for ${new Date(time).toISOString()}, and last ${stated}`)
      break
    }
  }
}
