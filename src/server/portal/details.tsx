import { getRow } from '../../billing/input/get-row.js'
import { getTreatment } from '../../billing/vat/queries.js'
import { countryCode } from '../../calc/places.js'
import type { CustomerRow } from '../../db/rows/catalog.js'
import { DuecycleError } from '../../errors.js'
import { Refusal } from '../../language/refusal.js'
import { hasFixedTaxDetails, mayEdit, updateDetails } from '../../support/portal/details.js'
import { checkedBy } from '../../support/staff/checks.js'
import { statusOf } from '../problems.js'
import { Card, Facts, Message, PageHeader } from '../ui/components.js'
import { ChangedMeanwhile, editedIn, editsOf, formerValues, refuseOvertaken } from '../ui/edits.js'
import { Button, Field, Form, Select } from '../ui/forms.js'
import { shownValue } from '../ui/questions.js'
import type { FormValues } from '../ui/security.js'
import { countryChoices } from './countries.js'
import { overtakenText, problemText } from './form-problems.js'
import { languageChoices } from './languages.js'
import { MESSAGES } from './messages.js'
import type { Answer, Screen, Visit } from './visit.js'

function fieldsOf({ language, engine }: Visit, { name, tax_id, address, billing_emails, locale }: CustomerRow) {
  const country = countryCode(address?.country ?? '') ?? address?.country
  return [
    {
      name: 'name',
      label: language.say('portal.details.name'),
      value: name,
      autocomplete: 'organization',
      isWide: true,
    },
    {
      name: 'line1',
      label: language.say('portal.details.line1'),
      value: address?.line1,
      autocomplete: 'address-line1',
      isWide: true,
    },
    {
      name: 'line2',
      label: language.say('portal.details.line2'),
      value: address?.line2,
      autocomplete: 'address-line2',
      isWide: true,
    },
    { name: 'city', label: language.say('portal.details.city'), value: address?.city, autocomplete: 'address-level2' },
    {
      name: 'postalCode',
      label: language.say('portal.details.postalCode'),
      value: address?.postalCode,
      autocomplete: 'postal-code',
    },
    {
      name: 'region',
      label: language.say('portal.details.region'),
      value: address?.region,
      autocomplete: 'address-level1',
      goesWith: ['country'],
    },
    {
      name: 'country',
      label: language.say('portal.details.country'),
      value: country,
      choices: countryChoices(language, country),
      goesWith: ['region'],
    },
    { name: 'taxId', label: language.say('portal.details.taxId'), value: tax_id, autocomplete: 'off' },
    {
      name: 'locale',
      label: language.say('portal.details.language'),
      value: locale,
      choices: languageChoices(engine.policy.languages, language, locale),
    },
    {
      name: 'billingEmails',
      label: language.say('portal.details.copies'),
      value: billing_emails?.join(', '),
      autocomplete: 'off',
      hint: language.say('portal.details.copiesHint'),
    },
  ]
}

const editableOf = (visit: Visit, customer: CustomerRow) =>
  fieldsOf(visit, customer).filter(({ name }) => mayEdit(customer, name))

async function idHintOf({ engine, customer, language }: Visit): Promise<string | undefined> {
  if (!engine.policy.vat || hasFixedTaxDetails(customer)) return undefined
  const { idStatus } = await getTreatment(engine, customer.id)
  return idStatus === 'not_needed' ? undefined : language.say(`vat.id.${idStatus}`)
}

export async function detailsPage(
  visit: Visit,
  problem?: { text: string; status: number; typed: FormValues },
): Promise<Screen> {
  const { customer, language } = visit
  const typed = problem?.typed ?? {}
  const idHint = await idHintOf(visit)
  const fields = editableOf(visit, customer).map((field) =>
    field.name === 'taxId' ? { ...field, hint: idHint } : field,
  )
  const placeOf = ({ isWide, hint }: (typeof fields)[number]) => (hint ? 'below' : isWide ? 'above' : 'grid')
  const inputs = (place: ReturnType<typeof placeOf>) =>
    fields
      .filter((field) => placeOf(field) === place)
      .map((field) => {
        const { name, label, choices, autocomplete, hint } = field
        const common = { name, label, value: typed[name] ?? shownValue(field) }
        return choices ? (
          <Select {...common} choices={choices} />
        ) : (
          <Field {...common} autocomplete={autocomplete} hint={hint} maxlength={500} />
        )
      })
  const fixed = fieldsOf(visit, customer)
    .filter(({ name }) => !mayEdit(customer, name))
    .map(({ label, value, choices }) => [label, value && (choices?.find(([code]) => code === value)?.[1] ?? value)])
  const tax =
    hasFixedTaxDetails(customer) &&
    (customer.tax_status === 'exempt'
      ? language.say('portal.details.exempt')
      : language.say('portal.details.reverseCharge'))
  const content = (
    <>
      {problem && <Message tone="bad">{problem.text}</Message>}
      <PageHeader title={language.say('portal.tab.details')} about={language.say('portal.details.about')} />
      <Card>
        <Form action={visit.url('/details')} csrf={visit.csrf} hidden={formerValues(fields, typed)}>
          {inputs('above')}
          <div class="grid">{inputs('grid')}</div>
          {inputs('below')}
          <Button>{language.say('portal.details.save')}</Button>
        </Form>
      </Card>
      <Card title={language.say('portal.details.fixed')}>
        <Facts
          of={{
            [language.say('portal.details.email')]: customer.email,
            ...Object.fromEntries(fixed),
            [language.say('portal.tax')]: tax,
          }}
        />
      </Card>
    </>
  )
  return { title: language.say('portal.tab.details'), tab: 'details', content, status: problem?.status }
}

export async function saveDetails(visit: Visit): Promise<Answer> {
  const { engine, customer, form, language } = visit
  const reread = ({ db } = engine) => getRow(db.sql, 'customers', customer.id)
  const fields = editableOf(visit, customer)
  const edits = Object.fromEntries(editedIn(fields, form).map(({ name }) => [name, form[name] ?? '']))
  const isNews = fields.some((field) => field.name in edits && edits[field.name]?.trim() !== shownValue(field))
  if (!isNews) return { redirect: visit.url('/details'), says: MESSAGES.details_unchanged }
  const checked = checkedBy(engine, async (reader) => {
    const present = await reread(reader)
    refuseOvertaken(fieldsOf(visit, present), { ...formerValues(fieldsOf(visit, customer), {}), ...form })
    // What may be edited, and the parts that go along with a new country, were read before the lock.
    if (
      JSON.stringify([present.address, present.tax_status]) === JSON.stringify([customer.address, customer.tax_status])
    )
      return
    throw new Refusal('forbidden', (language) => language.say('portal.details.justChanged'))
  })
  try {
    await updateDetails(checked, customer, edits)
    const chosen = engine.policy.languages.ofCustomer(await reread())
    return { redirect: visit.url('/details'), says: MESSAGES.details_saved(chosen) }
  } catch (error) {
    const present = { ...visit, customer: await reread() }
    const typed = (told?: string[]) => editsOf(editableOf(visit, present.customer), form, told)
    if (error instanceof ChangedMeanwhile) {
      const changed = fieldsOf(visit, present.customer).filter(({ name }) => error.names.includes(name))
      return detailsPage(present, { text: overtakenText(language, changed), status: 409, typed: typed(error.names) })
    }
    if (!(error instanceof DuecycleError) || !['invalid_input', 'forbidden'].includes(error.code)) throw error
    return detailsPage(present, {
      text: problemText(language, error, fields),
      status: statusOf(error),
      typed: typed(),
    })
  }
}
