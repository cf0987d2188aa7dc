import { readFile } from 'node:fs/promises'
import { CompiledQuery } from 'kysely'
import { expect, test } from 'vitest'
import { audit } from '../../../src/health/audit/audit.js'
import { CHECKS } from '../../../src/health/audit/checks/index.js'
import { cli, scratchFolder } from '../../helpers/cli.js'
import { postgresTest } from '../../helpers/databases.js'
import { openShop } from '../../helpers/shop.js'
import { CORRUPTIONS } from './corruptions.js'
import { busyShop } from './history.js'
import { SIBLING_CORRUPTIONS } from './part-cases.js'

/** Audits inside the transaction that does the damage, and takes that back, so that one history serves every case. */
async function auditDamaged({ engine }, statements) {
  return engine.db.transaction('test', async (tx) => {
    const run = async (text) => (await tx.sql.executeQuery(CompiledQuery.raw(text))).rows
    let rows = []
    for (const text of ['savepoint intact', 'set local session_replication_role = replica', statements].flat()) {
      rows = await run(text)
    }
    const { findings } = await audit({ ...engine, db: { snapshot: (read) => read(tx) } })
    await run('rollback to intact')
    return { findings, damaged: [...new Set(rows.map((row) => String(Object.values(row)[0])))].sort() }
  })
}

test('a busy history passes at every step, also before a run has caught up with the clock', async () => {
  const shop = await busyShop(async ({ engine }) => expect((await audit(engine)).findings).toEqual([]))

  const report = await audit(shop.engine)
  expect(report).toMatchObject({ ok: true, at: '2027-03-10T00:00:00.000Z', checks: CHECKS.length })
  expect(report.surplus).toMatchObject({
    count: 2,
    payments: [
      { customerId: 'overpaid', amount: 620, currency: 'USD' },
      { customerId: 'late-success', amount: 2380, currency: 'USD' },
    ],
  })
})

test('each kind of damage is found by its check, which names the damaged rows and no others', async () => {
  const shop = await busyShop()
  for (const [check, cases] of [CORRUPTIONS, SIBLING_CORRUPTIONS].flatMap(Object.entries)) {
    for (const [damage, statements] of Object.entries(cases)) {
      const { findings, damaged } = await auditDamaged(shop, statements)
      const finding = findings.find((found) => found.check === check)
      expect.soft(finding, `${check}: ${damage}`).toMatchObject({ ids: damaged, count: damaged.length })
    }
  }
}, 240_000)

test('every check has damage that it is shown to find, and a row in the manual', async () => {
  const names = CHECKS.map(({ name }) => name)
  const shown = Object.keys(CORRUPTIONS).filter((name) => Object.keys(CORRUPTIONS[name]).length > 0)
  expect(shown.sort()).toEqual(names.toSorted())
  const manual = await readFile(new URL('../../../docs/proof/audit.md', import.meta.url), 'utf8')
  expect(names.filter((name) => !manual.includes(`| \`${name}\` `))).toEqual([])
})

test('a finding names a hundred rows and counts them all', async () => {
  const shop = await openShop()
  const { findings } = await auditDamaged(
    shop,
    "insert into balances select 'c' || n, 'USD', 1 from generate_series(1, 250) n",
  )
  expect(findings).toMatchObject([{ check: 'customer_balance', count: 250, ids: { length: 100 } }])
})

postgresTest('the audit waits for no lock, and sees nothing of a payment that commits while it reads', async () => {
  const shop = await openShop()
  const id = await shop.subscribe({ collection: 'invoice' })
  const { db } = shop.engine
  const snapshot = (read) =>
    db.snapshot(async (tx) => {
      await shop.billing.payments.record({ customerId: 'c1', amount: 2500, currency: 'USD', reference: 'meanwhile' })
      return db.transaction('test', async (writer) => {
        await writer.sql.selectFrom('subscriptions').select('id').where('id', '=', id).forUpdate().execute()
        return read(tx)
      })
    })
  expect(await audit({ ...shop.engine, db: { snapshot } })).toMatchObject({ ok: true, surplus: { count: 0 } })
  expect(await audit(shop.engine)).toMatchObject({ ok: true, surplus: { count: 1 } })
})

postgresTest('the command lists surplus and succeeds, then names a damaged row and fails', async () => {
  const shop = await openShop({ audit: false })
  const id = await shop.subscribe()
  await shop.billing.payments.record({
    id: 'extra',
    customerId: 'c1',
    amount: 500,
    currency: 'USD',
    reference: 'extra',
  })
  const options = { cwd: await scratchFolder(), databaseUrl: shop.databaseUrl }
  const healthy = await cli(['audit', '--json'], options)
  expect(healthy.code).toBe(0)
  expect(JSON.parse(healthy.stdout)).toMatchObject({ ok: true, surplus: { payments: [{ id: 'extra', amount: 500 }] } })

  await shop.sql('update subscriptions set next_billing_at = period_start')
  const { code, stdout } = await cli(['audit'], options)
  expect(code).toBe(1)
  expect(stdout).toMatch(new RegExp(`^next_billing_date: .* \\(1\\)\n  ${id}\n`))
  expect(stdout).toMatch(/extra +c1 +.*5\.00/)
  expect(stdout).toContain(`1 of ${CHECKS.length} checks failed`)
})

test('a remainder that a former gateway would not take is no overspent credit', async () => {
  const shop = await openShop()
  shop.gateway.amountStep = () => 30
  await shop.subscribe()
  await shop.sql('update subscriptions set connector = null, instrument_id = null, payment_method_id = null')
  expect(await shop.billing.customers.balances('c1')).toMatchObject([{ amount: -20 }])
  expect((await audit({ ...shop.engine, connectors: new Map() })).findings).toEqual([])
})
