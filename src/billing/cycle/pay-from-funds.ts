import { sql } from 'kysely'
import { isConnectionFailure } from '../../db/failures.js'
import type { Transaction } from '../../db/transaction.js'
import { spendCreditInTurn } from '../charges/credit.js'
import { owedOn } from '../charges/debts.js'
import { openDebts } from '../charges/payments.js'
import { type LockedPayment, lockPayment } from '../corrections/locked-payment.js'
import { payFromSurplus } from '../corrections/surplus.js'
import type { Engine } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'
import type { Pass } from '../engine/pass.js'
import { lockBalances } from '../ledger/balances.js'
import { PAYMENTS_ON_ACCOUNT } from '../ledger/on-account.js'
import { recordFault } from '../subscriptions/fault.js'
import { review } from '../subscriptions/review.js'
import { lockSubscriptions } from '../subscriptions/row-lock.js'
import { transactWithStanding } from '../subscriptions/standing.js'

/** Stored in faults and written to logs, so it keeps this name. */
const TASK = 'held money'

/** The test of the index `subscriptions_owing`. What an unresolved charge asks for must not change under it. */
const isOwing = sql<boolean>`open_invoice_ids <> '[]' and unresolved_charge_id is null
  and (fault is null or not fault->'tasks' @> to_jsonb(${sql.lit(TASK)}::text))`

/** For a `from` clause: subscriptions with an open invoice whose customer has credit or money on account. */
export const OWING_DESPITE_MONEY = sql`subscriptions where ${isOwing} and (customer_id, currency) in (
  select customer_id, currency from balances where amount > 0
  union all select customer_id, currency from ${PAYMENTS_ON_ACCOUNT})`

interface Debtor {
  customer_id: string
  currency: string
  ids: string[]
}

/** Pays open invoices from credit and from money on account. Any other surplus is never spent unasked. */
export async function payFromFunds(engine: Engine, pass: Pass): Promise<boolean> {
  let progress = false
  for (let after = { customer_id: '', currency: '' }; ; ) {
    const { rows: debtors } = await sql<Debtor>`
      select customer_id, currency, array_agg(id) as ids from ${OWING_DESPITE_MONEY}
        and (customer_id, currency) > (${after.customer_id}, ${after.currency}) and not is_held()
        and ${pass.subscriptionId ? sql`id = ${pass.subscriptionId}` : sql`true`}
      group by 1, 2 order by 1, 2 limit ${BATCH_SIZE}`.execute(engine.db.sql)
    for (const debtor of debtors) {
      if (pass.stop.aborted) return progress
      after = debtor
      try {
        if (await transactWithStanding(engine, (tx) => payDebtor(engine, tx, debtor))) progress = true
      } catch (error) {
        if (isConnectionFailure(error)) throw error
        for (const id of debtor.ids) await recordFault(engine, id, TASK, error)
      }
    }
    if (debtors.length < BATCH_SIZE) return progress
  }
}

/** Locks payments, then subscriptions, then balances, as a refund does. */
async function payDebtor(engine: Engine, tx: Transaction, debtor: Debtor): Promise<boolean> {
  const payments = await lockPaymentsOnAccount(tx, debtor)
  const batch = await lockSubscriptions(engine, tx, debtor.ids, { where: isOwing })
  const balances = await lockBalances(tx, [debtor.customer_id])
  for (const locked of batch) review(locked)
  const debts = openDebts(batch)
  const owed = owedOn(debts)

  spendCreditInTurn(debts, balances)
  for (const lockedPayment of payments) await payFromSurplus(tx, lockedPayment, debts)
  return owedOn(debts) < owed
}

/** Oldest first. Read twice, since a refund or a person may have taken one off account during the wait for it. */
async function lockPaymentsOnAccount(tx: Transaction, { customer_id, currency }: Debtor): Promise<LockedPayment[]> {
  const onAccount = async () => {
    const { rows } = await sql<{ id: string }>`
      select id from ${PAYMENTS_ON_ACCOUNT} where customer_id = ${customer_id} and currency = ${currency} order by seq`.execute(
      tx.sql,
    )
    return rows.map(({ id }) => id)
  }
  const payments: LockedPayment[] = []
  for (const id of await onAccount()) payments.push(await lockPayment(tx, id))
  const still = payments.length > 0 ? await onAccount() : []
  return payments.filter(({ payment }) => still.includes(payment.id))
}
