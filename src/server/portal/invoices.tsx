import type { Child } from 'hono/jsx'
import { getInvoiceDocument, type Invoice, invoiceView } from '../../billing/invoices/queries.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import { linesByService, type ServiceLines } from '../../documents/services.js'
import type { Language } from '../../language/language.js'
import { unpaidShares } from '../../support/portal/debts.js'
import { type Dated, listCreditNotesOf, listInvoicesOf } from '../../support/portal/documents.js'
import { getService } from '../../support/portal/services.js'
import { type InvoiceWithRefunds, withRefunds } from '../../support/search/settlements.js'
import { Badge, Card, Day, PageHeader, Table, type Tone } from '../ui/components.js'
import { LinkButton } from '../ui/forms.js'
import { withdrawal } from './debts.js'
import { xmlLinks } from './e-invoices.js'
import { Pager } from './layout.js'
import { balanceStep, Lines } from './lines.js'
import { CardNote, owedOn, payment } from './pay-buttons.js'
import { payAllCards } from './together.js'
import { type Screen, sliceOf, type Visit } from './visit.js'

const TONES: Record<Invoice['status'], Tone> = { open: 'warn', paid: 'good', void: 'plain', uncollectible: 'warn' }

function State({ of: { status, refunded, total }, language }: { of: InvoiceWithRefunds; language: Language }) {
  if (status === 'paid' && refunded > 0)
    return (
      <Badge>
        {refunded < total ? language.say('portal.status.partlyRefunded') : language.say('portal.status.refunded')}
      </Badge>
    )
  return <Badge tone={TONES[status]}>{language.say(`portal.status.${status}`)}</Badge>
}

function purposeOf(language: Language, { lines, parts }: Dated<InvoiceWithRefunds>): string {
  const first = lines.find(({ amount }) => amount >= 0)?.description ?? ''
  return parts.length > 1 ? language.say('portal.invoices.andMore', { first, count: parts.length - 1 }) : first
}

export function InvoiceTable({ visit, invoices }: { visit: Visit; invoices: Dated<InvoiceWithRefunds>[] }) {
  const { language } = visit
  return (
    <Table
      name={language.say('portal.invoices.name')}
      rows={invoices}
      empty={language.say('portal.none')}
      columns={[
        {
          title: language.say('portal.invoices.invoice'),
          cell: ({ id, number, issuedAt, timeZone }) => (
            <>
              <a href={visit.url('/invoice', { id })}>{number}</a>
              <small>{language.day(issuedAt, timeZone)}</small>
            </>
          ),
        },
        { title: language.say('portal.invoices.for'), kind: 'minor', cell: (invoice) => purposeOf(language, invoice) },
        { title: language.say('portal.state'), cell: (invoice) => <State language={language} of={invoice} /> },
        {
          title: language.say('portal.total'),
          kind: 'number',
          cell: ({ total, currency }) => language.money(total, currency),
        },
        {
          title: language.say('portal.invoices.download'),
          kind: 'buttons',
          cell: (invoice) => <Pdf visit={visit} path="/invoice.pdf" of={invoice} />,
        },
      ]}
    />
  )
}

function Pdf({ visit, path, of }: { visit: Visit; path: string; of: { id: string; number: string } }) {
  const { language } = visit
  return (
    <a href={visit.url(path, { id: of.id })} aria-label={language.say('portal.invoices.pdfOf', { number: of.number })}>
      PDF
    </a>
  )
}

export async function invoiceList(visit: Visit): Promise<Screen> {
  const { engine, customer, language } = visit
  const invoices = await listInvoicesOf(engine, { customerId: customer.id }, sliceOf(visit, 'invoices'))
  const notes = await listCreditNotesOf(engine, customer.id, sliceOf(visit, 'notes'))
  const xmlOf = new Map<string, Awaited<ReturnType<typeof xmlLinks>>>()
  for (const { id } of notes.items) xmlOf.set(id, await xmlLinks(visit, 'credit_note', id))
  const content = (
    <>
      <PageHeader title={language.say('portal.tab.invoices')} />
      {await payAllCards(visit)}
      <Card>
        <InvoiceTable visit={visit} invoices={invoices.items} />
        <Pager visit={visit} path="/invoices" list="invoices" of={invoices} />
      </Card>
      {(notes.items.length > 0 || notes.page > 1) && (
        <Card title={language.say('portal.invoices.notes')}>
          <Table
            name={language.say('portal.invoices.yourNotes')}
            rows={notes.items}
            empty={language.say('portal.none')}
            columns={[
              {
                title: language.say('portal.invoices.note'),
                cell: ({ number, invoiceId, invoiceNumber }) => (
                  <>
                    {number}
                    <small>
                      {language.rich<Child>('portal.invoices.noteFor', {
                        invoice: <a href={visit.url('/invoice', { id: invoiceId })}>{invoiceNumber}</a>,
                      })}
                    </small>
                  </>
                ),
              },
              {
                title: language.say('portal.invoices.date'),
                cell: ({ issuedAt, timeZone }) => <Day language={language} at={issuedAt} timeZone={timeZone} />,
              },
              {
                title: language.say('portal.total'),
                kind: 'number',
                cell: ({ total, currency }) => language.money(total, currency),
              },
              {
                title: language.say('portal.invoices.download'),
                kind: 'buttons',
                cell: (note) => (
                  <>
                    <Pdf visit={visit} path="/credit-note.pdf" of={note} />
                    {xmlOf.get(note.id) && <small>{xmlOf.get(note.id)}</small>}
                  </>
                ),
              },
            ]}
          />
          <Pager visit={visit} path="/invoices" list="notes" of={notes} />
        </Card>
      )}
    </>
  )
  return { title: language.say('portal.tab.invoices'), tab: 'invoices', content }
}

/** With the service's own state, where that is not the whole invoice's. */
function ServiceHeading({
  visit,
  of: { subscriptionId, name, part },
  on,
}: {
  visit: Visit
  of: ServiceLines
  on: Invoice
}) {
  const { language } = visit
  const state = part?.status ?? on.status
  const [tone, label] = [TONES[state], language.say(`portal.status.${part?.status === 'paid' ? 'settled' : state}`)]
  return (
    <>
      <a href={visit.url('/service', { id: subscriptionId })}>{name}</a>{' '}
      {on.parts.some(({ status }) => status !== on.status) && <Badge tone={tone}>{label}</Badge>}
    </>
  )
}

export async function invoicePage(visit: Visit, row: InvoiceRow): Promise<Screen> {
  const { engine, language } = visit
  const document = await getInvoiceDocument(engine.db.sql, row.id)
  const [invoice] = (await withRefunds(engine, [invoiceView(document)])) as [InvoiceWithRefunds]
  const unpaid = await unpaidShares(engine, row.id)
  const services = await linesByService(engine.db.sql, document)
  const groups = services.map((group) => ({
    ...group,
    heading: <ServiceHeading visit={visit} of={group} on={invoice} />,
  }))
  const { id, number, total, creditApplied, amountPaid, amountDue, status } = invoice
  const service = await getService(visit.engine, invoice.subscriptionId)
  const timeZone = service.row.time_zone
  const deductions = {
    ...balanceStep(language, creditApplied, total),
    [language.say('portal.invoices.notes')]: total - creditApplied - amountPaid - amountDue,
    [language.say('portal.invoice.paid')]: amountPaid,
  }
  const settlement = status !== 'void' && {
    deductions,
    due: [language.say('portal.invoice.due'), amountDue] as [string, number],
  }
  // The XML of a void invoice would still ask for its money.
  const xml = status !== 'void' && (await xmlLinks(visit, 'invoice', id))
  const content = (
    <>
      <PageHeader
        title={
          <>
            {language.say('portal.invoice.title', { number })} <State language={language} of={invoice} />
          </>
        }
        about={
          <>
            {groups.length > 0 && `${language.say('portal.invoice.forServices', { count: groups.length })} `}
            {groups.length === 0 && service.row.status !== 'carrier' && (
              <>
                {language.rich<Child>('portal.invoice.forService', {
                  service: <a href={visit.url('/service', { id: service.row.id })}>{service.name}</a>,
                })}{' '}
              </>
            )}
            {language.say('portal.invoice.issued', {
              date: language.day(invoice.issuedAt, timeZone),
              due:
                status === 'open' && service.row.collection === 'invoice'
                  ? language.day(invoice.dueAt, timeZone)
                  : null,
            })}
          </>
        }
      >
        <LinkButton href={visit.url('/invoice.pdf', { id })}>{language.say('portal.invoice.pdf')}</LinkButton>
      </PageHeader>
      <Card>
        <Lines language={language} of={invoice} timeZone={timeZone} groups={groups} {...settlement} />
        {unpaid.length > 0 && <div class="buttons closing">{await payment(visit, unpaid)}</div>}
        {status === 'open' && <CardNote language={language} of={unpaid} />}
        {status === 'open' && owedOn(unpaid) < amountDue && (
          <p>
            {language.say('portal.invoice.rest', {
              amount: language.money(amountDue - owedOn(unpaid), invoice.currency),
            })}
          </p>
        )}
        {await withdrawal(visit, service, row)}
        {invoice.refunded > 0 && (
          <p>
            {language.say('portal.invoice.refunded', { amount: language.money(invoice.refunded, invoice.currency) })}
          </p>
        )}
        {xml && (
          <p class="muted">
            {language.say('portal.invoice.xml')} {xml}
          </p>
        )}
      </Card>
    </>
  )
  return { title: language.say('portal.invoice.title', { number }), content }
}
