import { expect, onTestFinished, test } from 'vitest'
import { adopt } from '../../src/billing/inbox/adopt.js'
import { noteUnplaced, noticeId } from '../../src/billing/inbox/unplaced.js'
import { doctor } from '../../src/health/doctor.js'
import { auditWithRemote } from '../../src/health/reconcile/audit.js'
import { reconcile } from '../../src/health/reconcile/reconcile.js'
import { startQuarantine } from '../../src/health/restores/quarantine.js'
import { release } from '../../src/health/restores/release.js'
import { Duecycle } from '../../src/index.js'
import { testProvisioner } from '../../src/testing/index.js'
import { BACK, expectAgreement, isCharge, openGatewayShop, started, UNHURRIED } from '../billing/gateways/shop.js'
import { cli, scratchFolder } from '../helpers/cli.js'
import { createDatabase, postgresTest } from '../helpers/databases.js'
import { query } from '../helpers/query.js'
import { openShop } from '../helpers/shop.js'
import { stallCommits, untilWaiting } from '../helpers/stall.js'
import { startMollie } from '../stand-ins/mollie.js'
import { startStripe } from '../stand-ins/stripe.js'
import { openQuarantined, restoredCopy } from './backup.js'

postgresTest(
  'a live database restored from before a billing run does nothing until released, and charges nobody again',
  async () => {
    const stripe = await started(startStripe)
    const panel = testProvisioner()
    const open = async (databaseUrl) => {
      const connectors = { stripe: stripe.connector(UNHURRIED) }
      const billing = await Duecycle.open({ databaseUrl, sandbox: false, connectors, provisioners: { panel } })
      onTestFinished(() => billing.close())
      return billing
    }
    const databaseUrl = await createDatabase({ empty: true })
    // A live clock cannot be set, so yesterday is made by replacing it.
    const setClockBack = (url, interval) =>
      query(
        url,
        `create or replace function duecycle.clock_now() returns timestamptz language sql
      as $$ select date_trunc('milliseconds', clock_timestamp() - interval '${interval}') $$`,
      )
    const original = await open(databaseUrl)
    await setClockBack(databaseUrl, '26 hours')
    await original.plans.create({ id: 'day', name: 'Day', amount: 100, currency: 'EUR', interval: 'day' })
    await original.customers.create({ id: 'c1', email: 'c1@example.com' })
    for (const id of ['s1', 's2']) {
      const fields = { id, customerId: 'c1', planId: 'day', connector: 'stripe', provisioner: 'panel' }
      await original.subscriptions.create({ ...fields, ...stripe.instrument() })
    }
    await original.run()
    await setClockBack(databaseUrl, '1 hour')
    const copyUrl = await restoredCopy(databaseUrl)
    expect(await original.run()).toMatchObject({ succeeded: 2 })
    await original.subscriptions.placeHold('s2', { type: 'manual' })
    await original.run()

    const restored = await open(copyUrl)
    const engine = Duecycle.engineOf(restored)
    const calls = () => [stripe.requests.length, panel.requests.length]
    const before = calls()
    for (const delivery of stripe.deliveries()) await restored.webhooks.receive('stripe', delivery)
    await restored.subscriptions.placeHold('s1', { type: 'manual' })
    expect(await restored.run()).toMatchObject({ held: true, invoiced: 0, applied: 0 })
    await restored.subscriptions.liftHold('s1', { type: 'manual' })
    const [payment] = (await restored.payments.list()).data
    const held = { code: 'database_held' }
    await expect(restored.refunds.create({ paymentId: payment.id })).rejects.toMatchObject(held)
    await expect(restored.subscriptions.setUpInstrument('s1', BACK)).rejects.toMatchObject(held)
    await expect(release(engine)).rejects.toMatchObject(held)
    await setClockBack(copyUrl, '45 minutes')
    await expect(release(engine)).rejects.toMatchObject(held)
    expect(calls()).toEqual(before)
    expect((await doctor(engine)).diagnoses).toContainEqual(
      expect.objectContaining({ subject: 'hold', verdict: 'problem' }),
    )
    expect((await auditWithRemote(engine)).findings).toContainEqual(
      expect.objectContaining({ check: 'remote_payment_unbooked', count: 2 }),
    )

    await setClockBack(copyUrl, '0')
    expect(await release(engine)).toMatchObject({ gateways: [{ payments: 2, flagged: 0, unplaced: [] }], services: 2 })
    expect(await restored.run()).toMatchObject({ held: false, invoiced: 0, succeeded: 0, applied: 2 })
    expect(stripe.requests.filter(isCharge)).toHaveLength(4)
    // The panel ignores old generations, and had seen a later one than the backup's.
    expect(panel.stateOf('s2')).toBe('running')
    await expectAgreement({ engine })
  },
)

for (const [name, start] of Object.entries({ Stripe: startStripe, Mollie: startMollie })) {
  postgresTest(`two months that a restore forgot are rebuilt from ${name}'s list`, async () => {
    const shop = await openGatewayShop(start)
    const { billing, remote } = shop
    await billing.plans.create({ id: 'max', name: 'Max', amount: 5000, currency: 'USD', interval: 'month' })
    const ids = ['renews', 'by-transfer', 'debit', 'upgrades']
    for (const id of ids) await shop.subscribe('pays', { id })
    for (const [id, fault] of [
      ['lost-reply', 'cut-after'],
      ['lost-request', 'cut-before'],
    ]) {
      remote.failNext(fault, isCharge)
      await shop.subscribe('pays', { id })
    }
    const copyUrl = await restoredCopy(shop.databaseUrl)

    await shop.runAfter('P2D')
    await shop.setBehaviour('by-transfer', 'declines-hard')
    await shop.runAfter('P29D')
    await shop.payOpenInvoice('by-transfer')
    await shop.setBehaviour('by-transfer', 'pays')
    await shop.setBehaviour('debit', 'debit')
    const [, renewal] = await shop.payments('renews')
    await billing.refunds.create({ paymentId: renewal.id, amount: 700 })
    await shop.runAfter('P1M')
    await billing.subscriptions.upgrade('upgrades', { planId: 'max' })
    await shop.subscribe('pays', { id: 'newcomer' })
    const taken = remote.taken()

    const { restored, engine } = await openQuarantined(shop, copyUrl)
    remote.acceptsKey = false
    await expect(release(engine)).rejects.toMatchObject({ code: 'adapter_failed' })
    expect(await restored.run()).toMatchObject({ held: true })
    remote.acceptsKey = true
    expect(await release(engine)).toMatchObject({ gateways: [{ payments: 13, refunds: 1, flagged: 1 }] })
    expect(await restored.run()).toMatchObject({ held: false, invoiced: 0, succeeded: 0, suspended: 0 })
    expect(remote.taken()).toBe(taken)

    remote.settle((await shop.charges('debit')).at(-1).remoteId)
    for (const delivery of remote.deliveries().slice(-1)) await restored.webhooks.receive('card', delivery)
    expect(await restored.run()).toMatchObject({ succeeded: 1 })
    const subscriptions = (await restored.subscriptions.list()).data
    expect(subscriptions.map(({ nextBillingAt }) => nextBillingAt.slice(0, 10))).toEqual(Array(6).fill('2027-04-01'))
    const attention = (await restored.attention.list()).data
    expect(attention.map(({ kind, subscriptionId, cause }) => [kind, subscriptionId, cause])).toEqual([
      ['notice_unplaced', 'by-transfer', expect.stringContaining('2027-02-01')],
      ['notice_unplaced', null, expect.stringContaining('"newcomer"')],
      ['payment_surplus', 'upgrades', expect.any(String)],
    ])
    const [newcomer] = await shop.payments('newcomer')
    expect((await auditWithRemote(engine)).findings).toMatchObject([
      { check: 'remote_payment_unbooked', ids: [`card: ${newcomer.remoteId}`] },
    ])
  })
}

postgresTest('a last invoice and a dispute that were paid after the backup are not collected again', async () => {
  const shop = await openGatewayShop(startStripe)
  const { billing, remote } = shop
  const [leaves, disputes] = [await shop.subscribe(), await shop.subscribe()]
  await billing.subscriptions.addItem(leaves, { description: 'Migration', unitAmount: 900 })
  const copyUrl = await restoredCopy(shop.databaseUrl)
  await billing.subscriptions.end(leaves)
  remote.dispute((await shop.payments(disputes))[0].remoteId)
  await shop.hear()
  remote.completePage((await billing.invoices.checkout((await shop.openInvoice(disputes)).id, BACK)).url)

  const { restored, engine } = await openQuarantined(shop, copyUrl)
  expect(await release(engine)).toMatchObject({ gateways: [{ payments: 2, disputes: 1, flagged: 0, unplaced: [] }] })
  expect(await restored.run()).toMatchObject({ invoiced: 0, succeeded: 0 })
  expect((await restored.subscriptions.list()).data).toMatchObject([{ status: 'ended' }, { billingState: 'current' }])
  await expectAgreement({ engine })
})

test('a connector that cannot list keeps the hold until it is named', async () => {
  const shop = await openShop()
  await shop.dueSubscription()
  await startQuarantine(shop.engine, { reason: 'Restored from a snapshot' })
  expect(await shop.runAfter('PT20M')).toMatchObject({ held: true })
  await expect(release(shop.engine)).rejects.toThrow('--unchecked card')
  await release(shop.engine, { unchecked: ['card'] })
  expect(await shop.run()).toMatchObject({ held: false, succeeded: 1 })
  expect(await release(shop.engine)).toBeNull()
})

postgresTest('the commands hold, diagnose and release a database', async () => {
  const shop = await openShop()
  await shop.subscribe({ connector: 'test', provisioner: 'test' })
  const options = { cwd: await scratchFolder(), databaseUrl: shop.databaseUrl }
  expect(await cli(['hold', '--last-invoice', '40'], options)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2027-01-01T00:20'),
  })
  expect(await cli(['doctor'], options)).toMatchObject({ code: 1, stdout: expect.stringMatching(/hold +problem/) })
  await shop.billing.clock.advance('PT20M')
  const released = await cli(['release', '--unchecked', 'test'], options)
  expect(released).toMatchObject({ code: 0, stdout: expect.stringContaining('Released') })
  expect(await shop.invoices(await shop.subscribe())).toMatchObject([{ number: expect.stringMatching(/41$/) }])
})

test('a service that had not started in the backup runs, although its panel has seen later generations', async () => {
  const panel = testProvisioner()
  const shop = await openShop({ panel })
  const subscriptionId = await shop.subscribe({ startAt: '2027-01-10T00:00:00Z' })
  // What the forgotten days left at the panel.
  await panel.apply({ subscriptionId, serviceId: null, state: 'suspended', generation: 3 })
  await startQuarantine(shop.engine)
  await shop.billing.clock.advance('P1D')
  await release(shop.engine, { unchecked: ['card'] })
  await shop.runAt('2027-01-10')
  expect(await shop.payments(subscriptionId)).toHaveLength(1)
  expect(panel.stateOf(subscriptionId)).toBe('running')
})

postgresTest('so does one whose first payment is being recorded as the database is released', async () => {
  const panel = testProvisioner()
  const shop = await openShop({ panel })
  const subscriptionId = await shop.subscribe({ instrumentId: 'card-stolen' })
  await shop.run()
  await panel.apply({ subscriptionId, serviceId: null, state: 'suspended', generation: 3 })
  await startQuarantine(shop.engine)
  await shop.billing.clock.advance('PT1H')
  const proceed = await stallCommits(shop)
  const payment = shop.payOpenInvoice(subscriptionId)
  await untilWaiting(shop, 1)
  const released = release(shop.engine, { unchecked: ['card'] })
  await untilWaiting(shop, 2)
  await proceed()
  await Promise.all([payment, released])
  await shop.run()
  expect(panel.stateOf(subscriptionId)).toBe('running')
})

test('a service that started after the backup is stopped once its cancellation is entered again', async () => {
  const shop = await openShop({ panel: testProvisioner() })
  const abandoned = await shop.subscribe({ startAt: '2027-01-10T00:00:00Z' })
  await shop.billing.subscriptions.cancel(abandoned)
  const subscriptionId = await shop.subscribe({ startAt: '2027-01-10T00:00:00Z' })
  await shop.runAt('2027-01-02')
  await shop.panel.apply({ subscriptionId, serviceId: null, state: 'running', generation: 1 })
  await shop.billing.clock.set('2027-01-20')
  await startQuarantine(shop.engine)
  await shop.billing.subscriptions.cancel(subscriptionId)
  await shop.billing.clock.advance('PT1H')
  expect(await release(shop.engine, { unchecked: ['card'] })).toMatchObject({ services: 1 })
  await shop.run()
  expect(shop.panel.stateOf(subscriptionId)).toBe('suspended')
})

test('a forgotten debit that waits behind an unresolved charge is not collected a second time', async () => {
  const shop = await openGatewayShop(startStripe)
  const id = await shop.subscribe()
  await shop.setBehaviour(id, 'debit')
  await shop.runAfter('P1M')
  await shop.advance('P1M')
  const period = { periodStart: '2027-03-01T00:00:00.000Z', periodEnd: '2027-04-01T00:00:00.000Z' }
  const reference = { idempotencyKey: shop.engine.runtime.newId(), subscriptionId: id, kind: 'period', ...period }
  const hear = (result) => adopt(shop.engine, { gateway: shop.engine.connectors.get('card'), reference, result }, true)
  await expect(hear({ status: 'pending', remoteId: 'March' })).rejects.toMatchObject({ code: 'charge_unresolved' })
  const entry = (await shop.attention()).find(({ objectId }) => objectId === 'card:charge:March')
  expect(entry.cause).toContain('may charge twice')

  shop.remote.settle((await shop.charges(id)).at(-1).remoteId)
  await shop.hear()
  await shop.runAfter('P10D')
  expect([await shop.statuses(id), shop.panel.stateOf(id)]).toEqual([['succeeded', 'succeeded'], 'running'])
  await hear({ status: 'succeeded', remoteId: 'March', amount: 2000, currency: 'USD' })
  await shop.runAfter('P1M')
  expect(await shop.statuses(id)).toEqual(['succeeded', 'succeeded', 'succeeded', 'awaiting'])
})

test("a debit that one of an account's two connectors has booked stops nothing under the other's name", async () => {
  const remote = await started(startStripe)
  const shop = await openGatewayShop(startStripe, { remote, connectors: { twin: remote.connector(UNHURRIED) } })
  const subscriptionId = await shop.subscribe()
  const [{ remoteId }] = await shop.charges(subscriptionId)
  const notice = { id: noticeId('twin', 'charge', remoteId), cause: 'It waits', subscriptionId, stopsBilling: true }
  await noteUnplaced(shop.engine.db.sql, notice)
  await reconcile(shop.engine)
  expect(await shop.attention()).toEqual([])
})
