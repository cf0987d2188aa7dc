import { sql } from 'kysely'
import { anyOf } from '../../db/any-of.js'
import type { Sql } from '../../db/transaction.js'
import { notFound } from '../../errors.js'
import type { Engine } from '../engine/engine.js'
import * as field from '../input/fields.js'
import { parse, storable } from '../input/parse.js'

export interface Unplaced {
  id: string
  cause: string
  subscriptionId?: string | null
}

export const noticeId = (connector: string, type: string, remoteId = '') => storable(`${connector}:${type}:${remoteId}`)

/** Puts it on the attention list. False if a person has already dismissed it. */
export async function noteUnplaced(
  db: Sql,
  { id, cause, subscriptionId = null, stopsBilling = false }: Unplaced & { stopsBilling?: boolean },
): Promise<boolean> {
  const { rows } = await sql<{ dismissed: boolean }>`
    insert into unplaced_notices (id, customer_id, subscription_id, noticed_at, cause, dismissed, stops_billing)
    select ${id}, customer_id, subscriptions.id, clock_now(), ${storable(cause)}, false, ${stopsBilling}
    from (select) once left join subscriptions on subscriptions.id = ${subscriptionId}
    on conflict (id) do update set cause = excluded.cause, stops_billing = unplaced_notices.stops_billing or excluded.stops_billing
    returning dismissed`.execute(db)
  return !rows[0]?.dismissed
}

export async function settleNotices(db: Sql, ids: string[]): Promise<void> {
  if (ids.length > 0) await db.deleteFrom('unplaced_notices').where('id', '=', anyOf(ids)).execute()
}

/** Takes a `notice_unplaced` or `webhook_unread` entry off the attention list, by its `objectId`. */
export async function dismissNotice(engine: Engine, objectId: string): Promise<void> {
  const id = parse(field.text, objectId)
  const { rows } = await sql`
    with dismissed as (update unplaced_notices set dismissed = true where id = ${id} returning id),
      dropped as (delete from gateway_inbox where id = ${id} returning id)
    select id from dismissed union all select id from dropped`.execute(engine.db.sql)
  if (rows.length === 0) notFound('notice', id)
}
