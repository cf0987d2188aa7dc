import { sql } from 'kysely'
import { z } from 'zod'
import { type Engine, transact } from '../../billing/engine/engine.js'
import { DEFAULT_LOOKUP_LAG_SECONDS, IN_FLIGHT_MS } from '../../billing/engine/limits.js'
import { emit, NOBODY } from '../../billing/events/emit.js'
import type { EventData } from '../../billing/events/types.js'
import { parse } from '../../billing/input/parse.js'
import { reasonInput } from '../../billing/input/reason.js'
import { skipNumbers } from '../../billing/invoices/numbers.js'
import { addMs, SECOND_MS } from '../../calc/time.js'
import type { Transaction } from '../../db/transaction.js'
import { DuecycleError } from '../../errors.js'

const lastNumber = z.int().positive().optional()
const quarantineInput = reasonInput.extend({ lastInvoice: lastNumber, lastCreditNote: lastNumber })

export interface Quarantine {
  heldAt: Date
  reason: string
  /** From then on no request sent before the quarantine is under way, and the gateways list all that were. */
  releasableAt: Date
}

function quarantineFrom(engine: Engine, heldAt: Date, reason: string): Quarantine {
  const lags = [...engine.connectors.values()].map(
    ({ adapter }) => adapter.lookupLagSeconds ?? DEFAULT_LOOKUP_LAG_SECONDS,
  )
  return { heldAt, reason, releasableAt: addMs(heldAt, IN_FLIGHT_MS + Math.max(0, ...lags) * SECOND_MS) }
}

async function start(
  engine: Engine,
  tx: Transaction,
  reason: string,
  data: EventData<'database.held'> = {},
): Promise<Quarantine> {
  await tx.sql
    .updateTable('installation')
    .set({ held_at: tx.now, hold_reason: reason, identity: sql`database_identity()` })
    .execute()
  emit(tx, 'database.held', NOBODY, data, reason)
  return quarantineFrom(engine, tx.now, reason)
}

/**
 * Stops all charges, panel calls and messages until a release. In a quarantine it starts the wait afresh.
 * `lastInvoice` and `lastCreditNote` are the highest numbers issued before a restore, which numbering then goes on from.
 */
export async function startQuarantine(
  engine: Engine,
  input: z.input<typeof quarantineInput> = {},
): Promise<Quarantine> {
  const { reason = 'An operator put it on hold', ...numbers } = parse(quarantineInput, input)
  return transact(engine, async (tx) => {
    if (numbers.lastInvoice) await skipThrough(tx, 'invoices', numbers.lastInvoice)
    if (numbers.lastCreditNote) await skipThrough(tx, 'credit_notes', numbers.lastCreditNote)
    return start(engine, tx, reason, numbers)
  })
}

async function skipThrough(tx: Transaction, name: 'invoices' | 'credit_notes', last: number): Promise<void> {
  const reached = await skipNumbers(tx, name, last)
  if (last < reached) {
    throw new DuecycleError('invalid_input', `The numbers of ${name.replace('_', ' ')} have already reached ${reached}`)
  }
}

/** The quarantine in force, if any. Nobody knows when a copy was restored, so its wait starts at the first call of this. */
export function presentQuarantine(engine: Engine): Promise<Quarantine | null> {
  return transact(engine, async (tx) => {
    const { held_at, hold_reason, isCopy } = await tx.sql
      .selectFrom('installation')
      .select(['held_at', 'hold_reason', sql<boolean>`identity <> database_identity()`.as('isCopy')])
      .forNoKeyUpdate()
      .executeTakeFirstOrThrow()
    if (isCopy && tx.quarantined) return start(engine, tx, 'It is a restored copy')
    return held_at && quarantineFrom(engine, held_at, hold_reason ?? '')
  })
}
