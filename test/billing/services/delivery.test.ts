import { expect, test } from 'vitest'
import { pterodactyl } from '../../../src/adapters/pterodactyl/index.js'
import { whm } from '../../../src/adapters/whm/index.js'
import { Keyring } from '../../../src/billing/engine/keyring.js'
import { rekey } from '../../../src/billing/services/rekey.js'
import { checkSecrets } from '../../../src/health/secrets.js'
import { openVpsShop } from '../../helpers/products.js'
import { startSmtp } from '../../helpers/smtp.js'
import { ORIGIN, openPortalShop, withPortal } from '../../server/portal/customer.js'
import { forThisTest } from '../../stand-ins/panel-calls.js'
import { gamePlans, startPterodactyl } from '../../stand-ins/pterodactyl.js'
import { startWhm } from '../../stand-ins/whm.js'

const [OLD_KEY, NEW_KEY] = ['a', 'b'].map((letter) => letter.repeat(32))

test('a lost reply still ends in one welcome mail, and only the portal has the newest password', async () => {
  let calls = 0
  const apply = async () => {
    const password = `Sesame${++calls}`
    if (calls === 1) throw new Error('The reply was lost')
    const details = [
      { label: 'Control panel', value: 'https://panel.example.com/' },
      { label: 'FTP', value: `ftp://ada:${password}@example.com` },
      { label: 'Password', value: password, secret: true },
    ]
    return { serviceId: 'box', details: calls === 2 ? details : undefined }
  }
  const smtp = await startSmtp()
  const shop = await openPortalShop({ provisioners: { own: { apply } }, email: smtp.options, secretKey: OLD_KEY })
  const id = await shop.subscribe({ provisioner: 'own' })
  const welcomes = () => smtp.received.filter(({ subject }) => subject.endsWith('is ready'))
  await shop.run()
  expect(welcomes()).toEqual([])
  await shop.runAfter('PT1H')
  await shop.runAfter('P2D')
  expect(calls).toBeGreaterThan(2)
  expect(welcomes().map(({ text }) => text)).toEqual([expect.stringContaining('Control panel: https://panel.example')])

  const page = await shop.service(id)
  expect(page.text).toContain('Password Show Sesame2')
  expect((await page.press('Open control panel')).location).toBe('https://panel.example.com/')
  const tables = await shop.sql(`select tablename from pg_tables where schemaname = 'duecycle'`)
  const rows = await Promise.all(tables.map(({ tablename }) => shop.sql(`select it::text from ${tablename} it`)))
  const { subscriptions, customers } = shop.billing
  const elsewhere = [
    rows,
    smtp.received,
    shop.logs,
    await subscriptions.serviceDetails(id),
    await customers.exportData('c1'),
  ]
  expect(JSON.stringify(elsewhere)).not.toContain('Sesame')

  const withKeys = (...keys) => ({ ...shop.engine, keyring: new Keyring(keys, false) })
  const verdict = async (...keys) => (await checkSecrets(withKeys(...keys), shop.engine.db.sql)).verdict
  expect([await verdict(NEW_KEY), await verdict(NEW_KEY, OLD_KEY)]).toEqual(['problem', 'warning'])
  expect(await rekey(withKeys(NEW_KEY, OLD_KEY))).toEqual({ resealed: 2, unreadable: 0 })
  expect(await verdict(NEW_KEY)).toBe('ok')
  expect((await shop.service(id)).text).toContain('This cannot be shown')
})

test('more memory reaches Pterodactyl once it is paid for, and an add-on reaches any panel', async () => {
  const host = await forThisTest(startPterodactyl())
  const plan = ({ options }) => ({ ...gamePlans.small, limits: { memory: 1024 * options.ram, disk: 5000 } })
  const games = pterodactyl({ ...host.options, plans: { 'vps-month': plan }, requestsPerSecond: 1000 })
  const shop = await openVpsShop({ provisioners: { games } })
  const { subscriptions, plans } = shop.billing
  const id = await shop.subscribe({ planId: 'vps-month', provisioner: 'games', options: { ram: 4 } })
  const memory = async () => (await shop.run()) && [...host.servers.values()][0].limits.memory
  expect(await memory()).toBe(4096)
  await subscriptions.update(id, { collection: 'invoice' })
  await subscriptions.upgrade(id, { options: { ram: 8 } })
  expect(await memory()).toBe(4096)
  await shop.payOpenInvoice(id)
  expect(await memory()).toBe(8192)

  await plans.create({ id: 'ip', name: 'IP', amount: 100, currency: 'EUR', interval: 'month' })
  const other = await shop.subscribe({ planId: 'vps-month' })
  await shop.run()
  for (const change of [{ addOns: [{ planId: 'ip', quantity: 2 }] }, { options: { site: 'lon' } }]) {
    await subscriptions.upgrade(other, change)
    await shop.run()
    expect(shop.panel.requests.at(-1)).toMatchObject(change)
  }
})

test('WHM takes its package from the options, and signs the customer in unless the account is suspended', async () => {
  const server = await forThisTest(startWhm())
  const packages = { 'vps-month': ({ options }) => (options.ram > 4 ? 'Business' : 'Starter') }
  const shop = withPortal(
    await openVpsShop({ publicUrl: ORIGIN, provisioners: { web: whm({ ...server.options, packages }) } }),
  )
  const metadata = { domain: 'ada.example' }
  const id = await shop.subscribe({ planId: 'vps-month', provisioner: 'web', options: { ram: 8 }, metadata })
  await shop.run()
  const [{ user, plan }] = server.accounts.values()
  expect(plan).toBe('Business')
  const page = await shop.service(id)
  expect(page.text).toContain(`Domain ada.example IP address 192.0.2.10 User name ${user}`)
  const { location } = await page.press('Open control panel')
  expect(await (await fetch(location)).text()).toBe(`cPanel of ${user}`)
  expect(JSON.stringify([await shop.events(id), shop.logs])).not.toContain('cpsess')

  await shop.billing.subscriptions.placeHold(id, { type: 'abuse', reason: 'Spam' })
  const refused = await page.press('Open control panel')
  expect([refused.location, refused.text]).toEqual([null, expect.stringContaining('only while the service is running')])
})
