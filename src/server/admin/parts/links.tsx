import type { PropsWithChildren } from 'hono/jsx'
import { hasRole } from '../../../access/staff/accounts.js'
import type { Names } from '../../../support/search/names.js'
import { label } from '../../ui/format.js'
import { LinkButton, type Look } from '../../ui/forms.js'
import type { Action } from '../actions/action.js'
import { pathOf, useVisit, withQuery } from '../visit.js'

/** `to` is a path within the console. */
export function Link({ to, children }: PropsWithChildren<{ to: string }>) {
  return <a href={useVisit().root + to}>{children}</a>
}

export function LinkTo({ of, id, children }: PropsWithChildren<{ of: string; id: string }>) {
  return <Link to={pathOf(of, id)}>{children ?? id}</Link>
}

export function CustomerLink({ of: { customerId }, names }: { of: { customerId: string }; names: Names }) {
  return (
    <LinkTo of="customers" id={customerId}>
      {names.customer(customerId)}
    </LinkTo>
  )
}

export function SubscriptionLink({ id, names }: { id: string; names: Names }) {
  return (
    <LinkTo of="subscriptions" id={id}>
      {names.subscription(id)}
    </LinkTo>
  )
}

export function InvoiceLink({ id, number }: { id: string; number: string }) {
  return (
    <LinkTo of="invoices" id={id}>
      <span class="whole">{number}</span>
    </LinkTo>
  )
}

/** Left out for those whose role does not allow it. */
export function ActionButton({ action, id, look = 'small' }: { action: Action; id?: string; look?: Look }) {
  const { member, root } = useVisit()
  if (!hasRole(member, action.role)) return null
  return (
    <LinkButton href={root + action.pathFor(id)} look={look}>
      {action.title}
    </LinkButton>
  )
}

const SHOWN_ACTIONS = 2

/** What can be done to a subject as it stands: the first as buttons, and the rest in a menu. */
export function Actions<Subject extends { id: string }>(props: { of: Record<string, Action<Subject>>; on: Subject }) {
  const { member } = useVisit()
  const { id } = props.on
  const actions = Object.values(props.of).filter(
    (action) => hasRole(member, action.role) && (!action.offered || action.offered(props.on)),
  )
  return (
    <>
      {actions.slice(0, SHOWN_ACTIONS).map((action, index) => (
        <ActionButton action={action} id={id} look={index === 0 && !action.dangerous ? 'primary' : 'plain'} />
      ))}
      {actions.length > SHOWN_ACTIONS && (
        <details class="menu">
          <summary class="button">More</summary>
          <div>
            {actions.slice(SHOWN_ACTIONS).map((action) => (
              <Link to={action.pathFor(id)}>{action.title}</Link>
            ))}
          </div>
        </details>
      )}
    </>
  )
}

/** The present page, with other parameters. */
export function useVariant(): (changes: Record<string, string | null>) => string {
  const { context, query } = useVisit()
  return (changes) => withQuery(new URL(context.req.url).pathname, { ...query, cursor: null, ...changes })
}

interface TabsProps {
  /** The parameter that they set. */
  name: string
  label: string
  tabs: (readonly [value: string, title: string])[]
  chosen: string | undefined
}

export function Tabs({ name, label, tabs, chosen = tabs[0]?.[0] }: TabsProps) {
  const variant = useVariant()
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(([value, title]) => (
        <a href={variant({ [name]: value })} aria-current={value === chosen ? 'true' : undefined}>
          {title}
        </a>
      ))}
    </nav>
  )
}

export function StatusTabs({ of }: { of: string[] }) {
  const tabs = ['', ...of].map((status) => [status, label(status || 'all')] as const)
  return <Tabs name="status" label="Status" tabs={tabs} chosen={useVisit().query.status} />
}

export function Pager({ next }: { next: string | null }) {
  const variant = useVariant()
  const isLater = Boolean(useVisit().query.cursor)
  if (!isLater && !next) return null
  return (
    <div class="buttons pager">
      {isLater && <LinkButton href={variant({})}>First page</LinkButton>}
      {next && <LinkButton href={variant({ cursor: next })}>Next page</LinkButton>}
    </div>
  )
}
