import { sql } from 'kysely'

/**
 * For a query on `credit_notes as note`: a column of the refund that pays the note out, or null if there is none.
 * If a refund fails its note stands, and the next try has no note of its own, so `refund_id` names only the first try.
 */
export const refundOfNote = (column: 'id' | 'status') => sql<string | null>`(
  select ${sql.ref(`sent.${column}`)} from refunds first join refunds sent using (payment_id)
  where first.id = note.refund_id and sent.seq >= first.seq and sent.amount >= first.amount and sent.status <> 'failed'
    and (sent.id = first.id or not exists (select from credit_notes where customer_id = note.customer_id and refund_id = sent.id))
  order by sent.seq limit 1)`
