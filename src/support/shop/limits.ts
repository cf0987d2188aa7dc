import { isIPv6 } from 'node:net'
import { allowAttempt } from '../../access/attempts.js'
import { digestOf } from '../../access/tokens.js'
import type { Engine } from '../../billing/engine/engine.js'
import { Refusal } from '../../language/refusal.js'

const [HOUR, DAY] = [3600, 86_400]

/** What a caller may do in an hour, beside orders and payments. */
const PER_CALLER = { cart: 30, coupon: 20, details: 30, return: 120 }

/** One connection has a whole /64 to call from. */
function networkOf(caller: string): string {
  const address = caller.replace(/%.*/, '')
  if (!isIPv6(address) || address.includes('.')) return caller
  const [head = [], tail = []] = address.split('::').map((half) => half.split(':').filter(Boolean))
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail]
  return groups
    .slice(0, 4)
    .map((group) => Number.parseInt(group, 16).toString(16))
    .join(':')
}

/** Spellings that commonly reach one mailbox share a count. */
function mailboxOf(email: string): string {
  const [name = '', domain] = email.toLowerCase().split('@')
  return `${name.replace(/\+.*|\./g, '')}@${domain}`
}

async function count(engine: Engine, key: string, limit: number, seconds: number): Promise<void> {
  if (await allowAttempt(engine.db.sql, digestOf(`shop ${key}`), limit, seconds)) return
  throw new Refusal('rate_limited', (language) => language.say('shop.problem.tooOften'))
}

export function countCall(engine: Engine, what: keyof typeof PER_CALLER, caller: string): Promise<void> {
  return count(engine, `${what} from ${networkOf(caller)}`, PER_CALLER[what], HOUR)
}

export interface Attempter {
  caller: string
  email: string
  /** Set for a customer who came by their link. They are counted apart, so that a stranger cannot use up their tries. */
  customerId: string | null
}

export async function countAttempt(engine: Engine, what: 'orders' | 'payments', by: Attempter): Promise<void> {
  const { limits } = engine.policy.shop
  await count(engine, `${what} from ${networkOf(by.caller)}`, limits[`${what}PerCaller`], HOUR)
  const who = by.customerId === null ? `for ${mailboxOf(by.email)}` : `by ${by.customerId}`
  await count(engine, `${what} ${who}`, limits[`${what}PerAddress`], DAY)
}
