import { CompiledQuery } from 'kysely'
import { expect, onTestFinished } from 'vitest'
import { Database } from '../../src/db/database.js'
import { audit } from '../../src/health/audit/audit.js'
import { Duecycle } from '../../src/index.js'
import { openEngine } from '../../src/setup/open.js'
import { hasPostgres } from './databases.js'
import { FakeGateway, FakePanel } from './fakes.js'
import { borrowDatabase } from './reuse.js'

/**
 * A sandbox for one test, with its clock stopped `at` a time: the plan `pro` (20.00 USD a month), the customer `c1`,
 * the connector `card` (`shop.gateway`) and the provisioner `panel` (`shop.panel`). Other options go to `Duecycle.open`.
 * The audit must pass when the test ends. A test that damages the database on purpose passes `audit: false`.
 */
export async function openShop({
  at = '2027-01-01',
  gateway = new FakeGateway(),
  panel = new FakePanel(),
  audit: isAudited = true,
  ...options
} = {}) {
  const logs = []
  const logAt = (level) => (fields, message) => logs.push({ level, message, ...fields })
  const connectors = { card: gateway, ...options.connectors }
  const database = await borrowDatabase(Object.keys(connectors))
  const databaseUrl = database.url
  const settings = {
    databaseUrl,
    sandbox: true,
    logger: { info: logAt('info'), warn: logAt('warn'), error: logAt('error') },
    ...options,
    connectors,
    provisioners: { panel, ...options.provisioners },
  }
  const open = async (more, warmPool) => {
    const pool = warmPool ?? (hasPostgres ? undefined : database.openPool())
    const billing = Duecycle.over(await openEngine({ ...settings, ...more }, { pool }))
    onTestFinished(() => billing.close())
    return billing
  }
  const hasOwnPool = 'poolSize' in options || 'databaseUrl' in options
  const billing = await open({}, hasOwnPool ? undefined : database.openPool())
  const engine = Duecycle.engineOf(billing)
  if (isAudited) onTestFinished(() => expectSoundBooks(engine, database))
  await billing.clock.set(at)
  await billing.plans.create({ id: 'pro', name: 'Pro', amount: 2000, currency: 'USD', interval: 'month' })
  await billing.customers.create({ id: 'c1', email: 'c1@example.com' })

  let subscriptions = 0
  const shop = {
    billing,
    engine,
    gateway,
    panel,
    logs,
    databaseUrl,
    /** Another process on the same database. Without PostgreSQL, they take turns at one connection. */
    openAnother: (more) => open(more),
    sql: async (text, values = []) => (await engine.db.sql.executeQuery(CompiledQuery.raw(text, values))).rows,
    run: (runOptions) => billing.run(runOptions),
    async runAt(time) {
      await billing.clock.set(time)
      return billing.run()
    },
    async runAfter(duration) {
      await billing.clock.advance(duration)
      return billing.run()
    },
    /** Returns the id: s1, s2 and so on. */
    async subscribe(fields = {}) {
      const defaults = {
        customerId: 'c1',
        planId: 'pro',
        connector: 'card',
        instrumentId: 'card-ok',
        provisioner: 'panel',
      }
      return (await billing.subscriptions.create({ id: `s${++subscriptions}`, ...defaults, ...fields })).id
    },
    /** A running subscription that is a month old and due now, with its renewal not yet tried. */
    async dueSubscription({ instrumentId = 'card-ok', ...fields } = {}) {
      const id = await shop.subscribe(fields)
      await billing.run()
      await billing.subscriptions.update(id, { instrumentId })
      await billing.clock.advance('P1M')
      return id
    },
    /** Its renewal was declined seven days ago, so the next run suspends it. */
    async overdueSubscription(fields = {}) {
      const id = await shop.dueSubscription({ instrumentId: 'card-stolen', ...fields })
      await billing.run()
      await billing.clock.advance('P7D')
      return id
    },
    async payOpenInvoice(subscriptionId) {
      const [invoice] = (await billing.invoices.list({ subscriptionId, status: 'open' })).data
      return billing.payments.record({
        invoiceId: invoice.id,
        amount: invoice.amountDue,
        reference: `bank-${invoice.number}`,
      })
    },
    get: (id) => billing.subscriptions.get(id),
    invoices: async (subscriptionId) => (await billing.invoices.list({ subscriptionId, limit: 1000 })).data,
    charges: async (subscriptionId) => (await billing.charges.list({ subscriptionId, limit: 1000 })).data,
    payments: async (subscriptionId) => (await billing.payments.list({ subscriptionId, limit: 1000 })).data,
    events: async (subscriptionId) => (await billing.events.list({ subscriptionId, limit: 1000 })).data,
    attention: async () => (await billing.attention.list({ limit: 1000 })).data,
  }
  return shop
}

/** On a pool of its own, since the test may have closed the shop's. */
async function expectSoundBooks(engine, database) {
  const db = new Database(database.openPool())
  expect((await audit({ ...engine, db })).findings, 'The audit after the test').toEqual([])
}
