import type { Context } from 'hono'
import { getCookie } from 'hono/cookie'
import { setGuardedCookie } from '../ui/cookies.js'

/** `sign_in` is the secret of the sign-in form's token. */
type Name = 'session' | 'sign_in'

export const readCookie = (context: Context, name: Name) => getCookie(context, `duecycle_staff_${name}`)

/** A life of 0 removes it. */
export function writeCookie(context: Context, root: string, name: Name, value: string, maxAge?: number): void {
  setGuardedCookie(context, root, `duecycle_staff_${name}`, value, maxAge)
}
