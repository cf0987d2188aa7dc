import { randomBytes } from 'node:crypto'
import { z } from 'zod'
import { type Engine, transact } from '../billing/engine/engine.js'
import { emit, NOBODY } from '../billing/events/emit.js'
import * as field from '../billing/input/fields.js'
import { getRow } from '../billing/input/get-row.js'
import { type Page, pageQuery, readPage } from '../billing/input/paging.js'
import { parse } from '../billing/input/parse.js'
import { isoOrNull } from '../calc/time.js'
import type { ApiKeyRow } from '../db/rows/access.js'
import { digestOf } from './tokens.js'

export interface ApiKey {
  id: string
  name: string
  ending: string
  readOnly: boolean
  createdAt: string
  revokedAt: string | null
}

function keyView({ id, name, ending, read_only, created_at, revoked_at }: ApiKeyRow): ApiKey {
  return {
    id,
    name,
    ending,
    readOnly: read_only,
    createdAt: created_at.toISOString(),
    revokedAt: isoOrNull(revoked_at),
  }
}

const keyInput = z.strictObject({ name: field.text.pipe(z.string().max(100)), readOnly: z.boolean().default(false) })

/** The key itself is returned this once. Only its hash is stored. */
export async function createApiKey(engine: Engine, input: z.input<typeof keyInput>): Promise<ApiKey & { key: string }> {
  const { name, readOnly } = parse(keyInput, input)
  const key = `dc_${engine.sandbox ? 'test' : 'live'}_${randomBytes(32).toString('hex')}`
  return transact(engine, async (tx) => {
    const identity = {
      id: engine.runtime.newId(),
      created_at: tx.now,
      name,
      hash: digestOf(key),
      ending: key.slice(-4),
    }
    const row = tx.insert('api_keys', { ...identity, read_only: readOnly, revoked_at: null })
    emit(tx, 'access.key_created', NOBODY, { keyId: row.id, name, readOnly })
    return { ...keyView(row), key }
  })
}

export function revokeApiKey(engine: Engine, id: string): Promise<ApiKey> {
  return transact(engine, async (tx) => {
    const row = await getRow(tx.sql, 'api_keys', id)
    tx.track('api_keys', [row])
    if (!row.revoked_at) emit(tx, 'access.key_revoked', NOBODY, { keyId: id, name: row.name })
    row.revoked_at ??= tx.now
    return keyView(row)
  })
}

export async function listApiKeys(engine: Engine, input: z.input<typeof pageQuery> = {}): Promise<Page<ApiKey>> {
  return readPage(engine.db.sql.selectFrom('api_keys').selectAll(), { column: 'seq' }, parse(pageQuery, input), keyView)
}

/** Read on every request, so that a revocation holds at once on every server. */
export async function findApiKey(engine: Engine, key: string): Promise<ApiKey | undefined> {
  const keys = engine.db.sql.selectFrom('api_keys').selectAll().where('revoked_at', 'is', null)
  const row = await keys.where('hash', '=', digestOf(key)).executeTakeFirst()
  return row && keyView(row)
}
