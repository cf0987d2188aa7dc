import type { Child } from 'hono/jsx'
import type { PortalPass } from '../../access/portal-links.js'
import type { Engine } from '../../billing/engine/engine.js'
import { COUNTRY_CODES } from '../../calc/places.js'
import type { Seller } from '../../db/rows/invoices.js'
import type { Language } from '../../language/language.js'
import type { Audience } from '../../support/shop/buyers.js'
import type { Cart, Shopper } from '../../support/shop/carts.js'
import type { Flash } from '../ui/flash.js'
import type { FormValues } from '../ui/security.js'
import type { Kept } from '../ui/shop-cookies.js'

/** What every page is drawn with, also when the database cannot be reached. */
export interface Frame {
  engine: Engine
  /** The paths of `/shop` and `/portal`. */
  root: string
  portalRoot: string
  seller: Seller
  logoUrl: string | null
  themeUrl: string
  language: Language
  path: string
  query: FormValues
  url(path: string, query?: FormValues): string
}

/** One request. */
export interface Visit extends Frame {
  shopper: Shopper
  cart: Cart
  /** Set if the browser came from the portal, or has ordered as a guest. It is never part of the cart. */
  account: (PortalPass & { token: string }) | null
  /** Those that something is sold in. None while there is no shop. */
  currencies: string[]
  /** What the visitor chose. */
  currency: string | undefined
  country: string | undefined
  /** What was posted. Empty for a GET. */
  form: FormValues
  csrf: string
  /** For a gateway, which needs the whole address. */
  origin: string
  keep(name: Kept, value: string | null): void
}

export const STEPS = ['cart', 'details', 'review', 'payment'] as const

export interface Screen {
  title: string
  content: Child
  step?: (typeof STEPS)[number]
  isNarrow?: boolean
  /** Search engines may list it. */
  isPublic?: boolean
  /** The browser loads this address after so many seconds. */
  refresh?: { seconds: number; url: string }
  status?: number
}

export type Answer = Screen | { redirect: string; says?: Flash }

export const isCountry = (code: string | undefined): code is string => COUNTRY_CODES.includes(code ?? '')

export function audienceOf({ account, cart, country, seller }: Visit): Audience {
  if (account) return { customer: account.customer }
  return cart.buyer ? { buyer: cart.buyer } : { country: country ?? seller.address?.country }
}

/** Without a valid link, the portal's front page offers one by mail. */
export const portalUrl = ({ portalRoot, account }: Frame & Partial<Pick<Visit, 'account'>>) =>
  account ? `${portalRoot}/${account.token}` : portalRoot
