import { DuecycleError } from '../../../errors.js'
import { describeReport } from '../../../files/bank-import/describe.js'
import { importStatementBytes } from '../../../files/bank-import/import.js'
import { statusOf } from '../../problems.js'
import { STATEMENT_UPLOAD } from '../../requests.js'
import { Card, Message, PageHeader } from '../../ui/components.js'
import { Button, Field, Form, LinkButton } from '../../ui/forms.js'
import { Answers, type Question, Questions } from '../../ui/questions.js'
import { csrfToken, type FormValues, readUpload } from '../../ui/security.js'
import { redirect } from '../frame.js'
import type { View, Visit } from '../visit.js'

const FROM_FILE = ['', 'As the file shows'] as const

const MODE: Question = {
  name: 'mode',
  label: 'What to do',
  choices: [
    ['book', 'Book the transfers'],
    ['check', 'Only check the file'],
  ],
}

/** Labelled as the command's flags are, since the readers' refusals name those. */
const OPTIONS: Question[] = [
  { name: 'currency', label: 'Currency (--currency)', hint: 'If the file does not name it.' },
  { name: 'account', label: 'Your account (--account)', hint: 'Its IBAN, if the file does not name it.' },
  {
    name: 'encoding',
    label: 'Encoding (--encoding)',
    choices: [FROM_FILE, ['windows-1252', 'Windows-1252'], ['utf-16le', 'UTF-16']],
  },
  { name: 'decimal', label: 'Decimal mark (--decimal)', choices: [FROM_FILE, [',', 'Comma'], ['.', 'Point']] },
  {
    name: 'dateOrder',
    label: 'Dates (--date-order)',
    choices: [FROM_FILE, ['dmy', 'Day first'], ['mdy', 'Month first']],
  },
  { name: 'map', label: 'Columns (--map)', hint: "The file's own headings, such as date=Booked, text=Message" },
]

function formPage({ root, token }: Visit, answers: FormValues, message?: { text: string; status: number }): View {
  const title = 'Import a statement'
  const hint = `CAMT.053 or .054, MT940, OFX or CSV, of up to ${STATEMENT_UPLOAD.megabytes} MB.`
  const body = (
    <>
      <PageHeader
        title={title}
        about="A line that was imported before is not booked again, so statements may overlap."
      />
      {message && (
        <Message tone={message.status === 200 ? 'info' : 'bad'}>
          {message.text.split('\n').map((line) => (
            <div>{line}</div>
          ))}
        </Message>
      )}
      <Card>
        <Form action={`${root}/bank/import`} csrf={csrfToken(token)} hasFile>
          <Field type="file" name="file" label="Statement" hint={hint} required />
          <Questions of={[MODE]} answers={{}} />
          <details
            class="field"
            open={(message && message.status !== 200) || OPTIONS.some(({ name }) => answers[name])}
          >
            <summary>How to read the file</summary>
            <Questions of={OPTIONS} answers={answers} />
          </details>
          <div class="buttons">
            <Button>Import</Button>
            <LinkButton href={`${root}/bank`}>Back</LinkButton>
          </div>
        </Form>
      </Card>
    </>
  )
  return { title, body, status: message?.status, narrow: true }
}

export const statementPage = async (visit: Visit) => formPage(visit, {})

function optionsIn(form: Answers) {
  const pairs = form.list('map').map((pair) => {
    const [, column, heading] = /^([^=]+)=(.+)$/.exec(pair) ?? []
    if (!column || !heading) throw new DuecycleError('invalid_input', 'Write each column as text=Message')
    return [column.trim(), heading.trim()]
  })
  return {
    ...{ currency: form.optional('currency'), account: form.optional('account'), encoding: form.optional('encoding') },
    ...{
      decimal: form.text<'.' | ','>('decimal') || undefined,
      dateOrder: form.text<'dmy' | 'mdy'>('dateOrder') || undefined,
    },
    ...{ map: Object.fromEntries(pairs), dryRun: form.text('mode') === 'check' },
  }
}

/** It needs no form token, since a second import books nothing. */
export async function uploadStatement(visit: Visit): Promise<View | Response> {
  const { values, file } = await readUpload(visit.context, visit.token, STATEMENT_UPLOAD.megabytes)
  try {
    if (!file?.name) throw new DuecycleError('invalid_input', 'Choose a file')
    const bytes = new Uint8Array(await file.arrayBuffer())
    const report = await importStatementBytes(visit.engine, bytes, optionsIn(new Answers(values)))
    const text = describeReport(report).join(' ')
    return report.dryRun ? formPage(visit, values, { text, status: 200 }) : redirect(visit, '/bank', 'good', text)
  } catch (error) {
    if (!(error instanceof DuecycleError)) throw error
    return formPage(visit, values, { text: error.message, status: statusOf(error) })
  }
}
