import type { Context } from 'hono'
import { getCookie } from 'hono/cookie'
import { readPortalToken, readReturnToken } from '../../access/portal-links.js'
import type { Engine } from '../../billing/engine/engine.js'
import { setGuardedCookie } from '../ui/cookies.js'

const COOKIE = 'duecycle_portal_link'

/** The gateway is never told the link, so the browser keeps it for a return that comes late. */
export function keepLink(context: Context, root: string, token: string): void {
  setGuardedCookie(context, root, COOKIE, token)
}

/** Who is back from a gateway, and the longest-lived link to go on with, if any. Null unless `token` is a way back. */
export async function readReturn(engine: Engine, context: Context, token: string) {
  const back = await readReturnToken(engine, token)
  if (!back) return null
  let best: { link: string; expiresAt: Date } | undefined
  for (const link of [getCookie(context, COOKIE), back.link]) {
    const pass = link && (await readPortalToken(engine, link))
    if (!link || !pass || pass === 'expired' || pass.customer.id !== back.customer.id) continue
    if (!best || pass.expiresAt > best.expiresAt) best = { link, expiresAt: pass.expiresAt }
  }
  return { ...back, link: best?.link }
}
