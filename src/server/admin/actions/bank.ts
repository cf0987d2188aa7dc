import type { BankTransaction } from '../../../billing/bank/queries.js'
import { DuecycleError } from '../../../errors.js'
import { namesIn } from '../../../support/search/names.js'
import { search } from '../../../support/search/search.js'
import { day, money } from '../../ui/format.js'
import type { Choice } from '../../ui/forms.js'
import { REASON } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionsOn, type Place, type Submission } from './action.js'

export type Suggestion = BankTransaction['suggestions'][number]

export function titleOfLine({ amount, currency, counterpartyName: name }: BankTransaction): string {
  return money(amount, currency) + (name ? ` ${amount > 0 ? 'from' : 'to'} ${name}` : '')
}

async function loadLine({ billing }: Visit, id: string): Promise<[BankTransaction, Place]> {
  const line = await billing.bankTransactions.get(id)
  return [line, { name: `${titleOfLine(line)} on ${day(line.bookedOn)}`, page: '/bank' }]
}

/** Names a suggestion in a form. */
export const keyOf = ({ paymentId, invoiceId, customerId }: Suggestion) =>
  paymentId ? `payment ${paymentId}` : invoiceId ? `invoice ${invoiceId}` : `customer ${customerId}`

export function inWords({ paymentId, invoiceNumber }: Suggestion, customer: string): string {
  if (paymentId) return `Link to the payment of ${customer}`
  return invoiceNumber ? `Pay ${invoiceNumber} of ${customer}` : `Book for ${customer}`
}

const isCredit = ({ status, amount, cause }: BankTransaction) =>
  status !== 'matched' && amount > 0 && cause !== 'returned'

async function targetOf({ engine, form }: Submission) {
  const text = form.required('target')
  const { invoices, customers, payments } = await search(engine, text)
  const named = customers.filter(({ id, email, name }) =>
    [id, email, name].some((it) => it?.toLowerCase() === text.toLowerCase()),
  )
  const [target, another] =
    {
      invoice: invoices.map(({ id }) => ({ invoiceId: id })),
      customer: named.map(({ id }) => ({ customerId: id })),
      payment: payments.map(({ id }) => ({ paymentId: id })),
    }[form.text('kind')] ?? []
  if (target && !another) return target
  throw new DuecycleError('invalid_input', `target: ${target ? 'fits more than one. Give its id' : 'was not found'}`)
}

const KINDS: Choice[] = [
  ['invoice', 'An invoice, by its number'],
  ['customer', 'A customer, by email, name or id'],
  ['payment', 'A payment that was recorded by hand, by its reference or id'],
]

export const onBankLine = actionsOn('bank', 'support', loadLine, {
  accept: {
    title: 'Accept a suggestion',
    offered: () => false,
    about: () => 'The money is booked on the day that it came. A link to a payment books nothing more.',
    async ask({ suggestions }, { engine }) {
      const names = await namesIn(engine, suggestions)
      const choices = suggestions.map((it): Choice => [keyOf(it), inWords(it, names.customer(it.customerId))])
      return [{ name: 'suggestion', label: 'Suggestion', choices }]
    },
    act({ id, suggestions }, { billing, form }) {
      const chosen = suggestions.find((it) => keyOf(it) === form.text('suggestion'))
      if (!chosen)
        throw new DuecycleError(
          'invalid_input',
          'Things have changed, and that is no longer suggested. Nothing was booked',
        )
      const { paymentId, invoiceId, customerId } = chosen
      return billing.bankTransactions.assign(
        id,
        paymentId ? { paymentId } : { customerId, invoiceId: invoiceId ?? undefined },
      )
    },
    message: 'The transfer is matched',
  },
  assign: {
    title: 'Assign',
    offered: isCredit,
    about: () => 'Money for a customer pays what they owe, and the rest stays on their account.',
    previewed: true,
    ask: () => [
      { name: 'kind', label: 'It belongs to', choices: KINDS },
      { name: 'target', label: 'Which one', required: true },
    ],
    async foresee({ suggestions }, { engine }, form) {
      const recorded = form.text('kind') === 'payment' ? [] : suggestions.filter(({ paymentId }) => paymentId)
      const names = await namesIn(engine, recorded)
      return recorded.map(
        (it) =>
          `A payment of ${names.customer(it.customerId)} was recorded by hand. If that is this money, it would be booked twice.`,
      )
    },
    act: async ({ id }, submission) => submission.billing.bankTransactions.assign(id, await targetOf(submission)),
    message: 'The transfer is matched',
    unchanged: 'The transfer was already matched in that way',
  },
  confirmReturn: {
    title: 'Confirm the return',
    offered: ({ status, amount, relatedId }) => status === 'unmatched' && amount < 0 && relatedId,
    about: () =>
      'The bank took the transfer back. If it was booked, its payment is reversed, and what that paid is owed again.',
    previewed: true,
    dangerous: true,
    act: ({ id }, { billing }) => billing.bankTransactions.confirmReturn(id),
    message: 'The return is booked',
    unchanged: 'The return was already booked',
  },
  ignore: {
    title: 'Ignore',
    offered: ({ status }) => status === 'unmatched',
    about: () =>
      "For money that is no customer's payment, or that is in the books already. It can still be assigned later.",
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.bankTransactions.ignore(id, form.reason),
    message: 'The transaction is ignored',
    unchanged: 'The transaction was already ignored',
  },
})
