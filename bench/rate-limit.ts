import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { Duecycle } from '../src/index.js'
import { startStripe } from '../test/stand-ins/stripe.js'
import { check } from './harness.js'

const STRIPE_PER_SECOND = 25

/**
 * Lets worker processes renew subscriptions at a stand-in for Stripe that answers 429 past 25 requests in any second,
 * and sends its webhooks meanwhile. `share` is the part of that limit which went to charges. Give it an empty database.
 */
async function measureRateLimit(databaseUrl, { count = 750, workers = 4 } = {}) {
  const stripe = await startStripe({ requestsPerSecond: STRIPE_PER_SECOND })
  const billing = await Duecycle.open({ databaseUrl, sandbox: true, connectors: { stripe: stripe.connector() } })
  const account = { apiKey: stripe.apiKey, webhookSecret: stripe.webhookSecret, apiBase: stripe.url }
  const children = Array.from({ length: workers }, () =>
    fork(new URL('rate-limit-worker.mjs', import.meta.url), [JSON.stringify({ databaseUrl, ...account })], {
      execArgv: [],
    }),
  )
  const exits = children.map((child) => once(child, 'exit'))
  try {
    const ready = Promise.all(children.map((child) => once(child, 'message')))
    await addDueSubscriptions(billing, stripe, count)
    await Promise.race([ready, ...exits])
    for (const child of children) if (child.connected) child.send('start')
    const earlier = stripe.requests.length
    const seconds = await timeCharges(billing, stripe, count, children)
    const rate = (count - 1) / seconds
    check(new Set(stripe.money.map(({ key }) => key)).size === count, 'the charges do not match the subscriptions')
    return {
      rate,
      share: rate / STRIPE_PER_SECOND,
      rateLimited: stripe.rateLimited,
      others: stripe.requests.length - earlier - count,
      count,
    }
  } finally {
    for (const child of children) if (child.connected) child.disconnect()
    await Promise.all(exits)
    await Promise.all([billing.close(), stripe.close()])
  }
}

async function addDueSubscriptions(billing, stripe, count) {
  await billing.clock.set('2027-01-01')
  await billing.plans.create({ id: 'pro', name: 'Pro', amount: 2000, currency: 'USD', interval: 'month', trialDays: 1 })
  await billing.customers.create({ id: 'c1', email: 'c1@example.com' })
  for (let made = 0; made < count; made++) {
    await billing.subscriptions.create({ customerId: 'c1', planId: 'pro', connector: 'stripe', ...stripe.instrument() })
  }
  await billing.clock.advance('P1D')
}

/** The seconds from the first charge to the last. */
async function timeCharges(billing, stripe, count, children) {
  const times = []
  const push = stripe.money.push.bind(stripe.money)
  stripe.money.push = (movement) => times.push(performance.now()) && push(movement)
  const start = performance.now()
  while (times.length < count) {
    await sleep(20)
    for (const delivery of stripe.deliveries()) await billing.webhooks.receive('stripe', delivery)
    const quietMs = performance.now() - (times.at(-1) ?? start)
    check(quietMs < 60_000 && children.every((child) => child.connected), 'the workers stopped charging')
    // The sandbox's clock is stopped, so a charge that drew a 429 would never be tried again.
    if (quietMs > 2000 && stripe.rateLimited > 0) await billing.clock.advance('PT1S')
  }
  return (times.at(-1) - times[0]) / 1000
}

export const rateLimitBenchmarks = {
  async rate(db, { size }) {
    const { rate, share, rateLimited, others, count } = await db.onCopy('template0', (url) =>
      measureRateLimit(url, { count: size }),
    )
    return [
      `Four workers, ${count} charges at a limit of ${STRIPE_PER_SECOND}/s: ${rate.toFixed(1)}/s, ${share.toFixed(2)} of it, with ${rateLimited} answers of 429`,
      `${others} other requests, such as for cards' details, took turns too`,
    ]
  },
}
