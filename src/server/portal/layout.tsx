import type { Child, PropsWithChildren } from 'hono/jsx'
import type { Language } from '../../language/language.js'
import type { Listing } from '../../support/portal/paging.js'
import { Badge, Message } from '../ui/components.js'
import type { Flash } from '../ui/flash.js'
import { Button, Form, LinkButton, type Look } from '../ui/forms.js'
import { Document } from '../ui/layout.js'
import type { FormValues } from '../ui/security.js'
import type { Frame, Screen, Visit } from './visit.js'

const TABS = [
  ['overview', ''],
  ['invoices', '/invoices'],
  ['methods', '/payment-methods'],
  ['details', '/details'],
] as const

/** Without a visit, it is a page for somebody who has no valid link. */
export function Page(props: { frame: Frame; visit?: Visit; screen: Screen; flash: Flash | null }) {
  const { frame, visit, screen, flash } = props
  const { language } = frame
  const { name = language.say('portal.billing'), email } = frame.seller
  return (
    <Document title={`${screen.title} · ${name}`} root={frame.root} stylesheet="portal.css" language={language}>
      <header class="top">
        <div>
          <span class="brand">
            {frame.logoUrl ? <img src={frame.logoUrl} alt={name} /> : name}{' '}
            {frame.sandbox && <Badge tone="warn">{language.say('portal.sandbox')}</Badge>}
          </span>
          {visit && (
            <nav aria-label={language.say('portal.account')}>
              {TABS.map(([tab, path]) => (
                <a href={visit.url(path)} aria-current={tab === screen.tab ? 'page' : undefined}>
                  {language.say(`portal.tab.${tab}`)}
                </a>
              ))}
            </nav>
          )}
        </div>
      </header>
      <main id="main" class={visit ? 'medium' : 'narrow'}>
        {visit?.exitUrl && (
          <p class="exit">
            <a href={visit.exitUrl} rel="noreferrer">
              <span aria-hidden="true">←</span> {language.say('portal.exit', { host: new URL(visit.exitUrl).host })}
            </a>
          </p>
        )}
        {flash && <Message tone={flash.tone}>{flash.text}</Message>}
        {screen.content}
      </main>
      {email && (
        <footer class="bottom">
          <Contact email={email} language={language} />
        </footer>
      )}
    </Document>
  )
}

/** Where to send questions. An address may hold `?`, `#` or `%`, which mean something else in a link. */
export function Contact({ email, language }: { email: string; language: Language }) {
  const href = `mailto:${email.split('@').map(encodeURIComponent).join('@')}`
  return <>{language.rich<Child>('portal.questions', { email: <a href={href}>{email}</a> })}</>
}

/** For `<b>` in a message. */
export const b = (words: Child[]) => <strong>{words}</strong>

interface ActionProps {
  visit: Visit
  path: string
  id?: string
  look?: Look
  hidden?: FormValues
}

/** A button that posts. */
export function Action({ visit, path, id, look = 'plain', hidden, children }: PropsWithChildren<ActionProps>) {
  return (
    <Form action={visit.url(path, id === undefined ? {} : { id })} csrf={visit.csrf} hidden={hidden}>
      <Button look={look}>{children}</Button>
    </Form>
  )
}

/** `list` is the name under which the address holds this list's page. */
export function Pager({ visit, path, list, of }: { visit: Visit; path: string; list: string; of: Listing<unknown> }) {
  const { language } = visit
  if (of.page === 1 && !of.hasMore) return null
  const href = (page: number) => visit.url(path, { ...visit.query, [list]: String(page) })
  return (
    <nav class="pager" aria-label={language.say('portal.pager.name', { list })}>
      <span class="muted">{language.say('portal.pager.page', { page: of.page })}</span>
      {of.page > 1 && <LinkButton href={href(of.page - 1)}>{language.say('portal.pager.previous')}</LinkButton>}
      {of.hasMore && <LinkButton href={href(of.page + 1)}>{language.say('portal.pager.next')}</LinkButton>}
    </nav>
  )
}
