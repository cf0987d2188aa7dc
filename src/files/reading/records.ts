import { createReadStream, type Stats } from 'node:fs'
import { stat } from 'node:fs/promises'
import { createInterface } from 'node:readline'
import { pipeline, Readable } from 'node:stream'
import { CsvError, parse } from 'csv-parse'
import { DuecycleError } from '../../errors.js'

export const MAX_ROW_LENGTH = 256 * 1024

const tooLong = (where: string) =>
  new DuecycleError('limit_exceeded', `${where} is longer than the limit of ${MAX_ROW_LENGTH / 1024} KB`)

export async function requirePlainFile(path: string): Promise<Stats> {
  const file = await stat(path).catch((error) => explainReadFailure(error, ''))
  if (file.isFile()) return file
  throw new DuecycleError('invalid_file', `${path} is not a plain file. It is read twice, so a pipe will not do`)
}

export async function* readText(path: string, encoding: string): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding, { fatal: true })
  for await (const bytes of createReadStream(path)) yield decoder.decode(bytes, { stream: true })
  yield decoder.decode()
}

/** The text of a file that is made of lines. */
async function* decode(path: string, encoding: string): AsyncGenerator<string> {
  let lineLength = 0
  for await (const text of readText(path, encoding)) {
    // The parser's own limit counts no delimiters, so a line of nothing else would grow without end.
    lineLength = /[\r\n]/.test(text) ? 0 : lineLength + text.length
    if (lineLength > MAX_ROW_LENGTH) throw tooLong('A row')
    yield text
  }
}

/** Each line with its number, from 1. */
export async function* readLines(path: string, encoding: string): AsyncGenerator<[number, string]> {
  const input = Readable.from(decode(path, encoding))
  let number = 0
  try {
    for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) yield [++number, line]
  } catch (error) {
    explainReadFailure(error, encoding)
  } finally {
    input.destroy()
  }
}

/** Every record of a file, empty ones included, so that a record's place is its row in a spreadsheet. */
export function readRecords(path: string, encoding: string, delimiter: string): AsyncIterable<string[]> {
  const parser = parse({
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    ltrim: true,
    max_record_size: MAX_ROW_LENGTH,
  })
  return pipeline(decode(path, encoding), parser, () => {})
}

/** Turns a failure to read into a refusal that says what to do. */
export function explainReadFailure(error: unknown, encoding: string): never {
  if (error instanceof CsvError) {
    const row = `Row ${Number(error.records) + 1}`
    if (error.code === 'CSV_MAX_RECORD_SIZE') throw tooLong(`${row} has a quote that is never closed, or`)
    const cause = error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote is never closed' : 'its quotes are out of place'
    throw new DuecycleError('invalid_file', `${row}: ${cause}`)
  }
  const { code, syscall, message } = error as NodeJS.ErrnoException
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
    throw new DuecycleError(
      'invalid_file',
      `The file is not ${encoding} text. Save it as CSV in UTF-8, or name its encoding, such as --encoding windows-1252 or --encoding utf-16le`,
    )
  }
  if (code === 'ERR_ENCODING_NOT_SUPPORTED') throw new DuecycleError('invalid_input', `encoding: ${message}`)
  throw syscall ? new DuecycleError('invalid_file', `The file cannot be read: ${message}`) : error
}
