import { type RawBuilder, sql } from 'kysely'
import type { BankLine } from '../../db/rows/bank.js'
import type { Sql } from '../../db/transaction.js'
import { HELD_AMOUNT } from '../charges/orders/held-money.js'
import { isAtLeast, type Mention, type Strength } from './mentions.js'

/** An invoice as its customer has it: all parts of a combined one. Or an order, under the negative of its number. */
export interface Bill {
  id: string
  number: number
  prefix: string
  customer_id: string
  currency: string
  buyer_name: string | null
  issued_at: Date
  total: number
  /** Zero unless it can still be paid. */
  due: number
  /** False once it is written off. */
  isOpen: boolean
  /** The invoice that it was issued in place of, or whose debt it reopened. */
  replaces_id: string | null
}

/** A customer for whom an account has paid. */
export interface Holder {
  customer_id: string
  /** As the bank gave it then. */
  payer_name: string | null
  created_at: Date
  currencies: string[]
}

export interface Named {
  bill: Bill
  strength: Strength
}

const IS_PAYABLE = sql`status in ('open', 'uncollectible')`

/** Oldest first. */
async function readBills(db: Sql, numbers: RawBuilder<unknown>): Promise<Bill[]> {
  const { rows } = await sql<Bill>`
    select id, number, prefix, customer_id, currency, buyer->>'name' as buyer_name, issued_at, total, replaces_id,
      case when ${IS_PAYABLE} then amount_due else 0 end as due, status = 'open' as "isOpen"
    from invoices where number = any(${numbers}) order by number, part`.execute(db)
  const { rows: orders } = await sql<Bill>`
    select invoice_id as id, -number as number, '' as prefix, customer_id, currency, created_at as issued_at, total,
      (select name from customers where id = customer_id) as buyer_name, null as replaces_id, status = 'pending' as "isOpen",
      case status when 'pending' then total - ${HELD_AMOUNT} else 0 end as due
    from orders where number = any(array(select -wanted from unnest(${numbers}) wanted where wanted < 0)) order by seq`.execute(
    db,
  )
  const bills: Bill[] = []
  for (const part of rows) {
    const last = bills.at(-1)
    if (last?.number !== part.number) bills.push(part)
    else
      Object.assign(last, {
        total: last.total + part.total,
        due: last.due + part.due,
        isOpen: last.isOpen || part.isOpen,
      })
  }
  return [...bills, ...orders]
}

export const isOrder = (bill: Bill) => bill.number < 0

/** What the books know of one batch of lines. The batch keeps it up to date as it goes through them. */
export class Evidence {
  readonly #bills = new Map<number, Bill>()
  readonly #successors = new Map<Bill, Bill>()
  readonly #unpaid = new Map<string, Bill[]>()
  readonly #holders = new Map<string, Holder[]>()
  readonly #senders = new Map<string, Sent[]>()

  async readNamed(db: Sql, mentions: Mention[]): Promise<void> {
    const numbers = [...new Set(mentions.flatMap((mention) => mention.numbers))]
    if (numbers.length === 0) return
    for (const bill of await readBills(db, sql`${numbers}::bigint[]`)) this.#bills.set(bill.number, bill)
    const closed = [...this.#bills.values()].filter((bill) => bill.due === 0)
    await this.readUnpaid(
      db,
      closed.map((bill) => bill.customer_id),
    )
    for (const bill of closed) {
      const successor = this.unpaid(bill.customer_id, bill.currency).find((it) => it.replaces_id === bill.id)
      // The customer knows the debt by the invoice that they had first.
      if (successor) this.#successors.set(bill, Object.assign(successor, { issued_at: bill.issued_at }))
    }
  }

  async readUnpaid(db: Sql, customerIds: string[]): Promise<void> {
    const ids = [...new Set(customerIds)].filter((id) => !this.#unpaid.has(id))
    if (ids.length === 0) return
    for (const id of ids) this.#unpaid.set(id, [])
    const numbers = sql`array(select number from invoices where customer_id = any(${ids}) and ${IS_PAYABLE}
      union all select -number from orders where customer_id = any(${ids}) and status = 'pending')`
    for (const read of await readBills(db, numbers)) {
      const bill = this.#bills.get(read.number) ?? read
      this.#bills.set(bill.number, bill)
      this.#unpaid.get(bill.customer_id)?.push(bill)
    }
  }

  /** The first and the last customer of each account, which is enough to tell one that is shared. */
  async readHolders(db: Sql, accounts: string[]): Promise<void> {
    const end = (direction: string) => sql`(
      select customer_id, counterparty_name from bank_transactions where counterparty_account = wanted and status = 'matched'
      order by customer_id ${sql.raw(direction)} limit 1)`
    const { rows } = await sql<Holder & { wanted: string }>`
      select wanted, customer_id, counterparty_name as payer_name, created_at,
        array(select distinct currency from subscriptions where customer_id = customers.id) as currencies
      from unnest(${[...new Set(accounts)]}::text[]) wanted, lateral (${end('asc')} union all ${end('desc')}) paid
      join customers on customers.id = customer_id`.execute(db)
    for (const { wanted, ...holder } of rows) this.#hold(wanted, holder)
  }

  /** The lines that paid for these customers before. */
  async readSenders(db: Sql, customerIds: string[]): Promise<void> {
    if (customerIds.length === 0) return
    const { rows } = await sql<Sent & { customer_id: string }>`
      select customer_id, counterparty_name, booked_on, text from bank_transactions
      where status = 'matched' and customer_id = any(${customerIds})`.execute(db)
    for (const row of rows) this.#send(row.customer_id, row)
  }

  #hold(account: string, holder: Holder): void {
    const holders = this.#holders.get(account) ?? []
    if (holders.length < 2 && holders[0]?.customer_id !== holder.customer_id)
      this.#holders.set(account, [...holders, holder])
  }

  #send(customerId: string, sent: Sent): void {
    const earlier = this.#senders.get(customerId)
    if (earlier) earlier.push(sent)
    else this.#senders.set(customerId, [sent])
  }

  /** Each invoice once, at its surest. A number that can be read as several of them is no more than a hint at each. */
  named(mentions: Mention[]): Named[] {
    const named = new Map<Bill, Strength>()
    for (const { numbers, prefix, strength: usual } of mentions) {
      const bills = numbers
        .flatMap((it) => this.#bills.get(it) ?? [])
        .filter((it) => (prefix ?? it.prefix) === it.prefix)
      const strength = bills.length > 1 && isAtLeast(usual, 'worded') ? 'worded' : usual
      const owed = bills.map((bill) => this.#successors.get(bill) ?? bill)
      for (const bill of owed) if (isAtLeast(strength, named.get(bill) ?? 'bare')) named.set(bill, strength)
    }
    return Array.from(named, ([bill, strength]) => ({ bill, strength }))
  }

  unpaid(customerId: string, currency: string): Bill[] {
    return (this.#unpaid.get(customerId) ?? []).filter((bill) => bill.due > 0 && bill.currency === currency)
  }

  holders(account: string | null): Holder[] {
    return this.#holders.get(account ?? '') ?? []
  }

  senders(customerId: string): Sent[] {
    return this.#senders.get(customerId) ?? []
  }

  /** The lines that follow see this one as paid. */
  noteMatch(line: BankLine, customerId: string, bills: Bill[]): void {
    let left = line.amount
    for (const bill of bills) {
      const paid = Math.min(left, bill.due)
      bill.due -= paid
      left -= paid
    }
    this.#send(customerId, line)
    if (!line.counterparty_account) return
    this.#hold(line.counterparty_account, {
      customer_id: customerId,
      payer_name: line.counterparty_name,
      created_at: new Date(line.booked_on),
      currencies: [line.currency],
    })
  }
}

type Sent = Pick<BankLine, 'counterparty_name' | 'booked_on' | 'text'>
