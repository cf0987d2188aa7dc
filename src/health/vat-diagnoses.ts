import { sql } from 'kysely'
import type { Engine, VatPolicy } from '../billing/engine/engine.js'
import { latestExchanges } from '../billing/vat/exchange-rates.js'
import { addMs, DAY_MS, utcDay } from '../calc/time.js'
import { currencyOf } from '../calc/vat/member-states.js'
import type { Transaction } from '../db/transaction.js'
import { messageOf } from '../errors.js'
import { describeThreshold, readThreshold } from '../reports/vat/threshold.js'
import { builtInRatesInUse } from './attention/vat.js'
import type { Diagnosis, Finding } from './diagnosis.js'

/** The ECB pauses for four days over Easter. */
const FRESH_DAYS = 5

const ok = (detail: string): Finding => ({ verdict: 'ok', detail })
const warning = (detail: string): Finding => ({ verdict: 'warning', detail })

/** What `doctor` says about the `vat` option. */
export async function checkVat(engine: Engine, isWritable: boolean): Promise<Diagnosis[]> {
  const { vat } = engine.policy
  if (!vat) return []
  const findings: Record<string, Finding | null> = await engine.db.snapshot(async (tx) => ({
    'VAT id': checkOwnId(vat),
    'VAT rates': await checkRates(vat, tx),
    'VAT threshold': await checkThreshold(vat, tx),
    'exchange rates': await checkExchangeRates(vat, tx),
  }))
  // A call books its turn in the database.
  findings.VIES = isWritable ? await checkVies(engine) : null
  return Object.entries(findings).flatMap(([subject, finding]) => (finding ? { subject, ...finding } : []))
}

function checkOwnId({ home, vatId }: VatPolicy): Finding {
  if (vatId?.replace(/^EL/, 'GR').startsWith(home)) return ok(vatId)
  return warning(`invoices.seller.taxId is not a well-formed VAT id of ${home}. A reverse charge must show yours`)
}

async function checkRates(vat: VatPolicy, tx: Transaction): Promise<Finding> {
  const missing = (await builtInRatesInUse(vat, tx)).map(({ country }) => country)
  if (missing.length === 0) return ok('Every member state that is sold to has a rate')
  return warning(
    `None is entered for ${missing.join(', ')}, so built-in ones are charged. Run "duecycle vat load-rates"`,
  )
}

async function checkThreshold({ home, belowThreshold }: VatPolicy, tx: Transaction): Promise<Finding | null> {
  if (!belowThreshold) return null
  const threshold = await readThreshold(tx, home)
  const detail = describeThreshold(threshold)
  if (threshold.state === 'exceeded') return { verdict: 'problem', detail: `${detail}. Turn vat.belowThreshold off` }
  return threshold.state === 'near' || threshold.uncounted.length > 0 ? warning(detail) : ok(detail)
}

async function checkExchangeRates({ home }: VatPolicy, tx: Transaction): Promise<Finding | null> {
  const into = currencyOf(home)
  const { rows } = await sql<{ currency: string }>`
    select currency from plans where not archived and currency <> ${into}
    union select currency from subscriptions where status <> 'ended' and currency <> ${into} order by 1`.execute(tx.sql)
  if (rows.length === 0) return null
  const currencies = rows.map(({ currency }) => currency)
  const exchanges = await latestExchanges(tx.sql, currencies, into, utcDay(tx.now))
  const oldest = utcDay(addMs(tx.now, -FRESH_DAYS * DAY_MS))
  const faults = currencies.flatMap((currency) => {
    const date = exchanges.get(currency)?.date
    return !date ? `${currency} has none` : date < oldest ? `${currency} has none since ${date}` : []
  })
  if (faults.length === 0) return ok(`Up to date for ${currencies.join(', ')}`)
  return warning(`Into ${into}, ${faults.join(' and ')}. Run "duecycle exchange-rates import" daily`)
}

/** Its outages stop no billing, so they are no problem. */
async function checkVies({ vies }: Engine): Promise<Finding> {
  if (!vies) return warning('A sandbox does not call it, so no VAT id is confirmed. Set vat.vies to a stand-in')
  if (!vies.adapter.check) return warning('Its stand-in offers no check')
  return vies
    .ask(async (signal) => vies.adapter.check?.({ signal }))
    .then(
      () => ok('It answers'),
      (error) => warning(messageOf(error)),
    )
}
