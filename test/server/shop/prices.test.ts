import { expect, test } from 'vitest'
import { started, UNHURRIED } from '../../billing/gateways/shop.js'
import { SELLER_ID } from '../../billing/vat/vat-shop.js'
import { startStripe } from '../../stand-ins/stripe.js'
import { addServer, BUYER, openStore, order, SHOP, toReview } from './shopper.js'

/** The page of a new product with this one price. */
async function offer(store, price, query = '') {
  const prices = [{ id: 'app', currency: 'EUR', interval: 'month', ...price }]
  await store.billing.products.create({ name: 'App', listed: true, prices })
  return store.open(`${SHOP}/buy?price=app${query}`)
}

const review = async (page, fields = {}) => (await page.press('Continue', fields)).press('Review the order', BUYER)

test("a trial's set-up fee is not called monthly, and a trial that needs a method says so", async () => {
  const page = await offer(await openStore(), { amount: 1000, trialDays: 14, setupFee: 500, trialEnd: 'end' })
  expect((await review(page)).text).toMatch(/Then €11\.90 a month.*first invoice is €17\.85.*no payment method by then/)
})

test('a price for usage alone is not ordered "for free", and its rates are shown with VAT', async () => {
  const tiers = [
    { upTo: 10, unitAmount: 100 },
    { upTo: null, unitAmount: 50, flatAmount: 200 },
  ]
  const meters = [
    { key: 'Calls', included: 1000, pricing: { model: 'unit', unitAmount: '0.5' } },
    { key: 'Mails', pricing: { model: 'package', size: 500, amount: 100 } },
    { key: 'Disks', pricing: { model: 'graduated', tiers } },
  ]
  const page = await offer(await openStore(), { amount: 0, meters })
  const last = await review(page)
  for (const { text } of [page, last]) {
    expect(text).toContain('Calls: 1,000 included, then €0.00595 each Mails: €1.19 for each 500')
    expect(text).toContain('Disks: €1.19 each up to 10; €0.595 each plus €2.38 beyond that')
  }
  expect(last.text).toMatch(/Usage is billed on top.*Order with obligation to pay/)
})

test('a price in tiers is ordered by the seat, and a cancelled order keeps its seats', async () => {
  const store = await openStore()
  const tiers = [
    { upTo: 5, unitAmount: 1000 },
    { upTo: null, unitAmount: 800 },
  ]
  const page = await offer(store, { pricing: { model: 'graduated', tiers } }, '&quantity=7')
  expect(page.text).toContain('€78.54 a month')
  for (const quantity of ['0', '1.5', '10001', '\0'])
    expect((await page.press('Continue', { quantity })).text).toContain('Please check: Seats')
  const unpaid = await order(await review(page, { quantity: '7' }), 'transfer')
  expect(await store.orders()).toMatchObject([{ total: 7854, items: [{ quantity: 7 }] }])
  expect((await unpaid.press('Cancel this order')).text).toMatch(/Seats: 7.*Total today €78\.54/)
})

test('a cart whose total is past the limit can still be emptied', async () => {
  const page = await offer(await openStore(), { amount: 600_000_000_000 })
  const add = async () => (await page.go(`${SHOP}/product?price=app`)).press('Add to cart')
  await add()
  expect((await (await add()).press('Remove')).text).toContain('Total today')
})

test("a customer with no address gives one first, and pays their own country's VAT", async () => {
  const store = await openStore()
  const cart = await addServer(await (await store.portal()).click('Add a service'))
  const details = await cart.go(`${SHOP}/review`)
  const last = await details.press('Review the order', { ...BUYER, country: 'FR', postalCode: '75001' })
  expect(last.text).toContain('Total today €18.00')
  expect(await store.billing.customers.get('c1')).toMatchObject({ email: 'c1@example.com', address: { country: 'FR' } })
})

test('a buyer who paid is not told otherwise when the gateway does not answer, and gets the service', async () => {
  const stripe = await started(startStripe)
  const store = await openStore({ gateway: stripe.connector(UNHURRIED) })
  stripe.setClock(await store.billing.clock.now())
  const { location, go } = await order(await toReview(store), 'page card')
  stripe.completePage(location)
  stripe.failNext('cut-after')
  const back = await go(stripe.page(location.split('/').at(-1)).returnUrl)
  expect(back.text).toContain('If you did pay, do not pay again')
  await store.runAfter('PT2H')
  expect((await go(back.url)).text).toContain('Everything is ready')
  expect(stripe.taken()).toBe(1785)
})

test("the footer escapes the seller's address in its link", async () => {
  const seller = { name: 'Example GmbH', taxId: SELLER_ID, address: { country: 'DE' }, email: 'q?a@example.com' }
  const page = await (await openStore({ invoices: { seller } })).open(SHOP)
  expect(page.html).toContain('<a href="mailto:q%3Fa@example.com">q?a@example.com</a>')
})
