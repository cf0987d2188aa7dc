import { expect, test } from 'vitest'
import { chargeNewInvoice } from '../../src/billing/charges/collect.js'
import { cycleStep } from '../../src/billing/cycle/step.js'
import { newCycleLock } from '../../src/billing/subscriptions/cycle-lock.js'
import { loadPricing } from '../../src/billing/subscriptions/pricing.js'
import { lockForCharges, relockUntouched } from '../../src/billing/subscriptions/relock.js'
import { lockSubscriptions } from '../../src/billing/subscriptions/row-lock.js'
import { transactWithStanding } from '../../src/billing/subscriptions/standing.js'
import { openShop } from '../helpers/shop.js'
import { manyDue, midnight } from './timeline.js'

/** Bills s1 and s2 up to the gateway call, and returns them as that transaction left them. */
async function claimTwo() {
  const shop = await openShop()
  await manyDue(shop, 2)
  const { engine } = shop
  const claims = await transactWithStanding(engine, async (tx) => {
    const batch = await lockSubscriptions(engine, tx, ['s1', 's2'])
    const pricing = await loadPricing(
      engine,
      tx,
      batch.map(({ row }) => row),
    )
    for (const locked of batch)
      chargeNewInvoice([{ locked, invoice: cycleStep(locked, pricing) }], newCycleLock(engine, {}))
    return batch
  })
  return { shop, claims, relock: () => transactWithStanding(engine, (tx) => relockUntouched(tx, claims)) }
}

const rowsOf = (batch) => batch.map(({ row, invoices, charges }) => ({ row, invoices, charges }))

test('rows that nobody touched come back exactly as they are stored, in every column', async () => {
  const { shop, relock } = await claimTwo()
  const remembered = await relock()
  const stored = await transactWithStanding(shop.engine, (tx) => lockSubscriptions(shop.engine, tx, ['s1', 's2']))
  expect(stored).toHaveLength(2)
  expect(rowsOf(remembered)).toStrictEqual(rowsOf(stored))
})

test.each([
  "update subscriptions set payment_terms = 'P5D' where id = 's1'",
  "update invoices set failures = failures where subscription_id = 's1'",
  "update charges set message = 'news' where subscription_id = 's1'",
])('a subscription is not taken from memory after: %s', async (change) => {
  const { shop, relock } = await claimTwo()
  await shop.sql(change)
  expect((await relock()).map(({ row }) => row.id)).toEqual(['s2'])
})

test('what a transaction changed before it rolled back does not reach the next try', async () => {
  const { shop, claims } = await claimTwo()
  const before = structuredClone(rowsOf(claims))
  const items = claims.map((locked) => ({ charge: locked.charges[0], claim: [locked] }))
  const lock = (tx) => lockForCharges(shop.engine, tx, items)
  const failing = transactWithStanding(shop.engine, async (tx) => {
    const [{ row, invoices, charges }] = await lock(tx)
    row.status = 'ended'
    invoices[0].status = 'paid'
    charges[0].status = 'succeeded'
    throw new Error('Rolled back')
  })
  await expect(failing).rejects.toThrow('Rolled back')
  expect(claims[0].row.status).toBe('ended')
  expect(rowsOf(await transactWithStanding(shop.engine, lock))).toEqual(before)
})

test('a change made during the gateway call is kept, beside a subscription that had none', async () => {
  const shop = await openShop()
  await manyDue(shop, 2)
  const call = shop.gateway.pauseNextCall()
  const running = shop.run()
  const { subscriptionId } = await call.started
  await shop.billing.subscriptions.end(subscriptionId)
  call.release()
  expect(await running).toMatchObject({ succeeded: 2 })

  expect(await shop.get(subscriptionId)).toMatchObject({ status: 'ended' })
  const other = await shop.get(subscriptionId === 's1' ? 's2' : 's1')
  expect(other).toMatchObject({ status: 'active', nextBillingAt: midnight('2027-02-02') })
  expect(await shop.payments()).toHaveLength(2)
})
