import { sql } from 'kysely'
import { allowAttempt, forgetOldAttempts } from '../../access/attempts.js'
import { digestOf } from '../../access/tokens.js'
import { type Engine, transact } from '../../billing/engine/engine.js'
import { emit } from '../../billing/events/emit.js'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { Refusal } from '../../language/refusal.js'

const WINDOW_SECONDS = 15 * 60
const PER_ADDRESS = 3
const PER_CALLER = 20
const CUSTOMERS_PER_ADDRESS = 20

/** Anybody can have the shop make such a customer for any address, so they must not crowd out the others. */
const IS_UNCONFIRMED = sql<boolean>`exists (select from shop_customers where customer_id = customers.id and not is_confirmed)`
const HAS_PAID_ORDER = sql<boolean>`exists (select from orders where customer_id = customers.id and status = 'paid')`

/**
 * Has a link mailed to each customer with this address. Known and unknown addresses are counted and answered alike.
 * With a `cart`, the link leads on to the shop.
 */
export async function requestLink(engine: Engine, email: string, client: string, cart?: string): Promise<void> {
  const address = parse(field.email, email.trim())
  await forgetOldAttempts(engine.db.sql)
  const allowed = await transact(engine, async (tx) => {
    const isWithin = (limit: number, name: string) =>
      allowAttempt(tx.sql, digestOf(`link ${name}`), limit, WINDOW_SECONDS)
    // The database folds the case, so that every spelling which finds a customer shares one count.
    const { folded } = await tx.sql.selectNoFrom(sql<string>`lower(${address})`.as('folded')).executeTakeFirstOrThrow()
    if (!(await isWithin(PER_CALLER, `client ${client}`)) || !(await isWithin(PER_ADDRESS, `to ${folded}`)))
      return false
    const customers = await tx.sql
      .selectFrom('customers')
      .select('id')
      .where(sql`lower(email)`, '=', folded)
      .where('erased_at', 'is', null)
      .where(sql<boolean>`(not ${IS_UNCONFIRMED} or ${HAS_PAID_ORDER})`)
      .orderBy(IS_UNCONFIRMED)
      .orderBy('created_at', 'desc')
      .limit(CUSTOMERS_PER_ADDRESS)
      .execute()
    for (const { id } of customers) {
      if (cart) emit(tx, 'access.order_link_requested', { customer_id: id }, { cart })
      else emit(tx, 'access.portal_link_requested', { customer_id: id })
    }
    return true
  })
  if (!allowed)
    throw new Refusal('rate_limited', (language) =>
      language.say('portal.link.tooMany', { minutes: WINDOW_SECONDS / 60 }),
    )
}
