import { sql } from 'kysely'
import type { Check } from '../check.js'
import { isUnresolved, memberCharges, partCharges } from './attempts.js'

/** By its number, so that a part which names another document, or none, shows too. */
const brokenDocuments = (table: 'invoices' | 'credit_notes') => sql`
  select min(coalesce(document_id, id)::text) from ${sql.table(table)}
  where number in (select number from ${sql.table(table)} where document_id is not null or part <> 0 or part_count <> 1)
  group by number
  having count(distinct (document_id, part_count, prefix, customer_id, currency, buyer, seller_id, issued_at)) > 1
    or count(*) < 2 or array_agg(part::int order by part) <> array(select generate_series(0, min(part_count) - 1))
    or not bool_and((part = 0) = (id is not distinct from document_id))`

export const PART_CHECKS: Check[] = [
  {
    name: 'invoice_parts',
    message: 'Combined invoices that lack a part, or whose parts differ in number, customer, currency, buyer or seller',
    offenders: () => brokenDocuments('invoices'),
  },
  {
    name: 'credit_note_parts',
    message: 'Credit notes that lack a part, or whose parts differ in number, customer, currency, buyer or seller',
    offenders: () => brokenDocuments('credit_notes'),
  },
  {
    name: 'part_void_alone',
    message: 'Combined invoices of which one part is void while another stands',
    offenders: () => sql`
      select document_id from invoices where document_id is not null
      group by 1 having bool_or(status = 'void') and bool_or(status <> 'void')`,
  },
  {
    name: 'invoice_announced',
    message: 'Combined invoices with an `invoice.issued` or `invoice.paid` event too many or too few',
    offenders: () => sql`
      select id from (
        select document_id as id, id::text as part_id,
          bool_and(status in ('paid', 'void')) over document and bool_or(status = 'paid') over document as is_paid
        from invoices where document_id is not null window document as (partition by document_id)) part
      left join (
        select type, data->>'invoiceId' as part_id from events where type in ('invoice.issued', 'invoice.paid')
          -- A reversal can open the invoice itself again.
          or type = 'invoice.reopened' and data->'invoiceId' = data->'originalId') told
        using (part_id)
      group by id, is_paid
      having count(*) filter (where type = 'invoice.issued') <> 1
        or count(*) filter (where type = 'invoice.paid') - is_paid::int not between 0 and count(*) filter (where type = 'invoice.reopened')
        or bool_or(type is not null and part_id <> id::text)`,
  },
  {
    name: 'charge_parts',
    message: 'Charges whose parts do not add up to their amount, or do not match their invoices',
    offenders: () => sql`
      select charges.id from charges join charge_parts part on charge_id = charges.id
      left join invoices on invoices.id = part.invoice_id
      left join orders on orders.invoice_id = part.invoice_id
      where part.amount <= 0 or (part.subscription_id, part.document_id, charges.customer_id, charges.currency) is distinct from
        (invoices.subscription_id, coalesce(invoices.document_id, invoices.id), invoices.customer_id, invoices.currency)
        and (part.subscription_id, charges.customer_id, charges.currency) is distinct from
          (carrier_id, orders.customer_id, orders.currency)
      union all
      select id from charges left join jsonb_array_elements(parts) share on true where parts is not null
      group by id
      having sum((share->>'amount')::bigint) is distinct from amount or count(distinct share->>'invoiceId') <> count(*)
        or (parts->0->>'invoiceId', parts->0->>'subscriptionId') <> (invoice_id::text, subscription_id)`,
  },
  {
    name: 'charge_guard',
    message:
      'Subscriptions that the guard against a second charge does not hold, or holds for a charge that is resolved',
    offenders: () => sql`
      select subscription_id from (select subscription_id, id as charge_id, true as is_due from ${memberCharges} where ${isUnresolved}) due
      full join (select *, true as is_held from unresolved_charges) guard using (subscription_id, charge_id)
      where is_due is null or is_held is null`,
  },
  {
    name: 'charged_twice',
    message: 'Invoices of which a part was taken in full by two charges',
    // A charge that came through after it was given up, or that a restored database had forgotten, is kept as surplus.
    offenders: () => sql`
      select coalesce(document_id, id) from invoices join (
        select charge.invoice_id as id from ${partCharges}
        join payments on (charge_id, payments.amount, payments.currency) = (charge.id, charge.amount, charge.currency)
        where evidence is null and not is_adopted group by 1 having count(distinct charge.id) > 1) twice using (id)`,
  },
  {
    name: 'billed_while_unplaced',
    message:
      'Subscriptions that may be charged again, although a forgotten charge that is not yet placed may have paid for them',
    offenders: () => sql`
      select subscriptions.id from payment_flags join payments using (id) join subscriptions using (customer_id, currency)
      where reason = 'unplaced' and not cleared and created_at < flagged_at and not awaits_placing
        and status <> 'ended'`,
  },
]
