import { expect } from 'vitest'
import { adopt } from '../../../src/billing/inbox/adopt.js'
import { release } from '../../../src/health/restores/release.js'
import { Duecycle } from '../../../src/index.js'
import { openQuarantined, restoredCopy } from '../../health/backup.js'
import { postgresTest } from '../../helpers/databases.js'
import { startStripe } from '../../stand-ins/stripe.js'
import { expectAgreement, openGatewayShop } from '../gateways/shop.js'

const IDS = ['s1', 's2', 's3']

/** Three services, an hour apart, on one instrument at a gateway that is told only the first one's id. */
async function backedUp({ behaviour = 'pays', after = 'P17D', credit = 0, ...options } = {}) {
  const shop = await openGatewayShop(startStripe, options)
  const instrument = shop.remote.instrument('pays')
  await shop.billing.customers.update('c1', { combineInvoices: true })
  for (const id of IDS) {
    await shop.subscribe('pays', { id, ...instrument })
    await shop.advance('PT1H')
  }
  await shop.runAfter(after)
  const later = behaviour === 'pays' ? instrument : shop.remote.instrument(behaviour)
  for (const id of IDS) await shop.billing.subscriptions.update(id, later)
  if (credit)
    await shop.billing.credits.grant({ customerId: 'c1', amount: credit, currency: (await shop.get('s1')).currency })
  const copyUrl = await restoredCopy(shop.databaseUrl)
  async function restore() {
    const { restored, engine } = await openQuarantined(shop, copyUrl)
    await release(engine)
    await restored.run()
    return {
      billing: restored,
      engine,
      days: () => Promise.all(IDS.map(async (id) => (await restored.subscriptions.get(id)).nextBillingAt.slice(0, 10))),
      attention: async () => (await restored.attention.list()).data,
      runAfter: (duration) => restored.clock.advance(duration).then(() => restored.run()),
    }
  }
  return { shop, restore }
}

for (const [backup, invoices] of [
  ['is older than the invoice', {}],
  ['has the invoice, issued ahead', { ahead: 'P14D' }],
]) {
  postgresTest(`two months of shared charges are placed when the backup ${backup}`, async () => {
    const { shop, restore } = await backedUp({ invoices })
    for (const wait of ['P14D', 'P14D', 'P14D']) await shop.runAfter(wait)
    expect(shop.remote.taken()).toBe(9 * 2000)
    const copy = await restore()
    expect(shop.remote.taken()).toBe(9 * 2000)
    expect(await copy.days()).toEqual(Array(3).fill('2027-04-01'))
    expect((await copy.billing.invoices.list()).data.map(({ parts }) => parts.length)).toEqual([1, 1, 1, 3, 3])
    expect(await copy.attention()).toEqual([])
    await expectAgreement(copy)
  })
}

postgresTest('a charge for the one part that credit left open does not get the others charged', async () => {
  const { shop, restore } = await backedUp({ credit: 4000 })
  await shop.runAfter('P14D')
  const copy = await restore()
  expect([shop.remote.taken(), await copy.attention()]).toEqual([6000 + 2000, []])
  expect(await copy.days()).toEqual(Array(3).fill('2027-03-01'))
})

postgresTest('a one-off invoice is not charged while a forgotten charge may have paid it', async () => {
  const { shop, restore } = await backedUp()
  await shop.billing.subscriptions.update('s1', { unitAmount: 2500 })
  await shop.runAfter('P14D')
  const { billing, attention } = await restore()
  const { connector, instrumentId, currency } = await billing.subscriptions.get('s1')
  const method = await billing.paymentMethods.create({ customerId: 'c1', connector, instrumentId })
  await billing.customers.update('c1', { defaultPaymentMethodId: method.id })
  const job = await billing.invoices.create({
    customerId: 'c1',
    currency,
    lines: [{ description: 'Job', unitAmount: 500 }],
  })
  await billing.run()
  expect(shop.remote.taken()).toBe(6000 + 6500)
  await billing.payments.moveToCredit((await attention())[0].objectId)
  await billing.run()
  expect([(await billing.invoices.get(job.id)).status, shop.remote.taken()]).toEqual(['paid', 6000 + 6500])
})

postgresTest('a shared charge that does not add up stops the billing until its money is placed', async () => {
  const { shop, restore } = await backedUp()
  // Less than the named service's price in the backup, so the amount alone would not show that it was shared.
  for (const id of IDS) await shop.billing.subscriptions.update(id, { unitAmount: 600 })
  await shop.runAfter('P14D')
  const copy = await restore()
  await copy.runAfter('P20D')
  expect(shop.remote.taken()).toBe(6000 + 1800)
  expect(IDS.map((id) => shop.panel.stateOf(id))).toEqual(Array(3).fill('running'))
  const [item, ...others] = await copy.attention()
  expect([item.kind, others]).toEqual(['payment_surplus', []])

  for (const id of IDS) await copy.billing.subscriptions.update(id, { unitAmount: 600 })
  await copy.billing.payments.moveToCredit(item.objectId)
  await copy.billing.run()
  expect(await copy.days()).toEqual(Array(3).fill('2027-03-01'))
  expect(shop.remote.taken()).toBe(6000 + 1800)
  await expectAgreement(copy)
})

postgresTest('a shared debit that is still under way stops the billing until its result comes', async () => {
  const { shop, restore } = await backedUp({ behaviour: 'debit' })
  await shop.runAfter('P14D')
  const { remoteId } = (await shop.charges('s3')).at(-1)
  const copy = await restore()
  expect((await copy.attention()).map(({ kind }) => kind)).toEqual(['notice_unplaced'])
  expect((await copy.billing.charges.list()).data).toHaveLength(3)

  shop.remote.deliveries()
  shop.remote.settle(remoteId)
  for (const delivery of shop.remote.deliveries()) await copy.billing.webhooks.receive('card', delivery)
  await copy.billing.run()
  expect([await copy.days(), await copy.attention()]).toEqual([Array(3).fill('2027-03-01'), []])
  await copy.runAfter('P28D')
  expect((await copy.billing.charges.list()).data.map(({ amount }) => amount).slice(3)).toEqual([6000, 6000])
})

postgresTest('billing goes on although the process died as soon as it had booked that debit', async () => {
  const { shop, restore } = await backedUp({ behaviour: 'debit' })
  await shop.runAfter('P14D')
  const { id, remoteId } = (await shop.charges('s3')).at(-1)
  const copy = await restore()
  shop.remote.settle(remoteId)

  const engine = Duecycle.engineOf(copy.billing)
  const period = { periodStart: '2027-02-01T00:00:00.000Z', periodEnd: '2027-03-01T00:00:00.000Z' }
  const reference = { idempotencyKey: id, subscriptionId: 's1', kind: 'period', ...period }
  const result = { status: 'succeeded', remoteId, amount: 6000, currency: (await shop.get('s1')).currency }
  await adopt(engine, { gateway: engine.connectors.get('card'), reference, result }, true)
  expect([await copy.days(), await copy.attention()]).toEqual([Array(3).fill('2027-03-01'), []])
  await copy.runAfter('P28D')
  expect((await copy.billing.charges.list()).data.map(({ amount }) => amount).slice(3)).toEqual([6000, 6000])
})
