import { given } from '../../../billing/input/given.js'
import { editProduct } from '../../../billing/products/edit.js'
import type { Product } from '../../../billing/products/queries.js'
import type { ProductTranslation } from '../../../db/rows/products.js'
import { languageName } from '../../ui/format.js'
import { type Answers, askWhether, type Question } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'
import { actionAt, actionsOn, done, type Place } from './action.js'
import { refuseTaken } from './catalog.js'
import { panelChoices } from './choices.js'
import { localesOf } from './translations.js'

function askProduct(product: Product | null, { engine }: Visit): Question[] {
  return [
    { name: 'name', label: 'Name', value: product?.name, required: true },
    {
      name: 'description',
      label: 'Description',
      type: 'lines',
      value: product?.description,
      hint: 'For the shop. Lines that start with “- ” make a list.',
    },
    {
      name: 'provisioner',
      label: 'Panel',
      choices: panelChoices(engine, product?.provisioner),
      value: product?.provisioner,
    },
    askWhether('approval', 'Orders wait for approval', product?.approval ?? false),
  ]
}

const linesIn = (form: Answers, name: string) => form.optional(name)?.replaceAll('\r\n', '\n')

const productIn = (form: Answers) => ({
  name: form.text('name'),
  description: linesIn(form, 'description') ?? null,
  provisioner: form.optional('provisioner') ?? null,
  approval: form.text('approval') === 'yes',
})

export const newProduct = actionAt(
  '/new/product',
  'admin',
  { name: 'Products', page: '/products' },
  {
    title: 'Create product',
    about: () => 'Add its options, prices and fields on its page, and then list it in the shop.',
    ask: (_, visit) => [
      ...askProduct(null, visit),
      { name: 'id', label: 'Id', hint: 'For the API and for links. Left blank: one is made.' },
    ],
    async act(_, { billing, form }) {
      await refuseTaken(form, billing.products, ({ name }) => `the product ${name}`)
      const { id } = await billing.products.create({ id: form.optional('id'), ...productIn(form) })
      return done({ message: 'The product is created', to: pathOf('products', id) })
    },
  },
)

export async function loadProduct({ billing }: Visit, id: string): Promise<[Product, Place]> {
  const product = await billing.products.get(id)
  return [product, { name: product.name, page: pathOf('products', id) }]
}

/** Each text of a product, with its place in a translation. */
function textsOf({ name, description, options, fields }: Product): { path: string[]; text: string }[] {
  return [
    { path: ['name'], text: name },
    ...(description ? [{ path: ['description'], text: description }] : []),
    ...options.flatMap((option) => [
      { path: ['options', option.key], text: option.name },
      ...('choices' in option ? option.choices : []).map((choice) => ({
        path: ['choices', option.key, choice],
        text: ('labels' in option && option.labels[choice]) || choice,
      })),
    ]),
    ...fields.map(({ key, name }) => ({ path: ['fields', key], text: name })),
  ]
}

type Tree = { [key: string]: Tree | string | undefined }

const textAt = (tree: unknown, path: string[]) => path.reduce((node, key) => (node as Tree | undefined)?.[key], tree)

function withText(tree: Tree = {}, [key = '', ...rest]: string[], text: string | undefined): Tree {
  return given({ ...tree, [key]: rest.length === 0 ? text : withText(tree[key] as Tree | undefined, rest, text) })
}

const nameOfText = (locale: string, path: string[]) => encodeURIComponent([locale, ...path].join(' '))

export const onProduct = actionsOn('products', 'admin', loadProduct, {
  edit: {
    title: 'Edit',
    about: () => 'Nothing here changes a subscription.',
    ask: (product, visit) => [
      ...askProduct(product, visit),
      askWhether(
        'listed',
        'Listed in the shop',
        product.listed,
        'Its customers can then change their term and options.',
      ),
      { name: 'position', label: 'Position', value: product.position, hint: 'The shop shows lower ones first.' },
    ],
    edits: true,
    act: ({ id }, { billing, form }) =>
      billing.products.update(
        id,
        form.edited({
          ...productIn(form),
          listed: form.text('listed') === 'yes',
          position: Number(form.text('position')),
        }),
      ),
    message: 'The product is saved',
  },
  translate: {
    title: 'Translate',
    about: () => 'What customers see in the shop and on new invoices. Where a field is blank, they see your own text.',
    ask: (product, { engine }) =>
      localesOf(product, engine).flatMap((locale) =>
        textsOf(product).map(({ path, text }): Question => {
          const isLong = path[0] === 'description'
          return {
            name: nameOfText(locale, path),
            label: `${isLong ? 'The description' : `“${text}”`} in ${languageName(locale)}`,
            type: isLong ? 'lines' : undefined,
            value: textAt(product.translations[locale], path) as string | undefined,
          }
        }),
      ),
    edits: true,
    act: (product, { engine, form }) =>
      editProduct(engine, product.id, ({ translations: stored }) => {
        let translations = stored as Tree
        for (const locale of localesOf(product, engine)) {
          for (const { path } of textsOf(product)) {
            const name = nameOfText(locale, path)
            if (form.isEdited(name)) translations = withText(translations, [locale, ...path], linesIn(form, name))
          }
        }
        return { translations: translations as Record<string, ProductTranslation> }
      }),
    message: 'The translations are saved',
  },
})
