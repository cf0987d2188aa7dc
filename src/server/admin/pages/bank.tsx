import type { PropsWithChildren } from 'hono/jsx'
import { hasRole } from '../../../access/staff/accounts.js'
import { newToken } from '../../../access/tokens.js'
import type { BankTransaction } from '../../../billing/bank/queries.js'
import { WHY_WAITING } from '../../../health/attention/bank.js'
import { type Names, namesIn } from '../../../support/search/names.js'
import { HOW_MATCHED } from '../../../support/timeline/bank-events.js'
import { sentence } from '../../../support/timeline/wording.js'
import { Card, Empty, Facts, PageHeader, Status } from '../../ui/components.js'
import { day, moment, money } from '../../ui/format.js'
import { Button, Form, LinkButton } from '../../ui/forms.js'
import { csrfToken, type FormValues } from '../../ui/security.js'
import type { Action } from '../actions/action.js'
import { inWords, keyOf, onBankLine, type Suggestion, titleOfLine } from '../actions/bank.js'
import { ActionButton, CustomerLink, LinkTo, Tabs } from '../parts/links.js'
import { pageOf } from '../parts/tables.js'
import { useVisit, type View, type Visit } from '../visit.js'
import { listing } from './listing.js'

const TABS = [
  ['unmatched', 'Waiting'],
  ['matched', 'Matched'],
  ['ignored', 'Ignored'],
] as const

const WHY_IGNORED: Record<string, string> = {
  debit: 'Debits book nothing',
  payout: "It is a gateway's payout",
  returned: 'The bank took the transfer back',
  staff: 'It was set aside by hand',
}

const GROUNDS = {
  recorded_by_hand: 'Recorded by hand',
  invoice_number: 'The text names an invoice of theirs',
  account: 'This account has paid for them before',
  name: 'The name fits',
  amount: 'Only the amount fits',
}

function whyOf({ status, cause }: BankTransaction): string {
  const words: Record<string, string> = { matched: HOW_MATCHED, unmatched: WHY_WAITING, ignored: WHY_IGNORED }[status]
  return sentence(words[cause] ?? cause)
}

const namesFor = ({ engine }: Visit, lines: BankTransaction[]) =>
  namesIn(engine, [...lines, ...lines.flatMap((line) => line.suggestions)])

export async function bankPage(visit: Visit): Promise<View> {
  const { billing, member, query, root } = visit
  const status = (query.status ?? 'unmatched') as BankTransaction['status']
  const { data, nextCursor } = await billing.bankTransactions.list({ ...pageOf(visit), status })
  const empty = status === 'unmatched' ? 'Nothing waits. Import a statement to book new transfers.' : 'None yet.'
  return listing({
    title: 'Bank',
    about: 'The lines of your statements. A customer who is suggested for one is not terminated while it waits.',
    button: hasRole(member, 'support') && (
      <LinkButton href={`${root}/bank/import`} look="primary">
        Import a statement
      </LinkButton>
    ),
    filters: <Tabs name="status" label="Status" tabs={[...TABS]} chosen={query.status} />,
    table: data.length > 0 ? <Lines of={data} names={await namesFor(visit, data)} /> : <Empty>{empty}</Empty>,
    next: nextCursor,
  })
}

export async function bankLinePage(visit: Visit, id: string): Promise<View> {
  const { bankTransactions } = visit.billing
  const line = await bankTransactions.get(id)
  const related = line.relatedId ? [await bankTransactions.get(line.relatedId)] : []
  const names = await namesFor(visit, [line, ...related])
  const facts = {
    Status: <Status of={line.status} />,
    'Your account': line.account,
    'Value date': line.valueOn && day(line.valueOn),
    "Bank's id": line.bankId && <code>{line.bankId}</code>,
    "Payer's id": line.endToEndId && <code>{line.endToEndId}</code>,
    Imported: moment(line.importedAt),
  }
  const body = (
    <>
      <PageHeader title="Bank transaction" />
      <Card>
        <Lines of={[line]} names={names} />
      </Card>
      {related.length > 0 && (
        <Card title={line.amount < 0 ? 'The transfer that it takes back' : 'The earlier line'}>
          <Lines of={related} names={names} />
        </Card>
      )}
      <Card title="Details">
        <Facts of={facts} />
      </Card>
    </>
  )
  return { title: titleOfLine(line), body }
}

function Lines({ of, names }: { of: BankTransaction[]; names: Names }) {
  return (
    <ul class="attention">
      {of.map((line) => (
        <Line line={line} names={names} />
      ))}
    </ul>
  )
}

/** A click books the whole line, which would leave the other customers' money on this one's account. */
const isShare = (line: BankTransaction, it: Suggestion): it is Suggestion & { invoiceId: string } =>
  line.cause === 'several_customers' && !it.paymentId && !!it.invoiceId && (it.amount ?? 0) < line.amount

function Line({ line, names }: { line: BankTransaction; names: Names }) {
  const { id, customerId, paymentId, relatedId } = line
  const { accept, assign, confirmReturn, ignore } = onBankLine
  return (
    <li>
      <div>
        <strong>
          <LinkTo of="bank" id={id}>
            {titleOfLine(line)}
          </LinkTo>
        </strong>
        <p>{[line.reference, line.text].filter(Boolean).join(' · ')}</p>
        <p class="muted">{whyOf(line)}</p>
        <small class="origin">
          <time datetime={line.bookedOn}>{day(line.bookedOn)}</time>
          {line.counterpartyAccount && <span>{line.counterpartyAccount}</span>}
          {customerId && <CustomerLink of={{ customerId }} names={names} />}
          {paymentId && (
            <LinkTo of="payments" id={paymentId}>
              Payment
            </LinkTo>
          )}
          {relatedId && (
            <LinkTo of="bank" id={relatedId}>
              The earlier line
            </LinkTo>
          )}
        </small>
        {line.suggestions.map((it) => (
          <div class="suggestion">
            {isShare(line, it) ? (
              <LinkTo of="invoices" id={it.invoiceId}>
                {it.invoiceNumber}
              </LinkTo>
            ) : (
              <OneClick action={accept} id={id} values={{ suggestion: keyOf(it) }}>
                {inWords(it, names.customer(it.customerId))}
              </OneClick>
            )}
            <small class="origin">
              <span>{GROUNDS[it.grounds]}</span>
              {it.amount !== null && it.currency && (
                <span>{money(it.amount, it.currency) + (it.paymentId ? '' : ' due')}</span>
              )}
              {it.paymentId ? (
                <LinkTo of="payments" id={it.paymentId}>
                  Payment
                </LinkTo>
              ) : (
                <CustomerLink of={it} names={names} />
              )}
            </small>
          </div>
        ))}
      </div>
      <div class="buttons">
        {[assign, confirmReturn].map((action) => action.offered?.(line) && <ActionButton action={action} id={id} />)}
        {ignore.offered?.(line) && (
          <OneClick action={ignore} id={id}>
            Ignore
          </OneClick>
        )}
      </div>
    </li>
  )
}

/** Sends an action's form at once. Left out for those whose role does not allow it. */
function OneClick({
  action,
  id,
  values,
  children,
}: PropsWithChildren<{ action: Action; id: string; values?: FormValues }>) {
  const { member, root, token, installation } = useVisit()
  if (!hasRole(member, action.role)) return null
  const hidden = { ...values, once: newToken(), at: installation.now }
  return (
    <Form action={root + action.pathFor(id)} csrf={csrfToken(token)} hidden={hidden}>
      <Button look="small">{children}</Button>
    </Form>
  )
}
