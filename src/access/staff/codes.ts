import { randomBytes } from 'node:crypto'
import { sql } from 'kysely'
import { Secret, TOTP } from 'otpauth'
import { emit, NOBODY } from '../../billing/events/emit.js'
import type { StaffRow } from '../../db/rows/staff.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { digestOf } from '../tokens.js'

const RECOVERY_CODES = 10
/** 80 bits, which is too many to find from a fast hash. */
const RECOVERY_CODE_BYTES = 10

export const newSecret = () => new Secret().base32

/** What an authenticator app reads from a QR code. */
export const setupUri = (secret: string, email: string) =>
  new TOTP({ issuer: 'Duecycle', label: email, secret }).toString()

/** People type codes with spaces, dashes, capitals and full-width digits. */
const bare = (code: string) => code.normalize('NFKC').replace(/[\s-]/g, '').toLowerCase()

export function newRecoveryCodes(): { codes: string[]; recoveryHashes: string[] } {
  const codes = Array.from({ length: RECOVERY_CODES }, () =>
    randomBytes(RECOVERY_CODE_BYTES)
      .toString('hex')
      .replace(/.{5}(?!$)/g, '$&-'),
  )
  return { codes, recoveryHashes: codes.map((code) => digestOf(bare(code))) }
}

/** The 30-second step that an app's code is for, if that is the present one or next to it. A phone knows no sandbox's clock. */
export async function stepOf(db: Sql, secret: string, code: string): Promise<number | null> {
  // The library throws on six characters that are not six bytes.
  if (!/^\d{6}$/.test(bare(code))) return null
  const { now } = await db.selectNoFrom(sql<Date>`clock_timestamp()`.as('now')).executeTakeFirstOrThrow()
  const [totp, timestamp] = [new TOTP({ secret }), now.getTime()]
  const drift = totp.validate({ token: bare(code), timestamp, window: 1 })
  return drift === null ? null : totp.counter({ timestamp }) + drift
}

/** Uses up an app's code or a recovery code, or throws. The account's lock is what makes it work once. */
export async function spendCode(tx: Transaction, row: StaffRow, code: string): Promise<void> {
  const factor = row.second_factor
  if (!factor) throw new DuecycleError('invalid_input', 'This account has no second factor')
  const step = await stepOf(tx.sql, factor.secret, code)
  if (step !== null && step > factor.lastStep) {
    row.second_factor = { ...factor, lastStep: step }
    return
  }
  const recoveryHashes = factor.recoveryHashes.filter((hash) => hash !== digestOf(bare(code)))
  if (recoveryHashes.length === factor.recoveryHashes.length) {
    throw new DuecycleError('unauthorized', 'The code is wrong, or has been used. Each works only once')
  }
  row.second_factor = { ...factor, recoveryHashes }
  emit(tx, 'access.recovery_code_used', NOBODY, { email: row.email, left: recoveryHashes.length })
}
