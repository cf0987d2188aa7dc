import { sql } from 'kysely'
import { DAY_MS, utcDay } from '../../calc/time.js'
import type { BankLine, BankTransactionRow } from '../../db/rows/bank.js'
import type { Sql } from '../../db/transaction.js'
import { essenceOf } from './mentions.js'
import { isSameAccount, namesAgree } from './parties.js'

/** SEPA lets a payer ask for a transfer back for thirteen months. */
const LONGEST_MS = 400 * DAY_MS
const MOST_CANDIDATES = 1000

const SAYS_SO =
  /\b(return(ed)?|revers(al|ed)|recall(ed)?|retour\w*|storno\w*|r(ü|ue)ck(buchung|ruf|gabe|lastschrift)|terugboeking|devoluci[oó]n)\b/i

/** A CSV file has no mark for it, only words. */
export const looksLikeReturn = (line: BankLine) => line.amount < 0 && (line.is_return || SAYS_SO.test(line.text))

/** How much speaks for the debit taking this credit back. */
function weightOf(debit: BankLine, credit: BankLine): number {
  const isSamePayer = isSameAccount(debit.counterparty_account, credit.counterparty_account)
  if (isSamePayer === false) return 0
  const text = essenceOf(credit.text)
  const signs: [unknown, number][] = [
    [debit.end_to_end_id && debit.end_to_end_id === credit.end_to_end_id, 8],
    [debit.reference && debit.reference === credit.reference, 4],
    [text && new RegExp(`${text}(?!\\d)`).test(essenceOf(debit.text)), 4],
    [isSamePayer || namesAgree(debit.counterparty_name, credit.counterparty_name), 2],
    [debit.bank_id && debit.bank_id === credit.bank_id, 1],
  ]
  return signs.reduce((sum, [holds, weight]) => sum + (holds ? weight : 0), 0)
}

/** The credit that a debit seems to take back: the latest of those that fit best. `taken` are spoken for. */
export async function findReturned(db: Sql, debit: BankLine, taken: string[]): Promise<BankTransactionRow | undefined> {
  const since = utcDay(Date.parse(debit.booked_on) - LONGEST_MS)
  const credits = await db
    .selectFrom('bank_transactions')
    .selectAll()
    .where(sql<boolean>`booked_on between ${since} and ${debit.booked_on}
      and amount = ${-debit.amount} and currency = ${debit.currency} and status <> 'ignored' and related_id is null
      and id <> all(${taken}::text[] || array(
        select related_id from bank_transactions where status = 'unmatched' and amount < 0 and related_id is not null))`)
    .orderBy(
      sql`coalesce(end_to_end_id = ${debit.end_to_end_id} or counterparty_account = ${debit.counterparty_account}
        or counterparty_name = ${debit.counterparty_name}, false) desc`,
    )
    .orderBy('seq', 'desc')
    .limit(MOST_CANDIDATES)
    .execute()
  const [best] = credits.toSorted((a, b) => weightOf(debit, b) - weightOf(debit, a))
  if (!best) return undefined
  // The bank's mark and the amount are enough only where no other credit has it.
  const isOnlyOne = debit.is_return && credits.length === 1
  const mayFit = isSameAccount(debit.counterparty_account, best.counterparty_account) !== false
  return weightOf(debit, best) > 1 || (isOnlyOne && mayFit) ? best : undefined
}
