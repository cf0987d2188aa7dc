import { expect, test } from 'vitest'
import { resetPassword } from '../../../src/access/staff/accounts.js'
import { cli, scratchFolder } from '../../helpers/cli.js'
import { hasPostgres } from '../../helpers/databases.js'
import { openShop } from '../../helpers/shop.js'
import { deskOf, hire, PASSWORD, visitor } from './desk.js'

const FOR_ADMINS =
  /^\/(new\/(?!customer)|(plans|products|prices|options|fields)\/|price-changes\/|coupons\/|tax-rates\/|keys|staff|clock|books\/|webhooks\/.+\/)|termination|erase/
const FOR_ALL = /^\/(sign-out|account\/)/

function routesOf(desk, method) {
  const paths = desk.app.routes.filter((route) => route.method === method).map(({ path }) => path)
  return paths
    .filter((path) => path.startsWith('/admin') && !/sign-in|assets/.test(path))
    .map((path) => path.slice('/admin'.length).replace(':id', 's1'))
}

test('every route needs a session, and every form its role and its token', async () => {
  const shop = await openShop()
  await shop.subscribe()
  const stranger = visitor(shop)
  const [reader, support, admin] = [
    await deskOf(shop, 'read-only'),
    await deskOf(shop, 'support'),
    await deskOf(shop, 'admin'),
  ]
  const tokenOf = async (desk) => (await desk.open('/account/password')).fields.csrf
  const tokens = new Map([reader, support, admin].map((desk) => [desk, tokenOf(desk)]))
  const post = async (desk, path, csrf = tokens.get(desk), headers = {}) =>
    desk.open(path, { values: { csrf: await csrf }, headers, follow: false })
  const eventsBefore = await shop.events()

  const posts = routesOf(admin, 'POST')
  expect(posts.length).toBeGreaterThan(50)
  for (const path of routesOf(admin, 'GET')) {
    expect((await stranger.open(path)).path, path).toMatch(/^\/admin\/sign-in/)
  }
  for (const path of posts) {
    expect((await post(stranger, path, tokens.get(admin))).headers.get('location'), path).toMatch(/sign-in/)
    expect((await post(admin, path, tokens.get(support))).status, path).toBe(403)
    expect((await post(admin, path, undefined, { 'sec-fetch-site': 'cross-site' })).status, path).toBe(403)
    if (FOR_ALL.test(path)) continue
    expect((await post(reader, path)).text, path).toMatch(/This needs the role/)
    expect((await reader.open(path)).status, path).toBe(403)
    expect((await post(support, path)).status === 403, path).toBe(FOR_ADMINS.test(path))
    expect((await post(admin, path)).status, path).not.toBe(403)
  }
  expect(await shop.events()).toEqual(eventsBefore)
  expect((await reader.open('/subscriptions/s1')).text).not.toMatch(/Change plan|More/)
  expect((await support.open('/subscriptions/s1')).text).toMatch(/Change plan/)
  for (const path of ['/keys', '/staff']) expect((await support.open(path)).status).toBe(403)
  expect(shop.logs.filter(({ level }) => level === 'error')).toEqual([])
})

test('under a base path, with a strict policy and a guarded cookie, sign-in leads back to the page asked for', async () => {
  const shop = await openShop()
  await hire(shop, 'admin')
  const desk = visitor(shop, { basePath: '/billing', headers: { origin: 'https://console.test' } })
  const credentials = { email: ' Admin@Example.com', password: PASSWORD }
  const signIn = await desk.open('/subscriptions?show=paused')
  expect((await signIn.submit({ ...credentials, csrf: 'other' })).status).toBe(403)
  const { headers } = await signIn.submit(credentials, { follow: false })
  expect(headers.get('location')).toBe('/billing/admin/subscriptions?show=paused')
  expect(headers.get('set-cookie')).toMatch(/; Path=\/billing\/admin; HttpOnly; Secure; SameSite=Lax$/)
  for (const next of ['@elsewhere.example', '/../../elsewhere']) {
    expect((await signIn.submit({ ...credentials, next })).path).toBe('/billing/admin')
  }

  for (const [path, status] of Object.entries({ '/': 200, '/sign-in': 200, '/none': 404, '/invoices?show=x': 400 })) {
    const page = await desk.open(path)
    expect(page.status, path).toBe(status)
    expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none'.*frame-ancestors 'none'$/)
    expect(page.headers.get('cache-control')).toBe('no-store')
    for (const [, url] of page.html.matchAll(/ (?:href|src|action)="([^"#]+)"/g)) {
      expect(url).toMatch(/^\/billing\/admin/)
      if (url.includes('/assets/')) expect((await desk.request(url)).status).toBe(200)
    }
  }
  expect((await desk.act('/new/customer', { email: 'new@example.com' })).text).toMatch(/The customer is created/)
  const prices = [{ id: 'app', amount: 1000, currency: 'USD', interval: 'month' }]
  const { id } = await shop.billing.products.create({ name: 'App', listed: true, prices })
  expect((await desk.open(`/products/${id}`)).text).toContain(' /billing/shop/buy?price=app ')
})

test('guesses made at once are limited, for that address alone and for a while', async () => {
  const shop = await openShop({ trustProxy: true })
  const { email } = await hire(shop, 'admin')
  const from = (address) => visitor(shop, { headers: { 'x-forwarded-for': address } })
  const guesses = await Promise.all(Array.from({ length: 8 }, () => from('192.0.2.1').signIn(email, 'wrong')))
  expect(guesses.map(({ status }) => status).sort()).toEqual([401, 401, 401, 401, 401, 429, 429, 429])
  expect((await from('192.0.2.2').signIn(email)).path).toBe('/admin')
  await shop.sql('update sign_in_attempts set expire = expire - 15 * 60 * 1000')
  expect((await from('192.0.2.1').signIn(email)).path).toBe('/admin')
})

test('a new role, a reset, a removal and the end of a session hold at once, and no secret is stored', async () => {
  const shop = await openShop()
  const admin = await deskOf(shop, 'admin')
  const isIn = async (desk) => (await desk.open('')).path === '/admin'
  const form = await admin.open('/new/staff')
  const values = { email: 'new@example.com', role: 'read-only' }
  const [, password] = /class="secret">(\w+)/.exec((await form.submit(values)).html)
  expect((await form.submit(values)).text).toMatch(/already been sent/)
  const [, key] = /class="secret">(\w+)/.exec((await admin.act('/new/key', { name: 'Shop' })).html)

  const colleague = visitor(shop)
  await colleague.signIn(values.email, password)
  expect((await colleague.open('/new/customer')).status).toBe(403)
  await admin.act('/staff/new@example.com/role', { role: 'support' })
  expect((await colleague.open('/new/customer')).status).toBe(200)
  expect((await admin.open('/staff/ADMIN@example.com/remove')).status).toBe(403)

  const change = (values) => colleague.act('/account/password', { present: password, password: PASSWORD, ...values })
  expect((await change({ present: 'wrong' })).status).toBe(401)
  expect((await change({ password: 'short' })).text).toMatch(/New password: must have at least 12/)
  expect((await change()).path).toMatch(/sign-in/)
  const stored = await Promise.all(['staff', 'idempotency_keys', 'events'].map((it) => shop.sql(`table ${it}`)))
  for (const secret of [password, PASSWORD, key]) expect(JSON.stringify([stored, shop.logs])).not.toContain(secret)

  await colleague.signIn(values.email)
  expect(await isIn(colleague)).toBe(true)
  await resetPassword(shop.engine, { email: values.email, password: PASSWORD })
  expect(await isIn(colleague)).toBe(false)
  await colleague.signIn(values.email)
  await admin.act('/staff/new@example.com/remove')
  expect(await isIn(colleague)).toBe(false)
  await shop.sql("update staff_sessions set expires_at = expires_at - interval '12 hours'")
  expect(await isIn(admin)).toBe(false)
})

test.skipIf(!hasPostgres)('the password that "staff add" prints opens the console, and none did before', async () => {
  const shop = await openShop()
  expect(await shop.sql('table staff')).toEqual([])
  const options = { cwd: await scratchFolder(), databaseUrl: shop.databaseUrl }
  const { stdout } = await cli(['staff', 'add', 'First@example.com', '--role', 'admin'], options)
  expect((await visitor(shop).signIn('first@example.com', stdout.trim())).path).toBe('/admin')
})
