import { takeInLines } from '../../../billing/bank/intake.js'
import { documentNumber } from '../../../billing/invoices/queries.js'
import { inFours, paymentReference } from '../../../calc/payment-reference.js'
import { DAY_MS, HOUR_MS, MINUTE_MS, utcDay } from '../../../calc/time.js'
import type { BankLine } from '../../../db/rows/bank.js'
import type { InvoiceDocument } from '../../../db/rows/invoices.js'
import { Duecycle } from '../../../duecycle.js'
import type { World } from '../world.js'

function textFor({ random }: World, invoice: InvoiceDocument): string {
  const { number } = invoice
  const printed = documentNumber(invoice)
  return random.pick([
    printed,
    `inv ${number}`,
    `Thank you ${printed.slice(0, -2)}\n${printed.slice(-2)}`,
    inFours(paymentReference({ kind: 'invoice', number })),
    `Rechnung ${number} of 3.1.2027, customer no. ${number + 1}`,
    'Hosting',
  ])
}

/** The bank's record. Its `end_to_end_id` is the transfer's name in the diary, which says whose money it is. */
function credit(world: World, name: string, line: Pick<BankLine, 'amount' | 'currency' | 'text'>, payer: string): void {
  const sender = { counterparty_name: payer, counterparty_account: `account of ${payer}` }
  const days = { booked_on: utcDay(world.now), value_on: null }
  const ids = { bank_id: world.setting.bank === 'with ids' ? name : null, end_to_end_id: name }
  world.diary.bankLines.push({
    source: 'camt',
    account: 'ours',
    is_return: false,
    reference: null,
    ...line,
    ...sender,
    ...days,
    ...ids,
  })
}

/** From some day up to this moment, so it overlaps others, and has today only in part. */
async function importStatement(world: World, id: string, since: number): Promise<void> {
  const { random, diary } = world
  const source = random.pick(['camt', 'camt', 'csv'])
  const from = utcDay(since - random.pick([0, 3, 40]) * DAY_MS)
  const lines = diary.bankLines.filter((line) => line.booked_on >= from).map((line) => ({ ...line, source }))
  await world.enter(id, `a ${source} statement of ${lines.length} lines is imported`, (billing) =>
    takeInLines(Duecycle.engineOf(billing), lines),
  )
}

/** The merchant learns of the money from a statement, or from the customer and then from a statement too. */
export async function payThroughBank(
  world: World,
  id: string,
  invoice: InvoiceDocument,
  amount: number,
): Promise<void> {
  const { random, diary } = world
  const { customer_id: customerId, currency } = invoice
  const line = { amount, currency, text: textFor(world, invoice) }
  const payer = random.chance(0.2) ? 'Wise Europe SA' : `Payer-${customerId}`
  const paidAt = world.now
  for (let count = random.pick([1, 1, 1, 2]); count > 0; count--) {
    const transfer = { reference: `transfer-${diary.transfers.length + 1}`, customerId, amount, currency }
    diary.transfers.push({ ...transfer, clears: null })
    world.note(id, `customer sends ${amount} as ${transfer.reference} with the text ${JSON.stringify(line.text)}`)
    if (random.chance(0.2))
      await world.enter(id, `staff record ${transfer.reference}`, ({ payments }) => payments.record(transfer))
    credit(world, transfer.reference, line, payer)
  }
  if (random.chance(0.3)) {
    const text = `Refund of our INV-${invoice.number}-2027, order ${invoice.number}`
    credit(world, `refund-${diary.bankLines.length}`, { ...line, text }, 'Supplier')
  }
  await world.scheduler.sleep(random.span(MINUTE_MS, 6 * HOUR_MS))
  await Promise.all([importStatement(world, id, paidAt), random.chance(0.4) && importStatement(world, id, paidAt)])
}

/** The operator asks the payer, and looks for a payment that a colleague has recorded. */
export async function decideBankLine(world: World, lineId: string): Promise<void> {
  const [line] = await world.look((books) =>
    books.rows<{ name: string; payment_id: string | null }>(
      `select end_to_end_id as name, (select id from payments where reference = end_to_end_id order by seq limit 1) as payment_id
      from bank_transactions where id = $1 and status = 'unmatched'`,
      [lineId],
    ),
  )
  if (!line) return
  const customerId = world.diary.transfers.find(({ reference }) => reference === line.name)?.customerId
  const target = line.payment_id ? { paymentId: line.payment_id } : { customerId }
  await world.request(
    customerId ?? line.name,
    `operator ${customerId ? 'assigns' : 'ignores'} ${line.name}`,
    ({ bankTransactions }) => (customerId ? bankTransactions.assign(lineId, target) : bankTransactions.ignore(lineId)),
  )
}
