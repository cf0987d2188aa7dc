import { editProduct } from '../../../billing/products/edit.js'
import { FIELD_KINDS } from '../../../billing/products/input.js'
import type { Product } from '../../../billing/products/queries.js'
import type { ProductField, ProductOption } from '../../../db/rows/products.js'
import { DuecycleError, notFound } from '../../../errors.js'
import { type Answers, askWhether, choicesOf, type Question } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionsOn, type Place, type Submission } from './action.js'
import { loadProduct } from './products.js'

// A product's options and fields. Each form changes one, and leaves alone what a colleague did to another.

type Keyed = { key: string }
type Within<Part> = Part & { productId: string }

/** A key has no colon. */
export const partId = ({ id }: Product, { key }: Keyed) => `${key}:${id}`

const loader =
  <Part extends Keyed>(partsOf: (product: Product) => Part[]) =>
  async (visit: Visit, id: string): Promise<[Within<Part>, Place]> => {
    const [, key, productId = ''] = /^(.*?):(.*)$/s.exec(id) ?? []
    const [product, place] = await loadProduct(visit, productId)
    return [{ ...(partsOf(product).find((part) => part.key === key) ?? notFound('key', id)), productId }, place]
  }

const without = <Part extends Keyed>(parts: readonly Part[], { key }: Keyed) => parts.filter((it) => it.key !== key)
const replacing = <Part extends Keyed>(parts: readonly Part[], part: Part) =>
  parts.map((it) => (it.key === part.key ? part : it))

function adding<Part extends Keyed>(parts: readonly Part[], part: Part): Part[] {
  if (parts.some(({ key }) => key === part.key)) throw new DuecycleError('invalid_input', 'key: is already in use')
  return [...parts, part]
}

const askKey = (hint: string): Question => ({ name: 'key', label: 'Key', hint, required: true })
const askName = (value?: string): Question => ({ name: 'name', label: 'Name', value, required: true })
const OPTION_KEY = askKey('What the panel knows it by, such as ram. It cannot change.')

function askValues(option: ProductOption | 'number' | 'choice'): Question[] {
  if (option === 'choice' || (option !== 'number' && 'choices' in option)) {
    const lines =
      option === 'choice' ? [] : option.choices.map((it) => (option.labels[it] ? `${it}: ${option.labels[it]}` : it))
    const hint =
      'One on each line, such as “ams: Amsterdam”. The panel gets what is before the colon. The first is the default.'
    return [{ name: 'choices', label: 'Choices', type: 'lines', value: lines.join('\n'), hint }]
  }
  const { min = 0, max } = option === 'number' ? {} : option
  return [
    { name: 'min', label: 'Least', type: 'number', value: min, hint: 'The price includes this many.', required: true },
    { name: 'max', label: 'Most', type: 'number', value: max, required: true },
  ]
}

function optionIn(form: Answers, key: string): ProductOption {
  const name = form.text('name')
  if (!('choices' in form.values)) return { key, name, min: form.number('min') ?? 0, max: form.number('max') ?? 0 }
  const lines = form.required('choices').split(/\s*\n\s*/)
  const pairs = lines.map((line) => line.split(/\s*:\s*(.*)/))
  const labels = Object.fromEntries(pairs.filter(([, label]) => label))
  return { key, name, choices: pairs.map(([choice = '']) => choice), labels }
}

const addOption = ({ id }: Product, { engine, form }: Submission) =>
  editProduct(engine, id, ({ options }) => ({ options: adding(options, optionIn(form, form.text('key'))) }))

const askField = (field?: ProductField): Question[] => [
  askName(field?.name),
  { name: 'kind', label: 'Kind', choices: choicesOf(FIELD_KINDS), value: field?.kind },
  askWhether('required', 'Required', field?.required ?? true),
]

const fieldIn = (form: Answers, key: string): ProductField => ({
  key,
  name: form.text('name'),
  kind: form.text('kind'),
  required: form.text('required') === 'yes',
})

const IS_FREE = 'It is free until you give it an amount in each price.'

export const addPart = actionsOn('products', 'admin', loadProduct, {
  addNumber: {
    title: 'Add a number',
    about: () => `An option in a range, such as gigabytes of memory. ${IS_FREE}`,
    ask: () => [askName(), OPTION_KEY, ...askValues('number')],
    act: addOption,
    message: 'The option is added',
  },
  addChoice: {
    title: 'Add a choice',
    about: () => `An option with a few values, such as a location. ${IS_FREE}`,
    ask: () => [askName(), OPTION_KEY, ...askValues('choice')],
    act: addOption,
    message: 'The option is added',
  },
  addField: {
    title: 'Add a field',
    about: () => "The buyer fills it in. The answer goes into the subscription's metadata, and to the panel.",
    ask: () => [askKey('Use domain for a hosting account, and hostname for a server.'), ...askField()],
    act: ({ id }, { engine, form }) =>
      editProduct(engine, id, ({ fields }) => ({ fields: adding(fields, fieldIn(form, form.text('key'))) })),
    message: 'The field is added',
  },
})

export const onOption = actionsOn(
  'options',
  'admin',
  loader(({ options }) => options),
  {
    edit: {
      title: 'Edit',
      about: () => 'Subscribers keep what they have, even if it is no longer offered.',
      ask: (option) => [askName(option.name), ...askValues(option)],
      act: ({ productId, key }, { engine, form }) =>
        editProduct(engine, productId, ({ options }) => ({ options: replacing(options, optionIn(form, key)) })),
      message: 'The option is saved',
    },
    retire: {
      title: 'Retire',
      about: ({ name }) => `${name} is no longer offered. Subscribers who have it keep it, and go on paying for it.`,
      act: (option, { engine }) =>
        editProduct(engine, option.productId, ({ options }) => ({ options: without(options, option) })),
      message: 'The option is retired',
    },
  },
)

export const onField = actionsOn(
  'fields',
  'admin',
  loader(({ fields }) => fields),
  {
    edit: {
      title: 'Edit',
      about: () => 'Earlier answers stay as they are.',
      ask: (field) => askField(field),
      act: ({ productId, key }, { engine, form }) =>
        editProduct(engine, productId, ({ fields }) => ({ fields: replacing(fields, fieldIn(form, key)) })),
      message: 'The field is saved',
    },
    remove: {
      title: 'Remove',
      about: ({ name }) => `Buyers are no longer asked for ${name}. Earlier answers stay.`,
      act: (field, { engine }) =>
        editProduct(engine, field.productId, ({ fields }) => ({ fields: without(fields, field) })),
      message: 'The field is removed',
    },
  },
)
