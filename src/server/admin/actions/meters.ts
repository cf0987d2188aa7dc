import Big from 'big.js'
import type { Plan } from '../../../billing/catalog/plans.js'
import { exponentOf } from '../../../calc/currencies.js'
import { DuecycleError } from '../../../errors.js'
import { money } from '../../ui/format.js'
import type { Choice } from '../../ui/forms.js'
import { Answers, type Question } from '../../ui/questions.js'
import { actionAt, actionsOn, done } from './action.js'
import { askNewPlan, loadPlan, newPlan, newPlanIn, PLANS, refuseTakenPlan } from './catalog.js'
import { loadSubscription } from './subscriptions.js'

const NUMBER = String.raw`\d{1,20}(?:\.\d{1,12})?`
const TIER = new RegExp(String.raw`^(${NUMBER}|rest)\s*:\s*(${NUMBER})(?:\s*\+\s*(${NUMBER}))?$`, 'i')
const TIERS_EXAMPLE = '100: 0.10; 1000: 0.08 + 5.00; rest: 0.05'

const TIER_MODELS = {
  graduated: 'Each the price of its own tier',
  volume: 'All the price of the highest tier reached',
}

const METER: Question[] = [
  { name: 'key', label: 'Meter', hint: 'What usage events call it, such as gb.', required: true },
  { name: 'meterName', label: 'Meter on invoices', hint: 'Such as Traffic (GB).' },
  {
    name: 'aggregate',
    label: 'A period counts',
    choices: Object.entries({ sum: 'The sum of its events', max: 'The highest value', last: 'The last value' }),
  },
  { name: 'included', label: 'Units included', value: 0, hint: 'In each period.' },
  {
    name: 'model',
    label: 'Further units cost',
    choices: Object.entries({
      unit: 'A price for each unit',
      package: 'A price for each package begun',
      ...TIER_MODELS,
    }),
  },
  { name: 'usagePrice', label: 'Price of a unit or package', hint: 'A unit may cost part of a cent, such as 0.008' },
  { name: 'size', label: 'Units in a package' },
  {
    name: 'tiers',
    label: 'Tiers',
    hint: `Up to how many units, the price of each, and any flat fee. Such as ${TIERS_EXAMPLE}`,
  },
]

const askUsageInterval = (value: Plan['usageInterval']): Question => ({
  name: 'usageInterval',
  label: 'Usage is counted and billed',
  choices: Object.entries({ period: 'With each period', month: 'Each month' }),
  value: value ?? 'period',
})

const usageIntervalIn = (form: Answers) => (form.text('usageInterval') === 'month' ? ('month' as const) : null)

function refuse(name: string, problem: string): never {
  throw new DuecycleError('invalid_input', `${name}: ${problem}`)
}

function decimal(name: string, text: string): string {
  return new RegExp(`^${NUMBER}$`).test(text) ? text : refuse(name, 'must be a number, such as 1.5')
}

/** Unlike other amounts, the price of a unit may be a part of a minor unit. */
const inMinor = (major: string, currency: string) => new Big(major).times(10 ** exponentOf(currency)).toFixed()

function tiersIn(form: Answers, currency: string) {
  const tiers = form
    .required('tiers')
    .replace(/;$/, '')
    .split(';')
    .map((tier) => {
      const [, upTo = '', price = '', fee = '0'] =
        TIER.exec(tier.trim()) ?? refuse('tiers', `must look like ${TIERS_EXAMPLE}`)
      const flatAmount = new Answers({ tiers: fee }).money('tiers', currency)
      return { upTo: upTo.toLowerCase() === 'rest' ? null : upTo, unitAmount: inMinor(price, currency), flatAmount }
    })
  const bounds = tiers.map(({ upTo }) => (upTo === null ? Infinity : Number(upTo)))
  const rises = bounds.every((bound, index) => bound > (bounds[index - 1] ?? 0))
  return rises && bounds.at(-1) === Infinity
    ? tiers
    : refuse('tiers', 'must rise from one to the next, and end with “rest”')
}

const FIELDS_OF_MODEL = {
  unit: ['usagePrice'],
  package: ['usagePrice', 'size'],
  graduated: ['tiers'],
  volume: ['tiers'],
}

function pricingIn(form: Answers, currency: string): Plan['meters'][number]['pricing'] {
  const model = form.text<keyof typeof FIELDS_OF_MODEL>('model')
  // A price that was typed and then ignored would bill something else than was meant.
  const stray = ['usagePrice', 'size', 'tiers'].find(
    (name) => form.text(name) && !FIELDS_OF_MODEL[model]?.includes(name),
  )
  if (stray) refuse(stray, 'must be blank with this way of pricing')
  const given = (name: string) => decimal(name, form.required(name))
  if (model === 'unit') return { model, unitAmount: inMinor(given('usagePrice'), currency) }
  if (model === 'package') return { model, size: given('size'), amount: form.money('usagePrice', currency) }
  return { model, tiers: tiersIn(form, currency) }
}

const meterIn = (form: Answers, currency: string) => ({
  key: form.required('key'),
  name: form.optional('meterName'),
  aggregate: form.text<'sum'>('aggregate'),
  included: decimal('included', form.optional('included') ?? '0'),
  pricing: pricingIn(form, currency),
})

export const newMeteredPlan = actionAt('/new/metered-plan', 'admin', PLANS, {
  title: 'Create plan with a meter',
  about: () => 'Usage is billed in arrears. The currency, the interval, the tax and the meter cannot change later.',
  ask: () => [...askNewPlan(), ...METER, askUsageInterval(null)],
  async act(_, { billing, form }) {
    await refuseTakenPlan(form, billing)
    const plan = newPlanIn(form)
    return billing.plans.create({
      ...plan,
      usageInterval: usageIntervalIn(form),
      meters: [meterIn(form, plan.currency.toUpperCase())],
    })
  },
  message: 'The plan is created',
  unchanged: newPlan.unchanged,
})

export const askSeatTiers = (model?: string): Question[] => [
  { name: 'model', label: 'Seats cost', choices: Object.entries(TIER_MODELS), value: model },
  {
    name: 'tiers',
    label: 'Tiers',
    hint: 'Up to how many seats, the price of each, and any flat fee. Such as 5: 10.00; 20: 8.00; rest: 6.00',
    required: true,
  },
]

export const seatTiersIn = (form: Answers, currency: string) => ({
  model: form.text<'volume'>('model'),
  tiers: tiersIn(form, currency),
})

export const newTieredPlan = actionAt('/new/tiered-plan', 'admin', PLANS, {
  title: 'Create plan with seat tiers',
  about: () => 'The currency, the interval and the tax cannot change later.',
  ask: () => askNewPlan().flatMap((question): Question[] => (question.name !== 'amount' ? [question] : askSeatTiers())),
  async act(_, { billing, form }) {
    await refuseTakenPlan(form, billing)
    const plan = newPlanIn(form, true)
    return billing.plans.create({ ...plan, pricing: seatTiersIn(form, plan.currency.toUpperCase()) })
  },
  message: 'The plan is created',
  unchanged: newPlan.unchanged,
})

export const { meter: copyWithMeter } = actionsOn('plans', 'admin', loadPlan, {
  meter: {
    title: 'Copy with a meter',
    about: () =>
      "A plan's meters never change, so this creates a copy with one more. A meter of the same name is replaced. Subscribers stay on their plan.",
    ask: ({ name, usageInterval }) => [
      { name: 'name', label: 'Name of the copy', value: name, required: true },
      { name: 'id', label: 'Id of the copy', hint: 'For the API and the panels. Left blank: one is made.' },
      ...METER,
      askUsageInterval(usageInterval),
    ],
    async act({ id: _, productId, archived, createdAt, meters, ...terms }, { billing, form }) {
      await refuseTakenPlan(form, billing)
      const meter = meterIn(form, terms.currency)
      const kept = meters.filter(({ key }) => key !== meter.key)
      return billing.plans.create({
        ...terms,
        id: form.optional('id'),
        name: form.text('name'),
        translations: form.text('name') === terms.name ? terms.translations : {},
        meters: [...kept, meter],
        usageInterval: usageIntervalIn(form),
      })
    },
    message: 'The copy is created. Archive the old plan if it should no longer be offered',
    unchanged: newPlan.unchanged,
  },
})

export const { usage: recordUsage } = actionsOn('subscriptions', 'support', loadSubscription, {
  usage: {
    title: 'Record usage',
    about: () => 'It counts in the present period, and cannot be changed or deleted. A credit note corrects a mistake.',
    async ask({ id }, { billing }) {
      const { meters } = await billing.usage.current(id)
      const choices = meters.map(({ meter, name, quantity }): Choice => [meter, `${name}, now ${quantity}`])
      return [
        { name: 'meter', label: 'Meter', choices },
        { name: 'quantity', label: 'Quantity', required: true },
      ]
    },
    async act({ id: subscriptionId, currency }, { billing, engine, form }) {
      const [meter, quantity] = [form.required('meter'), decimal('quantity', form.required('quantity'))]
      await billing.usage.record([{ id: engine.runtime.newId(), subscriptionId, meter, quantity }])
      const total = (await billing.usage.current(subscriptionId)).meters.find((it) => it.meter === meter)
      const standing =
        total && `. ${total.name} stands at ${total.quantity}, which costs ${money(total.amount, currency)}`
      return done({ message: `The usage is recorded${standing ?? ''}` })
    },
  },
})
