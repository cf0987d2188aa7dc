import { createRequire } from 'node:module'
import { type Font, openSync } from 'fontkit'

/** A font remembers every character that it was asked for, even one that it lacks, so it is not kept for ever. */
const DOCUMENTS_PER_PARSE = 200

/** PDFKit takes a font that fontkit has parsed, which its types leave out. */
type Parsed = Font & string

export interface Fonts {
  regular: Parsed
  bold: Parsed
}

const parse = (file: string) =>
  openSync(createRequire(import.meta.url).resolve(`dejavu-fonts-ttf/ttf/${file}`)) as Parsed

let fonts: Fonts | null = null
let documents = 0

/** The bundled fonts, for one more document. Documents share them, since parsing takes longer than all the rest. */
export function bundledFonts(): Fonts {
  if (documents++ % DOCUMENTS_PER_PARSE === 0) fonts = null
  fonts ??= { regular: parse('DejaVuSans.ttf'), bold: parse('DejaVuSans-Bold.ttf') }
  return fonts
}
