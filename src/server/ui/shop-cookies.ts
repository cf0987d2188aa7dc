import type { Context } from 'hono'
import { getCookie } from 'hono/cookie'
import { CART_LIFE_MS } from '../../support/shop/carts.js'
import { setGuardedCookie } from './cookies.js'

/** What a browser keeps for the shop. `account` is the token of a link to the portal. */
export type Kept = 'cart' | 'account' | 'lang' | 'currency' | 'country'

export const kept = (context: Context, name: Kept) => getCookie(context, `duecycle_shop_${name}`) || undefined

/** Null removes it. The way into an account lasts only until the browser is closed. */
export function keep(context: Context, root: string, name: Kept, value: string | null): void {
  const life = value === null ? 0 : name === 'account' ? undefined : CART_LIFE_MS / 1000
  setGuardedCookie(context, root, `duecycle_shop_${name}`, value ?? '', life)
}
