import { sql } from 'kysely'
import { refundOfNote } from '../../billing/corrections/refund-of-note.js'
import type { DocumentRow } from '../../db/rows/invoices.js'

type Numbered = Pick<DocumentRow, 'prefix' | 'number'>

/** For a query on `mail` and its event. A refund has one for each invoice that it takes money back from. */
export const CREDIT_NOTES_OF_MAIL = sql<(Numbered & { id: string; invoice: Numbered })[] | null>`case
  when mail.kind in ('refund', 'credit_note') then (
    select jsonb_agg(jsonb_build_object('id', note.id, 'prefix', note.prefix, 'number', note.number,
      'invoice', jsonb_build_object('prefix', credited.prefix, 'number', credited.number)) order by note.number)
    from credit_notes note join invoices credited on credited.id = note.invoice_id
    where note.customer_id = mail.customer_id and note.part = 0
      and (${refundOfNote('id')} = events.data->>'refundId' or note.id = events.data->>'creditNoteId')) end`

const ofRefund = <T>(column: string) =>
  sql<T | null>`case when mail.kind = 'refund' then (select ${sql.ref(column)} from refunds where id = events.data->>'refundId') end`

export const REFUND_CONNECTOR = ofRefund<string>('refunds.connector')
export const REFUND_STATUS = ofRefund<string>('refunds.status')
