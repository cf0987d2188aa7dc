import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { withinLimit } from '../../../calc/money.js'
import { costOfSeats } from '../../../calc/tiers.js'
import { addDuration, addMs, DAY_MS, sameTime } from '../../../calc/time.js'
import { lockId } from '../../../db/advisory-locks.js'
import type { PlanRow } from '../../../db/rows/catalog.js'
import type { PriceChangeRow } from '../../../db/rows/price-changes.js'
import type { Transaction } from '../../../db/transaction.js'
import { DuecycleError } from '../../../errors.js'
import { seatTiersInput } from '../../catalog/meters.js'
import { type Engine, refuseInQuarantine, transact } from '../../engine/engine.js'
import { emit, NOBODY } from '../../events/emit.js'
import * as field from '../../input/fields.js'
import { getRow } from '../../input/get-row.js'
import { parse } from '../../input/parse.js'
import { reasonInput } from '../../input/reason.js'
import { takeBatch } from './batches.js'
import { getPriceChange, type PriceChange } from './queries.js'

/** A call takes this many batches itself, and leaves the rest to the workers. */
const BATCHES_IN_A_CALL = 12

export const priceChangeInput = z.strictObject({
  /** The new price of one unit. Required, unless the plan has tiers. */
  amount: field.amount.optional(),
  /** The new tiers of a plan that has tiers. */
  pricing: seatTiersInput.optional(),
  /** Periods that start then or later have it. */
  from: field.time,
  /** Nobody pays more for a period that starts sooner than this after their notice. */
  minimumNotice: field.duration.default('P30D'),
  /** Only for subscribers who pay this much, with tiers for one seat. */
  currentAmount: field.amount.optional(),
  includeNegotiated: z.boolean().default(false),
})
type Request = z.output<typeof priceChangeInput>

function newPriceIn({ amount, pricing }: Request, plan: PlanRow): Pick<PriceChangeRow, 'amount' | 'tiers'> {
  if (plan.tiers && pricing && amount === undefined)
    return { amount: withinLimit(costOfSeats(pricing, 1), 'The price of one seat'), tiers: pricing }
  if (!plan.tiers && !pricing && amount !== undefined) return { amount, tiers: null }
  const cause = plan.tiers
    ? 'pricing: is required in place of amount, since the plan has tiers'
    : 'amount: is required, and pricing is only for a plan with tiers'
  throw new DuecycleError('invalid_input', cause)
}

/** The change that a request makes, or the plan's last if it repeats that. It writes nothing. */
export async function draftPriceChange(tx: Transaction, planId: string, request: Request, id: string) {
  const plan = await getRow(tx.sql, 'plans', planId)
  const { amount, tiers } = newPriceIn(request, plan)
  const { from, minimumNotice, currentAmount = null, includeNegotiated } = request
  const terms = {
    amount,
    tiers,
    minimum_notice: minimumNotice,
    current_amount: currentAmount,
    includes_negotiated: includeNegotiated,
  }
  const changes = tx.sql.selectFrom('price_changes').selectAll().where('plan_id', '=', planId)
  const last = await changes.where('cancelled_at', 'is', null).orderBy('seq', 'desc').limit(1).executeTakeFirst()
  const isSame = Object.entries(terms).every(([column, value]) =>
    isDeepStrictEqual(last?.[column as keyof typeof terms], value),
  )
  if (last && isSame && sameTime(last.starts_at, from)) return { change: last as PriceChangeRow, isRepeat: true }
  if (last?.round) {
    throw new DuecycleError(
      'price_change_open',
      `The plan has a price change for ${last.starts_at.toISOString()}. Call that off, or wait until it is in effect`,
    )
  }

  const isCut = !tiers && amount < (currentAmount ?? plan.amount)
  const noticeEnd = isCut ? tx.now : addDuration(tx.now, minimumNotice)
  if (noticeEnd > tx.now && from < noticeEnd) {
    const earliest = `The earliest is ${noticeEnd.toISOString()}`
    throw new DuecycleError('invalid_input', `from: leaves less notice than the minimum. ${earliest}`)
  }
  // Today's date stands for a midnight that has passed.
  if (from <= addMs(tx.now, -DAY_MS)) throw new DuecycleError('invalid_input', 'from: must not be before today')
  if (!tiers && amount === currentAmount)
    throw new DuecycleError('invalid_input', 'amount: is the same as currentAmount')
  const change: PriceChangeRow = {
    ...terms,
    id,
    created_at: tx.now,
    plan_id: planId,
    currency: plan.currency,
    starts_at: from,
    plan_amount: plan.amount === (currentAmount ?? plan.amount) ? plan.amount : null,
    subscriptions: 0,
    cancelled_at: null,
    round: 'subscribers',
    last_customer_id: '',
    due_at: tx.now,
    error: null,
  }
  return { change, isRepeat: false }
}

const dataOf = ({ id, plan_id, amount, currency, starts_at }: PriceChangeRow) => ({
  priceChangeId: id,
  planId: plan_id,
  amount,
  currency,
  from: starts_at.toISOString(),
})

async function afterFirstBatches(engine: Engine, { id, plan_id }: PriceChangeRow): Promise<PriceChange> {
  for (let taken = 0; taken < BATCHES_IN_A_CALL; taken++) if (!(await takeBatch(engine, plan_id))) break
  return getPriceChange(engine, id)
}

/** Gives a plan's or an add-on's subscribers a new price from a date, and tells them. The plan's own follows on that date. */
export async function changePrice(
  engine: Engine,
  id: string,
  input: z.input<typeof priceChangeInput>,
): Promise<PriceChange> {
  const request = parse(priceChangeInput, input)
  const made = await transact(engine, async (tx) => {
    refuseInQuarantine(tx)
    await lockId(tx, 'plans', parse(field.id, id))
    const { change, isRepeat } = await draftPriceChange(tx, id, request, engine.runtime.newId())
    if (isRepeat) return change
    emit(tx, 'plan.price_change_scheduled', NOBODY, dataOf(change))
    return tx.insert('price_changes', change)
  })
  return afterFirstBatches(engine, made)
}

/** Calls a change off before its date, and tells those who have heard of it. */
export async function cancelPriceChange(
  engine: Engine,
  id: string,
  input: z.input<typeof reasonInput> = {},
): Promise<PriceChange> {
  const { reason } = parse(reasonInput, input)
  const cancelled = await transact(engine, async (tx) => {
    await lockId(tx, 'plans', (await getRow(tx.sql, 'price_changes', id)).plan_id)
    await tx.readClock()
    const change = await getRow(tx.sql, 'price_changes', id)
    if (change.cancelled_at) return change
    if (change.starts_at <= tx.now) {
      throw new DuecycleError('price_change_in_effect', 'Its date has come. To go back, change the price again')
    }
    tx.track('price_changes', [change])
    Object.assign(change, { cancelled_at: tx.now, round: 'withdrawal', last_customer_id: '', due_at: tx.now })
    emit(tx, 'plan.price_change_cancelled', NOBODY, dataOf(change), reason)
    return change
  })
  return afterFirstBatches(engine, cancelled)
}
