import { z } from 'zod'
import { checkoutInput } from '../../billing/changes/checkout.js'
import { hostedPageSchema } from '../../billing/changes/checkout-gateway.js'
import { paymentInput } from '../../billing/charges/manual-payments.js'
import { chargeQuery, chargeSchema, paymentQuery, paymentSchema } from '../../billing/charges/queries.js'
import { creditNoteInput, creditNoteQuery, creditNoteSchema } from '../../billing/corrections/credit-notes.js'
import { creditInput, creditQuery, creditSchema } from '../../billing/corrections/credits.js'
import { disputeInput, disputeSchema } from '../../billing/corrections/disputes.js'
import { partInput } from '../../billing/corrections/invoices.js'
import { refundInput, refundQuery, refundSchema, reversalQuery } from '../../billing/corrections/refunds.js'
import { reverseInput } from '../../billing/corrections/reversals.js'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { reasonInput } from '../../billing/input/reason.js'
import { invoiceQuery, invoiceSchema, lineSchema } from '../../billing/invoices/queries.js'
import { closedMonthSchema, closeInput } from '../../billing/ledger/closing.js'
import { ledgerEntrySchema, ledgerQuery } from '../../billing/ledger/queries.js'
import { invoiceInput } from '../../billing/one-off/create.js'
import { xmlQuery } from '../../documents/electronic/export.js'
import { RESOURCES as library } from '../../setup/resources.js'
import type { Route } from './route.js'
import { collection, resource } from './route-builders.js'
import { named } from './schemas.js'

named('Line', lineSchema)
named('HostedPage', hostedPageSchema)

const invoices = resource('invoices', '/invoices', 'an invoice', invoiceSchema, library.invoices.get)
const charges = resource('charges', '/charges', 'a charge', chargeSchema, library.charges.get)
const payments = resource('payments', '/payments', 'a payment', paymentSchema, library.payments.get)
const books = collection('books', '/books', 'a closed month', closedMonthSchema)
const credits = collection('credits', '/credits', 'credit', creditSchema)
const creditNotes = resource('creditNotes', '/credit-notes', 'a credit note', creditNoteSchema, library.creditNotes.get)
const refunds = resource('refunds', '/refunds', 'a refund', refundSchema, library.refunds.get)
const disputes = resource('disputes', '/disputes', 'a dispute', disputeSchema, library.disputes.get)

/** A `ChargeResult`, as JSON. */
const resultInput = z.discriminatedUnion('status', [
  z.strictObject({
    status: z.literal('succeeded'),
    remoteId: field.text.optional(),
    amount: field.positiveAmount.optional(),
    currency: field.currency.optional(),
  }),
  z.strictObject({ status: z.literal('pending'), remoteId: field.text, message: field.text.optional() }),
  z.strictObject({
    status: z.literal('failed'),
    message: field.text,
    hard: z.boolean().optional(),
    needsAuthentication: z.boolean().optional(),
    remoteId: field.text.optional(),
  }),
])

export const MONEY_ROUTES: Route[] = [
  invoices.create(library.invoices.create, invoiceInput, 'create', 'Create a one-off invoice'),
  ...[invoices.list(library.invoices.list, invoiceQuery), invoices.get(), invoices.pdf(library.invoices.pdf)],
  invoices.xml(library.invoices.xml, xmlQuery),
  invoices.action(
    'checkout',
    library.invoices.checkout,
    "Open the gateway's page for paying an invoice",
    checkoutInput,
    {
      output: hostedPageSchema,
      repeat: 'again',
    },
  ),
  invoices.action('retryNow', library.invoices.retryNow, 'Charge an open one-off invoice now'),
  invoices.action('void', library.invoices.void, 'Void an open invoice, which waives its period', partInput),
  invoices.action('reissue', library.invoices.reissue, 'Void an open invoice and issue a new one', reasonInput),
  invoices.action('writeOff', library.invoices.writeOff, 'Give up on a debt', partInput),

  ...[charges.list(library.charges.list, chargeQuery), charges.get()],
  charges.action(
    'resolve',
    (engine, id, result) => library.charges.resolve(engine, id, parse(resultInput, result)),
    'Record what the gateway says of a charge',
    resultInput,
  ),
  charges.action('void', library.charges.void, 'Say that an unknown charge took nothing', reasonInput),

  ...[
    payments.create(library.payments.record, paymentInput, 'record', 'Record a payment by hand'),
    payments.list(library.payments.list, paymentQuery),
    payments.get(),
  ],
  payments.action(
    'reverse',
    library.payments.reverse,
    'Undo a payment by hand that was a booking mistake',
    reverseInput,
  ),
  payments.action('moveToCredit', library.payments.moveToCredit, "Turn a payment's surplus into credit"),
  payments.action('clearFlag', library.payments.clearFlag, 'Take a payment off the attention list'),

  ...[
    credits.create(library.credits.grant, creditInput, 'grant', 'Give a customer credit'),
    credits.list(library.credits.list, creditQuery),
  ],
  credits.route('post', '/withdraw', 'withdraw', library.credits.withdraw, {
    summary: 'Take unspent credit back',
    input: creditInput,
    repeat: 'create',
  }),
  ...[
    creditNotes.create(library.creditNotes.create, creditNoteInput),
    creditNotes.list(library.creditNotes.list, creditNoteQuery),
    creditNotes.get(),
    creditNotes.pdf(library.creditNotes.pdf),
    creditNotes.xml(library.creditNotes.xml, xmlQuery),
  ],

  ...[
    refunds.create(library.refunds.create, refundInput),
    refunds.list(library.refunds.list, refundQuery),
    refunds.get(),
  ],
  refunds.action(
    'resolve',
    (engine, id, result) => library.refunds.resolve(engine, id, parse(resultInput, result)),
    'Record what the gateway says of a refund',
    resultInput,
  ),
  refunds.action('resend', library.refunds.resend, 'Say that an unknown refund never arrived', reasonInput),

  ...[
    disputes.create(library.disputes.record, disputeInput, 'record', 'Record a dispute or a bank return'),
    disputes.list(library.disputes.list, reversalQuery),
    disputes.get(),
  ],
  disputes.action('win', library.disputes.win, 'Record that the money came back'),

  collection('ledger', '/ledger', 'a ledger entry', ledgerEntrySchema).list(library.ledger.list, ledgerQuery),
  books.route('post', '/{month}/close', 'close', library.books.close, {
    summary: 'Close a month, so that nothing more is booked in it',
    input: closeInput,
  }),
  books.route('get', '', 'closed', library.books.closed, {
    summary: 'List the closes of the books, the latest first',
    output: z.array(closedMonthSchema),
  }),
]
