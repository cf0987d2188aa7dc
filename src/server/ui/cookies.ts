import type { Context } from 'hono'
import { setCookie } from 'hono/cookie'

/** A cookie that no script reads, for the pages under `path`. A life of 0 removes it. */
export function setGuardedCookie(context: Context, path: string, name: string, value: string, maxAge?: number): void {
  // Behind a proxy that ends TLS, only the form's origin tells how the browser came.
  const secure = [context.req.url, context.req.header('origin')].some((url) => url?.startsWith('https:'))
  setCookie(context, name, value, { path, httpOnly: true, sameSite: 'Lax', secure, maxAge })
}
