import type { Context } from 'hono'
import { getCookie } from 'hono/cookie'
import type { Tone } from './components.js'
import { setGuardedCookie } from './cookies.js'

/** What an operation came to. It travels in a cookie, since an address is kept, shared and gone back to. */
export interface Flash {
  tone: Tone
  text: string
}

const COOKIE = 'duecycle_flash'
const LIFE_SECONDS = 30
/** A cookie holds 4 kB, and one character can take nine bytes of it. */
const LONGEST_TEXT = 400

/** Call it before a redirect to a page under `root`. */
export function leaveFlash(context: Context, root: string, { tone, text }: Flash): void {
  setGuardedCookie(context, root, COOKIE, `${tone} ${text.slice(0, LONGEST_TEXT).toWellFormed()}`, LIFE_SECONDS)
}

/** The message that was left, which no later page gets. */
export function takeFlash(context: Context, root: string): Flash | null {
  const [, tone, text] = /^(good|warn|bad|info) (.+)$/s.exec(getCookie(context, COOKIE) ?? '') ?? []
  if (!text) return null
  setGuardedCookie(context, root, COOKIE, '', 0)
  return { tone: tone as Tone, text }
}
