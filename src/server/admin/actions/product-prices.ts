import type { Product } from '../../../billing/products/queries.js'
import { toMajor } from '../../../calc/money.js'
import { notFound } from '../../../errors.js'
import type { Answers, Question } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionsOn, type Place } from './action.js'
import { askNewPlan, newPlanIn, onPlan, planEditsIn, refuseTakenPlan } from './catalog.js'
import { offeredPlans } from './choices.js'
import { loadProduct } from './products.js'

export type Price = Product['prices'][number]

/** Each thing that can have an amount beside a price: a number's unit, or a choice. */
export function optionAmounts({ options }: Product, price?: Price) {
  return options.flatMap((option) => {
    const { key, name } = option
    const stored = price?.options[key]
    const each =
      'choices' in option
        ? option.choices.map((it) => [it, option.labels[it] ?? it] as const)
        : [[null, `each above ${option.min}`] as const]
    return each.map(([choice, label]) => ({
      ...{ key, choice, label: `${name}, ${label}` },
      name: encodeURIComponent(`option ${key} ${choice ?? ''}`),
      amount: typeof stored === 'object' ? stored[choice ?? ''] : stored,
    }))
  })
}

const askAmounts = (product: Product, price?: Price): Question[] =>
  optionAmounts(product, price).map(({ name, label, amount }) => ({
    name,
    label,
    value: price && amount ? toMajor(amount, price.currency) : 0,
  }))

function amountsIn(form: Answers, product: Product, currency: string, price?: Price): Price['options'] {
  const amounts: Price['options'] = {}
  for (const { key, choice, name, amount: before } of optionAmounts(product, price)) {
    const amount = form.optional(name) ? form.money(name, currency) : 0
    if (!form.isEdited(name) || (amount === 0 && before === undefined)) continue
    amounts[key] = choice === null ? amount : { ...(amounts[key] as object), [choice]: amount }
  }
  return amounts
}

export const addPrice = actionsOn('products', 'admin', loadProduct, {
  addPrice: {
    title: 'Add a price',
    about: () => 'One for each term and currency. Those two and the tax cannot change later.',
    ask: (product) => [...askNewPlan().filter(({ name }) => name !== 'name'), ...askAmounts(product)],
    async act(product, { billing, form }) {
      await refuseTakenPlan(form, billing)
      const { name: _, ...plan } = newPlanIn(form)
      const options = amountsIn(form, product, plan.currency)
      await billing.products.update(product.id, { prices: [{ ...plan, options }] })
    },
    message: 'The price is added',
  },
  takePlan: {
    title: 'Take in a plan',
    about: () => 'A plan that has no product becomes a price of this one. Its subscribers keep their terms.',
    ask: async (_, { billing }) => [
      { name: 'planId', label: 'Plan', choices: await offeredPlans(billing, ({ productId }) => productId === null) },
    ],
    act: ({ id }, { billing, form }) => billing.products.update(id, { prices: [{ id: form.required('planId') }] }),
    message: 'The plan is a price of the product',
  },
})

async function loadPrice(visit: Visit, id: string): Promise<[Price & { product: Product }, Place]> {
  const { productId } = await visit.billing.plans.get(id)
  const [product, place] = await loadProduct(visit, productId ?? notFound('price', id))
  return [{ ...(product.prices.find((price) => price.id === id) ?? notFound('price', id)), product }, place]
}

export const onPrice = actionsOn('prices', 'admin', loadPrice, {
  edit: {
    title: 'Edit',
    about: () => 'For new orders. Subscribers keep their amounts; to change those, use “Change price”.',
    ask: async (price, visit, answers) => [
      ...((await onPlan.edit.ask?.(price, visit, answers)) ?? []),
      ...askAmounts(price.product, price),
    ],
    edits: true,
    act(price, { billing, form }) {
      const { id, currency, product } = price
      const options = amountsIn(form, product, currency, price)
      return billing.products.update(product.id, { prices: [{ id, ...planEditsIn(form, currency), options }] })
    },
    message: 'The price is saved',
  },
})
