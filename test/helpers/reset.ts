import pg from 'pg'
import { prepared } from './prepared.js'

/** Lower ids are PostgreSQL's own objects. */
const OURS = '>= 16384'
const CATALOGS = ['type', 'attrdef', 'constraint', 'trigger', 'proc', 'rewrite', 'policy', 'extension', 'default_acl']

/** Any write to a row of a catalog changes its xmin. A reset writes to pg_class itself, so there the columns count. */
const SCHEMA = `
  select md5(string_agg(line, ' ' order by line collate "C")) as schema from (
    ${CATALOGS.map((name) => `select oid || ':' || xmin from pg_${name} where oid ${OURS}`).join(' union all ')}
    union all select attrelid || ':' || xmin from pg_attribute where attrelid ${OURS}
    union all select seqrelid || ':' || xmin from pg_sequence
    union all select starelid || ':' || xmin from pg_statistic where starelid ${OURS}
    union all select row(oid, relname, relnamespace, relowner, relacl, reloptions, relrowsecurity)::text
      from pg_class where oid ${OURS}
    union all select oid || ':' || xmin from pg_namespace where nspname not like 'pg%temp%'
    union all select oid || ':' || xmin from pg_database where datname = current_database()
    union all select setconfig::text from pg_db_role_setting join pg_database on oid = setdatabase
      where datname = current_database()
  ) lines (line)`

/** A table without a page has no row, dead or alive. */
const USED_TABLES = `
  select oid::regclass::text as name from pg_class where oid ${OURS} and relkind = 'r' and pg_relation_size(oid) > 0`

/** A vacuum never shrinks an index, and more than one leaf would sway the next test's plans. */
const GROWN_INDEXES = `
  select oid::regclass::text as name from pg_class where oid ${OURS} and relkind = 'i' and pg_relation_size(oid) > 2 * 8192`

const OTHERS_AT_WORK = `
  select from pg_stat_activity
  where datname = current_database() and pid <> pg_backend_pid() and (usename <> current_user or state <> 'idle')`

/** The statements that put back the rows, the sequences and the planner's figures as they are now. */
async function statementsToRestore(rows) {
  const statements = []
  for (const { name } of await rows(USED_TABLES)) {
    const [{ saved }] = await rows(`select quote_literal(coalesce(array_agg(kept), '{}')) as saved from ${name} kept`)
    statements.push(`insert into ${name} overriding system value select * from unnest(${saved}::${name}[])`)
  }
  const [{ sequences, figures }] = await rows(`
    select
      (select string_agg(format('setval(''%I.%I'', %s, %L)', schemaname, sequencename,
        coalesce(last_value, start_value), last_value is not null), ', ') from pg_sequences) as sequences,
      (select quote_literal(jsonb_object_agg(oid, array[relpages, reltuples])) from pg_class where oid ${OURS}) as figures`)
  const saved = (position) => `(${figures}::jsonb -> oid::text ->> ${position})::int`
  return [
    ...statements,
    `select ${sequences}`,
    `update pg_class set relpages = ${saved(0)}, reltuples = ${saved(1)}, relallvisible = 0
     where oid ${OURS} and (relpages <> ${saved(0)} or reltuples <> ${saved(1)})`,
  ]
}

/**
 * Notes the state of a database. `reset` brings it back, down to where the next row lands and how a query is planned.
 * Where it cannot, it returns false: the schema or a setting has changed, or a session is at work or of another role.
 */
export async function rememberState(url) {
  const client = new pg.Client(url)
  client.on('error', () => {})
  await client.connect()
  const reset = await resetterOver(async (text) => (await client.query(prepared(text))).rows)
  return { reset, close: () => client.end() }
}

/** The same for the embedded database, which has only the one session. */
export async function rememberEmbedded(pool) {
  async function rows(text) {
    const client = await pool.connect()
    return (await client.query(text, []).finally(() => client.release())).rows
  }
  return { reset: await resetterOver(rows), close: async () => {} }
}

async function resetterOver(rows) {
  const readSchema = async () => (await rows(SCHEMA))[0].schema
  // The replica role passes foreign keys, and the triggers that keep history from being rewritten.
  const enter = () => rows('set session_replication_role = replica; set enable_seqscan = off')
  const leave = 'reset session_replication_role; reset enable_seqscan'
  await enter()
  const schema = await readSchema()
  const restore = (await statementsToRestore(rows)).join(';')
  await rows(leave)

  return async () => {
    await enter()
    if ((await rows(OTHERS_AT_WORK)).length > 0 || (await readSchema()) !== schema) return false
    // TRUNCATE would make new files, which takes as long as copying a database.
    const tables = (await rows(USED_TABLES)).map(({ name }) => name)
    await rows(tables.map((name) => `delete from ${name}`).join(';'))
    await rows(`vacuum (index_cleanup on) ${tables.join(', ')}`)
    if ((await rows(USED_TABLES)).length > 0) return false
    const rebuilds = (await rows(GROWN_INDEXES)).map(({ name }) => `reindex index ${name};`)
    await rows(`${rebuilds.join('')}${restore};${leave}`)
    return true
  }
}
