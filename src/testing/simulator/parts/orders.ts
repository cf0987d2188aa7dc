import type { Order } from '../../../billing/orders/queries.js'
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../calc/time.js'
import { newInstrument } from '../models/instruments.js'
import { urlOf } from '../models/pages.js'
import type { World } from '../world.js'
import type { Part, Subject } from './part.js'
import { anyPlan } from './subscriptions.js'

export const OPTION_NAME = 'RAM'

const MOST_ORDERS = 3

/** A repeat changes nothing. Each price has its product's name, as every plan here is called by its id. */
async function stockProducts(world: World): Promise<void> {
  await world.insist(null, 'the shop adds products', async ({ products }) => {
    for (const id of ['server', 'vetted']) {
      await products.create({
        ...{ id, name: id, provisioner: 'panel', approval: id === 'vetted' },
        options: [{ key: 'ram', name: OPTION_NAME, min: 1, max: 8 }],
        prices: [{ id, amount: 900, setupFee: 250, currency: 'EUR', interval: 'month', options: { ram: 150 } }],
      })
    }
  })
}

type Way = (world: World, order: Order) => Promise<unknown>

const byCard: Way = async (world, { id, customerId }) => {
  const instrumentId = newInstrument(world, world.random.chance(0.6) ? 'good' : undefined)
  const pay = () =>
    world.request(id, `customer pays ${id} with ${instrumentId}`, async ({ paymentMethods, orders }) => {
      const method = await paymentMethods.create({ customerId, connector: 'gateway', instrumentId })
      return orders.pay(id, { paymentMethodId: method.id })
    })
  await Promise.all([pay(), world.random.chance(0.3) && pay()])
}

const onPage: Way = async (world, order) => {
  const { random, gateway } = world
  const { id } = order
  if (!world.setting.hasPages) return byCard(world, order)
  const reply = await world.request(id, `customer asks for a page to pay ${id}`, ({ orders }) =>
    orders.checkout(id, { returnUrl: 'https://shop.example/back' }),
  )
  const page = reply.type === 'done' && [...gateway.pages.payments.values()].find((it) => urlOf(it) === reply.value.url)
  if (!page || world.strikes('customer abandons a page', page.id, id)) return
  await world.scheduler.sleep(random.span(5 * SECOND_MS, 2 * HOUR_MS))
  if (gateway.pages.pay(page, newInstrument(world, random.chance(0.6) ? 'good' : undefined)) && random.chance(0.5))
    await world.request(id, 'customer comes back from the page', ({ orders }) => orders.refreshHostedPages(id))
}

const byTransfer: Way = async (world, { id, customerId, currency, total }) => {
  const { transfers } = world.diary
  const payment = {
    reference: `transfer-${transfers.length + 1}`,
    amount: Math.ceil(total * world.random.pick([1, 1, 0.5])),
  }
  transfers.push({ ...payment, customerId, currency, clears: null })
  await world.enter(id, `customer pays ${payment.amount} for ${id} by ${payment.reference}`, ({ payments }) =>
    payments.record({ ...payment, orderId: id }),
  )
}

const callOff: Way = (world, { id, subscriptionIds }) => {
  for (const subscriptionId of subscriptionIds) world.diary.leavers.add(subscriptionId)
  return world.request(id, `customer cancels ${id}`, ({ orders }) => orders.cancel(id))
}

/** The form is sent twice, and the customer tries several ways to pay, some of them too late. */
async function placeOrder(world: World, { customerId }: Subject): Promise<void> {
  const { random, diary } = world
  if (diary.orders.size >= MOST_ORDERS) return
  const id = `order ${diary.orders.size + 1}`
  diary.orders.set(id, null)
  const item = { planId: random.pick(['server', 'server', 'vetted']), options: { ram: random.between(1, 4) } }
  const input = { id, customerId, items: random.chance(0.5) ? [item] : [item, { planId: 'server' }] }
  const send = () => world.insist(id, `${customerId} places ${id}`, ({ orders }) => orders.create(input))
  const order = await world.backup.outsideLostDays(async () => {
    await stockProducts(world)
    return (await Promise.all([send(), random.chance(0.4) && send()]))[0]
  })
  if (!order) return
  diary.orders.set(id, order)
  for (const { subscriptionId, planId } of order.items) {
    diary.customerOf.set(subscriptionId, customerId)
    diary.signUps.set(subscriptionId, { planId, confirmedAt: world.now })
  }
  for (let left = random.between(0, 3); left > 0 && !world.calm; left--) {
    await random.pick([byCard, byCard, onPage, onPage, byTransfer, callOff])(world, order)
    await world.scheduler.sleep(random.span(MINUTE_MS, 5 * DAY_MS))
  }
}

export const decideOrder = (world: World, id: string) =>
  world.enter(id, `operator approves ${id}`, ({ orders }) => orders.approve(id))

function changeOptions(world: World) {
  const { random, diary } = world
  const id = random.pick([...diary.orders.values()].flatMap((order) => order?.subscriptionIds ?? []))
  const change = random.chance(0.8) ? { options: { ram: random.between(1, 8) } } : { planId: anyPlan(world) }
  const how = random.pick(['upgrade', 'upgrade', 'scheduleDowngrade'] as const)
  if (!id) return Promise.resolve()
  return world.request(id, `customer asks for ${JSON.stringify(change)} (${how})`, ({ subscriptions }) =>
    subscriptions[how](id, change),
  )
}

export const orders: Part = { actions: { 'place an order': placeOrder, 'change options': changeOptions } }
