import { applyCredit } from '../invoices/close.js'
import { spreadCredit } from '../invoices/combined.js'
import type { GatewayAmounts } from '../invoices/draft.js'
import type { Balances } from '../ledger/balances.js'
import { amountsAt, gatewayAmounts } from '../subscriptions/bill.js'
import { closeIfCovered } from '../subscriptions/transitions.js'
import { byDocument, type Debt, type Debts } from './debts.js'

/** Before a charge: spends credit that came after the invoice was issued. The gateway's minimum is tested on the sum. */
export function spendCredit(debts: Debt[], balances: Balances): void {
  const [first] = debts
  if (first) spend(debts as Debts, balances, amountsAt(first.locked, first.locked.row.connector))
}

/** The same with no charge in sight, invoice by invoice for as long as it lasts. None may have an unresolved charge. */
export function spendCreditInTurn(debts: Debt[], balances: Balances): void {
  for (const parts of byDocument(debts)) {
    if (balances.of(parts[0].invoice) > 0) spend(parts, balances, gatewayAmounts(parts[0].locked))
  }
}

function spend(debts: Debts, balances: Balances, gateway: GatewayAmounts): void {
  const owed = debts.map(({ invoice }) => invoice.amount_due)
  const credits = spreadCredit(owed, Math.max(0, balances.of(debts[0].invoice)), gateway)
  for (const [index, { locked, invoice }] of debts.entries()) {
    applyCredit(locked.tx, invoice, credits[index] ?? 0, balances)
    closeIfCovered(locked, invoice)
  }
}
