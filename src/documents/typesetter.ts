import { readFileSync } from 'node:fs'
import PDFDocument from 'pdfkit'
import { DuecycleError, messageOf } from '../errors.js'
import { forPdfkit, graphemesOf, orderOf, type Stretch } from './direction.js'
import { bundledFonts } from './fonts.js'

export interface Style {
  size: number
  colour: string
  bold?: boolean
}

/** Text that fits its column. */
export interface TextLine {
  text: string
  style: Style
  /** The same text, from the left. */
  stretches: Stretch[]
}

/** The selected font, which PDFKit's types leave out. */
interface WithFont {
  _font: { font: { hasGlyphForCodePoint(codePoint: number): boolean } }
}

/** A stretch in another script than Latin, Greek or Cyrillic, with its inner spaces, joiners and own punctuation. */
const OTHER = String.raw`(?:[^\p{sc=Latn}\p{sc=Grek}\p{sc=Cyrl}\p{sc=Zyyy}\p{sc=Zinh}]|[\u0600-\u06ff\u3000-\u33ff\uff00-\uffef])[\p{M}\p{Join_Control}]*`
const OTHER_SCRIPT = new RegExp(`(${OTHER}(?: ?${OTHER})*)`, 'u')

/** Many locales keep the digits of an amount together with a space that does not break. */
const BREAKING_SPACE = /(?:[^\S\u00a0\u202f]|\p{Cc})+/gu

/** Measures, wraps and draws text. pdfkit has no font fallback, so each stretch of a script is set on its own. */
export class Typesetter {
  readonly pdf: PDFKit.PDFDocument
  readonly #fonts = bundledFonts()
  /** Not shared: in a font with no default script, fontkit carries the last script over to the next text. */
  readonly #ownFont: Buffer | null

  constructor(options: PDFKit.PDFDocumentOptions, ownFont: string | null) {
    this.pdf = new PDFDocument({ ...options, font: this.#fonts.regular })
    try {
      this.#ownFont = ownFont ? readFileSync(ownFont) : null
      if (this.#ownFont) this.pdf.font(this.#ownFont)
    } catch (cause) {
      const problem = `invoices.font: cannot use ${ownFont}, which must be one TrueType or OpenType font`
      throw new DuecycleError('invalid_config', `${problem}: ${messageOf(cause)}`, { cause })
    }
  }

  widthOf(text: string, style: Style): number {
    let width = 0
    for (const run of this.#runs({ text, isRightToLeft: false }, style)) width += this.pdf.widthOfString(run)
    return width
  }

  /** Breaks at line ends and spaces, and inside a word that is wider than the column. */
  wrap(text: string, style: Style, width: number): TextLine[] {
    const fits = (candidate: string) => this.widthOf(candidate.trimEnd(), style) <= width
    const piecesOf = (word: string) => (fits(word) ? word : graphemesOf(word))
    return text.split(/\r?\n/).flatMap((paragraph) => {
      const words = paragraph.replace(BREAKING_SPACE, ' ').split(/(?<= )/)
      const lines: string[] = []
      let line = ''
      for (const piece of words.flatMap(piecesOf)) {
        if (line && !fits(line + piece)) {
          lines.push(line)
          line = ''
        }
        line += piece
      }
      const order = orderOf(words.join(''))
      let end = 0
      return [...lines, line].map((full) => {
        end += full.length
        const [text, start] = [full.trim(), end - full.trimStart().length]
        return { text, style, stretches: order(start, start + text.length) }
      })
    })
  }

  draw({ stretches, style }: TextLine, left: number, baseline: number): void {
    let x = left
    this.pdf.fillColor(style.colour)
    for (const stretch of stretches) {
      for (const run of this.#runs(stretch, style)) {
        // With features given, pdfkit shapes the run whole, which keeps right-to-left words in their order.
        const features = OTHER_SCRIPT.test(run) ? [] : undefined
        const text = forPdfkit({ ...stretch, text: run })
        this.pdf.text(text, x, baseline, { lineBreak: false, baseline: 'alphabetic', features })
        x += this.pdf.widthOfString(text, { features })
      }
    }
  }

  /** From the left, each with its font selected. */
  *#runs({ text, isRightToLeft }: Stretch, { size, bold }: Style): Generator<string> {
    const runs = [...text.split(OTHER_SCRIPT).entries()]
    for (const [index, run] of isRightToLeft ? runs.reverse() : runs) {
      if (!run) continue
      this.pdf.font((index % 2 === 1 && this.#ownFont) || this.#fonts[bold ? 'bold' : 'regular']).fontSize(size)
      yield this.pdf.options.subset ? this.#withinFont(run) : run
    }
  }

  /** PDF/A forbids the empty box that stands for a character which the font lacks. */
  #withinFont(run: string): string {
    const { font } = (this.pdf as unknown as WithFont)._font
    const has = (character: string) => font.hasGlyphForCodePoint(character.codePointAt(0) as number)
    const standIn = ['\ufffd', '?'].find(has) ?? ''
    return run.replace(/./gsu, (character) => (has(character) ? character : standIn))
  }
}
