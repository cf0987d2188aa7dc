import { expect, test, vi } from 'vitest'
import { bundledFonts } from '../../src/documents/fonts.js'

/** Each has glyphs that another reaches from other characters. */
const TEXTS = [
  'office fluff',
  'o\ufb03ce \ufb02u\ufb00',
  'é Å й ď',
  'e\u0301 A\u030a и \u00b4',
  'لا سلام',
  '\ufefb \ufeb3\ufefc\ufee1',
  'שָׁלוֹם a\u00adb\u200dc\u00a0d',
  '漢字 \u2764\ufe0f',
]

const contentOf = (text) => ({
  locale: 'en',
  title: text,
  number: '1',
  issuedAt: new Date(0),
  paper: 'A4',
  status: '',
  facts: [],
  parties: [],
  descriptionHeading: '',
  columns: [''],
  sections: [],
  totals: [],
  notes: [text],
  footer: [],
  pageNumber: '',
})

async function newPrinter() {
  vi.resetModules()
  // From the source, since the built modules cannot be loaded anew.
  const { render } = await import('../../src/documents/render.ts')
  return async (text) => (await render(contentOf(text), { font: null, logo: null })).toString('latin1')
}

test("a document's bytes do not depend on what was printed before it", async () => {
  const alone = new Map()
  for (const text of TEXTS) alone.set(text, await (await newPrinter())(text))
  for (const order of [TEXTS, [...TEXTS].reverse()]) {
    const print = await newPrinter()
    for (const text of [...order, ...order]) expect(await print(text), text).toBe(alone.get(text))
  }
})

test('the fonts are shared, and let go in time with all that they remember', () => {
  // Other files have printed in this process, so the first fonts may be in use for a while already.
  const given = Array.from({ length: 600 }, bundledFonts)
  const [, second] = new Set(given)
  expect(given.filter((fonts) => fonts === second)).toHaveLength(200)
})
