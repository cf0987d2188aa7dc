import { sql } from 'kysely'

/**
 * For a query on `credit_notes as note`: a column of the refund that pays the note out, or null if there is none.
 * If a refund fails its note stands, and later tries have no note for that money, so `refund_id` names only the first try.
 * What they send again goes to such notes in their order, and the try that completes this one is its refund.
 */
export const refundOfNote = (column: 'id' | 'status') => sql<string | null>`(
  with tries as (
    select id, seq, status, amount, (
      select coalesce(sum(total), 0) from credit_notes where customer_id = note.customer_id and refund_id = refunds.id) as noted
    from refunds where payment_id = (select payment_id from refunds where id = note.refund_id)),
  failed as (select * from tries where status = 'failed' and noted > 0),
  again as (select * from tries where status <> 'failed' and amount > noted and seq > (select min(seq) from failed))
  select ${sql.ref(`sent.${column}`)} from tries first, tries sent
  where first.id = note.refund_id and sent.seq >= first.seq and sent.status <> 'failed' and (sent.id = first.id
    or (select sum(amount - noted) from again where seq <= sent.seq) >= (select sum(noted) from failed where seq <= first.seq))
  order by sent.seq limit 1)`
