import { expect } from 'vitest'
import { sweep } from '../../src/billing/services/sweep.js'
import { Duecycle } from '../../src/index.js'
import { postgresTest } from '../helpers/databases.js'
import { openShop } from '../helpers/shop.js'
import { stallCommits, untilWaiting } from '../helpers/stall.js'
import { eventsOfType } from './timeline.js'

const sweepWith = (billing) =>
  sweep(Duecycle.engineOf(billing), { stop: new AbortController().signal, busy: new Set() })

postgresTest('of two sweepers, the second gets no row', async () => {
  const shop = await openShop()
  const id = await shop.overdueSubscription()
  const other = await shop.openAnother()
  const proceed = await stallCommits(shop)
  const first = sweepWith(shop.billing)
  await untilWaiting(shop, 1)

  expect(await sweepWith(other)).toBe(false)
  await proceed()
  expect(await first).toBe(true)
  expect(await sweepWith(other)).toBe(false)
  expect(await eventsOfType(shop, id, 'service.suspended')).toHaveLength(1)
})

postgresTest('when the payment locks first, the service is never suspended', async () => {
  const shop = await openShop()
  const id = await shop.overdueSubscription()
  const other = await shop.openAnother()
  const proceed = await stallCommits(shop)
  const payment = shop.payOpenInvoice(id)
  await untilWaiting(shop, 1)

  expect(await sweepWith(other)).toBe(false)
  await proceed()
  await Promise.all([payment, other.run()])
  await other.run()
  expect(await eventsOfType(shop, id, 'hold.placed')).toEqual([])
  expect(shop.panel.requests.map(({ state }) => state)).not.toContain('suspended')
})

postgresTest('when the sweep locks first, the payment waits for it and the service ends up running', async () => {
  const shop = await openShop()
  const id = await shop.overdueSubscription()
  const other = await shop.openAnother()
  const proceed = await stallCommits(shop)
  const sweeping = other.run()
  await untilWaiting(shop, 1)
  const payment = shop.payOpenInvoice(id)
  await untilWaiting(shop, 2)

  await proceed()
  await Promise.all([sweeping, payment])
  await shop.run()
  expect(await eventsOfType(shop, id, 'service.suspended')).toHaveLength(1)
  expect(await shop.get(id)).toMatchObject({ holds: [], service: { desired: 'running', applied: 'running' } })
  expect(shop.panel.stateOf(id)).toBe('running')
})
