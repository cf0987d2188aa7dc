import { onTestFinished } from 'vitest'
import { queueOf } from '../../src/billing/cycle/lanes.js'
import { Database } from '../../src/db/database.js'
import { setUpQueues } from '../../src/db/migrate.js'
import { postgresPool } from '../../src/db/postgres.js'
import { TIMEOUTS } from '../../src/db/timeouts.js'
import { optionsSchema } from '../../src/setup/options.js'
import { copyTemplate, dropDatabase, hasPostgres, sandboxInMemory } from './databases.js'
import { planningOnce, prepared } from './prepared.js'
import { rememberEmbedded, rememberState } from './reset.js'

/** Any other statement may leave something in its session, such as a setting or a lock. */
const PLAIN =
  /^(?!.*(set_config|advisory_lock))\s*(select|insert|update|delete|with|begin|start|commit|rollback|savepoint|release|set local|create temp.*on commit drop)\b[^;]*;?\s*$/is

/** By the names of their connectors, since the queue of each is a table. */
const idle = new Map()

async function createOnServer(connectors) {
  const url = await copyTemplate()
  // The role tells these sessions from any that a test leaves open.
  const ownUrl = url.replace('//postgres@', '//reuser@')
  const pool = postgresPool(planningOnce(ownUrl), optionsSchema.parse({}).poolSize)
  await setUpQueues(new Database(pool), connectors.map(queueOf), TIMEOUTS)
  return { url, pool, state: await rememberState(ownUrl) }
}

async function createInMemory(connectors) {
  // Each takes a few hundred megabytes, so only the usual one is kept beside the new one.
  for (const [key, databases] of idle) {
    if (key !== 'card') await Promise.all(databases.splice(0).map(({ pool }) => pool.end()))
  }
  const pool = await sandboxInMemory()
  await setUpQueues(new Database(pool), connectors.map(queueOf), TIMEOUTS)
  const client = await pool.connect()
  await client.query('set plan_cache_mode = force_generic_plan', []).finally(() => client.release())
  return { pool, state: await rememberEmbedded(pool) }
}

const create = hasPostgres ? createOnServer : createInMemory

/** A view of the pool that ends as a pool does, but leaves the connections open. */
function lend(pool, send) {
  const borrowed = new Set()
  let hasEnded = false
  async function connect() {
    if (hasEnded) throw new Error('Cannot use a pool after calling end on the pool')
    let returned = () => {}
    const loan = new Promise((resolve) => (returned = resolve)).then(() => borrowed.delete(loan))
    borrowed.add(loan)
    const client = await pool.connect().catch((error) => {
      returned()
      throw error
    })
    return {
      query: (text, values) => send(client, text, values),
      release(discard) {
        client.release(discard)
        returned()
      },
    }
  }
  async function end() {
    hasEnded = true
    await Promise.all(borrowed)
  }
  return { ...pool, connect, end }
}

/**
 * A migrated sandbox for the present test, as good as new. `openPool` gives connections whose caches earlier tests have
 * warmed. Afterwards the database is reset for the next test, or dropped if this one left more behind than rows.
 */
export async function borrowDatabase(connectors) {
  const key = connectors.toSorted().join()
  if (!idle.has(key)) idle.set(key, [])
  const database = idle.get(key).pop() ?? (await create(connectors))
  const { url, pool, state } = database
  const lent = []
  let isPlain = true
  function send(client, text, values) {
    isPlain &&= PLAIN.test(text)
    // A prepared statement fails once the columns of its result have changed.
    return client.query(isPlain && hasPostgres ? prepared(text) : text, values)
  }
  onTestFinished(async () => {
    await Promise.all(lent.map((view) => view.end()))
    if (isPlain && (await state.reset())) return void idle.get(key).push(database)
    await Promise.all([pool.end(), state.close()])
    if (url) await dropDatabase(url)
  })
  return { url, openPool: () => lent[lent.push(lend(pool, send)) - 1] }
}
