import { sql } from 'kysely'
import { WILL_BE_CHARGED } from '../../billing/customers/card-expiry.js'
import type { Engine } from '../../billing/engine/engine.js'
import { addMs, HOUR_MS } from '../../calc/time.js'
import type { Transaction } from '../../db/transaction.js'
import { reviewCombined } from './combined.js'
import { CANCELLATION_IS_OUTDATED } from './endings.js'
import { mailMode } from './lanes.js'
import { REFUND_STATUS } from './money-back.js'
import { ORDER_HAS_MOVED_ON } from './orders.js'
import { IS_CALLED_OFF, WAS_NEVER_TOLD } from './price-change.js'
import { OWN_FAILURES } from './rules.js'
import { sanctions, terminationTime } from './sanctions.js'

const ABOUT_AN_OPEN_INVOICE = sql`mail.kind in ('invoice', 'invoice_reopened', 'due_soon', 'payment_failed', 'authentication_needed', 'overdue')`
/** The index that finds the later mail holds only these kinds. */
const ABOUT_THE_SERVICE = sql`in ('suspension_warning', 'suspended', 'restored')`

/** A process that handles no mail cannot know the settings of the one that does. */
const lacksAddress = (engine: Engine) => engine.policy.publicUrl === null && mailMode(engine) !== null

/** Why a mail would no longer be true, or null. */
const obsolete = (engine: Engine, now: Date) => sql`case
  when not lane.enabled then 'Mail is turned off'
  when mail.kind = any(${engine.policy.email.skip}::text[]) then 'This kind of mail is turned off'
  when copy_to is not null and not coalesce(customers.billing_emails ? copy_to, false) then 'The address no longer gets copies'
  when mail.kind = 'cancelled' and ${CANCELLATION_IS_OUTDATED} then 'The cancellation was taken back, or its date has changed'
  when ${ORDER_HAS_MOVED_ON} then 'The order no longer waits for that'
  when ${REFUND_STATUS} <> 'succeeded' then 'The refund has come back'
  when ${ABOUT_AN_OPEN_INVOICE} and invoice.document_id is null and invoice.status <> 'open'
    then 'The invoice is ' || invoice.status
  when mail.kind = 'receipt' and exists (select from payment_reversals) and exists (
    select from events reopened where reopened.customer_id = mail.customer_id and reopened.id > mail.event_id
      and reopened.type = 'invoice.reopened' and reopened.data->>'originalId' = mail.invoice_id::text)
    then 'The payment was reversed'
  when mail.kind = 'due_soon' and invoice.due_at <= ${now} then 'The due date has passed'
  when type = 'invoice.payment_failed' and ${OWN_FAILURES} > (data->>'failures')::int then 'A later attempt has failed too'
  -- It stands for others' mail too, so its own subscription no longer decides.
  when mail.services is not null then null
  when mail.kind = 'trial_ending' and (subscription.status <> 'trialing' or cancel_at_period_end or cancel_at <= trial_ends_at or trial_ends_at <= ${now})
    then 'The trial is over or cancelled'
  when mail.kind = 'price_change' and ${IS_CALLED_OFF} then 'The price change was called off'
  when mail.kind = 'price_change_withdrawn' and ${IS_CALLED_OFF} and ${WAS_NEVER_TOLD} then 'The notice was never sent'
  when mail.kind = 'usage_alert' and (subscription.status = 'ended' or (data->>'periodEnd')::timestamptz <= ${now})
    then 'The period is over'
  when mail.kind = 'usage_alert' and (data->>'percent')::int < (
    select threshold from usage_totals total where (total.subscription_id, total.period_start, total.plan_id, total.meter)
      = (mail.subscription_id, (data->>'periodStart')::timestamptz, data->>'planId', data->>'meter'))
    then 'A higher share has been reached'
  when mail.kind = 'card_expiring' and not exists (
    select from payment_methods method where method.id = data->>'paymentMethodId' and revoked_at is null and ${WILL_BE_CHARGED}
      and (expiry_year, expiry_month) = ((data->>'expiryYear')::int, (data->>'expiryMonth')::int) and reminded_of > ${now})
    then 'The card is renewed, no longer used or past its expiry'
  when mail.kind = 'suspension_warning' and subscription.suspend_at is null then 'No suspension is ahead any more'
  when mail.kind = 'suspension_warning' and is_covered and off_at <= ${now} then 'We hold money that would pay the debt'
  when mail.kind = 'suspended' and (subscription.status = 'ended' or not holds @> '[{"type": "non_payment"}]')
    then 'The service is no longer suspended for debt'
  when mail.kind = 'welcome' and (subscription.status = 'ended' or service_role = 'detached'
    or subscription.service_id is distinct from data->>'serviceId') then 'The subscription no longer has that service'
  when mail.kind = 'restored' and desired_state <> 'running' then 'The service is not running'
  when mail.kind ${ABOUT_THE_SERVICE} and exists (
    select from mail later where (later.subscription_id, later.kind) = (mail.subscription_id, mail.kind)
      and later.kind ${ABOUT_THE_SERVICE} and later.event_id > mail.event_id) then 'A later mail says the same'
  when mail.kind in ('domain_expiring', 'domain_expired')
    and (domains.expires_at <> (data->>'expiresAt')::timestamptz or subscription.domain->'paidInvoiceIds' <> '[]')
    then 'The domain is renewed or paid for'
  when mail.kind in ('domain_expiring', 'domain_expired') and 'domain.' || domains.state <> replace(type, 'expiring', 'active')
    then 'The domain has gone on to ' || domains.state
  when mail.kind in ('portal_link', 'order_link') and ${lacksAddress(engine)} and (select server_url from installation) is null
    then 'No address is known for the link. Set publicUrl' end`

/**
 * The last look before mail goes out. It drops what is no longer true, puts off a warning whose suspension has moved,
 * and notes the present address and debt. Returns the ids of the mail that is to go.
 */
export async function reviewMail(engine: Engine, tx: Transaction, ids: number[]): Promise<number[]> {
  const { now } = tx
  const { rows } = await sql<{ id: number; goes: boolean; is_combined: boolean }>`
    update mail set
      recipient = seen.email, plan_id = seen.plan_id, invoice_id = seen.invoice_id, terminate_at = seen.terminate_at,
      end_at = seen.end_at,
      -- One that is dropped keeps the date and the amount that it would have named, for the log.
      suspend_at = case when seen.reason is null then seen.suspend_at else mail.suspend_at end,
      amount_due = case when seen.reason is null then seen.amount_due else mail.amount_due end,
      status = case when seen.reason is null then 'pending' else 'dropped' end,
      reason = coalesce(seen.reason, mail.reason),
      closed_at = case when seen.reason is not null then ${now}::timestamptz end,
      -- Looked at again within the hour, since a charge that defers the suspension can fail at any time.
      next_attempt_at = case when seen.reason is not null then null
        when warn_at > ${now} then least(warn_at, ${addMs(now, HOUR_MS)}) else next_attempt_at end
    from (
      select mail.id, coalesce(copy_to, customers.email) as email, subscription.plan_id, ${obsolete(engine, now)} as reason,
        case when mail.kind = 'suspended' then ${terminationTime(engine, now)} end as terminate_at,
        -- One that waits for approval is not announced for a day that has passed.
        case when is_covered and mail.kind <> 'suspension_warning' then null
          when off_at < ${now} then ${now} else off_at end as suspend_at,
        case when is_covered then null when ahead.end_at < ${now} then ${now} else ahead.end_at end as end_at,
        -- A warning waits while our money would pay the debt, since staff may yet find that it is not the customer's.
        case when mail.kind <> 'suspension_warning' then null when is_covered then off_at
          else off_at - make_interval(secs => ${engine.policy.email.warningMs / 1000}) end as warn_at,
        case when mail.services is null then coalesce(debt.oldest, settled.document_id, mail.invoice_id)
          else mail.invoice_id end as invoice_id,
        coalesce(debt.total, invoice.amount_due) as amount_due,
        mail.services is not null
          or coalesce(debt.is_combined, coalesce(settled.document_id, invoice.document_id) is not null) as is_combined
      from mail join events on events.id = event_id join customers on customers.id = mail.customer_id
        left join mail_lanes lane on lane.id = mail.outlet_id
        left join subscriptions subscription on subscription.id = mail.subscription_id
        cross join lateral ${sanctions(engine, now)} ahead
        left join domains on domains.id = mail.subscription_id
        left join invoices invoice on invoice.id = mail.invoice_id
        left join lateral (
          select (array_agg(coalesce(owed.document_id, owed.id) order by number))[1] as oldest,
            (array_agg(owed.document_id is not null order by number))[1] as is_combined, sum(owed.amount_due)::bigint as total
          from jsonb_array_elements_text(open_invoice_ids) open (id) join invoices owed on owed.id = open.id::uuid
          where mail.kind in ('suspension_warning', 'suspended') and owed.overdue_at <= ${now}) debt on true
        left join lateral (
          select document_id from invoices where mail.kind = 'restored' and subscription_id = mail.subscription_id
            and document_id is not null and closed_at = events.at order by number desc limit 1) settled on true
      where mail.id = any(${ids}::bigint[])
      -- Without this fence, the planner copies each long expression to every use of its column.
      offset 0) seen
    where mail.id = seen.id and status = 'pending'
    returning mail.id, coalesce(next_attempt_at <= ${now}, false) as goes, is_combined`.execute(tx.sql)
  const going: number[] = []
  for (const { id, goes, is_combined } of rows.sort((a, b) => a.id - b.id)) {
    if (goes && (!is_combined || (await reviewCombined(engine, tx, id)))) going.push(id)
  }
  return going
}
