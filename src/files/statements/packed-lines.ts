import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type { StatementLine } from './statement.js'

const LINES_PER_PAGE = 500

/** A file's lines, kept compressed. That takes a fraction of their memory, and of the time to parse the file again. */
export class PackedLines implements Iterable<StatementLine> {
  count = 0
  readonly #pages: Buffer[] = []
  #last: StatementLine[] = []

  add(line: StatementLine): void {
    this.count++
    if (this.#last.push(line) < LINES_PER_PAGE) return
    this.#pages.push(deflateRawSync(JSON.stringify(this.#last), { level: 1 }))
    this.#last = []
  }

  *[Symbol.iterator](): Iterator<StatementLine> {
    for (const page of this.#pages) yield* JSON.parse(inflateRawSync(page).toString())
    yield* this.#last
  }
}
