import { DuecycleError } from '../../errors.js'
import { type Engine, transact } from '../engine/engine.js'
import { BATCH_SIZE } from '../engine/limits.js'

/** Seals every secret anew under the first key. It can be stopped and run again, beside workers. */
export async function rekey(engine: Engine): Promise<{ resealed: number; unreadable: number }> {
  const { keyring } = engine
  if (!keyring.currentId) throw new DuecycleError('invalid_config', 'No secretKey is set')
  const counts = { resealed: 0, unreadable: 0 }
  for (let after: string | undefined = ''; after !== undefined; ) {
    const last: string = after
    const batch = await transact(engine, async (tx) => {
      const query = tx.sql.selectFrom('service_details').selectAll().where('id', '>', last)
      const rows = await query.orderBy('id').limit(BATCH_SIZE).forUpdate().execute()
      tx.track('service_details', rows)
      const done = { resealed: 0, unreadable: 0, lastId: rows.at(-1)?.id }
      for (const row of rows) {
        if (row.secrets.every(({ sealed }) => sealed?.keyId === keyring.currentId)) continue
        row.secrets = row.secrets.map(({ label, sealed }) => {
          if (sealed?.keyId === keyring.currentId) return { label, sealed }
          const text = sealed && keyring.open(sealed, [row.id, label])
          done[text === null ? 'unreadable' : 'resealed']++
          return { label, sealed: text === null ? sealed : keyring.seal(text, [row.id, label]) }
        })
      }
      return done
    })
    counts.resealed += batch.resealed
    counts.unreadable += batch.unreadable
    after = batch.lastId
  }
  return counts
}
