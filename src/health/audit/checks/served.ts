import { sql } from 'kysely'
import { upgradeOffer } from '../../../billing/invoices/offers.js'
import { attentionTable } from '../../attention/list.js'
import type { Check } from '../check.js'
import { partCharges } from './attempts.js'
import { into } from './ledger.js'
import { movedEnds, wasMoved } from './moves.js'

// Whoever paid is served, and whoever is served pays. These read the ledger and the documents, and not the engine's guards.

/** Each non-payment hold that is in force, and each termination for debt, with the time of the decision. */
const sanctions = sql`(
  select id, customer_id, currency, (hold->>'since')::timestamptz as decided_at
  from subscriptions, jsonb_array_elements(holds) hold where hold->>'type' = 'non_payment'
  union all
  select id, customer_id, currency, ended_at from subscriptions where end_reason in ('terminated', 'unpaid')) sanction`

/** The entry is not one of a payment that was entered after the decision, and dated back. */
const wasKnown = sql`not exists (select from payments where id = ledger.payment_id and recorded_at > booked_at
  and recorded_at >= decided_at - interval '1 minute')`

const isHeldByStaff = sql`(other.holds @> '[{"type": "abuse"}]' or other.holds @> '[{"type": "manual"}]')`

/** Release 1 let both call the panel, and no run since the upgrade has chosen between them. */
const awaitsFirstRun = sql`runner.service_role = 'silent' and other.service_role = 'silent' and runner.apply_at is not null
  and runner.changed_at <= upgraded_at and other.changed_at <= upgraded_at`

const wasForAnOrder = sql`exists (select from payments join orders on carrier_id = subscription_id
  where payments.id = ledger.payment_id and decided_at <= coalesce(delivered_at, closed_at, 'infinity'))`

export const SERVED_CHECKS: Check[] = [
  {
    name: 'suspended_despite_money',
    message: "Subscriptions that were suspended or ended for a debt that the customer's credit and surplus covered",
    isNewRule: true,
    looksUp: true,
    // Money that came within the last minute may not have been committed yet.
    offenders: () => sql`
      select id, decided_at from ${sanctions}, lateral (
        select -sum(${into('customer_balance')} + ${into('surplus')}) as funds from ledger
        where customer_id = sanction.customer_id and currency = sanction.currency and ${wasKnown} and not ${wasForAnOrder}
          and (at < decided_at - interval '1 minute' or (debit in ('customer_balance', 'surplus') and at <= decided_at))) theirs
      where funds > 0 and funds >= (
        select sum(${into('receivable')}) from ledger join invoices on invoices.id = invoice_id
        where ledger.customer_id = sanction.customer_id and subscription_id = sanction.id and ${wasKnown}
          and not ${upgradeOffer()} and overdue_at <= decided_at and coalesce(closed_at >= decided_at, true)
          and (at < decided_at or (debit = 'receivable' and at = decided_at)))`,
  },
  {
    name: 'paid_time_lost',
    message: 'Subscriptions that a cancellation ended before the end of a period that was paid, or was being paid',
    isNewRule: true,
    offenders: () => sql`
      select subscriptions.id, ended_at from subscriptions join (
        select distinct on (subscription_id) * from invoices where period_end is not null and status = 'paid' and withdrawn_at is null
        order by subscription_id, period_start desc, number desc) invoice on subscription_id = subscriptions.id
        left join ${movedEnds} on ${wasMoved('invoice')}
        left join (select invoice_id as charged_id, first_sent_at, resolved_at from ${partCharges}
          where status = 'succeeded' and evidence is null) taken on charged_id = invoice.id and invoice.kind = 'period'
      where end_reason = 'cancelled' and cancel_at is distinct from ended_at and domain is null and coalesce(moved_end, period_end) > ended_at and amount_credited < total
        and (closed_at < ended_at or (first_sent_at <= ended_at and resolved_at > ended_at))`,
  },
  {
    name: 'shared_service_stopped',
    message: 'Subscriptions that should run, and whose service another subscription has switched off or destroyed',
    isNewRule: true,
    offenders: ({ now }) => sql`
      select runner.id, other.changed_at from subscriptions runner join subscriptions other using (provisioner, service_id)
      where runner.desired_state = 'running' and runner.service_role is distinct from 'detached'
        and runner.generation = runner.applied_generation
        and other.applied_state <> 'running' and other.generation = other.applied_generation
        and coalesce(other.service_role, 'speaking') = 'speaking'
        and not ${isHeldByStaff}
        and (runner.service_role = 'silent' or other.changed_at > runner.changed_at)
        and coalesce(least(runner.apply_at, other.apply_at) > ${now}::timestamptz + interval '15 minutes', true)
      union all
      select runner.id, other.changed_at from installation, subscriptions runner join subscriptions other using (provisioner, service_id)
      where runner.id <> other.id and runner.status <> 'ended' and runner.service_role is distinct from 'detached'
        and (exists (select from events where customer_id = other.customer_id and subscription_id = other.id
            and type = 'service.terminated' and at > runner.created_at)
          or (${awaitsFirstRun} and runner.desired_state = 'running' and other.applied_state = 'suspended'
            and other.generation > 0 and not ${isHeldByStaff}))`,
  },
  {
    name: 'unpaid_without_end',
    message: 'Subscriptions that run past their paid time, with no suspension ahead and no entry on the attention list',
    isNewRule: true,
    looksUp: true,
    // Measured against the last complete run, and only where that run found the row as it is now.
    offenders: async (tx, engine) => sql`
      select subscriptions.id, coalesce(suspend_at, overdue_at, next_billing_at) from subscriptions, installation
      where desired_state = 'running' and domain is null and updated_at < last_run_at and not awaits_placing
        and (coming is null or unresolved_charge_id is null)
        and coalesce(suspend_at, overdue_at, next_billing_at) < last_run_at - interval '1 day'
        and coalesce(greatest(lease_until, cycle_queued, next_retry_at) < last_run_at - interval '1 day', true)
        and subscriptions.id not in (select subscription_id from ${await attentionTable(engine, tx)} where subscription_id is not null)`,
  },
]
