import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { describe, expect, test } from 'vitest'
import { findDocument } from '../../src/documents/find.js'
import { addPlan, BY_INVOICE, chargeVat, expectRefusal, lastInvoice, sell } from '../billing/money/books.js'
import { cli, scratchFolder } from '../helpers/cli.js'
import { hasPostgres, postgresTest } from '../helpers/databases.js'
import { openShop } from '../helpers/shop.js'
import { isSkipped, pagesOf, pdfToText } from './text.js'

const invoiceText = async (shop, { id }) => pagesOf(await shop.billing.invoices.pdf(id)).join('')

function expectToSay(text, ...phrases) {
  for (const phrase of phrases) expect(text).toContain(phrase)
}

const seller = {
  name: 'Example Hosting GmbH',
  address: { line1: 'Hafenstraße 1', postalCode: '20457', city: 'Hamburg', country: 'DE' },
  taxId: 'DE123456789',
  footer: 'IBAN DE00 1234\nRegister HRB 1',
}

describe.skipIf(isSkipped)('a printed', () => {
  test('invoice shows its parties, discount, tax by rate and credit, with days in its time zone', async () => {
    const shop = await openShop({ at: '2026-12-31T11:00:00Z', invoices: { seller } })
    const { taxRates, customers, coupons, credits } = shop.billing
    await chargeVat(shop)
    await taxRates.create({ name: 'Levy', percent: '1.5', country: 'GB' })
    await customers.update('c1', { name: 'Łódź Δοκιμή Пример' })
    await coupons.create({ id: 'tenth', percentOff: 10 })
    await credits.grant({ customerId: 'c1', amount: 500, currency: 'USD' })
    const { invoice } = await sell(shop, { quantity: 100, couponId: 'tenth', timeZone: 'Pacific/Auckland' })
    expectToSay(
      await invoiceText(shop, invoice),
      ...['INV-000001', 'PAID', 'Date of issue 1 Jan 2027', '1 Jan 2027 – 31 Jan 2027', 'Page 1 of 1'],
      ...['Example Hosting GmbH', '20457 Hamburg', 'DE123456789', 'Register HRB 1', 'Łódź Δοκιμή Пример'],
      ...['Pro 100 20.00 -200.00 20% 1,800.00', 'VAT 20% on 1,800.00 360.00', 'Levy 1.5% on 1,800.00 27.00'],
      ...['Total 2,187.00 USD', 'Credit applied -5.00', 'Paid -2,182.00', 'Amount due 0.00 USD'],
    )
  })

  test.skipIf(!hasPostgres)('invoice is the same after the seller and the buyer have changed', async () => {
    const shop = await openShop({ invoices: { seller } })
    const { invoice } = await sell(shop)
    const original = await invoiceText(shop, invoice)
    const later = await shop.openAnother({ invoices: { seller: { name: 'Renamed AG' } } })
    await later.customers.update('c1', { name: 'Renamed Ltd' })
    expect(await invoiceText({ billing: later }, invoice)).toBe(original)
    const note = await later.creditNotes.create({ invoiceId: invoice.id })
    expect(pagesOf(await later.creditNotes.pdf(note.id))[0]).toContain('Renamed AG')
  })

  test('invoice says why no tax is charged, that it is void, and what it replaces', async () => {
    const shop = await openShop()
    await chargeVat(shop)
    await shop.billing.customers.update('c1', { taxStatus: 'exempt' })
    const { invoice } = await sell(shop, BY_INVOICE)
    await shop.billing.customers.update('c1', { taxStatus: 'reverse_charge', taxId: 'GB999' })
    const successor = await shop.billing.invoices.reissue(invoice.id)
    expectToSay(await invoiceText(shop, invoice), 'VOID', 'Do not pay it', 'exempt from tax')
    expectToSay(await invoiceText(shop, successor), 'Replaces INV-000001', 'Reverse charge', 'tax ID: GB999')
  })

  test('invoice in yen has no decimals, and tells credit from what is carried forward', async () => {
    const shop = await openShop()
    shop.gateway.minimumAmount = () => 50
    await addPlan(shop, 'yen', 80, { currency: 'JPY' })
    await shop.billing.credits.grant({ customerId: 'c1', amount: 70, currency: 'JPY' })
    const { id, invoice } = await sell(shop, { planId: 'yen' })
    await shop.runAfter('P1M')
    expectToSay(await invoiceText(shop, invoice), 'Total 80 JPY', 'Credit applied -70', 'next invoice -10')
    expectToSay(await invoiceText(shop, await lastInvoice(shop, id)), 'Brought forward 10', 'Paid -90')
  })

  test('invoice names the service, its whole days, the day on which it was paid, and what went back', async () => {
    const shop = await openShop({ at: '2027-02-15T10:15:00Z' })
    const { invoice } = await sell(shop, { metadata: { domain: 'xn--mnchen-3ya.example' } })
    const paid = await invoiceText(shop, invoice)
    expectToSay(paid, 'Pro: münchen.example', '15 Feb 2027 – 14 Mar 2027', 'Date paid 15 Feb 2027')
    expect(paid).not.toMatch(/Date due|xn--/)
    const [{ id: paymentId }] = await shop.payments()
    shop.gateway.refunds.onNextCall(async () => ({ status: 'failed', message: 'The card is closed', hard: true }))
    await shop.billing.refunds.create({ paymentId })
    expectToSay(await invoiceText(shop, invoice), 'CREDITED', '20.00 USD was credited by')
    await shop.billing.refunds.create({ paymentId })
    expectToSay(await invoiceText(shop, invoice), 'REFUNDED', '20.00 USD was refunded with credit note CN-000001')

    const late = await sell(shop, { ...BY_INVOICE, metadata: { domain: 'xn--r8jz45g.example' } })
    await shop.billing.creditNotes.create({ invoiceId: (await sell(shop)).invoice.id, amount: 500 })
    expectToSay(await invoiceText(shop, late.invoice), 'Date due', 'xn--r8jz45g.example')
    expectToSay(await invoiceText(shop, (await shop.invoices()).at(-1)), 'PAID', '5.00 USD was credited by')
  })

  test('line is ordered by the bidirectional algorithm', async () => {
    const shop = await openShop()
    const fromTheLeft = {
      '١١٥٦٤': '١١٥٦٤',
      'אבג 12 דה': 'הד 12 גבא',
      'אב (Ltd) ۱۲۳, גד!': '!דג ,۱۲۳ (Ltd) בא',
      'Flat 4, אב גד 7': 'Flat 4, 7 דג בא',
      'אב (גד)': '(דג) בא',
    }
    const [name, line1, line2, city, region] = Object.keys(fromTheLeft)
    await shop.billing.customers.update('c1', { name, address: { line1, line2, city, region, country: 'IL' } })
    await shop.billing.taxRates.create({ name: 'מעמ', percent: 18, country: 'IL' })
    // Unlike -layout, -bbox leaves the letters of a word as they stand on the page.
    const boxes = pdfToText(await shop.billing.invoices.pdf((await sell(shop)).invoice.id), '-bbox')
    const words = [...boxes.matchAll(/xMin="([\d.]+)" yMin="([\d.]+)".*>(.+)<\/word>/g)].sort((a, b) => a[1] - b[1])
    const lineAt = ([, , y]) => words.flatMap((word) => (word[2] === y ? word[3] : [])).join(' ')
    expect(words.map(lineAt)).toEqual(expect.arrayContaining([...Object.values(fromTheLeft), 'מעמ 18% on 20.00 3.60']))
  })

  test('credit note names its invoice, its reason and its tax', async () => {
    const shop = await openShop()
    await chargeVat(shop)
    const { invoice } = await sell(shop)
    const note = await shop.billing.creditNotes.create({ invoiceId: invoice.id, amount: 600, reason: 'Outage' })
    expectToSay(
      pagesOf(await shop.billing.creditNotes.pdf(note.id))[0],
      ...['CN-000001', 'INV-000001 of 1 Jan 2027', 'Outage', 'VAT 20% on 5.00 1.00', 'Total credited 6.00 USD'],
    )
  })

  test('long invoice repeats its header, numbers its pages, and keeps all its text inside the margins', async () => {
    const shop = await openShop()
    await shop.billing.customers.update('c1', { name: 'Long name '.repeat(50) })
    const id = await shop.subscribe()
    const descriptions = ['Ж'.repeat(500), 'tall\n'.repeat(100), 'wordy '.repeat(80), 'The last item']
    for (const description of descriptions) await shop.billing.subscriptions.addItem(id, { description, unitAmount: 1 })
    await shop.runAfter('P1M')
    const bytes = await shop.billing.invoices.pdf((await lastInvoice(shop, id)).id)

    const pages = pagesOf(bytes)
    expect(pages.length).toBeGreaterThan(2)
    for (const [index, page] of pages.entries()) {
      expectToSay(page, 'Invoice INV-000002', `Page ${index + 1} of ${pages.length}`)
      if (/tall|wordy/.test(page)) expect(page).toContain('DESCRIPTION')
    }
    const count = (word) => pages.join('').split(word).length - 1
    expect(['Long', 'Ж', 'tall', 'wordy', 'The last item'].map(count)).toEqual([50, 500, 100, 80, 1])
    const rightEdges = Array.from(pdfToText(bytes, '-bbox').matchAll(/xMax="([\d.]+)"/g), ([, x]) => Number(x))
    expect(Math.max(...rightEdges)).toBeLessThan(546)
  })
})

test('the configured font sets other scripts, and only those', async () => {
  const font = createRequire(import.meta.url).resolve('dejavu-fonts-ttf/ttf/DejaVuSerif.ttf')
  const shop = await openShop({ invoices: { font } })
  const usesFont = async (name) => {
    await shop.billing.customers.update('c1', { name })
    return (await shop.billing.invoices.pdf((await sell(shop)).invoice.id)).includes('+DejaVuSerif')
  }
  expect([await usesFont('Łódź Δοκιμή Пример'), await usesFont('მაგალითი Ltd')]).toEqual([false, true])
})

test('a font file that is missing, or is no font, is a configuration error that names it', async () => {
  await expect(openShop({ invoices: { font: 'missing.ttf' } })).rejects.toMatchObject({
    code: 'invalid_config',
    message: 'invoices.font: there is no file missing.ttf',
  })
  const shop = await openShop({ invoices: { font: fileURLToPath(import.meta.url) } })
  await expectRefusal(shop.billing.invoices.pdf((await sell(shop)).invoice.id), 'invalid_config')
})

test('a document is found by its id or by its whole number', async () => {
  const shop = await openShop({ invoices: { prefix: '2027' } })
  const { invoice } = await sell(shop)
  await shop.billing.creditNotes.create({ id: 'outage', invoiceId: invoice.id })
  const numbers = []
  for (const name of [invoice.id, '2027000001', 'outage']) numbers.push((await findDocument(shop.engine, name)).number)
  expect(numbers).toEqual(['2027000001', '2027000001', 'CN-000001'])
  await expectRefusal(findDocument(shop.engine, 'INV-000001'), 'not_found')
})

postgresTest('the pdf command writes a file named for the document', async () => {
  const shop = await openShop({ invoices: { prefix: '2027/' } })
  const { invoice } = await sell(shop)
  const cwd = await scratchFolder()
  const result = await cli(['pdf', '2027/000001'], { cwd, databaseUrl: shop.databaseUrl })
  expect(result).toMatchObject({ code: 0, stdout: '2027-000001.pdf\n' })
  const written = await readFile(join(cwd, '2027-000001.pdf'))
  expect(written.equals(await shop.billing.invoices.pdf(invoice.id))).toBe(true)
})
