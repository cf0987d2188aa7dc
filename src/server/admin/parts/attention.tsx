import { hasRole } from '../../../access/staff/accounts.js'
import { inOwnScript } from '../../../billing/subscriptions/service-name.js'
import type { AtStake, Particular } from '../../../health/attention/at-stake.js'
import { readAtStake } from '../../../health/attention/at-stake.js'
import type { AttentionItem } from '../../../health/attention/list.js'
import { type Names, namesIn } from '../../../support/search/names.js'
import { sentence } from '../../../support/timeline/wording.js'
import { Card } from '../../ui/components.js'
import { moment, money, relative } from '../../ui/format.js'
import type { Action } from '../actions/action.js'
import { useVisit, type Visit } from '../visit.js'
import { guideTo } from './guides.js'
import { ActionButton, CustomerLink, InvoiceLink, Link, LinkTo, SubscriptionLink } from './links.js'

interface Entries {
  items: AttentionItem[]
  names: Names
  atStake: AtStake
}

export async function readEntries({ engine }: Visit, items: AttentionItem[]): Promise<Entries> {
  const [names, atStake] = await Promise.all([namesIn(engine, items), readAtStake(engine, items)])
  return { items, names, atStake }
}

/** `isOwn`: all are about the page's own customer. */
export function AttentionList({ of: { items, ...context }, isOwn = false }: { of: Entries; isOwn?: boolean }) {
  return (
    <ul class="attention">
      {items.map((item) => (
        <Entry item={item} isOwn={isOwn} {...context} />
      ))}
    </ul>
  )
}

export function AttentionCard({ of }: { of: Entries }) {
  if (of.items.length === 0) return null
  return (
    <Card title="Needs attention">
      <AttentionList of={of} isOwn />
    </Card>
  )
}

function Entry({ item, names, atStake, isOwn }: { item: AttentionItem; isOwn: boolean } & Omit<Entries, 'items'>) {
  const { customerId, subscriptionId, objectId, since } = item
  const guide = guideTo(item.kind)
  const { amount, currency, invoice, paymentId, particulars } = atStake(item)
  const ids = { objectId, paymentId, subscriptionId, customerId }
  const ways: { action: Action; id?: string }[] = Object.entries(ids).flatMap(([which, id]) =>
    id ? (guide[which as keyof typeof ids] ?? []).map((action) => ({ action, id })) : [],
  )
  ways.push(...(guide.general ?? []).map((action) => ({ action })))
  return (
    <li>
      <div>
        <strong>{amount && currency ? `${guide.title}: ${money(amount, currency)}` : guide.title}</strong>
        <p>{sentence(objectId ? item.cause.replace(objectId, () => inOwnScript(objectId)) : item.cause)}</p>
        <Particulars of={particulars} />
        <p class="muted">
          {sentence(guide.advice ?? item.action)} {guide.who && sentence(guide.who)}{' '}
          <Withheld actions={ways.map((way) => way.action)} />
        </p>
        <small class="origin">
          <time datetime={since} title={moment(since)}>
            {relative(since, useVisit().installation.now)}
          </time>
          {!isOwn && customerId && <CustomerLink of={{ customerId }} names={names} />}
          {subscriptionId && <SubscriptionLink id={subscriptionId} names={names} />}
          {invoice && <InvoiceLink {...invoice} />}
          {guide.object && objectId && (
            <LinkTo of={guide.object[0]} id={objectId}>
              {guide.object[1]}
            </LinkTo>
          )}
          {guide.page && <Link to={guide.page[0]}>{guide.page[1]}</Link>}
        </small>
      </div>
      <div class="buttons">
        {ways.map((way) => (
          <ActionButton {...way} />
        ))}
      </div>
    </li>
  )
}

function Particulars({ of }: { of: [name: string, value: Particular][] }) {
  if (of.length === 0) return null
  const shown = (value: Particular) => {
    if (typeof value === 'string') return <code>{value}</code>
    return 'at' in value ? moment(value.at) : money(value.amount, value.currency)
  }
  return (
    <dl class="particulars">
      {of.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{shown(value)}</dd>
        </div>
      ))}
    </dl>
  )
}

/** Says who can press the buttons that this member of staff does not get. */
function Withheld({ actions }: { actions: Action[] }) {
  const { member } = useVisit()
  const withheld = actions.filter(({ role }) => !hasRole(member, role))
  if (withheld.length === 0) return null
  const who = withheld.some(({ role }) => role === 'support') ? 'Support staff or an admin' : 'An admin'
  return <>{`${who} can do this here: ${withheld.map(({ title }) => title).join(', ')}.`}</>
}
