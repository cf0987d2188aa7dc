import { sql } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import { unpaidEndTime } from '../../billing/services/end-unpaid.js'
import { isDebtCovered } from '../../billing/services/funds.js'

// What mail about a debt announces, for a query's `subscription`.

/** The wait starts when the panel confirms the suspension, so until then this is the earliest that it can end. */
export const terminationTime = ({ policy: { termination } }: Engine, now: Date) => sql`case
  when ${Boolean(termination)} and subscription.domain is null
    and coalesce(service_role, 'speaking') = 'speaking'
  then greatest(coalesce(suspended_at, ${now}) + make_interval(secs => ${(termination?.afterMs ?? 0) / 1000}), ${now}) end`

/** What follows if the debt stays unpaid. An end within the grace suspends the service too. */
export const sanctions = (engine: Engine, now: Date) => sql`(
  select is_covered, end_at, case when subscription.suspend_at is not null then least(subscription.suspend_at, end_at) end as off_at
  from (select ${unpaidEndTime(engine, now, 'subscription')} as end_at,
    case when subscription.billing_state = 'past_due' then ${isDebtCovered(sql`subscription.id`, now)} else false end as is_covered offset 0) debtor)`
