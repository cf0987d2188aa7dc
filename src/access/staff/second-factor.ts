import { sql } from 'kysely'
import { type Engine, transact } from '../../billing/engine/engine.js'
import { emit, NOBODY } from '../../billing/events/emit.js'
import type { StaffRow } from '../../db/rows/staff.js'
import type { Sql, Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'
import { digestOf } from '../tokens.js'
import { changeAccount, type Staff, signOutEverywhere } from './accounts.js'
import { newRecoveryCodes, newSecret, spendCode, stepOf } from './codes.js'
import { endLockOut, limitGuesses } from './guesses.js'
import { type Credentials, checkPassword } from './sessions.js'

/** A session alone does not change a second factor: a browser may have been left open. */
export interface Proof extends Credentials {
  /** From the present app, or a recovery code. Not looked at while the account has no second factor. */
  code: string
}

async function changeOwn(engine: Engine, proof: Proof, change: (tx: Transaction, row: StaffRow) => unknown) {
  const { email } = await checkPassword(engine, proof)
  await limitGuesses(engine, 'code', { email, client: proof.client }, () =>
    changeAccount(engine, email, async (tx, row) => {
      if (row.second_factor) await spendCode(tx, row, proof.code)
      await change(tx, row)
    }),
  )
}

/** The secret that this session may set up. It stays the same until then, so that a reload does not spoil a scan. */
export async function offerSecret(engine: Engine, token: string): Promise<string> {
  const session = await engine.db.sql
    .updateTable('staff_sessions')
    .set({ offered_secret: sql`coalesce(offered_secret, ${newSecret()})` })
    .where('token_hash', '=', digestOf(token))
    .returning('offered_secret')
    .executeTakeFirst()
  if (!session?.offered_secret) throw new DuecycleError('unauthorized', 'You have been signed out')
  return session.offered_secret
}

/** Takes the offered secret, in place of any other, and ends the account's other sessions. Returns the recovery codes. */
export async function setUpSecondFactor(
  engine: Engine,
  { token, newCode, ...proof }: Proof & { token: string; newCode: string },
): Promise<string[]> {
  const secret = await offerSecret(engine, token)
  const lastStep = await stepOf(engine.db.sql, secret, newCode)
  if (lastStep === null) {
    throw new DuecycleError('invalid_input', "newCode: does not fit this key. Check the phone's clock, and try again")
  }
  const { codes, recoveryHashes } = newRecoveryCodes()
  await changeOwn(engine, proof, async (tx, row) => {
    row.second_factor = { secret, lastStep, recoveryHashes }
    const ofAccount = tx.sql.deleteFrom('staff_sessions').where('staff_id', '=', row.id)
    await ofAccount.where('token_hash', '<>', digestOf(token)).execute()
    await tx.sql.updateTable('staff_sessions').set({ offered_secret: null }).where('staff_id', '=', row.id).execute()
    emit(tx, 'access.second_factor_set', NOBODY, { email: row.email })
  })
  return codes
}

function refuseWithout({ email }: StaffRow): never {
  throw new DuecycleError('invalid_input', `${email} has no second factor`)
}

export async function replaceRecoveryCodes(engine: Engine, proof: Proof): Promise<string[]> {
  const { codes, recoveryHashes } = newRecoveryCodes()
  await changeOwn(engine, proof, (tx, row) => {
    row.second_factor = { ...(row.second_factor ?? refuseWithout(row)), recoveryHashes }
    emit(tx, 'access.recovery_codes_replaced', NOBODY, { email: row.email })
  })
  return codes
}

function remove(tx: Transaction, row: StaffRow): void {
  if (!row.second_factor) refuseWithout(row)
  row.second_factor = null
  emit(tx, 'access.second_factor_removed', NOBODY, { email: row.email })
}

export async function turnOffSecondFactor(engine: Engine, proof: Proof): Promise<void> {
  if (await isSecondFactorRequired(engine.db.sql)) {
    throw new DuecycleError('invalid_input', 'All staff must have a second factor, so yours can only be replaced')
  }
  await changeOwn(engine, proof, remove)
}

/** For somebody who has lost their phone and their recovery codes. The password alone then signs in. */
export function resetSecondFactor(engine: Engine, email: string): Promise<Staff> {
  return changeAccount(engine, email, async (tx, row) => {
    remove(tx, row)
    await signOutEverywhere(tx, row)
    await endLockOut(tx.sql, row.email)
  })
}

async function isSecondFactorRequired(db: Sql): Promise<boolean> {
  const installation = await db.selectFrom('installation').select('requires_second_factor').executeTakeFirstOrThrow()
  return installation.requires_second_factor
}

/** While it is required, staff without one can do nothing but set it up. False if that is how it already was. */
export function requireSecondFactor(engine: Engine, required: boolean): Promise<boolean> {
  return transact(engine, async (tx) => {
    const { numUpdatedRows } = await tx.sql
      .updateTable('installation')
      .set({ requires_second_factor: required })
      .where('requires_second_factor', '<>', required)
      .executeTakeFirstOrThrow()
    if (numUpdatedRows > 0) emit(tx, 'access.second_factor_rule_changed', NOBODY, { required })
    return numUpdatedRows > 0
  })
}
