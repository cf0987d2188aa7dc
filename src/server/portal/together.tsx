import type { Child } from 'hono/jsx'
import { documentIdOf } from '../../billing/invoices/combined.js'
import { documentNumber } from '../../billing/invoices/queries.js'
import { summaryOf } from '../../billing/invoices/summary.js'
import { isComing } from '../../billing/subscriptions/locked.js'
import { groupBy } from '../../calc/groups.js'
import type { Language } from '../../language/language.js'
import { combinedToPay, payableAtOnce, type Share, unpaidShares } from '../../support/portal/debts.js'
import { Table } from '../ui/components.js'
import { termsOf } from './debts.js'
import { Action } from './layout.js'
import { through, troubleWith, walletOf } from './method-parts.js'
import { alsoTaken, CardNote, hostsTaking, owedOn, payment } from './pay-buttons.js'
import { standingOf } from './standing.js'
import type { Visit } from './visit.js'

// What is paid for several services at once: a combined invoice, and "Pay all".

const INVOICES_SHOWN = 3
const SERVICES_NAMED = 5
const ROWS_SHOWN = 10

type Shares = [Share, ...Share[]]

const grouped = (shares: Share[], keyOf: (share: Share) => string) => [...groupBy(shares, keyOf).values()] as Shares[]

/** Each combined invoice that needs its customer, once for all its services. */
export async function combinedCallouts(visit: Visit) {
  const ids = await combinedToPay(visit.engine, visit.customer.id, INVOICES_SHOWN + 1)
  const callouts = []
  for (const id of ids.slice(0, INVOICES_SHOWN)) {
    const [first, ...others] = await unpaidShares(visit.engine, id)
    if (first) callouts.push(await combinedCallout(visit, [first, ...others]))
  }
  return { callouts, hasMore: ids.length > INVOICES_SHOWN }
}

function namesOf(visit: Visit, group: Shares): Child {
  const links = group.slice(0, SERVICES_NAMED).map(({ service: { row, name } }, index) => (
    <>
      {index > 0 && ', '}
      <a href={visit.url('/service', { id: row.id })}>{name}</a>
    </>
  ))
  const count = group.length - SERVICES_NAMED
  return count > 0 ? visit.language.rich<Child>('portal.all.andMore', { first: <span>{links}</span>, count }) : links
}

async function combinedCallout(visit: Visit, shares: Shares) {
  const { language } = visit
  const badNews = ({ service }: Share) =>
    standingOf(language, service).tone === 'bad' ? standingOf(language, service).text : ''
  const gravity = (share: Share) => Number(Boolean(badNews(share))) + Number(share.service.condition === 'suspended')
  const groups = grouped(shares, badNews).sort(([a], [b]) => gravity(b) - gravity(a))
  const labels = new Set(shares.map(({ service }) => standingOf(language, service).label))
  const [worst] = groups[0] as Shares
  const { service, invoice } = worst
  const isCharged = service.row.collection === 'automatic' && !service.isBeingPaid
  const trouble = isCharged && troubleWith(language, (await walletOf(visit)).find(service.row.payment_method_id))
  return (
    <section class={`card callout ${badNews(worst) ? 'bad' : 'warn'}`}>
      <h2>
        {shares.length > 1 ? language.say('portal.all.services', { count: shares.length }) : service.name}:{' '}
        {badNews(worst)
          ? labels.size === 1
            ? [...labels][0]
            : language.say('portal.badge.overdue')
          : language.say('portal.debt.one')}
      </h2>
      {groups.map((group) => (
        <p>
          {namesOf(visit, group)}
          {badNews(group[0]) && (
            <>
              <br />
              {group.length > 1 && `${language.say('portal.all.same')} `}
              {badNews(group[0])}
            </>
          )}
        </p>
      ))}
      {trouble && <p>{trouble}</p>}
      <div class="debt">
        <div>
          <a href={visit.url('/invoice', { id: documentIdOf(invoice) })}>
            {language.say('portal.invoice.title', { number: documentNumber(invoice) })}
          </a>
          <small>{await termsOf(visit, worst)}</small>
        </div>
        {await payment(visit, shares)}
      </div>
      <CardNote language={language} of={shares} />
    </section>
  )
}

function purposeOf(language: Language, [{ service, invoice }, ...others]: Shares): string {
  if (service.row.status === 'carrier') return summaryOf(invoice.lines, language)
  const name =
    others.length > 0 ? language.say('portal.all.andMore', { first: service.name, count: others.length }) : service.name
  if (invoice.change) return language.say('portal.all.change', { name })
  const isAhead = isComing(service.row, invoice) && invoice.failures === 0
  return isAhead
    ? language.say('portal.all.from', { name, date: language.day(service.row.next_billing_at, service.row.time_zone) })
    : name
}

/** One button for each currency in which several invoices are open. */
export async function payAllCards(visit: Visit) {
  const { language } = visit
  const cards = []
  for (const { shares, hasMore } of await payableAtOnce(visit.engine, visit.customer.id)) {
    const hosts = hostsTaking(visit, shares)
    if (hosts.length === 0) continue
    const invoices = grouped(shares, ({ invoice }) => documentIdOf(invoice))
    const { currency } = (shares[0] as Share).invoice
    const describe = (parts: Shares) => (
      <>
        <a href={visit.url('/invoice', { id: documentIdOf(parts[0].invoice) })}>{documentNumber(parts[0].invoice)}</a>
        <small>{purposeOf(language, parts)}</small>
      </>
    )
    cards.push(
      <section class="card callout info">
        <h2>{language.say('portal.all.title', { count: invoices.length })}</h2>
        <Table
          name={language.say('portal.all.name', { currency })}
          rows={invoices.slice(0, ROWS_SHOWN)}
          columns={[
            { title: language.say('portal.invoices.invoice'), cell: describe },
            {
              title: language.say('portal.toPay'),
              kind: 'number',
              cell: (parts) => language.money(owedOn(parts), currency),
            },
          ]}
        />
        {invoices.length > ROWS_SHOWN && (
          <p>{language.say('portal.all.moreInvoices', { count: invoices.length - ROWS_SHOWN })}</p>
        )}
        {hasMore && <p>{language.say('portal.all.rest')}</p>}
        <div class="buttons closing">
          {await alsoTaken(visit, shares, language.say('portal.when.payAll'))}
          {hosts.map((connector, index) => (
            <Action
              visit={visit}
              path="/pay-all"
              look={index === 0 ? 'primary' : 'plain'}
              hidden={{ connector, currency }}
            >
              {language.say('portal.all.pay', {
                amount: language.money(owedOn(shares), currency),
                gateway: through(connector, hosts),
              })}
            </Action>
          ))}
        </div>
        <CardNote language={language} of={shares} />
      </section>,
    )
  }
  return cards
}
