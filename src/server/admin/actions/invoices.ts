import { isCarrierId } from '../../../billing/input/one-off-ids.js'
import type { Invoice } from '../../../billing/invoices/queries.js'
import { money } from '../../ui/format.js'
import { askAmount, REASON } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionsOn, done, type Place } from './action.js'
import { askService, serviceIn } from './ask-service.js'
import { askReference, recordTransfer } from './transfers.js'

export async function loadInvoice({ billing }: Visit, id: string): Promise<[Invoice, Place]> {
  const invoice = await billing.invoices.get(id)
  const { number, buyer, customerId, subscriptionId } = invoice
  const name = `Invoice ${number} of ${buyer.name ?? buyer.email}`
  return [invoice, { name, page: pathOf('invoices', id), customerId, subscriptionId }]
}

const isOpen = ({ status }: Invoice) => status === 'open'
const isCombined = ({ parts }: Invoice) => parts.length > 1
/** A combined invoice's credit notes may all be for parts that are closed. */
const isUncredited = (invoice: Invoice) => isOpen(invoice) && (invoice.amountCredited === 0 || isCombined(invoice))

async function askOpenPart({ parts, currency }: Invoice, { engine }: Visit) {
  const open = parts.filter(({ status }) => status === 'open')
  const services = open.map(({ subscriptionId, amountDue }) => ({
    subscriptionId,
    note: `${money(amountDue, currency)} due`,
  }))
  return [...(await askService(engine, 'All that is open', services)), REASON]
}

export const onInvoice = actionsOn('invoices', 'support', loadInvoice, {
  recordPayment: {
    title: 'Record payment',
    offered: ({ status }) => status === 'open' || status === 'uncollectible',
    about: () => 'For money that came by transfer or in cash. Nothing is charged.',
    previewed: true,
    ask: async ({ amountDue, currency, customerId }, { engine }, answers) => [
      askAmount(amountDue, currency),
      ...(await askReference(engine, customerId, answers)),
    ],
    act: ({ id, customerId, currency }, submission) =>
      recordTransfer({ invoiceId: id, customerId, amount: submission.form.money('amount', currency) }, submission),
  },
  creditNote: {
    title: 'Issue credit note',
    offered: ({ status, total, amountCredited }) => status !== 'void' && total > amountCredited,
    about: () =>
      'Lowers what the invoice claims, tax included. What was paid becomes credit. To pay it back, refund instead.',
    previewed: true,
    async ask(invoice, { engine }) {
      const { parts, total, amountCredited, currency } = invoice
      const amount = askAmount(total - amountCredited, currency)
      if (!isCombined(invoice)) return [amount, REASON]
      const services = parts.map(({ subscriptionId, total }) => ({ subscriptionId, note: money(total, currency) }))
      return [
        ...(await askService(engine, 'All services, in proportion', services)),
        { ...amount, value: null, required: false, hint: 'Left blank: all that is not yet credited.' },
        REASON,
      ]
    },
    act(invoice, { billing, form }) {
      const amount =
        isCombined(invoice) && !form.optional('amount') ? undefined : form.money('amount', invoice.currency)
      return billing.creditNotes.create({ invoiceId: invoice.id, amount, ...serviceIn(form), ...form.reason })
    },
    message: 'The credit note is issued',
  },
  reissue: {
    title: 'Reissue',
    offered: isUncredited,
    about: (invoice) =>
      `${isCombined(invoice) ? 'Takes back what is open of' : 'Voids'} the invoice and issues a new one, with the present price and the customer's present details.`,
    previewed: true,
    ask: () => [REASON],
    async act({ id }, { billing, form }) {
      const successor = await billing.invoices.reissue(id, form.reason)
      return done({ message: 'This is the new invoice', to: pathOf('invoices', successor.id) })
    },
  },
  writeOff: {
    title: 'Write off',
    offered: isOpen,
    about: ({ subscriptionId }) =>
      isCarrierId(subscriptionId)
        ? 'Gives up on the debt. The invoice can still be paid.'
        : 'Gives up on the debt. The period counts as done, the service comes back, and the invoice can still be paid.',
    previewed: true,
    dangerous: true,
    ask: askOpenPart,
    async act({ id }, { billing, form }) {
      await billing.invoices.writeOff(id, { ...serviceIn(form), ...form.reason })
      return form.optional('subscriptionId') && done({ message: 'That part of the invoice is written off' })
    },
    message: 'The invoice is written off',
  },
  void: {
    title: 'Void',
    offered: isUncredited,
    about: (invoice) =>
      `Cancels the invoice for good${invoice.kind === 'period' ? ', and waives its period' : ''}.` +
      (isCombined(invoice) ? ' If other services stay on it, a credit note takes the cancelled ones off.' : ''),
    previewed: true,
    dangerous: true,
    ask: askOpenPart,
    async act({ id }, { billing, form }) {
      const { status } = await billing.invoices.void(id, { ...serviceIn(form), ...form.reason })
      return status !== 'void' && done({ message: 'A credit note has taken that off the invoice' })
    },
    message: 'The invoice is void',
  },
})
