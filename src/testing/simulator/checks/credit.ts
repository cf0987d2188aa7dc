import { sumOf } from '../../../calc/money.js'
import type { World } from '../world.js'
import type { Check } from './books.js'
import { moneyIn } from './payments.js'

/** What the merchant really holds of a customer's money, by the gateway's record and the bank's. */
function cashOf(world: World, customerId: string, currency: string): number {
  const { gateway, diary } = world
  const own = (entries: { customerId?: string; amount: number; currency: string }[]) =>
    sumOf(entries, (entry) => (entry.customerId === customerId && entry.currency === currency ? entry.amount : 0))
  const payerOf = (paymentId: string) => gateway.charges.all.find(({ id }) => id === paymentId)?.request.customerId
  const refunded = gateway.refunds.succeeded().map(({ request }) => ({
    customerId: payerOf(request.paymentRemoteId),
    amount: request.amount,
    currency: request.currency,
  }))
  const out = [...refunded, ...diary.refunds.filter((it) => it.byHand), ...gateway.disputes.filter((it) => !it.won)]
  return own(moneyIn(world)) - own(out)
}

/** Every cent that a customer paid or was given has paid an invoice, or is still theirs: none twice, and none gone. */
export const checkMoneyAddsUp: Check = async (world, { invoices }) => {
  const account = (name: string) => `(select coalesce(sum(case debit when '${name}' then amount else -amount end), 0)
    from ledger where (customer_id, currency) = (customers.id, code) and '${name}' in (debit, credit))::bigint as ${name}`
  const accounts = await world.scratch.rows<{
    id: string
    code: string
    cash: number
    disputed: number
    theirs: number
  }>(`
    select id, code, ${account('cash')}, ${account('disputed')},
      ((select coalesce(sum(amount), 0) from balances where (customer_id, currency) = (customers.id, code))
        + (select coalesce(sum(surplus), 0) from payment_flags join payments using (id) where (customer_id, currency) = (customers.id, code))
      )::bigint as theirs
    from customers, unnest(array['EUR', 'USD']) code order by id, code`)
  for (const { id, code, cash, disputed, theirs } of accounts) {
    const received = cashOf(world, id, code)
    if (received !== cash)
      world.violate('no payment lost', null, `The merchant holds ${received} ${code} from ${id}, the ledger ${cash}`)
    const granted = sumOf(world.diary.grants, (grant) =>
      grant.customerId === id && grant.currency === code ? grant.amount : 0,
    )
    const settled = sumOf(
      invoices.filter(
        (invoice) => invoice.customer_id === id && invoice.currency === code && invoice.status !== 'void',
      ),
      (invoice) => (invoice.kind === 'dispute' ? 0 : invoice.total - invoice.amount_credited) - invoice.amount_due,
    )
    if (received + granted + disputed === settled + theirs) continue
    const sources = `${id} paid ${received} ${code}, was given ${granted} and cost ${disputed} in disputes`
    world.violate('credit', null, `${sources}, but invoices took ${settled} and ${theirs} is left`)
  }
}

/**
 * No transaction spent credit that was not there, but for what the gateway's step left of each invoice, a shortfall within
 * the tolerance, or what an order's invoice came to above the order. A void invoice gives back the debt that it had
 * taken over. The rows of one transaction share their `xmin`.
 */
export const checkCreditSpentOnce: Check = async (world) => {
  const tolerance = world.setting.policy.dunning?.tolerance?.EUR ?? 0
  const overdrafts = await world.scratch.rows<{ customer_id: string; balance: number; at: Date }>(`
    select * from (
      select customer_id, min(at) as at, array_agg(invoice_id) as invoice_ids, count(*) filter (where kind = 'credit_applied' and debit = 'customer_balance') as spends,
        count(*) filter (where kind = 'credit_applied' and source_id is not null) as shortfalls,
        sum(case credit when 'customer_balance' then amount else -amount end) as change,
        coalesce(sum(amount) filter (where kind = 'void' and debit = 'customer_balance'), 0) as owed_again,
        (sum(sum(case credit when 'customer_balance' then amount else -amount end))
          over (partition by customer_id, currency order by min(id)))::bigint as balance
      from ledger where 'customer_balance' in (debit, credit) group by customer_id, currency, xmin::text) steps
    where spends > 0 and balance < least(0, balance - change - owed_again) - spends * ${world.setting.amountStep - 1} - shortfalls * ${tolerance}
      - (select coalesce(sum(greatest(0, billed - total)), 0) from orders, lateral (
          select sum(total) as billed, array_agg(id) as ids from invoices where coalesce(document_id, id) = orders.invoice_id) parts
        where ids && invoice_ids)
    order by at`)
  for (const { customer_id, balance, at } of overdrafts) {
    // Restored rows share one `xmin`, and were judged before the restore.
    if (world.backup.isRestored && +at < world.backup.takenAt) continue
    world.violate('credit', null, `${customer_id} spent credit down to ${balance} at ${at.toISOString()}`)
  }
}
