import { sql } from 'kysely'
import type { Check } from '../check.js'

const LENGTH = sql`extract(epoch from "periodEnd" - "periodStart")`
const IS_AFTER = sql`"periodEnd" >= greatest(ended_at, "periodStart") + interval '1 second'`

export const CONTRACT_CHECKS: Check[] = [
  {
    name: 'before_start',
    message:
      'Subscriptions that were invoiced, switched on or counted in MRR before their start date, or will never start',
    offenders: () => sql`
      select id from subscriptions where start_at is not null and (
        (status = 'scheduled' and coalesce(review_at, 'infinity') > start_at)
        or id in (select subscription_id from invoices where customer_id = subscriptions.customer_id and issued_at < start_at
          union all select subscription_id from events
          where customer_id = subscriptions.customer_id and type = 'service.started' and at < start_at))
      union all
      select subscriptions.id from mrr_movements join subscriptions on subscriptions.id = subscription_id where at < start_at`,
  },
  {
    name: 'past_end_date',
    message: 'Subscriptions that will run past their end date, or that stand billed for time after it',
    looksUp: true,
    // A debt that was given up, and paid days that a move cut off without proration, are not given back. Nor is anything
    // left of a last period that staff have credited in full. Each line is rounded once.
    offenders: () => sql`
      select id from subscriptions
      where status not in ('scheduled', 'ended') and cancel_at <= next_billing_at and coalesce(review_at, 'infinity') > cancel_at
      union all
      select id from subscriptions ended, lateral (
        select lines, 1 as sign from invoices where customer_id = ended.customer_id and subscription_id = ended.id and status <> 'void'
        union all select lines, -1 from credit_notes where invoice_id in (
          select id from invoices where customer_id = ended.customer_id and subscription_id = ended.id)) document,
        jsonb_to_recordset(lines) line (kind text, amount bigint, "periodStart" timestamptz, "periodEnd" timestamptz)
      where ended_at = cancel_at and last_invoice_at is null and line.kind in ('plan', 'add_on', 'proration')
        and "periodEnd" > least(ended_at, period_start)
        and not exists (select from events where customer_id = ended.customer_id and subscription_id = ended.id
          and (type = 'subscription.rescheduled' and (data->>'nextBillingAt')::timestamptz < (data->>'periodEnd')::timestamptz
            and ended.trial_ends_at is distinct from (data->>'nextBillingAt')::timestamptz))
        and not exists (select from invoices where customer_id = ended.customer_id and subscription_id = ended.id and status = 'uncollectible')
      group by id
      having sum(sign * amount) > 0
        and sum(sign * amount * extract(epoch from "periodEnd" - greatest(ended_at, "periodStart")) / ${LENGTH}) filter (where ${IS_AFTER})
          > sum(2 + abs(amount) / ${LENGTH}) filter (where ${IS_AFTER})`,
  },
]
