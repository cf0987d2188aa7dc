import type { z } from 'zod'
import type { paymentInput } from '../../../billing/charges/manual-payments.js'
import type { Engine } from '../../../billing/engine/engine.js'
import { Duecycle } from '../../../duecycle.js'
import { DuecycleError } from '../../../errors.js'
import { checkedBy } from '../../../support/staff/checks.js'
import { type EarlierPayment, paymentsWithReference, repeatsOf } from '../../../support/staff/repeats.js'
import { day, money } from '../../ui/format.js'
import type { Answers, Question } from '../../ui/questions.js'
import { type Done, done, type Submission } from './action.js'

const REFERENCE: Question = { name: 'reference', label: 'Reference', hint: "Such as the bank's.", required: true }
const ARRIVAL: Question[] = [
  { name: 'receivedAt', label: 'Arrived on', type: 'date', hint: "The day on the bank's statement. Empty: today." },
  { name: 'account', label: 'Into your account', hint: 'Optional. Its IBAN or your name for it.' },
]
const MOST_SHOWN = 3

/** Under a reference that the customer already has, staff must say that more money came. */
export async function askReference(engine: Engine, customerId: string, answers: Answers): Promise<Question[]> {
  const [latest] = await paymentsWithReference(engine, customerId, answers.text('reference'))
  if (!latest) return [REFERENCE, ...ARRIVAL]
  // The yes names the payment that was shown, so it does not cover one that a colleague records meanwhile.
  const choices = [['', 'No: record nothing'] as const, [latest.id, 'Yes: record this as well'] as const]
  const hint = 'Also say yes for a further part of one transfer that you split between invoices.'
  return [REFERENCE, { name: 'after', label: 'Is this another transfer?', choices, hint }, ...ARRIVAL]
}

function describe({ amount, currency, receivedAt, timeZone, invoiceNumbers }: EarlierPayment): string {
  const paid = invoiceNumbers.length > 0 ? `, for ${invoiceNumbers.join(' and ')}` : ''
  return `${money(amount, currency)} on ${day(receivedAt, timeZone)}${paid}`
}

export function describeEarlierPayments(all: EarlierPayment[]): string {
  const more = all.length > MOST_SHOWN ? `; and ${all.length - MOST_SHOWN} more` : ''
  return all.slice(0, MOST_SHOWN).map(describe).join('; ') + more
}

async function refuseRepeat(engine: Engine, customerId: string, form: Answers): Promise<EarlierPayment[]> {
  const earlier = await paymentsWithReference(engine, customerId, form.text('reference'))
  if (earlier.length === 0 || earlier[0]?.id === form.text('after')) return earlier
  const shown = describeEarlierPayments(earlier)
  throw new DuecycleError('reference_conflict', `Nothing was recorded. This reference is already booked: ${shown}.`)
}

type Transfer = Pick<z.input<typeof paymentInput>, 'invoiceId' | 'orderId' | 'amount' | 'currency'> & {
  customerId: string
}

/** Booked under the id that it came with, a repeat leaves the attention list, and cannot be booked again. */
async function waitingRepeat(
  engine: Engine,
  earlier: EarlierPayment[],
  { amount }: Transfer,
): Promise<string | undefined> {
  for (const payment of earlier) {
    const [repeat] = payment.amount === amount ? await repeatsOf(engine, payment.id) : []
    if (repeat) return repeat.id
  }
}

export async function recordTransfer(transfer: Transfer, { engine, form }: Submission): Promise<Done> {
  const check = (reader: Engine) => refuseRepeat(reader, transfer.customerId, form)
  const earlier = await check(engine)
  const id = (await waitingRepeat(engine, earlier, transfer)) ?? engine.runtime.newId()
  const { amount, currency, surplus, receivedAt, bookedAt } = await Duecycle.over(
    checkedBy(engine, check),
  ).payments.record({
    ...transfer,
    ...(earlier.length > 0 && { id, distinct: true }),
    reference: form.text('reference'),
    receivedAt: form.optional('receivedAt'),
    account: form.optional('account'),
  })
  const left = surplus > 0 ? `. ${money(surplus, currency)} of it is left over` : ''
  const late = bookedAt === receivedAt ? '' : '. It keeps its date, but the books could take it only later'
  return done({ message: `The payment is recorded: ${money(amount, currency)}${left}${late}` })
}
