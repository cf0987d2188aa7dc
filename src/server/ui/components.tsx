import type { Child, PropsWithChildren } from 'hono/jsx'
import { ENGLISH, type Language } from '../../language/language.js'
import { label } from './format.js'

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain'

const STATES_BY_TONE = {
  good: 'active paid settled succeeded running won sent',
  warn: 'pending paused awaiting submitted cancelling pausing shared_service no_payment_method refund_pending grace',
  bad: 'past_due failed failing redemption suspended uncollectible',
  info: 'announcing scheduled trialing open starting',
}
const TONE_OF = new Map(
  Object.entries(STATES_BY_TONE).flatMap(([tone, states]) => states.split(' ').map((state) => [state, tone as Tone])),
)

export function Badge({ tone = 'plain', children }: PropsWithChildren<{ tone?: Tone }>) {
  return <span class={`badge ${tone}`}>{children}</span>
}

/** Any of the library's statuses, in its usual colour. */
export function Status({ of }: { of: string }) {
  return <Badge tone={TONE_OF.get(of)}>{label(of)}</Badge>
}

export function Message({ tone = 'info', children }: PropsWithChildren<{ tone?: Tone }>) {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  )
}

/** The children are the page's buttons. */
export function PageHeader({ title, about, children }: PropsWithChildren<{ title: Child; about?: Child }>) {
  return (
    <div class="page-header">
      <div>
        <h1>{title}</h1>
        {about && <p class="muted">{about}</p>}
      </div>
      {children && <div class="buttons">{children}</div>}
    </div>
  )
}

export function Card({ title, aside, children }: PropsWithChildren<{ title?: Child; aside?: Child }>) {
  return (
    <section class="card">
      {title && (
        <div class="card-header">
          <h2>{title}</h2>
          {aside && <div class="buttons">{aside}</div>}
        </div>
      )}
      {children}
    </section>
  )
}

/** Names and values. Those without a value are left out. */
export function Facts({ of }: { of: Record<string, Child> }) {
  const known = Object.entries(of).filter(([, value]) => value || value === 0)
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

export function Empty({ children }: PropsWithChildren) {
  return <p class="empty">{children}</p>
}

/** The day, with the exact time on hover. */
export function Day({ at, timeZone, language = ENGLISH }: { at: string; timeZone?: string; language?: Language }) {
  return (
    <time datetime={at} title={language.moment(at, timeZone)}>
      {language.day(at, timeZone)}
    </time>
  )
}

export interface Column<Row> {
  title: string
  cell(row: Row): Child
  /** `number` aligns right. `minor` is left out on a phone. `buttons` aligns right and hides the title. */
  kind?: 'number' | 'minor' | 'buttons'
}

interface TableProps<Row> {
  /** For screen readers. Unique on its page. */
  name: string
  columns: Column<Row>[]
  rows: readonly Row[]
  empty?: string
}

export function Table<Row>({ name, columns, rows, empty = 'None yet.' }: TableProps<Row>) {
  if (rows.length === 0) return <Empty>{empty}</Empty>
  return (
    <section class="table" aria-label={name} tabindex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }) => (
              <th scope="col" class={kind && `is-${kind}`}>
                {kind === 'buttons' ? <span class="unseen">{title}</span> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {columns.map(({ cell, kind }) => (
                <td class={kind && `is-${kind}`}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  )
}
