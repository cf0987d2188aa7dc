import { z } from 'zod'
import { sumOf, withinLimit } from '../../calc/money.js'
import { DuecycleError, notFound } from '../../errors.js'
import { withoutWording } from '../catalog/wording.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { hashOf } from '../input/hash.js'
import { parse } from '../input/parse.js'
import { emitFor, type Locked } from '../subscriptions/locked.js'
import type { Subscription } from '../subscriptions/queries.js'
import { edit } from './edit.js'
import { refuseIf } from './refusals.js'

const MAX_ITEMS = 200

export const itemInput = z.strictObject({
  id: field.newId.optional(),
  description: field.text,
  unitAmount: field.positiveAmount,
  quantity: field.quantity.default(1),
})

/** Adds a one-off item to the next period's invoice, or to a last invoice if the subscription ends first. */
export async function addItem(engine: Engine, id: string, input: z.input<typeof itemInput>): Promise<Subscription> {
  const request = parse(itemInput, input)
  return edit(engine, id, async (locked) => {
    const { row } = locked
    const item = { ...request, id: request.id ?? engine.runtime.newId() }
    if (request.id && (await wasAdded(locked, item))) return
    refuseIf(locked, 'subscription_ended')
    if (row.pending_items.length >= MAX_ITEMS) {
      throw new DuecycleError('limit_exceeded', `At most ${MAX_ITEMS} items can wait for one invoice`)
    }
    row.pending_items = [...row.pending_items, { ...item, kind: 'item' }]
    withinLimit(
      sumOf(row.pending_items, ({ unitAmount, quantity }) => unitAmount * quantity),
      'The sum of the items',
    )
    emitFor(locked, 'subscription.item_added', { item })
  })
}

/** The event outlives the item, so a repeat is also known after the item has been invoiced. */
async function wasAdded({ tx, row }: Locked, item: { id: string }): Promise<boolean> {
  const events = await tx.sql
    .selectFrom('events')
    .select('data')
    .where('customer_id', '=', row.customer_id)
    .where('subscription_id', '=', row.id)
    .where('type', '=', 'subscription.item_added')
    .execute()
  const earlier = events.map(({ data }) => data.item as { id: string }).find(({ id }) => id === item.id)
  if (earlier && hashOf(earlier) !== hashOf(item)) {
    throw new DuecycleError('id_conflict', `A different item already has the id ${JSON.stringify(item.id)}`)
  }
  return earlier !== undefined
}

export function removeItem(engine: Engine, id: string, itemId: string): Promise<Subscription> {
  return edit(engine, id, (locked) => {
    const { row } = locked
    const item = row.pending_items.find((pending) => pending.id === itemId) ?? notFound('uninvoiced item', itemId)
    row.pending_items = row.pending_items.filter((pending) => pending !== item)
    emitFor(locked, 'subscription.item_removed', { item: withoutWording(item) })
  })
}
