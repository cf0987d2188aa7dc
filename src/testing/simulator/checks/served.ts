import { IN_FLIGHT_MS } from '../../../billing/engine/limits.js'
import type { World } from '../world.js'
import { movesOf } from './billing-days.js'
import type { Books, Check } from './books.js'
import { byPart } from './by-part.js'
import { endedOnDate } from './contracts.js'

const CHECK = 'whoever paid is served'

/** Nobody was suspended, ended or terminated while we held, as credit, surplus or an unbooked transfer, all that the subscription owed. An open order's money is its own. */
const checkMoneyWasShort: Check = async (world) => {
  const into = (accounts: string) => `((debit in (${accounts}))::int - (credit in (${accounts}))::int) * amount`
  const wasKnown =
    'not exists (select from payments where id = payment_id and recorded_at >= sanction.at and recorded_at > booked_at)'
  const isForAnOrder = `exists (select from payments join orders on carrier_id = subscription_id
    where payments.id = payment_id and sanction.at <= coalesce(delivered_at, closed_at, 'infinity'))`
  const sanctions = await world.scratch.rows<{ id: string; at: Date; funds: number; owed: number }>(
    `
    select subscription_id as id, at, booked + unbooked as funds, owed from events sanction, lateral (
      select currency from subscriptions where id = sanction.subscription_id) own, lateral (
      select coalesce(-sum(${into("'customer_balance', 'surplus'")}), 0)::bigint as booked from ledger
      where customer_id = sanction.customer_id and currency = own.currency and ${wasKnown} and not ${isForAnOrder}
        and (at < sanction.at or (at = sanction.at and debit in ('customer_balance', 'surplus')))) theirs, lateral (
      select coalesce(sum((data->>'amount')::bigint), 0)::bigint as unbooked from events repeat
      where type = 'payment.repeated' and customer_id = sanction.customer_id and at < sanction.at
        and data->>'repeatId' = any($1) and data->>'currency' = own.currency
        and not exists (select from payments where id = repeat.data->>'repeatId' and received_at <= sanction.at)) bank, lateral (
      select sum(${into("'receivable'")})::bigint as owed from ledger join invoices on invoices.id = invoice_id
      where subscription_id = sanction.subscription_id and not coalesce(period_start > sanction.at, false) and ${wasKnown}
        and (at < sanction.at or (at = sanction.at and debit = 'receivable'))) ours
    where (type = 'hold.placed' and data->>'type' = 'non_payment' or type = 'subscription.ended' and data->>'cause' in ('unpaid', 'terminated'))
      and booked + unbooked >= owed order by sanction.id`,
    [world.diary.transfers.map(({ reference }) => reference)],
  )
  for (const { id, at, funds, owed } of sanctions) {
    world.violate(
      CHECK,
      id,
      `Cut off at ${at.toISOString()} for ${owed}, while we held ${funds} of the customer's money`,
    )
  }
}

/** A cancellation keeps the period that the gateway took money for. Only a change of interval or a move cuts one short. */
const checkPaidPeriodsWereServed: Check = (world, books) => {
  const { subscriptions, invoices } = books
  for (const { id, request } of byPart(world, books, world.gateway.charges.succeeded())) {
    const row = subscriptions.find((it) => it.id === request.subscriptionId)
    if (request.kind !== 'period' || row?.end_reason !== 'cancelled' || row.domain || !row.ended_at) continue
    const invoice = invoices.find((it) => it.id === request.partId)
    const isReplaced = invoices.some(
      (it) => it.subscription_id === row.id && it.period_start && it.number > (invoice?.number ?? 0),
    )
    const move = movesOf(books, row.id).findLast(({ data }) => data.periodEnd === request.periodEnd)
    const paidUntil = Date.parse(`${move?.data.nextBillingAt ?? request.periodEnd}`)
    if (isReplaced || endedOnDate(world, row) || invoice?.withdrawn_at || +row.ended_at >= paidUntil) continue
    world.violate(CHECK, row.id, `${id} paid until ${request.periodEnd}, but it ended at ${row.ended_at.toISOString()}`)
  }
}

/** When the subscription came to want its service, and when the books let go of it. */
function lifeOf({ events }: Books, id: string): { from: number; until: number } {
  const timeOf = (type: string) => events.find((it) => it.type === type && it.subscription_id === id)?.at.getTime()
  return { from: timeOf('subscription.created') ?? Infinity, until: timeOf('subscription.ended') ?? Infinity }
}

/** No subscription destroyed a service that another one had been paying for since before the call could have left. */
const checkSharedServicesWereKept: Check = (world: World, books) => {
  for (const { id } of books.subscriptions) {
    const { from, until } = lifeOf(books, id)
    const destroyed = world.panel
      .ordersFor(id)
      // The books that made such a call judged it. In the restored ones, an end that was entered again has a later time.
      .filter(({ at }) => !world.backup.mayHaveForgottenRequest(at))
      .find(
        (it) => it.state === 'terminated' && it.subscriptionId !== id && it.at > from + IN_FLIGHT_MS && it.at < until,
      )
    if (destroyed) world.violate(CHECK, id, `${destroyed.subscriptionId} had its service destroyed`)
  }
}

export const SERVED_CHECKS = [checkMoneyWasShort, checkPaidPeriodsWereServed, checkSharedServicesWereKept]
