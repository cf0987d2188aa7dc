import { DAY_MS, HOUR_MS, utcDay } from '../../../calc/time.js'
import type { Scratch } from '../stage/scratch.js'
import type { World } from '../world.js'
import type { Part, Subject } from './part.js'
import { payByTransfer, unpaidInvoice } from './payments.js'

const daysAgo = ({ now, random }: World) => utcDay(now - random.between(1, 40) * DAY_MS)

/** What an invoice claims is booked on it although no such money came, and reversed when somebody notices. */
async function bookByMistake(world: World, { id }: Subject): Promise<void> {
  const { diary, random, setting } = world
  // After a restore the staff would enter the mistake again.
  const invoice = setting.backupAgeMs === null && (await unpaidInvoice(world, id))
  if (!invoice) return
  const { customer_id: customerId, currency } = invoice
  const amount = Math.ceil(invoice.amount_due * random.pick([0.4, 1, 1, 2.5]))
  const money = { reference: `transfer-${diary.transfers.length + 1}`, amount, customerId, currency }
  const transfer = { ...money, clears: null, isReversed: false }
  diary.transfers.push(transfer)
  const given = {
    invoiceId: random.pick([invoice.id, undefined]),
    receivedAt: random.pick([daysAgo(world), undefined]),
  }
  const payment = await world.insist(
    id,
    `staff book ${JSON.stringify({ ...money, ...given })} by mistake`,
    ({ payments }) => payments.record({ ...money, ...given }),
  )
  await world.scheduler.sleep(random.span(HOUR_MS, 35 * DAY_MS))
  if (!payment || world.calm) return
  // What the customer paid on top of the mistake no longer clears their invoice.
  for (const other of diary.transfers) if (other.customerId === customerId) other.clears = null
  const request = { reason: 'Not theirs', backdate: random.chance(0.5) }
  const reversed = await world.insist(id, `staff reverse ${money.reference}`, ({ payments }) =>
    payments.reverse(payment.id, request),
  )
  transfer.isReversed = reversed !== null
}

export async function balancesBefore(scratch: Scratch, time: string): Promise<string> {
  const totals = await scratch.rows(
    'select currency, debit, credit, sum(amount)::bigint from ledger where at < $1 group by 1, 2, 3 order by 1, 2, 3',
    [time],
  )
  return JSON.stringify(totals)
}

async function closeLastMonth(world: World, { id }: Subject): Promise<void> {
  if (world.setting.backupAgeMs !== null) return
  const month = new Date(new Date(world.now).setUTCDate(0)).toISOString().slice(0, 7)
  const closed = await world.insist(id, `staff close ${month}`, ({ books }) => books.close(month))
  if (!closed) return
  const balances = await world.look((scratch) => balancesBefore(scratch, closed.endsAt))
  world.diary.closedMonths.push({ endsAt: closed.endsAt, balances })
}

export const bookkeeping: Part = {
  actions: {
    'enter a transfer late': (world, subject) =>
      payByTransfer(world, subject, world.random.pick([0.4, 1, 1, 1.5]), { receivedAt: daysAgo(world) }),
    'pay a little short': (world, subject) =>
      payByTransfer(world, subject, 1, { shortBy: world.setting.policy.dunning?.tolerance?.EUR ?? 0 }),
    'book a transfer by mistake': bookByMistake,
    'close the books': closeLastMonth,
  },
}
