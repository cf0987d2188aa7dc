import { sql } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import { storable } from '../../billing/input/parse.js'
import type { StaffRow } from '../../db/rows/staff.js'
import { DuecycleError } from '../../errors.js'
import { digestOf, newToken } from '../tokens.js'
import { actorOf, changeAccount, type Staff, staffView } from './accounts.js'
import { spendCode } from './codes.js'
import { limitGuesses } from './guesses.js'
import { isPassword } from './passwords.js'

export const SESSION_SECONDS = 12 * 60 * 60
/** How long a right password waits for its code. */
const CODE_WAIT_SECONDS = 10 * 60

const realNow = sql<Date>`clock_timestamp()`
const inSeconds = (seconds: number) => sql<Date>`clock_timestamp() + make_interval(secs => ${seconds})`

export interface Credentials {
  email: string
  password: string
  /** The caller's address. */
  client: string
}

export function checkPassword(engine: Engine, { password, client, ...given }: Credentials): Promise<StaffRow> {
  const email = storable(given.email).trim().toLowerCase()
  return limitGuesses(engine, 'password', { email, client }, async () => {
    const row = await engine.db.sql.selectFrom('staff').selectAll().where('email', '=', email).executeTakeFirst()
    if (!(await isPassword(password, row?.password_hash)) || !row) throw wrongPassword()
    return row
  })
}

const wrongPassword = () => new DuecycleError('unauthorized', 'The email address or the password is wrong')

/** Only a hash of the token is stored. One that awaits a code is good for nothing but `finishSignIn`. */
export async function signIn(engine: Engine, credentials: Credentials) {
  const { id, password_hash } = await checkPassword(engine, credentials)
  const token = newToken()
  await engine.db.sql.deleteFrom('staff_sessions').where('expires_at', '<=', realNow).execute()
  // A reset or a new second factor during the slow check above must not leave a session that got past it.
  const { rows } = await sql<{ awaits_code: boolean }>`
    insert into staff_sessions (token_hash, staff_id, awaits_code, expires_at)
    select ${digestOf(token)}, id, second_factor is not null,
      case when second_factor is null then ${inSeconds(SESSION_SECONDS)} else ${inSeconds(CODE_WAIT_SECONDS)} end
    from staff where id = ${id} and password_hash = ${password_hash} for share
    returning awaits_code`.execute(engine.db.sql)
  if (!rows[0]) throw wrongPassword()
  return { token, awaitsCode: rows[0].awaits_code }
}

/** Trades a token that awaits a code for a session's. Undefined if it no longer does. */
export async function finishSignIn(engine: Engine, waiting: string, given: { code: string; client: string }) {
  const known = await findSession(engine, waiting, { awaitsCode: true })
  if (!known) return undefined
  const { email } = known
  const token = newToken()
  const member = await limitGuesses(engine, 'code', { email, client: given.client }, () =>
    changeAccount({ ...engine, actor: actorOf(known) }, email, async (tx, row) => {
      const session = await tx.sql
        .updateTable('staff_sessions')
        .set({ token_hash: digestOf(token), awaits_code: false, expires_at: inSeconds(SESSION_SECONDS) })
        .where('token_hash', '=', digestOf(waiting))
        .executeTakeFirstOrThrow()
      if (session.numUpdatedRows === 0n) throw new DuecycleError('unauthorized', 'This sign-in is over. Start again')
      await spendCode(tx, row, given.code)
    }),
  )
  return { token, member, usedRecoveryCode: member.recoveryCodesLeft < known.recoveryCodesLeft }
}

export interface SignedIn extends Staff {
  /** All staff must have one. */
  needsSecondFactor: boolean
}

/** Read on every request, so that a removal, a new role or a new rule holds at once on every server. */
export async function findSession(
  engine: Engine,
  token: string,
  { awaitsCode = false } = {},
): Promise<SignedIn | undefined> {
  const row = await engine.db.sql
    .selectFrom('staff_sessions')
    .innerJoin('staff', 'staff.id', 'staff_id')
    .selectAll('staff')
    .select(sql<boolean>`(select requires_second_factor from installation)`.as('is_required'))
    .where('token_hash', '=', digestOf(token))
    .where('awaits_code', '=', awaitsCode)
    .where('expires_at', '>', realNow)
    .executeTakeFirst()
  return row && { ...staffView(row), needsSecondFactor: row.is_required }
}

export async function signOut(engine: Engine, token: string): Promise<void> {
  await engine.db.sql.deleteFrom('staff_sessions').where('token_hash', '=', digestOf(token)).execute()
}
