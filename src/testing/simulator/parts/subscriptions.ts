import { offerUpgrade } from '../../../billing/changes/upgrade.js'
import { DAY_MS, HOUR_MS } from '../../../calc/time.js'
import { Duecycle } from '../../../duecycle.js'
import { newInstrument } from '../models/instruments.js'
import { TARIFFS } from '../models/tariffs.js'
import type { World } from '../world.js'
import type { Part, Subject } from './part.js'
import { changeAccountsCard } from './payment-methods.js'

export const CUSTOMERS = ['c1', 'c2'] as const
const PLANS = [
  { id: 'basic', amount: 1000, interval: 'month' },
  { id: 'pro', amount: 2999, interval: 'month', setupFee: 500 },
  { id: 'fortnightly', amount: 700, interval: 'week', intervalCount: 2, trialEnd: 'end' },
] as const

export const anyPlan = ({ random }: World) => random.pick<(typeof PLANS)[number]>(PLANS).id

async function stockShop(world: World): Promise<void> {
  await world.insist(null, 'the shop opens', async (billing) => {
    for (const plan of PLANS) {
      const meters = world.setting.meteredPlans.includes(plan.id) ? TARIFFS[plan.id]?.map(({ meter }) => meter) : []
      await billing.plans.create({ ...plan, name: plan.id, currency: 'EUR', meters })
    }
    await billing.coupons.create({ id: 'third', percentOff: '33', duration: 'repeating', periods: 2 })
    await billing.coupons.create({ id: 'free', percentOff: '100' })
    await billing.taxRates.create({ name: 'VAT', percent: '19', country: 'DE' })
    for (const [index, id] of CUSTOMERS.entries()) {
      await billing.customers.create({ id, email: `${id}@example.com`, address: { country: index ? 'US' : 'DE' } })
    }
  })
  for (let count = 0; count < world.setting.subscriptions; count++) {
    world.begin(world.random.pick([HOUR_MS, world.random.between(HOUR_MS, 9 * DAY_MS)]), () => signUp(world))
  }
}

/** Further fields for the subscription with that id. */
type Contract = (id: string) => { unitAmount?: number; startAt?: string; cancelAt?: string }

export const signUp = (world: World, onService?: Subject, contract?: Contract) =>
  world.backup.outsideLostDays(() => subscribe(world, onService, contract))

/** Most sign up with a card that works, and have changed to any other by their first renewal. */
async function subscribe(world: World, onService?: Subject, contract?: Contract): Promise<void> {
  const { random, diary, setting } = world
  if (diary.customerOf.size >= 2 * setting.subscriptions + setting.domains + setting.members) return
  const subject = { id: `s${diary.customerOf.size + 1}`, customerId: onService?.customerId ?? random.pick(CUSTOMERS) }
  const input = {
    ...subject,
    planId: anyPlan(world),
    couponId: random.pick([undefined, undefined, undefined, 'third', 'free']),
    trialDays: random.pick([0, 0, 0, 5]),
    timeZone: random.pick(['UTC', 'Europe/Berlin', 'America/Santiago']),
    collection: random.chance(0.15) ? ('invoice' as const) : ('automatic' as const),
    connector: 'gateway',
    instrumentId: newInstrument(world, random.chance(0.75) ? 'good' : undefined),
    invoiceAhead: setting.leads.length > 0 ? random.pick(setting.leads) : null,
    provisioner: 'panel',
    serviceId: onService && world.panel.serviceOf(onService.id),
    ...contract?.(subject.id),
  }
  if (input.serviceId) world.panel.assign(subject.id, input.serviceId)
  diary.customerOf.set(subject.id, subject.customerId)
  const what =
    `${subject.customerId} subscribes to ${input.planId} (${input.collection}, ${input.instrumentId}) ${input.serviceId ?? ''}`.trim()
  await world.insist(subject.id, what, (billing) => billing.subscriptions.create(input))
  diary.signUps.set(subject.id, { planId: input.planId, confirmedAt: world.now })
  await changeInstrument(world, subject, input.trialDays > 0 && random.chance(0.5) ? null : undefined)
}

/** A second subscription for one service: after the first has ended, or beside it. Now and then another customer's. */
async function subscribeAgain(world: World, subject: Subject): Promise<void> {
  const { random } = world
  const [named] = await world.look((books) =>
    books.rows('select from subscriptions where id = $1 and service_id is not null', [subject.id]),
  )
  if (!named) return
  if (random.chance(0.6)) await leave(world, subject, 'end')
  await world.scheduler.sleep(random.span(10, 3 * DAY_MS))
  if (!world.calm)
    await signUp(world, { ...subject, customerId: random.chance(0.8) ? subject.customerId : random.pick(CUSTOMERS) })
}

export function changeInstrument(
  world: World,
  { id }: Pick<Subject, 'id'>,
  instrumentId: string | null = newInstrument(world),
) {
  if (instrumentId && world.diary.members.includes(id) && world.random.chance(0.8)) {
    return changeAccountsCard(world, id, instrumentId)
  }
  return world.request(id, `customer changes instrument to ${instrumentId}`, (billing) =>
    billing.subscriptions.update(id, { instrumentId }),
  )
}

async function leave(world: World, { id }: Subject, how: 'cancel' | 'end'): Promise<void> {
  world.diary.leavers.add(id)
  const reply = await world.request(id, `customer asks to ${how}`, (billing) => billing.subscriptions[how](id))
  if (reply.type !== 'done') return
  const noteDown = (what: 'cancel' | 'end' | 'resume') =>
    world.diary.entries.push({ subscriptionId: id, what, work: (billing) => billing.subscriptions[what](id) })
  noteDown(reply.value.status === 'ended' ? 'end' : 'cancel')
  if (reply.value.status === 'ended') {
    if (!world.diary.endedAt.has(id)) world.diary.endedAt.set(id, world.now)
  } else if (world.random.chance(0.6)) {
    await world.scheduler.sleep(world.random.span(HOUR_MS, 10 * DAY_MS))
    const resumed = await world.request(id, 'customer takes the cancellation back', (billing) =>
      billing.subscriptions.resume(id),
    )
    if (resumed.type === 'done') noteDown('resume')
  }
}

async function pause(world: World, { id }: Subject): Promise<void> {
  const lengthMs = world.random.span(DAY_MS, 40 * DAY_MS)
  const until = world.random.chance(0.5) ? new Date(world.now + lengthMs).toISOString() : undefined
  const at = world.random.pick(['now', 'now', 'period_end'] as const)
  const reply = await world.request(id, `customer pauses (${at})`, (billing) =>
    billing.subscriptions.pause(id, { at, until }),
  )
  if (until || reply.type === 'refused') return
  await world.scheduler.sleep(lengthMs / 2)
  await world.enter(id, 'customer ends the pause', (billing) => billing.subscriptions.unpause(id))
}

async function hold(world: World, { id }: Subject): Promise<void> {
  const { held } = world.diary
  if (held.has(id)) return
  held.add(id)
  const place = (billing: Duecycle) => billing.subscriptions.placeHold(id, { type: 'abuse' })
  // A service that waits for its order takes none.
  if (!(await world.enter(id, 'staff place a hold', place))) return void held.delete(id)
  if (world.random.chance(0.2)) return
  await world.scheduler.sleep(world.random.span(1000, 3 * DAY_MS))
  await world.enter(id, 'staff lift the hold', (billing) => billing.subscriptions.liftHold(id, { type: 'abuse' }))
  held.delete(id)
}

function changePlan(world: World, { id }: Subject, how: 'upgrade' | 'offerUpgrade' | 'scheduleDowngrade') {
  const terms = { planId: anyPlan(world), quantity: world.random.between(1, 3) }
  return world.request(id, `customer asks for ${terms.quantity} x ${terms.planId} (${how})`, async (billing) =>
    how === 'offerUpgrade'
      ? offerUpgrade(Duecycle.engineOf(billing), id, terms)
      : billing.subscriptions[how](id, terms),
  )
}

export const subscriptions: Part = {
  setUp: stockShop,
  actions: {
    'change instrument': (world, subject) => changeInstrument(world, subject),
    'remove instrument': (world, subject) => changeInstrument(world, subject, null),
    upgrade: (world, subject) => changePlan(world, subject, world.random.chance(0.25) ? 'offerUpgrade' : 'upgrade'),
    downgrade: (world, subject) => changePlan(world, subject, 'scheduleDowngrade'),
    'take a downgrade back': (world, { id }) =>
      world.request(id, 'customer takes the downgrade back', (billing) => billing.subscriptions.cancelDowngrade(id)),
    // Whoever leaves is replaced, so that a run does not end with nothing to bill.
    'cancel or end': (world, subject) =>
      Promise.all([leave(world, subject, world.random.pick(['cancel', 'cancel', 'end'])), signUp(world)]),
    'subscribe again for the same service': subscribeAgain,
    pause,
    hold,
  },
}
