import { expect, test } from 'vitest'
import { BILLING_DAY, openDomainShop } from '../../billing/domains/domain-shop.js'
import { openVpsShop, VPS } from '../../helpers/products.js'
import { openShop } from '../../helpers/shop.js'
import { deskOf } from './desk.js'

/** Presses a button of a page, and sends and confirms its form. */
async function press(desk, page, button, values) {
  const { path } = await (await desk.open(page)).follow(button)
  return desk.act(path.slice(desk.root.length), values)
}

test('staff add a domain, correct its expiry, and turn its renewal off and on', async () => {
  const shop = await openDomainShop()
  const desk = await deskOf(shop, 'support')
  const add = (values) =>
    press(desk, '/customers/c1', 'Add domain', {
      name: 'Müller.de',
      expiresAt: '2027-04-01',
      connector: 'card',
      instrumentId: 'card-ok',
      ...values,
    })
  expect((await add({ name: 'no dots' })).text).toContain('Domain: must be a domain name')
  expect((await add({ expiresAt: '2077-01-01' })).text).toContain('Expires on: is more than 11 years ahead')
  expect((await add()).text).toContain('müller.de expires on 1 Apr 2027. Its renewal is billed on 18 Mar 2027')
  expect((await add({ expiresAt: '2027-04-02' })).text).toContain('is already here')

  const change = async (button, values) =>
    (await press(desk, `/subscriptions/${await shop.idOf('müller.de')}`, button, values)).text
  expect(await change('Set expiry', { expiresAt: '2027-05-01' })).toContain('müller.de expires on 1 May 2027')
  expect(await change('Change renewal', { autoRenew: 'off' })).toContain('It will not be renewed')
  expect(await shop.domain('müller.de')).toMatchObject({ autoRenew: false, expiresAt: '2027-05-01T00:00:00.000Z' })
  expect(await change('Change renewal', { autoRenew: 'on' })).not.toMatch(
    /Change plan|Change add-ons|will not be renewed/,
  )
  shop.registry.expiries.set('xn--mller-kva.de', '2027-05-01T00:00:00.000Z')
  await shop.runAt(BILLING_DAY)
  expect([await shop.bills('müller.de'), shop.renewals('xn--mller-kva.de').length]).toEqual([['paid 1200'], 1])
})

test('staff add, change and remove one add-on, and the others and a scheduled change stay', async () => {
  const shop = await openShop()
  const desk = await deskOf(shop, 'support')
  const terms = { currency: 'USD', interval: 'month' }
  for (const [id, amount] of Object.entries({ IP: 300, Backup: 500, Lite: 1000 }))
    await shop.billing.plans.create({ id, name: id, amount, ...terms })
  await shop.billing.plans.create({ id: 'Yearly', name: 'Yearly', amount: 100, ...terms, interval: 'year' })
  const page = `/subscriptions/${await shop.subscribe()}`
  const change = async (values) => (await press(desk, page, 'Change add-ons', values)).text
  const addOns = async () => (await shop.get('s1')).addOns.map(({ name, quantity }) => `${quantity} ${name}`)

  const openMeanwhile = await desk.open(`${page}/add-ons`)
  expect(openMeanwhile.text).not.toMatch(/Yearly|Pro,/)
  expect(await change({ addOns: 'IP', quantity: '2' })).toContain('The add-ons are changed')
  await (await openMeanwhile.submit({ addOns: 'Backup' })).submit()
  expect(await addOns()).toEqual(['2 IP', '1 Backup'])
  expect(await change({ addOns: 'IP', quantity: '2' })).toContain('already has that quantity')

  await shop.billing.subscriptions.scheduleDowngrade('s1', { planId: 'Lite' })
  expect(await change({ addOns: 'IP', quantity: '0', when: 'later' })).toContain(
    'Changes to Lite × 1 Add-ons then Backup, 1 × $5.00',
  )
  await shop.runAfter('P1M')
  expect((await shop.invoices('s1')).map(({ total }) => total)).toEqual([2000, 600, 500, 1500])
})

test('an admin makes a plan with meters of each kind, and usage recorded by hand is billed by them', async () => {
  const shop = await openShop()
  const desk = await deskOf(shop, 'admin')
  const plan = {
    id: 'v1',
    name: 'Cloud',
    amount: '10',
    currency: 'usd',
    key: 'gb',
    meterName: 'Traffic',
    included: '100',
  }
  const create = async (values) =>
    (await press(desk, '/plans', 'Create plan with a meter', { ...plan, ...values })).text
  const refusals = [
    [{ usagePrice: '1,5' }, 'Price of a unit or package: must be a number'],
    [{ usagePrice: '1', tiers: 'rest: 2' }, 'Tiers: must be blank with this way of pricing'],
    [{ model: 'package', usagePrice: '0.001', size: '5' }, 'has more decimals than USD'],
    [{ model: 'volume', tiers: '100 0.10' }, 'Tiers: must look like'],
    [{ model: 'volume', tiers: '100: 0.10; 50: 0.2; rest: 1' }, 'Tiers: must rise'],
    [{ model: 'volume', tiers: '100: 0.10' }, 'end with “rest”'],
  ]
  for (const [values, words] of refusals) expect(await create(values)).toContain(words)
  expect(await create({ usagePrice: '0.008' })).toContain('Traffic: 100 included, then 0.008 USD each')
  expect(await create({ usagePrice: '0.008' })).toContain('Id: is taken by the plan Cloud')
  await desk.act('/plans/v1/meter', { id: 'v2', key: 'mail', model: 'package', size: '1000', usagePrice: '2.50' })
  const copy = await desk.act('/plans/v2/meter', {
    id: 'v3',
    key: 'cpu',
    model: 'graduated',
    tiers: '10: 0.10; rest: 0.05 + 1.00',
  })
  expect(copy.text).toContain('mail: $2.50 for each 1000 cpu: 0.1 USD up to 10, 0.05 USD + $1.00 beyond (graduated)')

  const page = `/subscriptions/${await shop.subscribe({ planId: 'v3' })}`
  const record = async (meter, quantity) => (await press(desk, page, 'Record usage', { meter, quantity })).text
  expect(await record('gb', '-1')).toContain('Quantity: must be a number')
  expect(await record('gb', '150')).toContain('Traffic stands at 150, which costs $0.40')
  const sentTwice = await desk.open(`${page}/usage`)
  for (let count = 0; count < 2; count++) await sentTwice.submit({ meter: 'mail', quantity: '1001' })
  await record('cpu', '30')
  await shop.runAfter('P1M')
  expect((await shop.invoices('s1')).map(({ total }) => total)).toEqual([1000, 1000 + 40 + 500 + 300])
})

test('staff record a dispute once, and then that it was won', async () => {
  const shop = await openShop()
  const desk = await deskOf(shop, 'support')
  const [{ id }] = await shop.payments(await shop.subscribe())
  const page = `/payments/${id}`
  const preview = await (await (await desk.open(page)).follow('Record dispute')).submit({ reference: 'dp_1' })
  expect(preview.text).toMatch(/Returned payment for invoice INV-000001.*\$20\.00 is booked as taken back/)
  expect((await preview.submit()).text).toMatch(/The dispute is recorded.*Taken back .* dp_1 \$20\.00/)
  expect((await press(desk, page, 'Record dispute', { reference: 'dp_1' })).text).toContain(
    'already recorded, so nothing was booked',
  )
  const statuses = async () => (await shop.invoices('s1')).map(({ status }) => status)
  expect(await statuses()).toEqual(['paid', 'open'])

  const won = await (await (await desk.open(page)).follow('Record as won')).submit()
  expect(won.text).toMatch(/The dispute is won.*Won .* dp_1/)
  expect(won.text).not.toContain('Record as won')
  expect(await statuses()).toEqual(['paid', 'paid'])
})

test('staff schedule a pause and see it in place of the renewal, and a stale form does not end it', async () => {
  const shop = await openShop()
  const desk = await deskOf(shop, 'support')
  const page = `/subscriptions/${await shop.subscribe()}`
  const schedule = async () => (await press(desk, page, 'Pause after this period', { until: '2027-04-01' })).text
  const text = await schedule()
  expect(text).toMatch(/The pause begins, and lasts until 1 Apr 2027.*Pauses 1 Feb 2027 Paused until 1 Apr 2027/)
  expect(text).not.toMatch(/It renews|Next billing/)
  expect((await press(desk, page, 'Drop scheduled pause')).text).toMatch(/pause is dropped.*It renews, for \$20/)

  await schedule()
  const stale = await desk.open(`${page}/drop-pause`)
  await shop.runAt('2027-02-01')
  expect((await stale.submit()).text).toContain('or has already begun')
  expect((await shop.get('s1')).status).toBe('paused')
})

test('an add-on for the next billing date joins a scheduled change of options, also one that drops an option', async () => {
  const shop = await openVpsShop()
  await shop.billing.plans.create({ id: 'ip', name: 'IP', amount: 300, currency: 'EUR', interval: 'month' })
  const id = await shop.subscribe({ planId: 'vps-month', options: { ram: 8, site: 'ams' } })
  await shop.billing.products.update('vps', { options: [VPS.options[0]] })
  await shop.billing.subscriptions.scheduleDowngrade(id, { options: { ram: 4, site: null } })
  const desk = await deskOf(shop, 'support')
  const { text } = await desk.act(`/subscriptions/${id}/add-ons`, { addOns: 'ip', when: 'later' })
  expect(text).toContain('The change is scheduled')
  await shop.runAfter('P1M')
  expect((await shop.billing.subscriptions.get(id)).options).toEqual({ ram: 4 })
  expect((await shop.invoices(id)).map(({ total }) => total)).toEqual([2300, 1700])
})

test("a subscription's next period leads to the invoice that went out ahead", async () => {
  const shop = await openShop()
  const id = await shop.subscribe({ invoiceAhead: 'P14D' })
  await shop.runAfter('P20D')
  const page = await (await deskOf(shop, 'support')).open(`/subscriptions/${id}`)
  expect((await page.follow('Invoiced, not yet due')).text).toContain('INV-000002')
})
