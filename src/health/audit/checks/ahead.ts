import { sql } from 'kysely'
import { appliedUpgrade } from '../../../billing/invoices/offers.js'
import type { Check } from '../check.js'
import { partCharges } from './attempts.js'

/** Of the enclosing query's `invoices` row: its period has not started. */
export const isComing = sql`invoices.id in (select (coming->>'invoiceId')::uuid from subscriptions where coming is not null)`

const isIssuedAhead = sql`kind = 'period' and issued_at < invoices.period_start`

/** One part of a combined invoice is voided by a credit note. No other invoice that is withdrawn may be the coming one. */
const statusOfComing = sql`case when withdrawn_at is null then invoices.status
  when document_id is not null and amount_credited = total then 'void' end`

export const AHEAD_CHECKS: Check[] = [
  {
    name: 'coming_invoice',
    message:
      'Subscriptions whose row does not show their coming invoice as it is, or whose coming period will never start',
    offenders: ({ now }) => sql`
      select subscriptions.id from subscriptions left join invoices on invoices.id = (coming->>'invoiceId')::uuid
      where coming is not null and (
        (subscriptions.id, coming->>'status', (coming->>'start')::timestamptz, (coming->>'end')::timestamptz)
          is distinct from (subscription_id, ${statusOfComing}, invoices.period_start, period_end)
        or (unresolved_charge_id is null and (subscriptions.status = 'ended' or next_billing_at <> invoices.period_start
          or (subscriptions.status = 'active' and billing_state = 'current' and not off_schedule
            and coalesce(review_at, 'infinity') > greatest(next_billing_at, ${now})))))`,
  },
  {
    name: 'collected_before_start',
    message: 'Invoices that were charged, counted as a debt or moved the billing date before their period started',
    // Renewals of one day may be charged together, at the time of the first. Across time zones a day has 50 hours.
    offenders: ({ now }) => sql`
      select invoices.id from invoices join subscriptions on subscriptions.id = subscription_id
      where ${isIssuedAhead} and ((invoices.overdue_at < invoices.period_start and withdrawn_at is null)
        or (invoices.period_start > ${now} and withdrawn_at is null and voided_at is null and not ${isComing}))
      union all
      select invoices.id from invoices join ${partCharges} on invoice_id = invoices.id
      where ${isIssuedAhead} and not is_on_page and not is_adopted
        and first_sent_at < period_start - is_shared::int * interval '50 hours'`,
  },
  {
    name: 'prepaid_period_lost',
    message: 'Invoices that were paid ahead for a period that never started, and were not credited',
    offenders: () => sql`
      select invoices.id from invoices join subscriptions on subscriptions.id = subscription_id
      where ${isIssuedAhead} and invoices.status <> 'void' and not ${isComing}
        and (withdrawn_at is not null or ended_at < invoices.period_start) and amount_credited < total
        and not exists (select from invoices upgrade where upgrade.customer_id = invoices.customer_id
          and ${appliedUpgrade('upgrade')} and upgrade.change#>>'{prepaid,invoiceId}' = invoices.id::text)`,
  },
]
