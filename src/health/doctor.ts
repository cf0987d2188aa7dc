import { sql } from 'kysely'
import type { Engine } from '../billing/engine/engine.js'
import type { Throttle } from '../billing/engine/throttle.js'
import { addMs, HOUR_MS, MINUTE_MS } from '../calc/time.js'
import { canWrite } from '../db/access.js'
import type { Transaction } from '../db/transaction.js'
import { messageOf } from '../errors.js'
import type { Adapter } from '../ports/adapter.js'
import type { Diagnosis, Finding } from './diagnosis.js'
import { eInvoiceWarnings } from './e-invoices.js'
import { checkMail } from './mail.js'
import { checkSecrets } from './secrets.js'
import { checkVat } from './vat-diagnoses.js'

/** Leaves room for a cron job that runs every hour. */
const LONGEST_RUN_GAP_MS = 2 * HOUR_MS

const READ_ONLY: Diagnosis = {
  subject: 'writes',
  verdict: 'problem',
  detail: 'The database or this role is read-only. Exports and reports work, and billing does not',
}

/** Checks that billing can work here. It changes nothing, at home or at an adapter. */
export async function doctor(engine: Engine): Promise<{ ok: boolean; diagnoses: Diagnosis[] }> {
  const isWritable = await canWrite(engine.db.sql)
  const ofDatabase = await engine.db.snapshot(async (tx) => [
    ...(await checkServer(engine, tx)),
    ...(isWritable ? [] : [READ_ONLY]),
    ...(await checkInstallation(engine, tx)),
    ...(await checkNames(engine, tx)),
    ...[await checkSecrets(engine, tx.sql)].flatMap((finding) => (finding ? { subject: 'secrets', ...finding } : [])),
    ...(engine.policy.isFacturX ? await checkEInvoices(engine, tx) : []),
  ])
  const kinds = { connector: engine.connectors, provisioner: engine.provisioners, registrar: engine.registrars }
  // A call to an adapter books its turn in the database.
  const ofAdapters = Object.entries(kinds).flatMap(([kind, named]) =>
    [...(isWritable ? named.values() : [])].map((throttle) => checkAdapter(engine, kind, throttle)),
  )
  const ofMail = checkMail(engine).then((finding) => ({ subject: 'email', ...finding }))
  const diagnoses = [
    ...ofDatabase,
    ...(await checkVat(engine, isWritable)),
    ...(await Promise.all([...ofAdapters, ofMail])),
  ]
  return { ok: diagnoses.every(({ verdict }) => verdict !== 'problem'), diagnoses }
}

/** What loses money in a live database only loses test data in a sandbox. */
const severity = (engine: Engine) => (engine.sandbox ? 'warning' : 'problem')

async function checkServer(engine: Engine, tx: Transaction): Promise<Diagnosis[]> {
  const { rows } = await sql<{ name: string; setting: string }>`
    select name, setting from pg_settings
    where name in ('server_version', 'fsync', 'full_page_writes', 'synchronous_commit', 'autovacuum')
    order by name`.execute(tx.sql)
  const version = rows.find(({ name }) => name === 'server_version')?.setting
  const off = rows.filter(({ setting }) => setting === 'off').map(({ name }) => name)
  const unsafe = off.filter((name) => name !== 'autovacuum')
  const mode = engine.sandbox ? 'a sandbox' : 'live'
  const diagnoses: Diagnosis[] = [
    { subject: 'database', verdict: 'ok', detail: `PostgreSQL ${version} at ${engine.db.pool.description}, ${mode}` },
    unsafe.length === 0
      ? { subject: 'durability', verdict: 'ok', detail: 'Commits reach the disk' }
      : {
          subject: 'durability',
          verdict: severity(engine),
          detail: `Turned off: ${unsafe.join(', ')}. A crash could lose a charge that was sent, and it would be made again`,
        },
  ]
  if (off.includes('autovacuum')) {
    diagnoses.push({ subject: 'autovacuum', verdict: 'warning', detail: 'It is off, so runs will grow slower' })
  }
  return diagnoses
}

async function checkInstallation(engine: Engine, tx: Transaction): Promise<Diagnosis[]> {
  const installation = await tx.sql.selectFrom('installation').selectAll().executeTakeFirstOrThrow()
  const reason = installation.hold_reason ?? 'It is a restored copy'
  const quarantine: Diagnosis = tx.quarantined
    ? { subject: 'hold', verdict: 'problem', detail: `${reason}. Nothing is charged until "duecycle release"` }
    : { subject: 'hold', verdict: 'ok', detail: 'Not on hold' }
  return [quarantine, { subject: 'last run', ...(await checkLastRun(engine, tx, installation.last_run_at)) }]
}

async function checkLastRun(engine: Engine, tx: Transaction, lastRun: Date | null): Promise<Finding> {
  const cure = 'Start "duecycle worker", or call "duecycle run" from cron'
  const tooOld = addMs(tx.now, -LONGEST_RUN_GAP_MS)
  if (!lastRun) {
    const oldest = await tx.sql
      .selectFrom('subscriptions')
      .select('created_at')
      .orderBy('seq')
      .limit(1)
      .executeTakeFirst()
    return { verdict: oldest && oldest.created_at < tooOld ? severity(engine) : 'warning', detail: `Never. ${cure}` }
  }
  const age = `${lastRun.toISOString()}, ${Math.floor((tx.now.getTime() - lastRun.getTime()) / MINUTE_MS)} min ago`
  return lastRun < tooOld ? { verdict: severity(engine), detail: `${age}. ${cure}` } : { verdict: 'ok', detail: age }
}

/** An ended subscription still needs its adapters while a charge or a change of its service is unfinished. */
async function checkNames(engine: Engine, tx: Transaction): Promise<Diagnosis[]> {
  const { rows } = await sql<{ kind: string; name: string; count: number; example: string }>`
    select kind, name, count(*), min(id) as example
    from subscriptions, lateral (values
      ('connector', connector, ${[...engine.connectors.keys()]}::text[], unresolved_charge_id is not null),
      ('provisioner', provisioner, ${[...engine.provisioners.keys()]}::text[], generation > applied_generation)
    ) named (kind, name, configured, unfinished)
    where name is not null and name <> all(configured) and status <> 'carrier' and (status <> 'ended' or unfinished)
    group by 1, 2 order by 1, 2`.execute(tx.sql)
  return rows.map(({ kind, name, count, example }) => ({
    subject: `${kind} ${name}`,
    verdict: 'problem',
    detail: `Not configured, and named by ${count} of the subscriptions, such as ${JSON.stringify(example)}`,
  }))
}

async function checkEInvoices(engine: Engine, tx: Transaction): Promise<Diagnosis[]> {
  const subject = 'e-invoices'
  const warnings = await eInvoiceWarnings(engine, tx.sql)
  if (warnings.length === 0)
    return [{ subject, verdict: 'ok', detail: 'The seller and the customers have what they need' }]
  return warnings.map((detail) => ({ subject, verdict: 'warning', detail }))
}

async function checkAdapter(engine: Engine, kind: string, throttle: Throttle<Adapter>): Promise<Diagnosis> {
  const { name, adapter } = throttle
  const subject = `${kind} ${name}`
  if (!adapter.check) return { subject, verdict: 'warning', detail: 'It offers no check of its credentials' }
  try {
    await throttle.ask(async (signal) => adapter.check?.({ signal }))
  } catch (error) {
    return { subject, verdict: 'problem', detail: messageOf(error) }
  }
  if (adapter.live === false && !engine.sandbox) {
    return { subject, verdict: 'warning', detail: 'It has test credentials in a live database, so no real money moves' }
  }
  return { subject, verdict: 'ok', detail: 'It answers and accepts the credentials' }
}
