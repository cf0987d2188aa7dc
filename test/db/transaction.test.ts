import { expect, test } from 'vitest'
import { transact } from '../../src/billing/engine/engine.js'
import { lockSubscription, lockSubscriptions } from '../../src/billing/subscriptions/row-lock.js'
import { transactWithStanding, updateStandings } from '../../src/billing/subscriptions/standing.js'
import { anyOf } from '../../src/db/any-of.js'
import { manyDue } from '../billing/timeline.js'
import { openShop } from '../helpers/shop.js'

test('a write that would lose something fails, and stores nothing', async () => {
  const shop = await openShop()
  const id = await shop.subscribe()
  const { engine } = shop
  const stored = async () => [await shop.sql('select * from subscriptions'), await shop.sql('select * from events')]
  const before = await stored()

  const change = (edit) =>
    transactWithStanding(engine, async (tx) => {
      const { row } = await lockSubscription(engine, tx, id)
      row.payment_terms = 'P5D'
      edit(row)
    })
  await expect(change((row) => Object.assign(row.metadata, { rack: '7' }))).rejects.toThrow(
    `subscriptions.metadata of ${id} was changed in place`,
  )
  await expect(change((row) => row.present_price.rates.push({}))).rejects.toThrow('subscriptions.present_price of')

  const event = { at: new Date(0), type: 'access.console_action', actor: 'test', data: {} }
  const insert = (...rows) => transact(engine, async (tx) => rows.map((row) => tx.insert('events', row)))
  const differ = 'The rows of one insert into events differ in their columns: '
  await expect(insert(event, { ...event, reason: 'lost' })).rejects.toThrow(`${differ}reason`)
  await expect(insert({ ...event, reason: 'kept' }, event)).rejects.toThrow(`${differ}reason`)
  await expect(insert({ ...event, reason: 'a' }, { ...event, customer_id: 'b' })).rejects.toThrow(
    `${differ}customer_id, reason`,
  )

  const noStanding = `Subscription ${id} would be written without its standing`
  await expect(transact(engine, (tx) => lockSubscription(engine, tx, id))).rejects.toThrow(noStanding)
  const flushedEarly = transactWithStanding(engine, async (tx) => {
    await lockSubscription(engine, tx, id)
    await tx.flush()
  })
  await expect(flushedEarly).rejects.toThrow(noStanding)
  const lockedLate = transact(engine, async (tx) => {
    await updateStandings(tx)
    await lockSubscription(engine, tx, id)
  })
  await expect(lockedLate).rejects.toThrow(noStanding)
  expect(await stored()).toEqual(before)

  // A replaced value is written, and the order of a row's columns does not matter.
  await change((row) => Object.assign(row, { metadata: { rack: '7' } }))
  expect(await shop.get(id)).toMatchObject({ metadata: { rack: '7' } })
  await insert({ ...event, reason: 'first' }, { reason: 'second', ...event })
  expect(await shop.sql("select reason from events where actor = 'test' and reason is not null order by id")).toEqual([
    { reason: 'first' },
    { reason: 'second' },
  ])
})

test('texts that mean something in an array come back from a bulk write as they were', async () => {
  const shop = await openShop()
  const reasons = [null, 'null', 'NULL', '', ' a ', 'a,b', '{}', '"', '\\', '\\"', '","', '$&', 'a\nb', 'é😀']
  reasons.push('\\n', '\\\n', '\\u0041', '\t\b\f\r', '\u0001', '[]', '\u2028')
  const event = { at: new Date(0), type: 'access.console_action', actor: 'texts', data: {} }
  await transact(shop.engine, async (tx) => reasons.map((reason) => tx.insert('events', { ...event, reason })))
  const stored = await shop.sql("select reason from events where actor = 'texts' order by id")
  expect(stored.map(({ reason }) => reason)).toEqual(reasons)
  const named = shop.engine.db.sql.selectFrom('events').select('reason')
  const found = await named
    .where('reason', '=', anyOf(reasons.slice(1)))
    .orderBy('id')
    .execute()
  expect(found).toEqual(stored.slice(1))
})

test('a number that is none is refused in a bulk write, also where the column takes a null', async () => {
  const shop = await openShop()
  await manyDue(shop, 2)
  const writing = transactWithStanding(shop.engine, async (tx) => {
    const [one, other] = await lockSubscriptions(shop.engine, tx, ['s1', 's2'])
    one.row.billing_day = 1
    other.row.billing_day = Number.NaN
  })
  await expect(writing).rejects.toThrow('"NaN"')
})
