import { sql } from 'kysely'
import type { z } from 'zod'
import { type Engine, transact } from '../../billing/engine/engine.js'
import { emit, NOBODY, type Subject } from '../../billing/events/emit.js'
import { type BillingEvent, eventView } from '../../billing/events/queries.js'
import { type Page, pageQuery, readPage } from '../../billing/input/paging.js'
import { parse } from '../../billing/input/parse.js'

/** The events that staff caused. */
export async function listActivity(engine: Engine, input: z.input<typeof pageQuery>): Promise<Page<BillingEvent>> {
  const events = engine.db.sql.selectFrom('events').selectAll().where(sql<boolean>`starts_with(actor, 'staff:')`)
  return readPage(events, { column: 'id' }, parse(pageQuery, input), eventView)
}

/** For an action that writes no event of its own, so that it too is recorded with its actor. */
export function noteAction(engine: Engine, what: string, subject: Subject = NOBODY): Promise<void> {
  return transact(engine, async (tx) => emit(tx, 'access.console_action', subject, {}, what))
}
