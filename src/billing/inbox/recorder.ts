import { formatMoney } from '../../calc/money.js'
import { anyOf } from '../../db/any-of.js'
import { DuecycleError } from '../../errors.js'
import type { ChargeReference, Connector, GatewayNotice } from '../../ports/connector.js'
import { completeSetup } from '../changes/checkout-setup.js'
import { recordCharges } from '../charges/record.js'
import { outcomeOfNotice } from '../charges/resolve.js'
import { describeAgain } from '../customers/method-details.js'
import type { Engine } from '../engine/engine.js'
import type { Throttle } from '../engine/throttle.js'
import { isUuid } from '../input/fields.js'
import { carriedInvoiceId } from '../input/one-off-ids.js'
import { matching } from '../input/paging.js'
import { adopt } from './adopt.js'
import { type Reversal, recordReversal, remoteIdOf } from './reversals.js'
import { noteUnplaced, noticeId, settleNotices, type Unplaced } from './unplaced.js'

type ChargeNotice = Extract<GatewayNotice, { type: 'charge' }>

/** Whether a charge that the database does not know is this installation's. `otherwise` is for one that does not say. */
export function isOwn(engine: Engine, { installationId }: ChargeReference, otherwise: boolean): boolean {
  return installationId === undefined ? otherwise : installationId === engine.installationId
}

export async function knownCharges(engine: Engine, notices: ChargeNotice[]) {
  const keys = notices.map(({ reference }) => reference.idempotencyKey).filter(isUuid)
  const charges = engine.db.sql
    .selectFrom('charges')
    .select(['id', 'subscription_id', 'parts', 'connector', 'status', 'remote_id'])
  const rows = keys.length > 0 ? await charges.where('id', '=', anyOf(keys)).execute() : []
  return new Map(rows.map((row) => [row.id, row]))
}

function describeDebtor(id: string): string {
  const invoiceId = carriedInvoiceId(id)
  return invoiceId ? `the one-off invoice ${invoiceId}` : `subscription ${JSON.stringify(id)}`
}

function describeNotice(connector: string, notice: ChargeNotice | Reversal): string {
  const { amount, currency } =
    notice.type !== 'charge' ? notice : notice.result.status === 'succeeded' ? notice.result : {}
  const money = amount && currency ? ` of ${formatMoney(amount, currency)}` : ''
  const about =
    notice.type === 'charge' ? describeDebtor(notice.reference.subscriptionId) : `payment ${notice.paymentRemoteId}`
  return `${connector} has the ${notice.type} ${remoteIdOf(notice) ?? 'with no id'}${money} for ${about}`
}

/** Periods in their order, then the rest, such as the usage after the last one. Keys sort by their time. */
const rank = ({ reference }: ChargeNotice) => `${reference.periodStart ?? 'last'} ${reference.idempotencyKey}`

/** A bounce or a win frees the part of a payment that a later refund took, so it goes first. */
const frees = (notice: Reversal) => (notice.type === 'dispute' ? notice.won : notice.result.status === 'failed')

/**
 * Takes one gateway's notices to the books, whether a webhook or a listing brought them. Charges that the database
 * knows are recorded as they come. The rest wait for `finish`, since their order matters.
 */
export class NoticeRecorder {
  readonly #engine: Engine
  readonly #gateway: Throttle<Connector>
  readonly #complete: boolean
  readonly #forgotten: ChargeNotice[] = []
  readonly #reversals: Reversal[] = []
  /** The gateway's ids of payments that belong to another installation. */
  readonly #foreign = new Set<string | undefined>()
  readonly #unplaced: Unplaced[] = []

  /** `complete`: the notices are all that the gateway has since some time. */
  constructor(engine: Engine, gateway: Throttle<Connector>, { complete }: { complete: boolean }) {
    this.#engine = engine
    this.#gateway = gateway
    this.#complete = complete
  }

  async take(notices: GatewayNotice[]): Promise<void> {
    const charges = notices.filter((notice) => notice.type === 'charge')
    const known = await knownCharges(this.#engine, charges)
    const bookedByAnother: string[] = []
    const news = charges.flatMap((notice) => {
      const charge = known.get(notice.reference.idempotencyKey)
      // With two connectors on one account, each hears of the other's charges.
      const isOurs = charge
        ? charge.connector === this.#gateway.name
        : isOwn(this.#engine, notice.reference, this.#complete)
      if (!isOurs) this.#foreign.add(remoteIdOf(notice))
      else if (!charge) this.#forgotten.push(notice)
      if (charge && !isOurs) bookedByAnother.push(noticeId(this.#gateway.name, 'charge', remoteIdOf(notice)))
      const isOld = charge?.status === notice.result.status && charge.remote_id === remoteIdOf(notice)
      return charge && isOurs && !isOld ? [{ charge, outcome: outcomeOfNotice(notice.result) }] : []
    })
    if (news.length > 0) await recordCharges(this.#engine, news)
    await settleNotices(this.#engine.db.sql, bookedByAnother)
    for (const notice of notices) {
      if (notice.type === 'setup')
        await completeSetup(this.#engine, this.#gateway.name, notice.setupId, notice.instrument)
      else if (notice.type === 'instrument') await describeAgain(this.#engine, this.#gateway.name, notice.instrumentId)
      else if (notice.type !== 'charge') this.#reversals.push(notice)
    }
  }

  async finish(stop?: AbortSignal): Promise<{ unplaced: Unplaced[] }> {
    const forgotten = this.#forgotten.toSorted((a, b) => rank(a).localeCompare(rank(b)))
    const reversals = this.#reversals.toSorted((a, b) => Number(frees(b)) - Number(frees(a)))
    // A dispute comes after the payment that it took back, and before the one that made up for it.
    const amends = forgotten.filter(({ reference }) => reference.kind === 'dispute')
    const amendIds = new Set(amends.map(remoteIdOf))
    for (const notice of [
      ...forgotten.filter(({ reference }) => reference.kind !== 'dispute'),
      ...reversals.filter(({ paymentRemoteId }) => !amendIds.has(paymentRemoteId)),
      ...amends,
      ...reversals.filter(({ paymentRemoteId }) => amendIds.has(paymentRemoteId)),
    ]) {
      stop?.throwIfAborted()
      if (notice.type === 'charge')
        await this.#place(notice, notice.reference.subscriptionId, () => this.#adopt(notice))
      else if (!this.#foreign.has(notice.paymentRemoteId)) await this.#reverse(notice)
    }
    return { unplaced: this.#unplaced }
  }

  async #adopt({ reference, result }: ChargeNotice): Promise<void> {
    const outcome = outcomeOfNotice(result)
    // A decline or a page that nobody has completed moved no money, and the invoice is simply collected as usual.
    if (outcome.status === 'succeeded' || (outcome.status === 'pending' && !outcome.url)) {
      await adopt(this.#engine, { gateway: this.#gateway, reference, result: outcome }, this.#complete)
    }
  }

  async #reverse(notice: Reversal): Promise<void> {
    const payment = await this.#engine.db.sql
      .selectFrom('payments')
      .selectAll()
      .where(matching({ connector: this.#gateway.name, remote_id: notice.paymentRemoteId }))
      .executeTakeFirst()
    await this.#place(notice, payment?.subscription_id, async () => {
      if (!payment) throw new DuecycleError('not_found', 'That payment is not in the books')
      await recordReversal(this.#engine, payment, notice)
    })
  }

  /** A refusal by the books puts the notice on the attention list, until a later try goes through. */
  async #place(
    notice: ChargeNotice | Reversal,
    subscriptionId: Unplaced['subscriptionId'],
    record: () => Promise<void>,
  ) {
    const { name } = this.#gateway
    const { sql } = this.#engine.db
    const fallback = notice.type === 'charge' ? notice.reference.idempotencyKey : notice.paymentRemoteId
    const id = noticeId(name, notice.type, remoteIdOf(notice) ?? fallback)
    try {
      await record()
      await settleNotices(sql, [id])
    } catch (error) {
      if (!(error instanceof DuecycleError)) throw error
      const unplaced = { id, subscriptionId, cause: `${describeNotice(name, notice)}. ${error.message}` }
      if (await noteUnplaced(sql, unplaced)) this.#unplaced.push(unplaced)
    }
  }
}
