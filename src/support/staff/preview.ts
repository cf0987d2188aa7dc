import type { Engine } from '../../billing/engine/engine.js'
import { hashOf } from '../../billing/input/hash.js'
import { documentNumber, getInvoiceRow, type Invoice, invoiceView } from '../../billing/invoices/queries.js'
import { asDocuments } from '../../billing/invoices/unwritten.js'
import { sumOf } from '../../calc/money.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { EventRow } from '../../db/tables.js'
import type { Transaction } from '../../db/transaction.js'
import { namesIn } from '../search/names.js'
import { PROSPECTS } from '../timeline/prospects.js'
import { eventContextsOf } from '../timeline/timeline.js'
import { sentence, type Wording } from '../timeline/wording.js'
import { beforeFirstCommit } from './checks.js'
import { type LaterBilling, laterBillingOf } from './later-billing.js'

export interface Preview {
  /** Those that would be issued. They have no number yet. */
  invoices: Invoice[]
  /** Those that would follow, for what an ending subscription has left. */
  lastInvoices: Invoice[]
  /** That of their subscription. */
  timeZone: string | undefined
  /** Sentences. */
  effects: string[]
  /** Sentences about what the billing runs then do. The confirmation is not bound to them, since usage goes on. */
  afterwards: string[]
  /** It would write no event: things already stand that way. */
  isIdle: boolean
  /** For `boundTo`. */
  digest: string
}

const OF_ONE_SERVICE = /^(subscription\.|service\.|invoice\.part_closed)/

/** The change would no longer do what its preview said, and was not made. */
export class PreviewOutdated extends Error {}

/** What a transaction is about to write. The digest leaves out what differs each time, such as new ids. */
function planOf(tx: Transaction) {
  const invoices = asDocuments(tx.inserted('invoices') as InvoiceRow[]).map(invoiceView)
  const events = tx.inserted('events').filter(({ type }) => Object.hasOwn(PROSPECTS, type))
  const entries = tx.inserted('ledger')
  const oldInvoice = (id: unknown) => (invoices.some((invoice) => invoice.id === id) ? null : id)
  const digest = hashOf([
    invoices.map(({ lines }) => lines.map(({ description, amount }) => [description, amount])),
    events.map(({ type, data }) => [type, data.amount, data.endsAt, data.startsAt, oldInvoice(data.invoiceId)]),
    entries.map(({ debit, credit, amount, currency }) => [debit, credit, amount, currency]),
  ])
  const newTimeZone = tx.inserted('subscriptions')[0]?.time_zone
  const allEvents = [...tx.inserted('events')]
  return { invoices, events: events as EventRow[], allEvents, entries: [...entries], digest, newTimeZone }
}
type Plan = ReturnType<typeof planOf>

class TriedOut extends Error {
  readonly plan: Plan
  readonly laterBilling: LaterBilling

  constructor(plan: Plan, laterBilling: LaterBilling) {
    super('Only tried out')
    this.plan = plan
    this.laterBilling = laterBilling
  }
}

/**
 * Takes a change as far as its first commit and rolls it back there, so before any gateway is called.
 * It throws the refusal that the change would get.
 */
export async function tryOut(
  engine: Engine,
  change: (engine: Engine) => Promise<unknown>,
  words: Wording,
): Promise<Preview> {
  const stop = async (tx: Transaction) => {
    const plan = planOf(tx)
    await tx.flush()
    throw new TriedOut(plan, await laterBillingOf(engine, tx, { ...plan, events: plan.allEvents }, words))
  }
  const ending = await change(beforeFirstCommit({ ...engine, isTryOut: true }, stop)).then(
    () => new Error('A change that commits nothing cannot be tried out'),
    (error) => error,
  )
  if (!(ending instanceof TriedOut)) throw ending

  const { invoices, entries, digest, newTimeZone } = ending.plan
  const events = ending.plan.events.map((event) => ({ ...event, subscriptionId: event.subscription_id }))
  const contextOf = await eventContextsOf(engine, events, words)
  const ofServices = events.filter(({ type }) => OF_ONE_SERVICE.test(type))
  const namesServices = ofServices.some(
    ({ type, subscriptionId }) => type === 'invoice.part_closed' || subscriptionId !== ofServices[0]?.subscriptionId,
  )
  const effects = events.flatMap((event) => {
    const context = contextOf(event)
    const theInvoice = context.invoice ? context.theInvoice : 'the new invoice'
    const effect = PROSPECTS[event.type as keyof typeof PROSPECTS]?.({ ...context, theInvoice })
    if (!effect) return []
    return namesServices && OF_ONE_SERVICE.test(event.type) ? `${context.subscription}: ${effect}` : effect
  })
  const { lastInvoices, sentences } = ending.laterBilling
  const shown = [...invoices, ...lastInvoices]
  const timeZone = newTimeZone ?? (await namesIn(engine, shown)).timeZone(shown[0] ?? {})
  const shares = await sharesOfPayment(engine, entries, words)
  return {
    invoices,
    lastInvoices,
    afterwards: sentences.map(sentence),
    isIdle: ending.plan.allEvents.length === 0,
    timeZone,
    digest,
    effects: [...effects, ...shares, ...changeOfCredit(entries, words)].map(sentence),
  }
}

/** Which invoices a payment goes to. No event tells of one that it pays only in part. */
async function sharesOfPayment(engine: Engine, entries: Plan['entries'], { money }: Wording): Promise<string[]> {
  const paid = entries.filter(({ kind, invoice_id }) => kind === 'payment' && invoice_id)
  const shares = new Map<string, number>()
  for (const { invoice_id: id, amount } of paid) {
    const number = documentNumber(await getInvoiceRow(engine.db.sql, id as string))
    shares.set(number, (shares.get(number) ?? 0) + amount)
  }
  const currency = paid[0]?.currency as string
  return [...shares].map(([number, amount]) => `Invoice ${number} gets ${money(amount, currency)} of the payment`)
}

function changeOfCredit(entries: Plan['entries'], { money }: Wording): string[] {
  const on = (side: 'debit' | 'credit') =>
    sumOf(entries, (entry) => (entry[side] === 'customer_balance' ? entry.amount : 0))
  const change = on('credit') - on('debit')
  const currency = entries[0]?.currency
  if (!currency || change === 0) return []
  return [`The customer's credit ${change > 0 ? 'rises' : 'falls'} by ${money(Math.abs(change), currency)}`]
}

/** An engine whose first commit goes through only if it does what was previewed. The check is under the change's own locks. */
export function boundTo(engine: Engine, digest: string): Engine {
  return beforeFirstCommit(engine, async (tx) => {
    if (planOf(tx).digest !== digest) throw new PreviewOutdated()
  })
}
