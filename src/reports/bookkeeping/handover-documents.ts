import { sql } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import { documentNumber } from '../../billing/invoices/queries.js'
import type { DocumentRow } from '../../db/rows/invoices.js'
import type { Transaction } from '../../db/transaction.js'
import { fileNameOf } from '../../documents/file-name.js'
import { creditNotePdf, invoicePdf } from '../../documents/pdf.js'
import { DuecycleError } from '../../errors.js'
import type { ArchivedFile } from '../../files/export/zip.js'
import type { Months } from '../months.js'

/** An archive ends with a list of its files, which has to wait in memory. */
const MOST_DOCUMENTS = 100_000

export interface ListedDocument extends Pick<DocumentRow, 'id' | 'prefix' | 'number'> {
  folder: 'invoices' | 'credit-notes'
}

/** Those that were issued in the months, void ones too, so that no number is missing. */
export async function findDocuments(tx: Transaction, { start, end }: Months): Promise<ListedDocument[]> {
  const issued = sql`part = 0 and issued_at >= ${start} and issued_at < ${end}`
  const { rows } = await sql<ListedDocument>`
    select 'invoices' as folder, id::text collate "C", prefix, number from invoices where ${issued}
    union all select 'credit-notes', id, prefix, number from credit_notes where ${issued}
    order by folder desc, number limit ${MOST_DOCUMENTS + 1}`.execute(tx.sql)
  if (rows.length <= MOST_DOCUMENTS) return rows
  throw new DuecycleError(
    'limit_exceeded',
    `An archive holds at most ${MOST_DOCUMENTS} invoices and credit notes. Ask for it without the documents`,
  )
}

export async function documentFile(engine: Engine, document: ListedDocument): Promise<ArchivedFile> {
  const { id, folder } = document
  return {
    name: `${folder}/${fileNameOf(documentNumber(document), 'pdf')}`,
    content: await (folder === 'invoices' ? invoicePdf : creditNotePdf)(engine, id),
  }
}
