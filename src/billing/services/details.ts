import { sql } from 'kysely'
import { z } from 'zod'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Sql } from '../../db/transaction.js'
import type { Language } from '../../language/language.js'
import { LABELS } from '../../ports/provisioner.js'
import type { Engine } from '../engine/engine.js'
import { getRow } from '../input/get-row.js'
import { allOnService } from './sharing.js'

export const serviceDetailsSchema = z.object({
  /** The service should run, and its panel has confirmed that it does. */
  ready: z.boolean(),
  /** A secret's value is null: only the portal shows it. */
  details: z.array(z.object({ label: z.string(), value: z.string().nullable(), secret: z.boolean() })),
})
export type ServiceDetails = z.infer<typeof serviceDetailsSchema>

/** One with no provisioner is ready as soon as it should run. */
export async function isReady(db: Sql, row: SubscriptionRow): Promise<boolean> {
  if (row.desired_state !== 'running') return false
  if (!row.provisioner || row.service_role === 'detached') return true
  if (row.service_role !== 'silent') return row.applied_state === 'running'
  const { rows } = await sql`
    select from ${allOnService(sql`${row.provisioner}`, sql`${row.service_id}`)}
    where other.service_role = 'speaking' and other.desired_state = 'running' and other.applied_state = 'running'`.execute(
    db,
  )
  return rows.length > 0
}

export async function loadDetails(db: Sql, row: SubscriptionRow) {
  if (!row.provisioner || row.service_role === 'detached') return undefined
  return db.selectFrom('service_details').selectAll().where('id', '=', row.id).executeTakeFirst()
}

export async function getServiceDetails(engine: Engine, id: string): Promise<ServiceDetails> {
  const row = await getRow(engine.db.sql, 'subscriptions', id)
  const { details = [] } = (await loadDetails(engine.db.sql, row)) ?? {}
  return {
    ready: await isReady(engine.db.sql, row),
    details: details.map(({ label, value }) => ({ label, value, secret: value === null })),
  }
}

/** The usual labels are translated, and any other is shown as the provisioner wrote it. */
export function labelIn(language: Language, label: string): string {
  const [key] = Object.entries(LABELS).find(([, usual]) => usual.toLowerCase() === label.toLowerCase()) ?? []
  return key ? language.say(`delivery.label.${key}`) : label
}
