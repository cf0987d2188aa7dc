import { sql } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import type { Sql } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { allowAttempt, forgetOldAttempts } from '../attempts.js'
import { digestOf } from '../tokens.js'

const WINDOW_SECONDS = 15 * 60
const PER_ACCOUNT_AND_CALLER = 5
const PER_CALLER = 50
/** A code is far easier to guess than a password, and only somebody who has the password gets to try. */
const PER_ACCOUNT = { password: 50, code: 10 }
const REFUSALS = { password: 'Too many failed sign-ins', code: 'Too many wrong codes' }

const OF_CALLERS = 'staff caller '
const ofAccount = (email: string) => `staff ${digestOf(email)} `

export interface Guesser {
  /** The account's, in lower case. */
  email: string
  /** The caller's address. */
  client: string
}

/** Runs `check`, which throws for a wrong guess. The kinds are counted apart, so a right password buys no more codes. */
export async function limitGuesses<T>(
  engine: Engine,
  kind: keyof typeof PER_ACCOUNT,
  { email, client }: Guesser,
  check: () => Promise<T>,
): Promise<T> {
  const db = engine.db.sql
  // The narrowest comes first, so that one stranger cannot use up an account's whole allowance.
  const limits = [
    { key: `${ofAccount(email)}${kind} ${digestOf(client)}`, limit: PER_ACCOUNT_AND_CALLER },
    { key: OF_CALLERS + digestOf(client), limit: PER_CALLER },
    { key: ofAccount(email) + kind, limit: PER_ACCOUNT[kind] },
  ] as const
  await forgetOldAttempts(db)
  // Counted before the guess is looked at, so that guesses made at once cannot pass the limit together.
  for (const { key, limit } of limits) {
    if (await allowAttempt(db, key, limit, WINDOW_SECONDS)) continue
    throw new DuecycleError('rate_limited', `${REFUSALS[kind]}. Try again in ${WINDOW_SECONDS / 60} minutes`)
  }

  const result = await check()
  // Not the limiter's `reward`, which goes below zero when the count has lapsed or been cleared meanwhile.
  for (const { key } of limits) {
    const points = key === limits[0].key ? 0 : sql<number>`greatest(points - 1, 0)`
    await db.updateTable('sign_in_attempts').set({ points }).where('key', '=', key).execute()
  }
  return result
}

/** The callers' counts go too, since nobody knows from where the account's owner will come. */
export async function endLockOut(db: Sql, email: string): Promise<void> {
  const inTheWay = sql<boolean>`starts_with(key, ${ofAccount(email)}) or starts_with(key, ${OF_CALLERS})`
  await db.deleteFrom('sign_in_attempts').where(inTheWay).execute()
}
