import { assignInput } from '../../billing/bank/decisions.js'
import { bankTransactionQuery, bankTransactionSchema } from '../../billing/bank/queries.js'
import { reasonInput } from '../../billing/input/reason.js'
import { statementInput, statementReportSchema } from '../../files/bank-import/import.js'
import { RESOURCES } from '../../setup/resources.js'
import type { Route } from './route.js'
import { resource } from './route-builders.js'

const library = RESOURCES.bankTransactions
const lines = resource(
  'bankTransactions',
  '/bank-transactions',
  'a bank transaction',
  bankTransactionSchema,
  library.get,
)

export const BANK_ROUTES: Route[] = [
  lines.route('post', '/import', 'import', library.import, {
    summary: 'Import a bank statement',
    input: statementInput,
    output: statementReportSchema,
  }),
  lines.list(library.list, bankTransactionQuery),
  lines.get(),
  lines.action('assign', library.assign, 'Book a credit for an invoice or a customer', assignInput),
  lines.action('ignore', library.ignore, 'Set a transaction aside', reasonInput),
  lines.action('confirmReturn', library.confirmReturn, 'Reverse the payment that a debit takes back'),
]
