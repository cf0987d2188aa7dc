import type { Preview } from '../../../support/staff/preview.js'
import { Facts } from '../../ui/components.js'
import { day } from '../../ui/format.js'
import type { Question } from '../../ui/questions.js'
import type { FormValues } from '../../ui/security.js'
import { Lines } from '../parts/lines.js'

export function Given({ to: questions, answers }: { to: Question[]; answers: FormValues }) {
  const given = questions
    .filter(({ row }) => !row)
    .map(({ name, label, type, choices }) => {
      const answer = answers[name]
      if (answer && type === 'date') return [label, Date.parse(answer) ? day(answer) : answer]
      return [label, answer && (choices?.find(([value]) => value === answer)?.[1] ?? answer)]
    })
  return given.some(([, answer]) => answer) ? <Facts of={Object.fromEntries(given)} /> : null
}

export function Consequences({ of, foreseen, unchanged }: { of: Preview; foreseen: string[]; unchanged: string }) {
  if (of.isIdle) return <Sentences title="If you confirm" of={[`${unchanged}.`]} />
  const now = [...of.effects, ...foreseen]
  const invoices = (title: string, list: Preview['invoices']) =>
    list.map((invoice) => (
      <div class="stack">
        <h2>{title}</h2>
        <Lines of={invoice} timeZone={of.timeZone} />
      </div>
    ))
  return (
    <>
      {invoices('A new invoice', of.invoices)}
      {now.length === 0 && of.afterwards.length > 0 ? (
        <Sentences title="If you confirm" of={of.afterwards} />
      ) : (
        <>
          <Sentences title="If you confirm" of={now.length > 0 ? now : ['No money moves.']} />
          <Sentences title="Afterwards" of={of.afterwards} />
        </>
      )}
      {invoices('The last invoice, as things stand', of.lastInvoices)}
    </>
  )
}

function Sentences({ title, of }: { title: string; of: string[] }) {
  if (of.length === 0) return null
  return (
    <>
      <h2>{title}</h2>
      <ul class="effects">
        {of.map((sentence) => (
          <li>{sentence}</li>
        ))}
      </ul>
    </>
  )
}
