import { sql } from 'kysely'
import type { Engine } from '../billing/engine/engine.js'
import type { Sql } from '../db/transaction.js'
import type { Finding } from './diagnosis.js'

const REFRESH = 'have the provisioner send them again with "Fetch details" in the console'

/** For the doctor. Null where there is nothing to keep secret. */
export async function checkSecrets({ keyring, provisioners }: Engine, db: Sql): Promise<Finding | null> {
  const { rows } = await sql<{ key_id: string | null; count: number; example: string }>`
    select secret->'sealed'->>'keyId' as key_id, count(distinct id), min(id) as example
    from service_details, jsonb_array_elements(secrets) secret group by 1 order by 1`.execute(db)
  const finding = (verdict: 'warning' | 'problem', test: (keyId: string | null) => boolean, what: string) => {
    const found = rows.filter(({ key_id }) => test(key_id))
    const count = found.reduce((sum, row) => sum + row.count, 0)
    const which = `The secrets of ${count} of the services, such as ${JSON.stringify(found[0]?.example)},`
    return count > 0 ? { verdict, detail: `${which} ${what}` } : null
  }
  const fault =
    finding('problem', (id) => id === null, `arrived while no secretKey was set. Set one, and ${REFRESH}`) ??
    finding(
      'problem',
      (id) => id !== null && !keyring.has(id),
      `are under a key that is not in secretKey. Add that key, or ${REFRESH}`,
    ) ??
    finding('warning', (id) => id !== keyring.currentId, 'are under an earlier key. Run "duecycle rekey"')
  if (fault) return fault
  if (keyring.currentId) return rows.length > 0 ? { verdict: 'ok', detail: 'All are under the present key' } : null
  if (provisioners.size === 0) return null
  return { verdict: 'warning', detail: 'No secretKey is set, so a password from a provisioner would not be kept' }
}
