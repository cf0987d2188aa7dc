import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { z } from 'zod'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { DuecycleError } from '../../errors.js'
import { explainReadFailure, requirePlainFile } from '../reading/records.js'
import { fileOptions } from '../reading/table.js'
import { PackedLines } from './packed-lines.js'
import type { Reader, StatementFile, StatementFormat, StatementLine } from './statement.js'
import { accountOrNull } from './values.js'

export const LARGEST_STATEMENT_BYTES = 500 * 1024 * 1024
const MOST_STATEMENT_LINES = 1_000_000
const LONGEST_TEXT = 2000
const LONGEST_NAME = 200

export const statementOptions = fileOptions.extend({
  /** Left out: what an XML or OFX file declares, or UTF-8. */
  encoding: z.string().optional(),
  /** The seller's account and the currency, for a file that does not name them. */
  account: field.textUpTo(100).optional(),
  currency: field.currency.optional(),
})
export type StatementOptions = z.input<typeof statementOptions> & { signal?: AbortSignal }

const READERS: Record<StatementFormat, () => Promise<Reader>> = {
  camt: async () => (await import('./camt.js')).readCamt,
  mt940: async () => (await import('./mt940.js')).readMt940,
  ofx: async () => (await import('./ofx.js')).readOfx,
  csv: async () => (await import('./csv.js')).readCsv,
}

/** Reads the whole file, so that one that is malformed or does not add up is refused before anything is booked. */
export async function openStatement(path: string, input: StatementOptions = {}): Promise<StatementFile> {
  const options = parse(statementOptions, input)
  const start = await startOf(path, options.encoding).catch((error) => explainReadFailure(error, ''))
  const format = formatOf(start)
  const encoding = options.encoding ?? declaredEncoding(start) ?? 'utf-8'
  const read = await READERS[format]()
  const account = accountOrNull(options.account)
  const packed = new PackedLines()
  let isBalanced = false
  const refuseIfStopped = () => {
    if (input.signal?.aborted) throw new DuecycleError('invalid_file', 'Stopped before the end of the file')
  }

  try {
    for await (const line of read(path, { ...options, encoding }, () => (isBalanced = true))) {
      refuseIfStopped()
      packed.add(tidy(line, account))
      if (packed.count > MOST_STATEMENT_LINES) break
    }
  } catch (error) {
    explainReadFailure(error, encoding)
  }
  if (packed.count > MOST_STATEMENT_LINES) {
    throw new DuecycleError(
      'limit_exceeded',
      `A statement may have ${MOST_STATEMENT_LINES} lines. Import a shorter time`,
    )
  }

  function* lines() {
    for (const line of packed) {
      refuseIfStopped()
      yield line
    }
  }
  return { format, isBalanced, lineCount: packed.count, lines }
}

async function startOf(path: string, encoding: string | undefined): Promise<string> {
  const file = await requirePlainFile(path)
  if (file.size > LARGEST_STATEMENT_BYTES) {
    throw new DuecycleError(
      'limit_exceeded',
      `The file is larger than the limit of ${LARGEST_STATEMENT_BYTES / 2 ** 20} MB`,
    )
  }
  return new TextDecoder(encoding).decode(await buffer(createReadStream(path, { end: 4095 })))
}

function formatOf(start: string): StatementFormat {
  if (/^(PK\p{Cc}|%PDF)/u.test(start)) {
    throw new DuecycleError(
      'invalid_file',
      'This is a PDF, a workbook or a zip archive. Unpack it, or download the statement as CAMT, MT940, OFX or CSV',
    )
  }
  if (/^\s*(OFXHEADER|(<.*)?<\??OFX)/is.test(start)) return 'ofx'
  if (/^\s*</.test(start)) return 'camt'
  return /(^|\{4:)[\p{Cc} ]*:(20|25|60F):/mu.test(start) ? 'mt940' : 'csv'
}

function declaredEncoding(start: string): string | undefined {
  if (/^\s*OFXHEADER/.test(start)) return /ENCODING:\s*USASCII/.test(start) ? 'windows-1252' : undefined
  return /^\s*<\?xml[^>]*encoding=["']([\w-]+)/.exec(start)?.[1]
}

/** PostgreSQL stores neither a NUL nor half of a surrogate pair. */
const storable = (text: string, length: number) =>
  text
    .replace(/[^\P{Cc}\n]/gu, ' ')
    .trim()
    .slice(0, length)
    .toWellFormed()

function tidy(line: StatementLine, account: string | null): StatementLine {
  line.account ??= account
  line.text = storable(line.text, LONGEST_TEXT)
  for (const key of [
    'account',
    'bankId',
    'endToEndId',
    'counterpartyName',
    'counterpartyAccount',
    'reference',
  ] as const) {
    line[key] = storable(line[key] ?? '', LONGEST_NAME).replace(/\s+/g, ' ') || null
  }
  return line
}
