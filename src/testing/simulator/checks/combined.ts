import type { InvoiceRow } from '../../../db/rows/invoices.js'
import type { ChargeRow } from '../../../db/rows/money.js'
import type { World } from '../world.js'
import { type Books, type Check, enteredAt } from './books.js'

// These do not work out who belongs in a group. They ask that what was together stays so, until something happens to it.

const CHECK = 'billed together'

/** What comes of being billed, paying late or paying at all. Any other event may be a reason to part. */
const ROUTINE =
  /^(invoice\.|charge\.|payment\.|credit_note\.|refund\.|service\.|entitlements\.|hold\.|subscription\.(created|activated|renewed|past_due|recovered))/

const isFor = (charge: ChargeRow, test: (part: { invoiceId: string; subscriptionId: string }) => boolean) =>
  (charge.parts ?? [{ invoiceId: charge.invoice_id, subscriptionId: charge.subscription_id }]).some(test)
const wasOpen = (invoice: InvoiceRow, at: Date) =>
  invoice.issued_at < at && !(invoice.closed_at && invoice.closed_at <= at)

/** Since those two invoices, nothing has happened to either subscription but a new card for both. */
function haveFaredAlike({ events }: Books, pair: InvoiceRow[], until: Date): boolean {
  const [one, other] = pair.map(({ subscription_id: id, issued_at }) =>
    events
      .filter((it) => it.subscription_id === id && it.at >= issued_at && it.at <= until && !ROUTINE.test(it.type))
      .map(({ at, data }) => (`${data.fields}` === 'instrumentId' ? +at : id))
      .join(),
  )
  return one === other
}

/** Those who pay by invoice share one whatever their cards, so a card may have differed since before it. */
function mayHaveOtherCards({ events, subscriptions }: Books, pair: InvoiceRow[], until: Date): boolean {
  const [one, other] = pair.map(({ subscription_id: id }) =>
    events
      .filter((it) => it.subscription_id === id && it.at <= until && `${it.data.fields}` === 'instrumentId')
      .map(({ at }) => +at)
      .join(),
  )
  return one !== other && subscriptions.some((it) => it.id === pair[0]?.subscription_id && it.collection === 'invoice')
}

/** It had no other debt, and no charge under way. */
function wasFree({ invoices, charges }: Books, invoice: InvoiceRow, at: Date): boolean {
  const id = invoice.subscription_id
  const owes = invoices.some((it) => it.subscription_id === id && it !== invoice && wasOpen(it, at))
  const underWay = charges.filter((it) => it.first_sent_at < at && !(it.resolved_at && it.resolved_at <= at))
  return !owes && !underWay.some((charge) => isFor(charge, (part) => part.subscriptionId === id))
}

function renewalsOf({ diary }: World, { invoices }: Books) {
  return diary.members.flatMap((id) => {
    const own = invoices.filter((it) => it.subscription_id === id && it.kind === 'period')
    return own.slice(1).map((invoice, index) => ({ invoice, last: own[index] as InvoiceRow, isFirst: index === 0 }))
  })
}

/** Services that were ordered together, or shared their last invoice, share the next if it is for the same day. */
const checkInvoicesStayTogether: Check = (world, books) => {
  const dayOf = ({ subscription_id, period_start }: InvoiceRow) =>
    period_start?.toLocaleDateString('en', {
      timeZone: books.subscriptions.find((it) => it.id === subscription_id)?.time_zone,
    })
  const hadBegun = (last: InvoiceRow, at: Date) =>
    books.events.some(
      (it) =>
        it.subscription_id === last.subscription_id &&
        /^subscription\.(renewed|activated)/.test(it.type) &&
        it.at >= last.issued_at &&
        it.at < at,
    )
  const renewals = renewalsOf(world, books).filter(({ invoice, last }) => !invoice.replaces_id && !last.withdrawn_at)
  // A forgotten charge gets the invoice that it was for, whoever else the restored books would have put on it.
  const isRebuilt = ({ id, issued_at }: InvoiceRow) =>
    books.events.some(
      (it) =>
        it.data.invoiceId === id &&
        +it.at === +issued_at &&
        it.reason === 'The gateway has it, and the database did not',
    )
  for (const first of renewals.filter(({ invoice }) => !isRebuilt(invoice))) {
    for (const second of renewals) {
      const [{ number, currency, issued_at: at }, later] = [first.invoice, second.invoice]
      const wereTogether = first.last.number === second.last.number || (first.isFirst && second.isFirst)
      if (!wereTogether || later.number <= number || later.currency !== currency) continue
      const wereReady = [first, second].every((it) => hadBegun(it.last, at) && wasFree(books, it.invoice, at))
      if (dayOf(first.invoice) !== dayOf(later) || !wereReady || !haveFaredAlike(books, [first.last, second.last], at))
        continue
      world.violate(CHECK, later.subscription_id, `${later.id} was left off ${first.invoice.id} for no reason`)
    }
  }
}

/** Parts of one invoice that have been in the same charges so far are in the next one too. */
const checkChargesStayTogether: Check = (world, books) => {
  for (const charge of books.charges.filter((it) => it.parts && !it.checkout && it.statement)) {
    const at = charge.first_sent_at
    const first = books.invoices.find(({ id }) => id === charge.invoice_id) as InvoiceRow
    const chargesOf = ({ id }: InvoiceRow) =>
      books.charges
        .filter((it) => it.first_sent_at < at && isFor(it, (part) => part.invoiceId === id))
        .map((it) => it.id)
    for (const other of books.invoices.filter((it) => it.number === first.number && it.kind === 'period')) {
      const isOwed = !(other.closed_at && other.closed_at <= at) && !wasWrittenOff(books, other)
      if (!isOwed || isFor(charge, (part) => part.invoiceId === other.id)) continue
      const isAlike = `${chargesOf(first)}` === `${chargesOf(other)}` && haveFaredAlike(books, [first, other], at)
      if (!isAlike || !wasFree(books, other, at) || mayHaveOtherCards(books, [first, other], at)) continue
      world.violate(CHECK, other.subscription_id, `${other.id} was left out of the charge ${charge.id} for no reason`)
    }
  }
}

/** Money that comes afterwards closes it a second time, which hides when it stopped being owed. */
const wasWrittenOff = ({ writeOffs }: Books, { id }: InvoiceRow) => writeOffs.some((it) => it.invoice_id === id)

const wasReopened = ({ events }: Books, { document_id }: InvoiceRow) =>
  events.some(({ type, data }) => type === 'invoice.reopened' && data.invoiceId === document_id)

/** A payment that falls short keeps as many services as it can: it leaves at most one half paid, and no domain waiting. */
const checkShortPaymentsCoverWholeParts: Check = (world, books) => {
  const isDomain = (part: InvoiceRow) => books.subscriptions.some((it) => it.id === part.subscription_id && it.domain)
  for (const payment of books.payments) {
    const { id, invoice_id, connector } = payment
    const parts = books.invoices.filter(
      (it) => invoice_id && it.document_id === invoice_id && !wasWrittenOff(books, it) && !wasReopened(books, it),
    )
    const paid = parts.filter((part) =>
      books.allocations.some((it) => it.payment_id === id && it.invoice_id === part.id),
    )
    const left = parts.filter((part) => wasOpen(part, enteredAt(payment)))
    const skipsDomain = !connector && left.some(isDomain) && paid.some((part) => !isDomain(part))
    if (!skipsDomain && paid.filter((part) => left.includes(part)).length <= 1) continue
    world.violate(
      'whoever paid is served',
      left[0]?.subscription_id ?? null,
      `${id} did not cover whole parts, domains first`,
    )
  }
}

export const COMBINED_CHECKS = [checkInvoicesStayTogether, checkChargesStayTogether, checkShortPaymentsCoverWholeParts]
