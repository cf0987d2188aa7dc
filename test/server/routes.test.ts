import { expect, test } from 'vitest'
import { noteUnplaced } from '../../src/billing/inbox/unplaced.js'
import { createClient } from '../../src/client/client.js'
import { Duecycle } from '../../src/index.js'
import { CATALOG_ROUTES } from '../../src/server/api/catalog-routes.js'
import { CUSTOMER_ROUTES } from '../../src/server/api/customer-routes.js'
import { MONEY_ROUTES } from '../../src/server/api/money-routes.js'
import { OPERATIONS_ROUTES } from '../../src/server/api/operations-routes.js'
import { ORDER_ROUTES } from '../../src/server/api/order-routes.js'
import { ROUTES } from '../../src/server/api/routes.js'
import { SUBSCRIPTION_ROUTES } from '../../src/server/api/subscription-routes.js'
import { RESOURCES } from '../../src/setup/resources.js'
import { testRegistrar } from '../../src/testing/index.js'
import { exported, load, subscriber } from '../files/import/files.js'
import { openShop } from '../helpers/shop.js'
import { openApi, refusal, SIGN_UP } from './client.js'

test('every method of the library has one route', () => {
  const inProcessOnly = ['constructor', 'sandbox', 'actingAs', 'work', 'withSubscriptionLock', 'close']
  const methods = [
    ...Object.entries(RESOURCES).flatMap(([name, methods]) => Object.keys(methods).map((key) => `${name}.${key}`)),
    ...Object.getOwnPropertyNames(Duecycle.prototype).filter((name) => !inProcessOnly.includes(name)),
  ]
  // Gateways call that one without a key, at /webhooks/{connector}.
  expect([...ROUTES.map(({ operation }) => operation), 'webhooks.receive'].sort()).toEqual(methods.sort())
  expect(new Set(ROUTES.map(({ method, path }) => method + path)).size).toBe(ROUTES.length)
})

test('a route that answers a repeat by reading has a get that returns the same kind of object', () => {
  const reading = ROUTES.filter(({ repeat, reads }) => typeof repeat === 'object' && !reads)
  expect(reading.length).toBeGreaterThan(0)
  // These have readers of their own, since no get returns the secret, the delivery or the time.
  const ownReaders = ['webhookEndpoints.rotateSecret', 'webhookEndpoints.sendTest', 'clock.advance']
  for (const route of reading.filter(({ operation }) => !ownReaders.includes(operation))) {
    const get = ROUTES.find(({ operation }) => operation === route.operation.replace(/\w+$/, 'get'))
    expect(get?.output === route.output, route.operation).toBe(true)
  }
})

const MONTHLY = { currency: 'USD', interval: 'month' }
const BACK = { returnUrl: 'https://shop.example.com/back' }
const first = async (api, path) => (await api.get(path)).data[0]

async function catalogue(api) {
  const meters = [{ key: 'gb', aggregate: 'sum', included: '10', pricing: { model: 'unit', unitAmount: '5' } }]
  await api.post('/plans', { id: 'max', name: 'Max', amount: 5000, features: ['ssh'], meters, ...MONTHLY })
  await api.patch('/plans/max', { name: 'Max+' })
  expect(await api.get('/plans/max')).toMatchObject({ name: 'Max+' })
  const rise = { amount: 5500, from: '2028-01-01' }
  expect(await api.post('/plans/max/preview-price-change', rise)).toMatchObject({ changesPlanPrice: true })
  const { id: changeId } = await api.post('/plans/max/change-price', rise)
  await api.post(`/price-changes/${changeId}/cancel`)
  expect(await api.get(`/price-changes/${changeId}`)).toMatchObject({ status: 'cancelled' })
  expect(await first(api, '/price-changes?planId=max')).toMatchObject({ id: changeId })
  await api.post('/products', { id: 'hosting', name: 'Hosting', prices: [{ id: 'max' }] })
  await api.patch('/products/hosting', { description: 'For one site' })
  expect(await api.get('/products/hosting')).toEqual(await first(api, '/products?listed=false'))
  await api.post('/coupons', { id: 'half', percentOff: '50' })
  await api.post('/coupons/half/expire')
  await api.get('/coupons/half')
  await api.post('/tax-rates', { id: 'vat', name: 'VAT', percent: '19', country: 'DE' })
  await api.post('/tax-rates/vat/archive')
  await api.get('/tax-rates/vat')
  await api.post('/customers', { id: 'a/b c', email: 'ab@example.com' })
  await api.patch('/customers/a%2Fb%20c', { name: 'Example Ltd', address: { country: 'DE' } })
  expect(await api.get('/customers/a%2Fb%20c')).toMatchObject({ id: 'a/b c', name: 'Example Ltd' })
  await api.post('/payment-methods', { id: 'm1', customerId: 'a/b c', connector: 'card', instrumentId: 'pm_1' })
  await api.remove('/payment-methods/m1')
  expect((await api.get('/payment-methods/m1')).removedAt).not.toBeNull()
  expect(await first(api, '/payment-methods?removed=true')).toMatchObject({ id: 'm1' })
  expect((await api.get('/customers/a%2Fb%20c/data')).paymentMethods).toHaveLength(1)
  expect(await api.post('/customers/a%2Fb%20c/erase')).toMatchObject({ name: null })
  expect((await api.post('/customers/c1/portal-link')).url).toContain(`${api.url}/portal/`)
}

async function changes(api) {
  const act = (action, input = undefined) => api.post(`/subscriptions/s1/${action}`, input)
  expect(await api.post('/subscriptions', { id: 's1', ...SIGN_UP })).toMatchObject({ status: 'active' })
  expect(await act('preview-upgrade', { planId: 'max' })).toMatchObject({ amountDue: 3000 })
  expect(await act('upgrade', { planId: 'max' })).toMatchObject({ planId: 'max' })
  expect(await first(api, '/customers/c1/entitlements')).toEqual({ feature: 'ssh', subscriptionId: 's1' })
  expect(await api.get('/customers/c1/entitlements/ssh')).toEqual({ granted: true })
  await api.patch('/plans/max', { limits: { sites: 3 } })
  expect(await api.get('/customers/c1/entitlements/limits/sites')).toEqual({ limit: 0 })
  expect(await api.post('/plans/max/preview-apply-entitlements')).toEqual({ subscriptions: 1 })
  expect(await api.post('/plans/max/apply-entitlements')).toEqual({ subscriptions: 1 })
  expect(await api.get('/customers/c1/entitlements/limits/sites')).toEqual({ limit: 3 })
  await act('schedule-downgrade', { planId: 'pro' })
  await act('cancel-downgrade')
  expect(await act('cancel')).toMatchObject({ cancelAtPeriodEnd: true })
  expect(await act('resume')).toMatchObject({ cancelAtPeriodEnd: false })
  const nextBillingAt = '2027-06-10T00:00:00.000Z'
  expect(await act('preview-cancel', { at: '2027-02-15' })).toMatchObject({ endsAt: '2027-02-15T00:00:00.000Z' })
  await act('preview-reschedule', { nextBillingAt })
  expect(await act('reschedule', { nextBillingAt, prorate: false })).toMatchObject({ nextBillingAt })
  await act('reschedule', { nextBillingAt: '2027-02-01' })
  await act('preview-pause')
  expect(await act('pause', { reason: 'A holiday' })).toMatchObject({ status: 'paused' })
  await act('unpause')
  await act('place-hold', { type: 'abuse' })
  await act('lift-hold', { type: 'abuse' })
  await act('items', { id: 'ip', description: 'An address', unitAmount: 100 })
  await api.remove('/subscriptions/s1/items/ip')
  await act('catch-up', { missed: 'bill' })
  await api.patch('/subscriptions/s1', { metadata: { rack: '4' } })
  const usage = [{ id: 'u1', subscriptionId: 's1', meter: 'gb', quantity: '12.5' }]
  expect(await api.post('/usage', usage)).toEqual({ recorded: 1, duplicates: 0 })
  expect(await first(api, '/usage?subscriptionId=s1')).toMatchObject({ quantity: '12.5' })
  await api.get('/subscriptions/s1/usage')

  await api.post('/subscriptions', { ...SIGN_UP, id: 'hosted', connector: 'test', instrumentId: null })
  await api.post(`/invoices/${(await first(api, '/invoices?subscriptionId=hosted')).id}/checkout`, BACK)
  await api.post('/customers/c1/checkout', { ...BACK, currency: 'USD', connector: 'test' })
  await api.post('/subscriptions/hosted/set-up-instrument', BACK)
  await api.post('/subscriptions/hosted/refresh-hosted-pages')
  await api.post('/customers/c1/set-up-instrument', BACK)
  await api.post('/customers/c1/refresh-hosted-pages')
  await api.post('/subscriptions', { ...SIGN_UP, id: 'by-hand', provisioner: 'panel', serviceId: 'old' })
  await api.post('/subscriptions/by-hand/refresh-service-details')
  expect(await api.get('/subscriptions/by-hand/service-details')).toMatchObject({ details: [] })
  await api.post('/subscriptions/by-hand/detach-service', { reason: 'Deleted by hand' })
  expect(await api.post('/subscriptions/hosted/end')).toMatchObject({ status: 'ended' })
}

async function orders(api) {
  const cart = { customerId: 'c1', items: [{ planId: 'max' }] }
  await api.patch('/products/hosting', { approval: true })
  const { total } = await api.post('/orders/quote', cart)
  for (const id of ['o1', 'o2', 'o3']) expect(await api.post('/orders', { id, ...cart })).toMatchObject({ total })
  await api.post('/orders/o1/approve')
  await api.post('/orders/o1/checkout', { connector: 'test', returnUrl: 'https://example.com/back' })
  await api.post('/orders/o1/refresh-hosted-pages')
  expect(await api.post('/orders/o1/cancel')).toEqual(await api.get('/orders/o1'))
  const method = await api.post('/payment-methods', { customerId: 'c1', connector: 'test', instrumentId: 'card-ok' })
  await api.post('/orders/o2/pay', { paymentMethodId: method.id })
  for (const id of ['o2', 'o3']) await api.post(`/orders/${id}/reject`)
}

async function bank(api) {
  const rows = ['7.00;USD;Zed;Gift', '-7.00;USD;Zed;Returned transfer Gift', '3.00;USD;Bank;Interest']
  const content = ['Date;Amount;Currency;Name;Description', ...rows.map((row) => `2027-01-01;${row}`)].join('\n')
  expect(await api.post('/bank-transactions/import', { content })).toMatchObject({ unmatched: 3 })
  const [gift, interest, debit] = (await api.get('/bank-transactions?status=unmatched')).data
  await api.post('/customers', { id: 'zed', email: 'zed@example.com' })
  await api.post(`/bank-transactions/${gift.id}/assign`, { customerId: 'zed' })
  await api.post(`/bank-transactions/${interest.id}/ignore`)
  await api.post(`/bank-transactions/${debit.id}/confirm-return`)
  expect(await api.get(`/bank-transactions/${gift.id}`)).toMatchObject({ cause: 'returned' })
}

async function corrections(api) {
  const lines = [{ description: 'Migration', unitAmount: 5000 }]
  const job = await api.post('/invoices', { id: 'job', customerId: 'c1', currency: 'USD', lines })
  expect((await api.get(`/invoices?number=${job.number}&from=2027-01-01`)).data).toEqual([job])
  const card = (await api.get('/payment-methods')).data.find(
    (it) => it.connector === 'card' && it.instrumentId === 'card-ok',
  )
  await api.patch('/customers/c1', { defaultPaymentMethodId: card.id })
  expect(await api.post('/invoices/job/retry-now')).toMatchObject({ status: 'paid' })
  await api.patch('/customers/c1', { defaultPaymentMethodId: null })
  await api.patch('/customers/c1', { name: 'Ada', address: { country: 'IE' } })
  await api.post('/subscriptions', { id: 'billed', customerId: 'c1', planId: 'pro', collection: 'invoice' })
  const issued = await first(api, '/invoices?subscriptionId=billed')
  const { id: invoiceId } = await api.post(`/invoices/${issued.id}/reissue`)
  expect(await api.get(`/invoices/${issued.id}`)).toMatchObject({ status: 'void' })
  await api.post(`/invoices/${invoiceId}/write-off`)
  expect(await api.get(`/invoices/${invoiceId}/pdf`)).toMatch(/^%PDF-/)
  await api.post('/payments', { id: 'p1', invoiceId, amount: 2500, reference: 'bank-1' })
  expect(await api.get('/payments/p1')).toMatchObject({ surplus: 500 })
  await api.post('/payments/p1/move-to-credit')
  await api.post('/payments/p1/clear-flag')
  await api.post('/payments', { id: 'p2', invoiceId, amount: 1, reference: 'bank-2', receivedAt: '2026-12-31' })
  expect(await api.post('/payments/p2/reverse', { reason: 'Typo' })).toMatchObject({ reversal: { reason: 'Typo' } })
  await api.post('/books/2026-12/close', { timeZone: 'Europe/Berlin' })
  expect(await api.get('/books')).toMatchObject([{ month: '2026-12', endsAt: '2026-12-31T23:00:00.000Z' }])
  await api.post('/credit-notes', { id: 'n1', invoiceId, amount: 100 })
  await api.get('/credit-notes/n1')
  expect(await api.get('/credit-notes/n1/pdf')).toMatch(/^%PDF-/)
  const { invoices, creditNotes } = createClient({ url: api.url, apiKey: api.key })
  expect(await invoices.xml(invoiceId, { format: 'cii' })).toBe(await api.get(`/invoices/${invoiceId}/xml?format=cii`))
  expect(await creditNotes.xml('n1')).toBe(await api.get('/credit-notes/n1/xml'))
  expect(await api.send('GET', '/credit-notes/n1/xml?format=xrechnung')).toMatchObject(
    refusal(422, 'e_invoice_impossible'),
  )
  await api.post('/credits', { customerId: 'c1', amount: 400, currency: 'USD' })
  expect((await api.get('/customers/c1/balances')).data).toMatchObject([{ currency: 'USD' }])
  await api.post('/credits/withdraw', { customerId: 'c1', amount: 1000, currency: 'USD' })
  await api.post('/disputes', { id: 'd1', paymentId: 'p1', reference: 'return-1', amount: 100 })
  await api.post('/disputes/d1/win')
  expect(await api.get('/disputes/d1')).toMatchObject({ status: 'won' })
  await api.post('/subscriptions', { id: 'waived', customerId: 'c1', planId: 'pro', collection: 'invoice' })
  await api.post(`/invoices/${(await first(api, '/invoices?subscriptionId=waived')).id}/void`)
}

async function unknownOutcomes(api, { gateway }) {
  const charges = []
  for (const id of ['heard', 'lost']) {
    gateway.loseNextRequest()
    await api.post('/subscriptions', { id, ...SIGN_UP })
    charges.push((await first(api, `/charges?subscriptionId=${id}`)).id)
  }
  const paymentId = (await first(api, '/payments?subscriptionId=s1')).id
  for (const id of ['r1', 'r2']) {
    gateway.refunds.onNextCall(() => Promise.reject(new Error('The connection was reset')))
    await api.post('/refunds', { id, paymentId, amount: 100 })
  }
  await api.post('/clock/advance', { duration: 'PT1H' })
  await api.post(`/charges/${charges[0]}/resolve`, { status: 'succeeded', remoteId: 'ch_1' })
  await api.post(`/charges/${charges[1]}/void`)
  expect(await api.get(`/charges/${charges[1]}`)).toMatchObject({ status: 'void' })
  expect(await api.post('/subscriptions/lost/retry-now')).toMatchObject({ status: 'active' })
  await api.post('/refunds/r1/resolve', { status: 'succeeded', remoteId: 're_1' })
  await api.post('/refunds/r2/resend')
  expect(await api.get('/refunds/r1')).toMatchObject({ status: 'succeeded' })
}

async function domains(api) {
  await api.post('/plans', { id: 'com', name: '.com', amount: 1200, currency: 'USD', interval: 'year' })
  await api.post('/domains', { ...SIGN_UP, planId: 'com', name: 'example.com', expiresAt: EXPIRY, registrar: 'names' })
  await api.patch('/domains/example.com', { autoRenew: false })
  expect(await api.get('/domains/example.com')).toMatchObject({ autoRenew: false })
}

async function operations(api, { engine }) {
  await api.patch('/subscriptions/s1', { instrumentId: 'card-stolen' })
  await api.post('/clock/set', { time: '2027-02-01T00:00:00Z' })
  expect(await api.post('/run', { subscriptionId: 's1' })).toMatchObject({ invoiced: 1, declined: 1 })
  await api.post('/clock/advance', { duration: 'P1D' })
  await api.post('/run')
  expect(await api.post('/clock/run-until', { time: '2027-02-08' })).toMatchObject({ now: '2027-02-08T00:00:00.000Z' })
  await api.post('/subscriptions/s1/approve', { action: 'suspension' })
  expect(await api.get('/subscriptions/s1')).toMatchObject({ billingState: 'past_due' })
  expect(await api.get('/clock')).toEqual({ now: '2027-02-08T00:00:00.000Z' })
  await noteUnplaced(engine.db.sql, { id: 'stray', cause: 'A payment for nobody' })
  await api.post('/attention/stray/dismiss')
  expect((await api.get('/forecast?days=60')).invoices).not.toEqual([])
  expect(await api.get('/audit')).toMatchObject({ findings: [] })
}

const EXPIRY = '2027-06-01T00:00:00Z'

test('a business runs on the API alone, and every answer matches the OpenAPI document', async () => {
  const registrars = { names: testRegistrar({ 'example.com': EXPIRY }) }
  const seller = { name: 'Host', taxId: 'IE6388047V', address: { country: 'IE' } }
  const shop = await openShop({ registrars, dunning: { dailySuspensionCap: 0 }, invoices: { seller } })
  const api = await openApi(shop)
  for (const chapter of [catalogue, changes, corrections, orders, bank, unknownOutcomes, domains, operations])
    await chapter(api, shop)

  expect(await api.get('/books/2027-01/handover?documents=false')).toMatch(/^PK.*journal\.csv/s)

  const routes = [
    ...CATALOG_ROUTES,
    ...CUSTOMER_ROUTES,
    ...SUBSCRIPTION_ROUTES,
    ...MONEY_ROUTES,
    ...OPERATIONS_ROUTES,
    ...ORDER_ROUTES,
  ]
  const isUnvisited = ({ operation }) => !api.answered.has(operation)
  for (const { path } of routes.filter((route) => isUnvisited(route) && /\.list$|^reports/.test(route.operation))) {
    const { data } = await api.get(path)
    expect(data, path).not.toEqual([])
  }
  expect(routes.filter(isUnvisited).map(({ operation }) => operation)).toEqual([])
  expect(await first(api, '/events?type=subscription.created')).toMatchObject({ actor: 'key:shop' })
})

test('lists page in both directions and filter, and bad input is refused by name', async () => {
  const shop = await openShop()
  const api = await openApi(shop)
  for (const id of ['c2', 'c3', '4', 'true']) await api.post('/customers', { id, email: `${id}@example.com` })
  const pages = async (query) => {
    const found = []
    for (let cursor = ''; cursor !== null; ) {
      const page = await api.get(`/customers?${query}&cursor=${cursor}`)
      found.push(page.data.map(({ id }) => id).join())
      cursor = page.nextCursor
    }
    return found
  }
  expect(await pages('limit=2')).toEqual(['c1,c2', 'c3,4', 'true'])
  expect(await pages('limit=3&order=newest')).toEqual(['true,4,c3', 'c2,c1'])
  expect(await pages('email=c3%40example.com')).toEqual(['c3'])
  expect((await api.get('/events?customerId=4')).data).toMatchObject([{ customerId: '4' }])
  expect((await api.get('/plans?archived=false')).data).toHaveLength(1)
  expect((await api.get('/plans?archived=true')).data).toEqual([])

  await api.post('/customers', { id: '...', email: 'dots@example.com' })
  expect(await api.get('/customers/...')).toMatchObject({ id: '...' })
  const withKeys = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`key${index}`, '']))
  const features = Array(100_000).fill('')
  expect(await api.send('POST', '/plans', { features })).toMatchObject(refusal(413, 'limit_exceeded'))
  const form = { method: 'POST', body: 'a=&'.repeat(10_000) }
  expect((await fetch(`${api.url}/admin/sign-in`, form)).status).toBe(413)

  const badInput = [
    ['POST', '/customers', { metadata: withKeys(1001) }, 'metadata: has too many keys (1001)'],
    ['POST', '/customers', withKeys(1001), 'The body has too many keys'],
    ['POST', '/customers', withKeys(1000), 'Unrecognized keys: "key0"'],
    ['POST', '/customers', { metadata: { ['k'.repeat(100_000)]: '' } }, 'metadata.kkk'],
    ['GET', '/customers?limit=1001', undefined, 'limit'],
    ['GET', '/customers?limit=ten', undefined, 'limit'],
    ['GET', '/customers?cursor=nonsense', undefined, 'cursor'],
    ['GET', '/customers?emial=a', undefined, 'emial'],
    ['GET', '/invoices?status=open&status=paid', undefined, 'status'],
    ['GET', '/customers/c1/entitlements/ssh?at=now', undefined, 'no input'],
    ['POST', '/run?subscriptionId=s1', undefined, 'subscriptionId'],
    ['POST', '/run', { subscription: 's1' }, 'subscription'],
    ['POST', '/plans', { name: 'Lite', amount: 9.9, ...MONTHLY }, 'amount'],
    ['POST', '/customers', '{"email":', 'not JSON'],
    ['POST', '/customers', 'null', 'expected object'],
    ['POST', '/customers', '['.repeat(50_000) + ']'.repeat(50_000), 'nested'],
    ['POST', '/coupons/half/expire', { at: 'now' }, 'no input'],
  ]
  for (const [index, [method, path, body, cause]] of badInput.entries()) {
    const answer = await api.send(method, path, body, { 'idempotency-key': `bad-${index}` })
    expect(answer, path).toMatchObject(refusal(400, 'invalid_input'))
    expect(answer.body.detail).toContain(cause)
    expect(answer.body.detail.length).toBeLessThan(2000)
  }
  expect((await api.send('GET', '/plans/lite')).body).toEqual({
    type: 'about:blank',
    title: 'Not Found',
    status: 404,
    detail: 'There is no plan "lite"',
    code: 'not_found',
  })
  expect(await api.send('GET', '/nothing')).toMatchObject(refusal(404, 'not_found'))
  const taken = await api.send('POST', '/customers', { id: 'c1', email: 'other@example.com' })
  expect(taken).toMatchObject(refusal(409, 'id_conflict'))

  for (const route of ROUTES.filter(({ path }) => path.includes('{') && !path.includes('entitlements'))) {
    for (const id of ['nobody', '%00', '%ff']) {
      const { status } = await api.send(route.method.toUpperCase(), route.path.replace(/\{\w+\}/g, id))
      expect([400, 404], `${route.operation} ${id}`).toContain(status)
    }
  }
})

test('the ids . and .., which release 1 stored, can be exported, imported and reached', async () => {
  const [from, to] = [await openShop(), await openShop()]
  const row = subscriber('.', { email: 'dots@example.com', customer_id: '..', plan: '.', features: '[".."]' })
  expect((await load(from, [row])).errors.listed).toEqual([])
  expect((await load(to, await exported(from))).errors.listed).toEqual([])

  const api = await openApi(to)
  expect(await api.get('/subscriptions/.%20')).toMatchObject({ id: '.', customerId: '..', planId: '.' })
  expect(await api.patch('/plans/.%20', { features: ['..', 'ssh'] })).toMatchObject({ id: '.' })
  expect(await api.get('/customers/..%20/entitlements/..%20')).toEqual({ granted: true })
})
