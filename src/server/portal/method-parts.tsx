import { hostingConnectors } from '../../billing/changes/checkout-gateway.js'
import { printedExpiry } from '../../billing/customers/card-expiry.js'
import { knownAs } from '../../billing/customers/payment-methods.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Language } from '../../language/language.js'
import { endangered, loadWallet, type Method, type Trouble, type Wallet } from '../../support/portal/wallet.js'
import { Badge, Message, type Tone } from '../ui/components.js'
import { label } from '../ui/format.js'
import { Action } from './layout.js'
import type { Visit } from './visit.js'

export const walletOf = ({ engine, customer, now }: Visit) => loadWallet(engine, customer.id, now)

/** It follows `your`. A gateway's own id means nothing to a customer. */
export const nameOf = (language: Language, method: Method, isTitle = false) =>
  knownAs(method, language) ?? language.say('portal.method.unnamed', { isTitle, date: language.day(method.created_at) })

export const titleOf = (language: Language, method: Method) => nameOf(language, method, true)

export const yours = (language: Language, method: Method) =>
  language.say('portal.method.yours', { method: nameOf(language, method) })

/** `your Visa ending in 4242`, with the backup where that would be tried. Null if nothing would be charged. */
export function chargedTo(language: Language, wallet: Wallet, row: SubscriptionRow): string | null {
  if (row.collection !== 'automatic' || !row.instrument_id) return null
  const method = wallet.find(row.payment_method_id)
  const first = method ? yours(language, method) : language.say('portal.method.saved')
  return row.backup_method && wallet.backup
    ? language.say('portal.method.withBackup', { first, method: nameOf(language, wallet.backup) })
    : first
}

const TONES: Record<Trouble, Tone> = { revoked: 'bad', expired: 'bad', declined: 'bad', expiring: 'warn' }

export function Badges({ of: method, wallet, language }: { of: Method; wallet: Wallet; language: Language }) {
  const { trouble } = method
  return (
    <>
      {method === wallet.default && <Badge tone="good">{language.say('portal.method.default')}</Badge>}
      {method === wallet.backup && <Badge tone="info">{language.say('portal.method.backup')}</Badge>}{' '}
      {trouble && <Badge tone={TONES[trouble]}>{language.say('portal.method.badge', { trouble })}</Badge>}
    </>
  )
}

export function troubleWith(language: Language, method: Method | undefined): string | null {
  return method?.trouble
    ? language.say('portal.method.trouble', {
        method: nameOf(language, method),
        trouble: method.trouble,
        expiry: printedExpiry(method),
      })
    : null
}

const WARNINGS_SHOWN = 3

export async function methodWarnings(visit: Visit) {
  const { language } = visit
  const methods = await endangered(visit.engine, await walletOf(visit))
  return methods.slice(0, WARNINGS_SHOWN).map((method) => (
    <Message tone="warn">
      {troubleWith(language, method)} <a href={visit.url('/payment-methods')}>{language.say('portal.method.update')}</a>
    </Message>
  ))
}

/** Tells buttons apart where there is more than one gateway to choose from. */
export const through = (connector: string, among: string[]) => (among.length > 1 ? label(connector) : null)

export function AddButtons({ visit }: { visit: Visit }) {
  const { language } = visit
  const hosts = hostingConnectors(visit.engine)
  return (
    <>
      {hosts.map((connector, index) => (
        <Action visit={visit} path="/add-payment-method" id={connector} look={index === 0 ? 'primary' : 'plain'}>
          {language.say('portal.method.add', { gateway: through(connector, hosts) })}
        </Action>
      ))}
    </>
  )
}
