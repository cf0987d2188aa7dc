import { requirePlacedAddress } from '../../../billing/catalog/tax-rates.js'
import { emailsIn } from '../../../billing/customers/billing-emails.js'
import type { Customer } from '../../../billing/customers/customers.js'
import type { Engine } from '../../../billing/engine/engine.js'
import { given } from '../../../billing/input/given.js'
import { Duecycle } from '../../../duecycle.js'
import { namesIn } from '../../../support/search/names.js'
import { languageName, moment } from '../../ui/format.js'
import type { Choice } from '../../ui/forms.js'
import { type Answers, type Question, REASON } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionAt, actionsOn, done, type Place } from './action.js'
import { offeredPlans, panelChoices } from './choices.js'
import { askCollection } from './collection.js'
import { CONTRACT_QUESTIONS, contractIn } from './contracts.js'
import { withOwnService } from './own-service.js'
import { askReference, recordTransfer } from './transfers.js'

const ADDRESS = {
  line1: 'Street',
  line2: 'Second line',
  postalCode: 'Postal code',
  city: 'City',
  region: 'Region',
  country: 'Country',
}
const TAX_STATUSES = Object.entries({ taxable: 'Taxable', exempt: 'Exempt', reverse_charge: 'Reverse charge' })

const COMBINING: Choice[] = [
  ['', 'As configured for all customers'],
  ['yes', 'Yes'],
  ['no', 'No'],
]

function askDetails(customer: Customer | null, { engine }: Visit): Question[] {
  const { offered, defaultLocale } = engine.policy.languages
  return [
    { name: 'name', label: 'Name', value: customer?.name },
    { name: 'email', label: 'Email', value: customer?.email, required: true },
    {
      name: 'billingEmails',
      label: 'Copies to',
      value: customer?.billingEmails.join(', '),
      hint: 'Up to five addresses, with commas between. They get invoices, receipts and credit notes, and no link to the portal.',
    },
    ...Object.entries(ADDRESS).map(([name, label]) => ({
      name,
      label,
      value: customer?.address?.[name as keyof typeof ADDRESS],
      hint: name === 'country' ? 'A name or a code, such as DE. With the region, it decides the tax.' : undefined,
      goesWith: name === 'country' ? Object.keys(ADDRESS) : ['country'],
    })),
    { name: 'taxId', label: 'Tax id', value: customer?.taxId },
    { name: 'taxStatus', label: 'Tax status', value: customer?.taxStatus, choices: TAX_STATUSES },
    {
      name: 'locale',
      label: 'Language',
      value: customer?.locale,
      hint: `One of ${offered.join(', ')}, or with a region, such as de-AT. Left blank: ${languageName(defaultLocale ?? 'en')}.`,
    },
    {
      name: 'buyerReference',
      label: 'Buyer reference',
      value: customer?.buyerReference,
      hint: 'What they want to see on invoices, such as an order number or a Leitweg-ID.',
    },
    {
      name: 'billingDay',
      label: 'Billing day',
      type: 'number',
      value: customer?.billingDay,
      hint: 'From 1 to 31. New monthly and yearly subscriptions renew on this day of the month. Those that exist stay as they are.',
    },
    {
      name: 'combineInvoices',
      label: 'Combine invoices',
      value: typeof customer?.combineInvoices === 'boolean' ? (customer.combineInvoices ? 'yes' : 'no') : '',
      choices: COMBINING,
      hint: 'One invoice and one charge for the services that renew on the same day.',
    },
  ]
}

async function detailsIn(form: Answers, { db }: Engine, stored?: Customer) {
  const address = given(Object.fromEntries(Object.keys(ADDRESS).map((name) => [name, form.optional(name)])))
  await requirePlacedAddress(db.sql, address, stored?.address ?? null)
  return {
    name: form.optional('name') ?? null,
    email: form.text('email'),
    billingEmails: emailsIn(form.optional('billingEmails')),
    address: Object.keys(address).length > 0 ? address : null,
    taxId: form.optional('taxId') ?? null,
    taxStatus: form.text<Customer['taxStatus']>('taxStatus'),
    locale: form.optional('locale') ?? null,
    buyerReference: form.optional('buyerReference') ?? null,
    billingDay: form.number('billingDay') ?? null,
    combineInvoices: form.optional('combineInvoices') ? form.text('combineInvoices') === 'yes' : null,
  }
}

async function askSum({ id }: Customer, { billing }: Visit): Promise<Question[]> {
  const [latest] = (await billing.subscriptions.list({ customerId: id, order: 'newest', limit: 1 })).data
  return [
    { name: 'amount', label: 'Amount', required: true, hint: 'Such as 12.50' },
    { name: 'currency', label: 'Currency', required: true, value: latest?.currency },
  ]
}

const timeZoneOf = async (engine: Engine, customerId: string) =>
  (await namesIn(engine, [{ customerId }])).timeZone({ customerId })

function amountIn({ id }: Customer, form: Answers) {
  const currency = form.required('currency')
  return { customerId: id, currency, amount: form.money('amount', currency) }
}

export const newCustomer = actionAt(
  '/new/customer',
  'support',
  { name: 'Customers', page: '/customers' },
  {
    title: 'Create customer',
    about: () => 'Only the email address is needed.',
    ask: askDetails,
    async act(_, { billing, engine, form }) {
      const { id } = await billing.customers.create(await detailsIn(form, engine))
      return done({ message: 'The customer is created', to: pathOf('customers', id) })
    },
  },
)

export async function loadCustomer({ billing }: Visit, id: string): Promise<[Customer, Place]> {
  const customer = await billing.customers.get(id)
  return [customer, { name: customer.name ?? customer.email, page: pathOf('customers', id), customerId: id }]
}

export const onCustomer = actionsOn('customers', 'support', loadCustomer, {
  subscribe: {
    title: 'Create subscription',
    about: () =>
      "With no gateway it follows the customer's default. With no payment method and no trial, it waits for the customer to pay in the portal.",
    previewed: true,
    ask: async ({ id, defaultPaymentMethodId }, { billing, engine }) => [
      { name: 'planId', label: 'Plan', choices: await offeredPlans(billing) },
      { name: 'quantity', label: 'Quantity', type: 'number', value: 1 },
      { name: 'couponId', label: 'Coupon' },
      { name: 'trialDays', label: 'Days of trial', type: 'number', hint: "Left blank: the plan's." },
      ...CONTRACT_QUESTIONS,
      ...askCollection(engine, undefined, defaultPaymentMethodId !== null),
      { name: 'provisioner', label: 'Panel', choices: panelChoices(engine) },
      { name: 'serviceId', label: 'Service id', hint: 'Left blank: the panel creates the service.' },
      {
        name: 'timeZone',
        label: 'Time zone',
        value: await timeZoneOf(engine, id),
        hint: "The customer's, such as Europe/Berlin.",
      },
    ],
    async act(customer, { billing, engine, form }) {
      const texts = [
        'couponId',
        'connector',
        'instrumentId',
        'remoteCustomerId',
        'provisioner',
        'serviceId',
        'timeZone',
      ]
      const { id, status } = await Duecycle.over(withOwnService(engine, form)).subscriptions.create({
        customerId: customer.id,
        planId: form.text('planId'),
        quantity: form.number('quantity'),
        trialDays: form.number('trialDays'),
        ...(await contractIn(form, { billing })),
        collection: form.text<'invoice'>('collection'),
        ...Object.fromEntries(texts.map((name) => [name, form.optional(name)])),
      })
      const isWarning = status === 'pending'
      const [charge] = (await billing.charges.list({ subscriptionId: id, limit: 1 })).data
      const decline = charge?.status === 'failed' ? `. The charge was declined: ${charge.message}` : ''
      const message = `The subscription is created${isWarning ? `, and waits for its first payment${decline}` : ''}`
      return done({ message, isWarning, to: pathOf('subscriptions', id) })
    },
  },
  portalLink: {
    title: 'Get portal link',
    about: () =>
      "Whoever has the link can act as the customer until it expires, so send it only to the customer's address.",
    ask: () => [{ name: 'expiresAfter', label: 'Valid for', choices: Object.entries({ P1D: 'A day', P7D: 'A week' }) }],
    async act({ id, email }, { billing, engine, form }) {
      const { url, expiresAt } = await billing.customers.portalLink(id, { expiresAfter: form.optional('expiresAfter') })
      return done({
        message: `Send this to ${email}. It works until ${moment(expiresAt, await timeZoneOf(engine, id))}.`,
        secret: url,
      })
    },
  },
  edit: {
    title: 'Edit details',
    about: () => 'Invoices that are already issued keep their details. A new email address ends all portal links.',
    ask: askDetails,
    edits: true,
    async act(customer, { billing, engine, form }) {
      const { address: _, ...details } = await detailsIn(form, engine, customer)
      const whole = Object.fromEntries(Object.keys(ADDRESS).map((name) => [name, form.optional(name) ?? null]))
      // The library takes an address with a country for the whole of it.
      const address = form.isEdited('country') ? whole : form.edited(whole)
      const edits = { ...form.edited(details), ...(Object.keys(address).length > 0 && { address }) }
      return billing.customers.update(customer.id, edits)
    },
    message: 'The details are saved',
  },
  recordPayment: {
    title: 'Record payment',
    about: () => "For money that came by transfer or in cash. It pays the customer's unpaid invoices, oldest first.",
    previewed: true,
    ask: async (customer, visit, answers) => [
      ...(await askSum(customer, visit)),
      ...(await askReference(visit.engine, customer.id, answers)),
    ],
    act: (customer, submission) => recordTransfer(amountIn(customer, submission.form), submission),
  },
  grantCredit: {
    title: 'Grant credit',
    about: () => 'Credit pays open invoices now, and later ones before anything is charged.',
    previewed: true,
    ask: async (customer, visit) => [...(await askSum(customer, visit)), REASON],
    act: (customer, { billing, form }) => billing.credits.grant({ ...amountIn(customer, form), ...form.reason }),
    message: 'The credit is granted',
  },
  withdrawCredit: {
    title: 'Withdraw credit',
    about: () => 'Takes back credit that is not yet spent.',
    previewed: true,
    ask: async (customer, visit) => [...(await askSum(customer, visit)), REASON],
    act: (customer, { billing, form }) => billing.credits.withdraw({ ...amountIn(customer, form), ...form.reason }),
    message: 'The credit is withdrawn',
  },
})
