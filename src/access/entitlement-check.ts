import { setImmediate as nextTurn } from 'node:timers/promises'
import { type RawBuilder, sql } from 'kysely'
import type { Engine } from '../billing/engine/engine.js'
import * as field from '../billing/input/fields.js'
import { limitOf } from '../billing/subscriptions/entitlements.js'
import { digestOf } from './tokens.js'

interface Question {
  key: string
  customerId: string
  /** Of a feature or a limit. */
  name: string
}

/** Null unless the API key and the question are both valid. */
type Answer = boolean | number | null

export const IS_GRANTED = sql<boolean>`exists(select from subscriptions where customer_id = asked.customer and entitlements ? asked.name)`
export const LIMIT = limitOf(sql`asked.customer`, sql`asked.name`)

/**
 * A user's product may ask on each of its own requests. So the key is checked in the same statement, and questions that
 * arrive together share one. It starts after they arrived, so no answer is older than its question.
 */
export function entitlementChecker(
  engine: Engine,
  answer: RawBuilder<Answer>,
): (question: Question) => Promise<Answer> {
  let waiting: Question[] = []
  let answers: Promise<Answer[]>
  return async (question) => {
    if (![question.customerId, question.name].every((id) => field.id.safeParse(id).success)) return null
    const index = waiting.push(question) - 1
    if (index === 0) {
      answers = nextTurn().then(() => {
        const questions = waiting
        waiting = []
        return answerAll(engine, answer, questions)
      })
    }
    return (await answers)[index] ?? null
  }
}

async function answerAll(engine: Engine, answer: RawBuilder<Answer>, questions: Question[]): Promise<Answer[]> {
  const { rows } = await sql<{ answer: Answer }>`
    select (select ${answer} from api_keys where hash = asked.digest and revoked_at is null) as answer
    from unnest(
      ${questions.map(({ key }) => digestOf(key))}::text[],
      ${questions.map(({ customerId }) => customerId)}::text[],
      ${questions.map(({ name }) => name)}::text[]) with ordinality asked (digest, customer, name, position)
    order by position`.execute(engine.db.sql)
  return rows.map((row) => row.answer)
}
