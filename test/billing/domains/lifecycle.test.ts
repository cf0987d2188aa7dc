import { expect, test } from 'vitest'
import { BILLING_DAY, EXPIRY, openDomainShop, RENEWED } from './domain-shop.js'

test('a domain is reminded, invoiced 14 days ahead, and renewed from its old expiry, year after year', async () => {
  const shop = await openDomainShop()
  const plan = { id: 'two', name: 'Two years', amount: 2200, currency: 'USD', interval: 'year', intervalCount: 2 }
  await shop.billing.plans.create(plan)
  await shop.add('card.example')
  await shop.add('two.example', { planId: 'two' })
  const byInvoice = await shop.add('bank.example', { collection: 'invoice' })
  await shop.runOn('2027-03-31T23:59Z', '2027-04-01', '2027-04-02', '2027-04-16T23:59Z')
  expect(await shop.invoices()).toEqual([])

  await shop.runOn(BILLING_DAY, '2027-04-24', '2027-04-25', '2027-04-30', '2027-04-30T12:00Z')
  expect(await shop.story('card.example')).toEqual(['04-01 expiring 30', '04-17 renewed'])
  expect(shop.renewals('card.example')).toMatchObject([{ years: 1, currentExpiresAt: EXPIRY }])
  expect(await shop.domain('card.example')).toMatchObject({ expiresAt: RENEWED, state: 'active', autoRenew: true })
  expect(await shop.domain('two.example')).toMatchObject({ expiresAt: '2029-05-01T00:00:00.000Z' })
  expect(shop.renewals('bank.example')).toEqual([])

  await shop.runAt('2027-05-10')
  await shop.payOpenInvoice(byInvoice)
  await shop.run()
  expect(await shop.story('bank.example')).toEqual([
    ...['04-01 expiring 30', '04-24 expiring 7', '04-30 expiring 1'],
    ...['05-10 grace', '05-10 renewed'],
  ])
  expect(await shop.domain('bank.example')).toMatchObject({ expiresAt: RENEWED, state: 'active' })

  await shop.runOn('2028-04-01', '2028-04-17')
  expect((await shop.story('card.example')).slice(2)).toEqual(['04-01 expiring 30', '04-17 renewed'])
  expect(await shop.bills('card.example')).toEqual(['paid 1200', 'paid 1200'])
  expect(shop.registry.expiries.get('card.example')).toBe('2029-05-01T00:00:00.000Z')
  expect(await shop.bills('two.example')).toEqual(['paid 2200'])
  expect(await shop.attention()).toEqual([])
})

test('an unpaid domain passes through grace and redemption to its release, by the rules of its suffix', async () => {
  const redemptionFee = { USD: 8000 }
  const tlds = {
    '*': { graceDays: 10, redemptionDays: 20, redemptionFee },
    test: { graceDays: 0, redemptionFee },
    'co.test': { graceDays: 0, redemptionDays: 0 },
  }
  const shop = await openDomainShop({ tlds })
  const names = ['lost.example', 'saved.example', 'no-grace.test', 'nothing.co.test']
  for (const name of names) await shop.add(name, { instrumentId: 'card-stolen' })
  const states = async () => Promise.all(names.map(async (name) => (await shop.domain(name)).state))
  await shop.billing.subscriptions.addItem(await shop.idOf('saved.example'), { description: 'DNS', unitAmount: 300 })

  await shop.runOn(BILLING_DAY, '2027-05-02')
  expect(await states()).toEqual(['grace', 'grace', 'redemption', 'released'])
  expect(await shop.bills('no-grace.test')).toEqual(['void 1200', 'open 9200'])
  expect(await shop.bills('nothing.co.test')).toEqual(['void 1200'])

  await shop.runOn('2027-05-11', '2027-05-12')
  await shop.payOpenInvoice(await shop.idOf('saved.example'))
  await shop.runOn('2027-05-30T23:59Z')
  expect(await states()).toEqual(['redemption', 'active', 'redemption', 'released'])
  expect(await shop.bills('saved.example')).toEqual(['void 1500', 'paid 9500'])
  expect(shop.registry.requests).toMatchObject([{ name: 'saved.example', currentExpiresAt: EXPIRY }])

  await shop.runOn('2027-05-31', '2028-04-17')
  expect(await shop.story('lost.example')).toEqual([
    '04-17 expiring 30',
    ...['05-02 grace', '05-11 redemption', '05-31 released'],
  ])
  expect(await shop.bills('lost.example')).toEqual(['void 1200', 'void 9200'])
  expect((await shop.bills('saved.example')).at(-1)).toBe('open 1200')
  const lost = await shop.idOf('lost.example')
  expect(await shop.get(lost)).toMatchObject({ status: 'ended' })
  expect((await shop.events(lost)).map(({ type }) => type)).not.toContain('subscription.recovered')

  await expect(shop.billing.domains.update('lost.example', { autoRenew: true })).rejects.toThrow('create it again')
  expect(await shop.add('lost.example', { expiresAt: '2029-01-01' })).not.toBe(lost)
  expect((await shop.billing.domains.list()).data).toHaveLength(4)
})

test('a domain is not released while its money may be on the way', async () => {
  const shop = await openDomainShop({ tlds: { '*': { graceDays: 0, redemptionDays: 0 } } })
  const id = await shop.add('debit.example', { instrumentId: 'debit-pending' })
  shop.gateway.lookup = async (request) => ({ status: 'pending', remoteId: request.remoteId })
  await shop.runOn(BILLING_DAY, '2027-05-02')
  expect(await shop.domain('debit.example')).toMatchObject({ state: 'redemption' })
  await shop.billing.charges.resolve((await shop.charges(id))[0].id, { status: 'succeeded' })
  await shop.run()
  expect(await shop.domain('debit.example')).toMatchObject({ state: 'active', expiresAt: RENEWED })
})

test('with auto-renew off nothing is invoiced, and it can be turned on again until the release', async () => {
  const shop = await openDomainShop({ tlds: { '*': { redemptionFee: { USD: 8000 } } } })
  const { domains, subscriptions, invoices } = shop.billing
  await shop.add('off.example', { autoRenew: false })
  await shop.add('late.example', { autoRenew: false })
  await subscriptions.cancel(await shop.add('cancelled.example'))
  for (const label of ['invoiced', 'voided', 'written-off'])
    await shop.add(`${label}.example`, { collection: 'invoice' })
  const invoiceOf = async (name) => (await shop.invoices(await shop.idOf(name)))[0].id
  await shop.runAt(BILLING_DAY)
  await domains.update('invoiced.example', { autoRenew: false })
  await invoices.void(await invoiceOf('voided.example'))
  await invoices.writeOff(await invoiceOf('written-off.example'))

  await shop.runAt('2027-04-24')
  expect((await domains.list()).data.map(({ autoRenew }) => autoRenew)).toEqual(Array(6).fill(false))
  const reminders = (await shop.events()).filter(({ data }) => data.days === 7)
  expect(reminders.map(({ data }) => data.autoRenew)).toEqual(Array(6).fill(false))
  expect(shop.gateway.requests).toEqual([])

  for (const label of ['cancelled', 'voided']) await domains.update(`${label}.example`, { autoRenew: true })
  await shop.run()
  expect(await shop.bills('voided.example')).toEqual(['open 1200'])
  expect(await shop.story('cancelled.example')).toEqual(['04-24 updated', '04-24 renewed'])

  await shop.runAt('2027-06-01')
  await domains.update('late.example', { autoRenew: true })
  await shop.runOn('2027-06-01', '2027-06-30')
  expect(await shop.bills('late.example')).toEqual(['paid 9200'])
  expect(await shop.bills('off.example')).toEqual([])
  expect(await shop.bills('invoiced.example')).toEqual(['void 1200'])
  expect(shop.registry.requests.map(({ name }) => name)).toEqual(['cancelled.example', 'late.example'])
  expect((await domains.list({ state: 'released' })).data).toHaveLength(4)
})

test('an operator corrects an expiry, and the invoice follows it either way', async () => {
  const shop = await openDomainShop({ tlds: { '*': { redemptionFee: { USD: 8000 } } } })
  const { domains } = shop.billing
  await shop.add('too-late.example', { expiresAt: RENEWED })
  await shop.billing.subscriptions.update(await shop.idOf('too-late.example'), { unitAmount: 900 })
  shop.registry.expiries.set('too-late.example', EXPIRY)
  await shop.add('by-hand.example', { collection: 'invoice' })
  await shop.add('not-expired.example', { expiresAt: '2026-11-20', collection: 'invoice' })
  await shop.run()
  expect(await shop.waiting()).toEqual(['domain_unreadable too-late.example'])
  expect(await shop.bills('not-expired.example')).toEqual(['open 9200'])

  await domains.update('too-late.example', { expiresAt: EXPIRY })
  await domains.update('not-expired.example', { expiresAt: '2026-12-20' })
  expect(await shop.waiting()).toEqual([])
  await shop.run()
  expect(await shop.domain('not-expired.example')).toMatchObject({ state: 'grace' })
  expect(await shop.bills('not-expired.example')).toEqual(['void 9200', 'open 1200'])

  await shop.runOn(BILLING_DAY, '2027-05-05')
  expect(await shop.bills('too-late.example')).toEqual(['paid 900'])
  expect(await shop.domain('too-late.example')).toMatchObject({ expiresAt: RENEWED })

  expect(await domains.update('by-hand.example', { expiresAt: RENEWED })).toMatchObject({ state: 'active' })
  expect(await shop.bills('by-hand.example')).toEqual(['void 1200'])
  expect(await shop.get(await shop.idOf('by-hand.example'))).toMatchObject({
    nextBillingAt: '2028-04-17T00:00:00.000Z',
  })
  await expect(domains.update('by-hand.example', { expiresAt: '2018-05-01' })).rejects.toThrow('released at once')
  await expect(domains.update('by-hand.example', { expiresAt: '2082-05-01' })).rejects.toThrow('11 years')
})

test('creating is idempotent, names are normalised, and what cannot be a domain is refused', async () => {
  const shop = await openDomainShop()
  const { domains, subscriptions, customers } = shop.billing
  const id = await shop.add('Bücher.Example.')
  expect(await shop.add('Bücher.Example.')).toBe(id)
  expect(await domains.get('BÜCHER.example')).toMatchObject({ name: 'xn--bcher-kva.example', subscriptionId: id })
  const refusals = [
    ['bücher.example', { expiresAt: RENEWED }, 'id_conflict'],
    ['https://a.example', {}, 'invalid_input'],
    ['localhost', {}, 'invalid_input'],
    ['a.example', { planId: 'pro' }, 'invalid_input'],
    ['a.example', { expiresAt: '1970-01-01' }, 'invalid_input'],
    ['a.example', { registrar: 'other' }, 'adapter_missing'],
    ['a.example', { customerId: 'nobody' }, 'not_found'],
  ]
  for (const [name, fields, code] of refusals) await expect(shop.add(name, fields)).rejects.toMatchObject({ code })
  await expect(subscriptions.upgrade(id, { planId: 'pro' })).rejects.toThrow('keeps its plan')

  await customers.create({ id: 'c2', email: 'c2@example.com' })
  await subscriptions.end(id)
  await shop.add('bücher.example', { customerId: 'c2' })
  expect((await domains.list()).data).toMatchObject([{ customerId: 'c2', state: 'active' }])
  expect(shop.gateway.requests).toEqual([])
})

test('a card that was given after the end is a payment method once auto-renew is on again', async () => {
  const shop = await openDomainShop()
  const { subscriptions, domains, paymentMethods } = shop.billing
  const id = await shop.add('back.example')
  await subscriptions.end(id)
  await subscriptions.update(id, { instrumentId: 'card-new' })
  const { subscriptionId } = await domains.update('back.example', { autoRenew: true })
  const method = await paymentMethods.get((await shop.get(subscriptionId)).paymentMethodId)
  expect(method.instrumentId).toBe('card-new')
})
