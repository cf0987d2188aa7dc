import { mkdtemp, rm, truncate, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { LARGEST_STATEMENT_BYTES, openStatement } from '../../../src/files/statements/open.js'
import { camt, details, entry, mt940, OWN, ofx, PAYER, parties, SAME } from './samples.js'

const folder = await mkdtemp(join(tmpdir(), 'statements-'))
const path = join(folder, 'statement')
afterAll(() => rm(folder, { recursive: true }))

async function open(content, options) {
  await writeFile(path, content)
  return openStatement(path, options)
}

const read = async (content, options) => [...(await open(content, options)).lines()]

const amounts = async (content, options) => (await read(content, options)).map(({ amount }) => amount)

test.each(Object.keys(SAME))('the same statement reads alike as %s', async (format) => {
  expect(await open(SAME[format])).toMatchObject({ format, lineCount: 2, isBalanced: format !== 'ofx' })
  const common = { account: OWN, bookedOn: '2027-03-31', currency: 'EUR', isPending: false, isReturn: false }
  const payer = { counterpartyName: 'Bäckerei Eins', counterpartyAccount: PAYER, endToEndId: null }
  expect((await read(SAME[format])).sort((a, b) => b.amount - a.amount)).toMatchObject([
    { ...common, ...payer, amount: 123456, text: 'Rechnung INV-000042 & Danke' },
    { ...common, amount: -500, counterpartyAccount: null },
  ])
})

test.each([
  [
    'camt',
    '1329.56',
    '1329.57',
    /^Line 4: .*opens with 100.00 EUR .* makes 1329.56 EUR, but it closes with 1329.57 EUR/,
  ],
  ['mt940', '1329,56', '1329,57', /^Line 9: the statement does not add up/],
  ['csv', '5,00', '5,01', /^Row 5: the balances do not add up/],
  ['camt', '1234.56', '1,234.56', /^Line 5: "1,234.56" is not an amount/],
  ['camt', '2027-03-31', '2027-02-31', /^Line 5: "2027-02-31" is not a date/],
  ['camt', '</Ustrd>', '</Ustr>', /^Line 7: this is not well-formed XML/],
  ['camt', /<\/Stmt>.*/s, '', /^Line 13: the file ends too early/],
  ['camt', /BkToCstmrStmt/g, 'CstmrCdtTrfInitn', /holds no CAMT/],
  ['mt940', 'CR1234', 'XR1234', /^Line 5: .* is not a statement line/],
  ['mt940', /:62F.*/s, '', /^Line 4: the statement has no closing balance/],
  ['mt940', ':60F:C270330EUR100,', ':34F:EUR0,', /MT942/],
  ['ofx', '<DTPOSTED>20270331<', '<', /^Line 8: the transaction has no date/],
  ['ofx', /<\/BANKTRANLIST>.*/s, '', /the file ends too early/],
  ['csv', '1.234,56', 'viel', /row 6, Haben \(EUR\): "viel" is not/],
  ['csv', 'Verwendungszweck', 'Buchungstag', /has "Buchungstag" twice/],
  ['csv', / \(EUR\)/g, '', /Give it with --currency/],
])('%s with %s as %s is refused', async (format, right, wrong, message) => {
  await expect(open(SAME[format].replace(right, wrong))).rejects.toThrow(message)
})

test('a long statement gives the lines that were checked, even if its file has changed since', async () => {
  const texts = Array.from({ length: 1234 }, (_, index) => `Miete für Nr. ${index}`)
  const rows = texts.map((text) => `2027-03-31;1.00;EUR;${text}`)
  const { lineCount, lines } = await open(['Booking date;Amount;Currency;Description', ...rows].join('\n'))
  await truncate(path)
  expect([lineCount, Array.from(lines(), ({ text }) => text)]).toEqual([1234, texts])
})

test('a file past the limit, and an archive, are refused unread', async () => {
  await expect(open('PK\u0003\u0004')).rejects.toThrow(/zip archive/)
  await truncate(path, LARGEST_STATEMENT_BYTES + 1)
  await expect(openStatement(path)).rejects.toMatchObject({ code: 'limit_exceeded' })
})

test('entities are neither expanded nor fetched', async () => {
  const doctype = '<!DOCTYPE Document [<!ENTITY name "INV-1">]>'
  await expect(open(SAME.camt.replace('<Document', `${doctype}<Document`))).rejects.toThrow(/Line 2: .* DOCTYPE/)
  await expect(open(SAME.camt.replace('&amp;', '&name;'))).rejects.toThrow(/Line 7: .*Invalid character entity/)
  await expect(open(SAME.ofx.replace('<OFX>', `${doctype}<OFX>`))).rejects.toThrow(/DOCTYPE/)
})

test("the encoding is the file's declared one, or must be named", async () => {
  const names = async (text, options) => (await read(Buffer.from(text, 'latin1'), options))[0].counterpartyName
  expect(await names(SAME.camt.replace('UTF-8', 'ISO-8859-1'))).toBe('Bäckerei Eins')
  expect(await names(SAME.ofx.replace('UTF-8', 'USASCII'))).toBe('Bäckerei Eins')
  expect(await names(SAME.mt940, { encoding: 'windows-1252' })).toBe('Bäckerei Eins')
  await expect(names(SAME.mt940)).rejects.toThrow(/--encoding windows-1252/)
})

describe('CAMT', () => {
  const transfer = (amount, text) => `<Amt Ccy="EUR">${amount}</Amt><RmtInf><Ustrd>${text}</Ustrd></RmtInf>`

  test('a batch is its transfers, unless they do not come to its amount', async () => {
    const batch = details(transfer('10', 'INV-1'), transfer('20', 'INV-2'))
    expect(await read(camt([entry('30', `<AcctSvcrRef>B1</AcctSvcrRef>${batch}`), entry('31', batch)]))).toMatchObject([
      { amount: 1000, text: 'INV-1', bankId: null },
      { amount: 2000, text: 'INV-2', bankId: null },
      { amount: 3100, text: '' },
    ])
  })

  test('a later version with prefixes, on one long line, with a pending entry and a return', async () => {
    const reference = '<RmtInf><Strd><CdtrRefInf><Ref>RF06DC000042</Ref></CdtrRefInf></Strd></RmtInf>'
    const payer = parties('Dbtr').replace(/<Nm>.*<\/Nm>/, '<Pty>$&</Pty>')
    const entries = [
      entry('9', details(payer + reference), { status: '<Sts><Cd>PDNG</Cd></Sts>' }),
      entry(
        '7',
        details(`<Refs><EndToEndId>E7</EndToEndId></Refs>${payer}<RtrInf><AddtlInf>Recall</AddtlInf></RtrInf>`),
        { direction: 'DBIT' },
      ),
    ]
    const file = camt(entries, '93')
      .replace(/<(\/?)(?=\w)/g, '<$1n:')
      .replaceAll('\n', ' '.repeat(40_000))
    expect(await read(file)).toMatchObject([
      {
        amount: 900,
        isPending: true,
        reference: 'RF06DC000042',
        valueOn: '2027-04-01',
        counterpartyName: 'Bäckerei Eins',
      },
      { amount: -700, isPending: false, isReturn: true, endToEndId: 'E7', counterpartyAccount: PAYER },
    ])
  })
})

test('MT940: reversals, New Year, 30 February, a text that looks like a tag, and the Dutch form', async () => {
  const fields = [
    ':61:2701021231RC10,NTRFNONREF//B1',
    ':86:paid at 14',
    ':25:00 for INV-00',
    '0042',
    ':61:270230RD3,NTRFNONREF',
    ':61:270301C20,N541EREF',
    `:86:/EREF/E1//CNTP/${PAYER}/ABNANL2A/Bakkerij Een///REMI/USTD//factuur IN`,
    'V-7/',
  ]
  expect(await read(`{1:F01BANK}{2:O940}{4:${mt940(fields, '113,')}`)).toMatchObject([
    {
      amount: -1000,
      isReturn: true,
      bookedOn: '2026-12-31',
      bankId: 'B1',
      text: 'paid at 14\n:25:00 for INV-00\n0042',
    },
    { amount: 300, isReturn: true, bookedOn: '2027-02-28' },
    {
      amount: 2000,
      endToEndId: 'E1',
      counterpartyName: 'Bakkerij Een',
      counterpartyAccount: PAYER,
      text: 'factuur INV-7',
    },
  ])
})

test('OFX: an amount is in its own currency, but not in the one that it was converted from', async () => {
  const inCurrency = (tag) => `<DTPOSTED>20270331<TRNAMT>100<FITID>7<${tag}><CURRATE>1.1<CURSYM>JPY</${tag}>`
  expect(await read(ofx([inCurrency('CURRENCY'), inCurrency('ORIGCURRENCY')]))).toMatchObject([
    { amount: 100, currency: 'JPY', bankId: '7' },
    { amount: 10000, currency: 'EUR' },
  ])
})

describe('CSV', () => {
  const csv = (header, ...rows) => [header, ...rows.map((row) => `2027-03-31;INV-1;${row}`)].join('\n')

  test('every way to mark a debit', async () => {
    const signs = ['-9,90', '9,90-', '(9,90)', '9,90 DR', '9,90 S', '-€9,90', '9,90 CR', '+ 9,90', '9,90 €']
    expect(await amounts(csv('Date;Description;Amount', ...signs), { currency: 'EUR' })).toEqual([
      -990, -990, -990, -990, -990, -990, 990, 990, 990,
    ])
    expect(await amounts(csv('Datum;Mededelingen;Af Bij;Bedrag (EUR)', 'Af;1,00', 'Bij;2,00'))).toEqual([-100, 200])
  })

  test('debits that only an unknown column marks are not taken for credits', async () => {
    const file = csv('Date;Memo;Amount EUR;Kind', '1.00;Credit', '2.00;Debit')
    await expect(open(file)).rejects.toThrow('Give --map "direction=Kind"')
    expect(await amounts(file, { map: { direction: 'Kind' } })).toEqual([100, -200])
  })

  test('pending and returned rows, and an account that the file does not name', async () => {
    const file = csv(
      'Date;Memo;Amount;Currency;Info;Umsatzart',
      '1;EUR;Umsatz vorgemerkt;',
      '-2;EUR;Umsatz gebucht;Rücküberweisung',
    )
    expect(await read(file, { account: 'de89 3704 0044 0532 0130 00' })).toMatchObject([
      { isPending: true, isReturn: false, account: OWN },
      { isPending: false, isReturn: true },
    ])
  })
})
