import { sql } from 'kysely'
import { expect } from 'vitest'
import { audit } from '../../../src/health/audit/audit.js'
import { Duecycle } from '../../../src/index.js'
import { postgresTest } from '../../helpers/databases.js'
import { openVpsShop } from '../../helpers/products.js'

/** Each has a combined invoice, an order, and two services that are suspended although there is some credit. */
async function addCustomers(shop, from, to) {
  const { customers, orders, credits } = shop.billing
  for (let number = from; number < to; number++) {
    const customerId = `grown-${number}`
    await customers.create({ id: customerId, email: `${customerId}@example.com`, combineInvoices: true })
    for (const _ of [1, 2]) await shop.subscribe({ customerId, trialDays: 1, instrumentId: 'card-stolen' })
    await orders.create({ customerId, items: [{ planId: 'vps-month', fields: { hostname: `${customerId}.example` } }] })
    await credits.grant({ customerId, amount: 1, currency: 'USD', reason: 'Goodwill' })
  }
  for (const wait of ['P1D', 'P8D']) await shop.runAfter(wait)
}

/** On a new connection, which has no plans of earlier tests. */
async function rowsReadByAudit(shop) {
  const engine = Duecycle.engineOf(await shop.openAnother())
  return engine.db.snapshot(async (tx) => {
    const counting = sql`select sum(pg_stat_get_xact_tuples_returned(oid))::int as count from pg_class where oid >= 16384`
    const read = async () => (await counting.execute(tx.sql)).rows[0].count
    // Tables this small would be read whole even where an index serves.
    await sql`set local enable_seqscan = off`.execute(tx.sql)
    const before = await read()
    await audit({ ...engine, db: { snapshot: (work) => work(tx) } })
    return (await read()) - before
  })
}

postgresTest('four times the customers make the audit read about four times the rows, and not sixteen', async () => {
  const shop = await openVpsShop()
  await addCustomers(shop, 0, 8)
  const few = await rowsReadByAudit(shop)
  await addCustomers(shop, 8, 32)
  const many = await rowsReadByAudit(shop)
  expect(many / few).toBeGreaterThan(2)
  expect(many / few).toBeLessThan(5)
})
