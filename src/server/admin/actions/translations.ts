import type { Engine } from '../../../billing/engine/engine.js'
import { given } from '../../../billing/input/given.js'
import { languageName } from '../../ui/format.js'
import { actionsOn } from './action.js'
import { loadPlan } from './catalog.js'

export const localesOf = ({ translations }: { translations: object }, { policy }: Engine) => [
  ...new Set([...policy.languages.offered, ...Object.keys(translations)]),
]

export const { translate: translatePlan } = actionsOn('plans', 'admin', loadPlan, {
  translate: {
    title: 'Translate',
    about: ({ name }) =>
      `What customers see on new invoices and in mail. Where a field is blank, they see “${name}”, or the meter's own name.`,
    ask: (plan, { engine }) =>
      localesOf(plan, engine).flatMap((locale) => {
        const { name, meters = {} } = plan.translations[locale] ?? {}
        return [
          { name: `name-${locale}`, label: `Name in ${languageName(locale)}`, value: name },
          ...plan.meters.map((meter, index) => ({
            name: `meter${index}-${locale}`,
            label: `“${meter.name ?? meter.key}” in ${languageName(locale)}`,
            value: Object.hasOwn(meters, meter.key) ? meters[meter.key] : null,
          })),
        ]
      }),
    edits: true,
    act(plan, { billing, engine, form }) {
      const answer = (name: string, stored?: string) => (form.isEdited(name) ? form.optional(name) : stored)
      const translations = localesOf(plan, engine).flatMap((locale) => {
        const stored = plan.translations[locale]
        const storedMeters = new Map(Object.entries(stored?.meters ?? {}))
        const names = plan.meters.map(({ key }, index) => [
          key,
          answer(`meter${index}-${locale}`, storedMeters.get(key)),
        ])
        const meters = Object.fromEntries(names.filter(([, name]) => name))
        const own = given({
          name: answer(`name-${locale}`, stored?.name),
          meters: Object.keys(meters).length > 0 ? meters : undefined,
        })
        return Object.keys(own).length > 0 ? [[locale, own] as const] : []
      })
      return billing.plans.update(plan.id, { translations: Object.fromEntries(translations) })
    },
    message: 'The translations are saved',
  },
})
