import { getRow } from '../../../billing/input/get-row.js'
import { everyOption } from '../../../billing/products/names.js'
import type { Choice } from '../../ui/forms.js'
import type { Question } from '../../ui/questions.js'
import { actionsOn } from './action.js'
import { changeTerms, WHEN } from './change-terms.js'
import { isRunning, loadSubscription, onSubscription } from './subscriptions.js'

const nameOf = (key: string) => `options.${key}`

export const { options: changeOptions } = actionsOn('subscriptions', 'support', loadSubscription, {
  options: {
    title: 'Change options',
    offered: (subscription) => subscription.productId && isRunning(subscription),
    about: () => 'A change now is prorated, and the panel is told. Empty a field to take it back to its default.',
    previewed: true,
    edits: true,
    async ask({ productId, options: chosen }, { engine }) {
      const product = productId ? await getRow(engine.db.sql, 'products', productId) : null
      const options = product
        ? everyOption(product).filter((it) => product.options.includes(it) || it.key in chosen)
        : []
      const questions = options.map((option): Question => {
        const value = chosen[option.key]
        const common = { name: nameOf(option.key), label: option.name, value }
        if ('min' in option) return { ...common, type: 'number', hint: `From ${option.min} to ${option.max}.` }
        const values = new Set([...option.choices, String(value ?? ''), ''])
        return { ...common, choices: [...values].map((it): Choice => [it, option.labels[it] ?? it]) }
      })
      return [...questions, WHEN]
    },
    async act(subscription, submission) {
      const [{ productId }, { engine, form }] = [subscription, submission]
      const all = productId ? everyOption(await getRow(engine.db.sql, 'products', productId)) : []
      const edited = all.filter(({ key }) => form.isEdited(nameOf(key)))
      const answerTo = (it: (typeof all)[number]) =>
        'min' in it ? form.number(nameOf(it.key)) : form.optional(nameOf(it.key))
      const options = Object.fromEntries(edited.map((option) => [option.key, answerTo(option) ?? null]))
      return changeTerms(subscription, { options }, submission, 'The options are changed')
    },
    foresee: onSubscription.changePlan.foresee,
    refusals: { plan_unchanged: 'The subscription already has those options' },
  },
})
