import { z } from 'zod'
import type { Engine } from '../../billing/engine/engine.js'
import * as field from '../../billing/input/fields.js'
import { parse } from '../../billing/input/parse.js'
import { withinSnapshot } from '../../files/export/export.js'
import { type ArchivedFile, zip } from '../../files/export/zip.js'
import { journalSpan } from '../journal.js'
import { overMonths } from '../months.js'
import { coverNote } from './cover-note.js'
import { detailedJournal, HLEDGER_RULES } from './detailed-journal.js'
import { documentFile, findDocuments } from './handover-documents.js'
import { reportFiles } from './handover-reports.js'
import { type MonthState, monthStates } from './month-states.js'

export const handoverInput = z.strictObject({
  /** Where the month begins and ends. Left out: as at the last close, or else UTC. */
  timeZone: field.timeZone.optional(),
  /** False leaves out the invoices and credit notes themselves. */
  documents: z.boolean().default(true),
})
type HandoverInput = z.input<typeof handoverInput>

export interface Handover extends MonthState {
  /** How many invoices and credit notes the archive has. */
  documents: number
  /** Nothing is read for it until it is read itself. */
  archive: ReadableStream<Uint8Array>
}

/** A month's documents, journal and reports as a zip archive. */
export async function handOver(
  engine: Engine,
  month: string,
  input: HandoverInput = {},
): Promise<ReadableStream<Uint8Array>> {
  return (await prepareHandover(engine, month, input)).archive
}

/** The figures are settled in one snapshot, which is over before the first byte is written. */
export async function prepareHandover(
  engine: Engine,
  month: string,
  input: HandoverInput = {},
  onProgress?: (done: number, total: number) => void,
): Promise<Handover> {
  parse(z.object({ month: field.month }), { month })
  const request = parse(handoverInput, input)
  // Read before the figures, so that those of a month called closed are from after its close.
  const [heading] = (await monthStates(engine, { from: month, to: month, timeZone: request.timeZone })) as [MonthState]
  const range = { from: month, to: month, timeZone: heading.timeZone }
  return overMonths(engine, range, async (tx, months) => {
    const documents = request.documents ? await findDocuments(tx, months) : []
    const span = await journalSpan(tx, months)
    const reports = await reportFiles(withinSnapshot(engine, tx), range)
    const note = coverNote({ ...heading, madeAt: tx.now, reports, documents: request.documents && documents })

    async function* files(): AsyncGenerator<ArchivedFile> {
      yield { name: 'README.txt', content: note }
      yield { name: 'journal.csv', content: detailedJournal(engine, span, 'csv') }
      yield { name: 'journal.csv.rules', content: HLEDGER_RULES }
      yield* reports
      for (const [index, document] of documents.entries()) {
        yield await documentFile(engine, document)
        onProgress?.(index + 1, documents.length)
      }
    }
    return { ...heading, documents: documents.length, archive: ReadableStream.from(zip(files(), tx.now)) }
  })
}
