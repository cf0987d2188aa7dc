import { findResponse, oncePerKey } from '../../../access/idempotency.js'
import { newToken } from '../../../access/tokens.js'
import { hashOf } from '../../../billing/input/hash.js'
import type { FormValues } from '../../ui/security.js'
import { type Visit, withQuery } from '../visit.js'

export interface Problem {
  message: string
  status: number
}

/**
 * A form that was sent and has not acted: it awaits its confirmation, or has a problem. Its page is reached by a
 * redirect, so that the browser can reload it and go back to it, and what was typed stays out of the address.
 */
export interface Draft {
  answers: FormValues
  problem?: Problem
}

const keyOf = ({ member, context }: Visit, id: string) => `draft ${hashOf([member.email, context.req.path, id])}`

/** The address of the form that is being visited, as the browser spells it. */
export const formPath = ({ context }: Visit) => new URL(context.req.url).pathname

export const goToDraft = (visit: Visit, id: string) =>
  visit.context.redirect(withQuery(formPath(visit), { draft: id }), 303)

export async function keepDraft(visit: Visit, draft: Draft): Promise<Response> {
  const id = newToken()
  const key = keyOf(visit, id)
  await oncePerKey(visit.engine, { key, hash: key }, async () => ({ status: 200, body: JSON.stringify(draft) }))
  return goToDraft(visit, id)
}

export async function findDraft(visit: Visit, id: string): Promise<Draft | null> {
  const kept = await findResponse(visit.engine, keyOf(visit, id))
  return kept && JSON.parse(kept.body)
}
