import { isCarrierId } from '../../../billing/input/one-off-ids.js'
import type { Invoice } from '../../../billing/invoices/queries.js'
import { MAX_LINES } from '../../../billing/one-off/create.js'
import type { Duecycle } from '../../../duecycle.js'
import { DuecycleError } from '../../../errors.js'
import type { Answers, Question } from '../../ui/questions.js'
import { pathOf } from '../visit.js'
import { actionsOn, done } from './action.js'
import { loadCustomer } from './customers.js'
import { loadInvoice } from './invoices.js'

const BLANK_LINES = 4

const COLLECTIONS = {
  '': 'The default payment method, if there is one',
  invoice: 'By transfer or in the portal',
}
const PRICES = { net: 'Tax is added to them', gross: 'They include tax' }

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1)

const usedLines = (form: Answers) =>
  upTo(MAX_LINES).filter((n) => form.text(`description${n}`) || form.text(`price${n}`))

function askLine(n: number): Question[] {
  const row = `Line ${n}`
  return [
    { row, name: `description${n}`, label: `Item ${n}`, required: n === 1, refusesCards: true },
    { row, name: `quantity${n}`, label: `Quantity ${n}`, type: 'number', value: 1 },
    { row, name: `price${n}`, label: `Price ${n}`, required: n === 1 },
  ]
}

function lineIn(form: Answers, n: number, currency: string) {
  const quantity = form.number(`quantity${n}`)
  if (quantity === 0) throw new DuecycleError('invalid_input', `quantity${n}: must be at least 1`)
  return { description: form.required(`description${n}`), quantity, unitAmount: form.money(`price${n}`, currency) }
}

function termsIn(form: Answers): string | undefined {
  const days = form.number('paymentTerms')
  return days === undefined ? undefined : `P${days}D`
}

async function outcomeOf(billing: Duecycle, { id, number, status }: Invoice, verb: string) {
  const to = pathOf('invoices', id)
  const [charge] = (await billing.charges.list({ invoiceId: id, order: 'newest', limit: 1 })).data
  const message = `Invoice ${number} is ${verb}`
  if (status === 'paid') return done({ to, message: `${message} and paid` })
  if (!charge) return done({ to, message })
  const result = charge.status === 'failed' ? `was declined: ${charge.message}` : 'has not gone through yet'
  return done({ to, isWarning: true, message: `Invoice ${number} is open. Its charge ${result}` })
}

export const onOneOff = actionsOn('invoices', 'support', loadInvoice, {
  retry: {
    title: 'Charge now',
    offered: ({ status, subscriptionId }) => status === 'open' && isCarrierId(subscriptionId),
    about: () => "Charges the customer's default payment method now. A decline counts as one of the invoice's retries.",
    previewed: true,
    act: async ({ id }, { billing }) => outcomeOf(billing, await billing.invoices.retryNow(id), 'charged'),
  },
})

export const { invoice: newInvoice } = actionsOn('customers', 'support', loadCustomer, {
  invoice: {
    title: 'Create invoice',
    about: () => 'For work or goods that belong to no subscription. Left unpaid, it is chased and suspends nothing.',
    previewed: true,
    async ask({ id }, { billing }, answers) {
      const [latest] = (await billing.invoices.list({ customerId: id, order: 'newest', limit: 1 })).data
      const lines = Math.min(MAX_LINES, (usedLines(answers).at(-1) ?? 0) + BLANK_LINES)
      return [
        { name: 'currency', label: 'Currency', required: true, value: latest?.currency },
        ...upTo(lines).flatMap(askLine),
        {
          name: 'prices',
          label: 'Prices',
          choices: Object.entries(PRICES),
          hint: 'Each is for one unit, and a negative one is a discount. For more lines, go back from the preview.',
        },
        { name: 'collection', label: 'Paid with', choices: Object.entries(COLLECTIONS) },
        {
          name: 'paymentTerms',
          label: 'Days to pay',
          type: 'number',
          hint: 'For an invoice that is not charged. Left blank: your usual terms.',
        },
      ]
    },
    foresee: ({ defaultPaymentMethodId }, _, form) =>
      defaultPaymentMethodId && !form.text('collection')
        ? []
        : ['Nothing is charged. The customer pays what is due by transfer or in the portal.'],
    async act({ id: customerId }, { billing, form }) {
      const currency = form.required('currency')
      const invoice = await billing.invoices.create({
        customerId,
        currency,
        lines: usedLines(form).map((n) => lineIn(form, n, currency)),
        taxInclusive: form.text('prices') === 'gross',
        collection: form.text<'invoice' | ''>('collection') || undefined,
        paymentTerms: termsIn(form),
      })
      return outcomeOf(billing, invoice, 'issued')
    },
  },
})
