import { randomUUID } from 'node:crypto'
import { sql } from 'kysely'
import { digestOf } from '../../access/tokens.js'
import { type Engine, transact } from '../../billing/engine/engine.js'
import { storable } from '../../billing/input/parse.js'
import { addMs, DAY_MS } from '../../calc/time.js'
import { takeAdvisoryLock } from '../../db/advisory-locks.js'
import type { CartItem, CartRow } from '../../db/rows/shop.js'
import type { Sql } from '../../db/transaction.js'
import { Refusal } from '../../language/refusal.js'
import { countCall } from './limits.js'

export const CART_LIFE_MS = 7 * DAY_MS
const MOST_ITEMS = 20

export type Cart = Omit<CartRow, 'id' | 'expires_at'>
type Change = Partial<Pick<Cart, 'items' | 'coupon_id' | 'buyer'>>

/** A browser. It has no row until it puts something in its cart. */
export interface Shopper {
  /** Its cookie. */
  secret: string
  caller: string
}

const EMPTY: Cart = { handle: '', revision: '', items: [], coupon_id: null, buyer: null }

const living = (db: Sql) => db.selectFrom('carts').selectAll().where(sql<boolean>`expires_at > clock_now()`)

async function read(db: Sql, secret: string): Promise<Cart> {
  return (await living(db).where('id', '=', digestOf(secret)).executeTakeFirst()) ?? EMPTY
}

export const readCart = (engine: Engine, secret: string) => read(engine.db.sql, secret)

export async function changeCart(engine: Engine, shopper: Shopper, change: (cart: Cart) => Change): Promise<Cart> {
  if ((await readCart(engine, shopper.secret)) === EMPTY) await countCall(engine, 'cart', shopper.caller)
  return transact(engine, async (tx) => {
    const id = digestOf(shopper.secret)
    await takeAdvisoryLock(tx, `cart ${id}`)
    const before = await read(tx.sql, shopper.secret)
    const cart = { ...before, ...change(before), handle: before.handle || randomUUID(), revision: randomUUID() }
    if (cart.items.length > MOST_ITEMS)
      throw new Refusal('limit_exceeded', (language) => language.say('shop.problem.cartFull', { count: MOST_ITEMS }))
    const row = {
      ...cart,
      id,
      items: sql<CartItem[]>`${JSON.stringify(cart.items)}::text::jsonb`,
      buyer: sql<Cart['buyer']>`${cart.buyer && JSON.stringify(cart.buyer)}::text::jsonb`,
      expires_at: addMs(tx.now, CART_LIFE_MS),
    }
    await tx.sql
      .insertInto('carts')
      .values(row)
      .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
      .execute()
    return cart
  })
}

/** Each takes the place of the one with its key, or else goes last. */
export function withItems({ items }: Cart, added: readonly CartItem[]): Change {
  return { items: [...new Map([...items, ...added].map((item) => [item.key, item])).values()] }
}

/** The cart itself stays a stranger's, who may be the one that typed the customer's address. */
export async function copyCart(engine: Engine, shopper: Shopper, handle: string): Promise<void> {
  const other = await living(engine.db.sql).where('handle', '=', storable(handle)).executeTakeFirst()
  if (!other) return
  await changeCart(engine, shopper, (cart) => ({
    ...withItems(cart, other.items),
    coupon_id: cart.coupon_id ?? other.coupon_id,
  }))
}

/** Once it has become an order. What was put in since stays. */
export async function dropCart(engine: Engine, secret: string, revision: string): Promise<void> {
  await engine.db.sql.deleteFrom('carts').where('id', '=', digestOf(secret)).where('revision', '=', revision).execute()
}
