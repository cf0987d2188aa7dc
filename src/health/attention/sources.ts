import { type RawBuilder, sql } from 'kysely'
import { PAYMENT_MEMBERS } from '../../billing/ledger/payment-members.js'
import { IS_RETURNED } from '../../billing/ledger/unreturned.js'
import { addMs, DAY_MS, MINUTE_MS } from '../../calc/time.js'
import { messageSources } from '../../messages/outbox/attention.js'
import { BANK_SOURCE } from './bank.js'
import { OLDEST_OPEN_INVOICE, serviceSources } from './services.js'

const LAG_MS = 5 * MINUTE_MS

/** What clears each kind of entry, most urgent first. */
export const ACTIONS = {
  domain_unrenewed:
    'Check the registrar. The renewal is tried again; if you renew by hand, update the domain with its new expiry',
  charge_unknown: 'Look the charge up at the gateway, then record its result or void it',
  refund_unknown: 'Look the refund up at the gateway, then record its result or send it again',
  notice_unplaced: 'Compare with the gateway, correct the books and run "duecycle reconcile", or dismiss it',
  webhook_unread: "Check the connector's credentials. The webhook is read again until it works or is dismissed",
  service_lagging: 'Check the panel and its credentials. The call is repeated until it works',
  service_shared: 'Detach the service from the subscription that should not have it',
  debt_covered: "Move the customer's surplus to credit, book their repeated transfer, or refund the money",
  payment_repeated: 'If the bank shows another transfer, record it under that id with distinct. If not, clear the flag',
  order_approval: 'Approve the order, or reject it',
  bank_unmatched: 'Assign the bank transaction, confirm it as a return, or ignore it',
  payment_surplus: 'Refund the surplus, or move it to credit',
  payment_mismatch: 'Compare with the gateway, then refund, credit or retry, and clear the flag',
  paid_after_end: 'Refund the payment or subscribe the customer again, then clear the flag',
  domain_unreadable: 'Check the domain at the registrar, and update its expiry if that is wrong. It is read again',
  fault: 'Correct what the error names. The work is tried again every 15 minutes',
  price_change_failing: 'Correct what the error names, or call the change off. It is tried again every 15 minutes',
  charge_refused: "Check the connector's credentials and limits. The charge is tried again",
  connector_missing: 'Configure the connector, or change the subscription to another',
  instrument_missing: 'Ask the customer for a payment method, or collect by invoice',
  too_far_behind: 'Catch the subscription up: bill or waive the missed periods',
  off_schedule:
    'Move its surplus to credit, enter its change of interval or its end date again, then catch the subscription up',
  tax_rate_doubtful: 'Archive the rate that is wrong, or replace it with the right name and place',
  tax_place_unknown: "Correct the country and the region in the customer's address",
  e_invoice_missed:
    'Correct what is named, and reissue the invoice if it is open. The entry goes with their next e-invoice, or after 30 days',
  vat_threshold: 'Register for the one-stop shop, and turn vat.belowThreshold off before the sale that passes it',
  vat_rate_missing: 'Run "duecycle vat load-rates", or create the rate',
  exchange_rate_missing: 'Run "duecycle exchange-rates import" daily, or enter a rate',
  reverse_charge_doubtful: "Correct the customer's tax id or address, or make them taxable",
  vat_id_invalid: 'Ask the customer for their VAT id, then correct or remove it',
  vat_id_unchecked: 'Check with "duecycle doctor" that VIES can be reached. It is asked again',
  vat_charged_to_business: 'Reissue the invoice if it is open. Otherwise credit it, and bill the net again',
  mail_failing: 'Check the SMTP settings with "duecycle doctor", then resend the mail that has failed',
  endpoint_failing: 'Mend the webhook endpoint and replay its failed deliveries, or disable it',
  suspension_approval: 'Approve the suspension, or extend the grace',
  termination_approval: 'Approve the termination, or settle the debt',
  past_due: 'Ask the customer to pay or to change their payment method, or write the invoice off',
} as const

export type AttentionKind = keyof typeof ACTIONS

/** Their sources give a row for each subscription that shares the charge, the payment or the invoice. */
export const SHARED_KINDS: AttentionKind[] = [
  'charge_unknown',
  'debt_covered',
  'payment_surplus',
  'payment_mismatch',
  'paid_after_end',
  'charge_refused',
  'past_due',
]

/**
 * Each gives (kind, customer_id, subscription_id, object_id, since, cause). They read the rows themselves,
 * so an entry leaves the list when its cause does.
 */
export function sources(now: Date): RawBuilder<unknown>[] {
  return [
    sql`select 'domain_unrenewed', domains.customer_id, domains.id, name, closed_at,
        name || ' is paid for and not yet renewed' || coalesce('. ' || error, '')
      from subscriptions join domains using (id) join invoices on invoices.id = (domain->'paidInvoiceIds'->>0)::uuid
      where domain_at is not null and domain->'paidInvoiceIds' <> '[]'`,
    sql`select 'domain_unreadable', domains.customer_id, id, name, coalesce(read_at, domains.created_at), name || ': ' || error
      from domains join subscriptions using (id)
      where error is not null and state = 'active' and domain->'paidInvoiceIds' = '[]'`,
    sql`select 'charge_unknown', customer_id, member.subscription_id, charges.id::text, first_sent_at,
        coalesce(message, 'The gateway has not said what became of the charge')
      from charges, lateral (select distinct subscription_id from charge_parts where charge_id = charges.id) member
      where status in ('submitted', 'awaiting') and needs_operator`,
    sql`select 'refund_unknown', customer_id, subscription_id, refunds.id, first_sent_at,
        coalesce(attempt.message, 'The gateway has not said what became of the refund')
      from refund_attempts attempt join refunds on refunds.id = refund_id
      where attempt.status in ('submitted', 'awaiting') and needs_operator`,
    sql`select 'refund_unknown', customer_id, subscription_id, id, created_at,
        'Nothing has followed this refund up for a day. Is the connector ' || connector || ' still configured?'
      from refunds where next_action_at <= ${addMs(now, -DAY_MS)}
        and not exists (select from refund_attempts where refund_id = refunds.id and needs_operator)`,
    sql`select 'notice_unplaced', customer_id, subscription_id, id, noticed_at, cause || case when stops_billing
        then '. Without webhooks, run "duecycle reconcile" once the gateway has a result. To dismiss this lets billing go on, and may charge twice' else '' end
      from unplaced_notices where not dismissed`,
    sql`select 'webhook_unread', null, null, id, received_at, connector || ': ' || error
      from gateway_inbox where failures > 2 and error is not null and not unvouched`,
    sql`select 'service_lagging', customer_id, id, null, changed_at,
        'The service should be ' || desired_state || coalesce(': ' || apply_error, ', which ' || provisioner || ' has not confirmed')
      from subscriptions
      where apply_at is not null and generation > applied_generation and (apply_failures > 0 or changed_at <= ${addMs(now, -LAG_MS)})`,
    sql`select 'service_lagging', customer_id, id, null, changed_at, 'Repeating the state ' || desired_state || ' failed: ' || apply_error
      from subscriptions where apply_failures > 0 and generation = applied_generation`,
    sql`select case when reason like 'wrong%' then 'payment_mismatch' when reason = 'paid_after_end' then reason else 'payment_surplus' end,
        customer_id, member, id, flagged_at,
        case reason
          when 'wrong_amount' then 'The gateway took another amount than was asked for'
          when 'wrong_currency' then 'The gateway took another currency than was asked for'
          when 'paid_after_end' then 'The payment came after the subscription had ended'
            || case when surplus > 0 then ', and part of it is surplus' else '' end
          when 'unplaced' then 'The payment was for several services, but fits no invoice. Their billing waits until it is placed'
          when 'refund_failed' then 'A refund failed, so the money is still here'
          else case when on_account then 'The payment was more than the customer owed, and will pay their next invoices'
            else 'The payment was more than its invoice still claimed' end end
      from payment_flags join payments using (id), lateral ${PAYMENT_MEMBERS} members
      where not cleared and not (reason = 'paid_after_end' and ${sql.raw(IS_RETURNED)})`,
    sql`select 'fault', customer_id, id, null, (fault->>'at')::timestamptz, (fault->>'task') || ': ' || (fault->>'message')
      from subscriptions where fault is not null`,
    sql`select 'price_change_failing', null, null, id, created_at,
        'Some subscribers of ' || plan_id || ' have not been told of its price change'
          || case when cancelled_at is null then ': ' else ' being called off: ' end || error
      from price_changes where due_at is not null and error is not null`,
    sql`select 'charge_refused', invoices.customer_id, subscriptions.id, coalesce(document_id, invoices.id)::text, issued_at,
        coalesce((select message from charges
          where invoice_id in (select id from invoices part where part.number = invoices.number) and evidence = 'refused'
          order by first_sent_at desc, attempt desc limit 1), 'The gateway refuses the request')
      from subscriptions, jsonb_array_elements_text(open_invoice_ids) open (id) join invoices on invoices.id = open.id::uuid
      where next_retry_at is not null and refused_in_a_row > 1`,
    sql`select blocker, customer_id, id, null, least(next_billing_at, ${now}),
        case blocker
          when 'connector_missing' then 'It is due, but ' || coalesce('the connector ' || connector || ' is not configured', 'has no connector')
          when 'instrument_missing' then 'It is due, but has no payment method'
          when 'off_schedule' then 'The gateway charged it for a period that its schedule does not have, so it is not billed'
          else 'It is too many periods behind to be billed without approval' end
      from subscriptions where blocker is not null`,
    sql`select awaiting_approval || '_approval', customer_id, id, null, coalesce(suspend_at, suspended_at),
        case awaiting_approval when 'suspension' then 'The daily cap on suspensions was reached'
          else 'The service has been suspended long enough to be terminated' end
      from subscriptions where awaiting_approval is not null`,
    sql`select 'past_due', customer_id, id, ${OLDEST_OPEN_INVOICE}, overdue_at, 'An invoice is overdue, and no retry is left'
      from subscriptions
      where billing_state = 'past_due' and next_retry_at is null and unresolved_charge_id is null
        and (collection = 'automatic' or suspend_at is null)`,
    sql`select 'e_invoice_missed', customer_id, subscription_id, invoice_id::text, issued_at, cause || '. It was mailed as a plain PDF'
      from missed_e_invoices where issued_at > ${addMs(now, -30 * DAY_MS)}`,
    sql`select 'order_approval', customer_id, null, id, paid_at, 'The order is paid, and waits for approval'
      from orders where status = 'paid' and approval = 'waiting'`,
    BANK_SOURCE,
    ...serviceSources(now),
    ...messageSources(now),
  ]
}
