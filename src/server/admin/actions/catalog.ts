import type { Coupon } from '../../../billing/catalog/coupons.js'
import type { Plan } from '../../../billing/catalog/plans.js'
import { isSamePlace } from '../../../billing/catalog/tax-places.js'
import { requirePlace, type TaxRate } from '../../../billing/catalog/tax-rates.js'
import { LAST_TIME_ZONE } from '../../../calc/days.js'
import { toMajor } from '../../../calc/money.js'
import { INTERVALS } from '../../../calc/periods.js'
import { DuecycleError } from '../../../errors.js'
import { limitsInWords } from '../../../support/timeline/wording.js'
import { counted } from '../../ui/format.js'
import { type Answers, choicesOf, type Question } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionAt, actionsOn, done, type Place } from './action.js'

export const PLANS = { name: 'Plans', page: '/plans' }
const COUPONS = { name: 'Coupons', page: '/coupons' }
export const TAX_RATES = { name: 'Tax rates', page: '/tax-rates' }

function askOffer(plan: Plan | null, termsOfPrice: Question[] = []): Question[] {
  const inMajor = (amount = 0) => plan && toMajor(amount, plan.currency)
  return [
    { name: 'name', label: 'Name', value: plan?.name, required: true },
    { name: 'amount', label: 'Price', value: inMajor(plan?.amount), hint: 'Such as 12.50', required: true },
    ...termsOfPrice,
    { name: 'setupFee', label: 'Set-up fee', value: inMajor(plan?.setupFee) ?? 0, required: true },
    { name: 'trialDays', label: 'Days of trial', type: 'number', value: plan?.trialDays ?? 0 },
    {
      name: 'trialEnd',
      label: 'After a trial with no payment method',
      choices: Object.entries({ invoice: 'Send an invoice', end: 'End the subscription' }),
      value: plan?.trialEnd,
    },
    { name: 'features', label: 'Features', value: plan?.features.join(', '), hint: 'With commas between.' },
    { name: 'limits', label: 'Limits', value: limitsInWords(plan?.limits), hint: 'Such as projects: 10, users: 5' },
  ]
}

function askThresholds({ meters, usageThresholds }: Plan): Question[] {
  const hint = 'Percentages of an allowance, with commas between.'
  return meters.length > 0
    ? [{ name: 'usageThresholds', label: 'Usage alerts', value: usageThresholds.join(', '), hint }]
    : []
}

function limitsIn(form: Answers): Plan['limits'] {
  const entries = form.list('limits').map((entry) => {
    const [, key, limit] = /^(.+?)\s*:\s*(\d+)$/.exec(entry) ?? []
    if (!key) throw new DuecycleError('invalid_input', 'limits: must look like projects: 10, users: 5')
    return [key, Number(limit)]
  })
  return Object.fromEntries(entries)
}

const offerIn = (form: Answers, currency: string, isInTiers = false) => ({
  name: form.text('name'),
  amount: isInTiers ? undefined : form.money('amount', currency),
  setupFee: form.money('setupFee', currency),
  trialDays: form.number('trialDays'),
  trialEnd: form.optional('trialEnd') as Plan['trialEnd'] | undefined,
  features: form.list('features'),
  limits: limitsIn(form),
})

/** The library answers a repeat with what it made the first time, whatever has become of that. */
export async function refuseTaken<T>(
  form: Answers,
  all: { get(id: string): Promise<T> },
  describe: (owner: T) => string,
) {
  if (!form.optional('id')) return
  const owner = await all.get(form.text('id')).catch((error) => {
    if (error?.code !== 'not_found') throw error
  })
  if (owner) throw new DuecycleError('id_conflict', `id: is taken by ${describe(owner)}. Nothing was created`)
}

export const refuseTakenPlan = (form: Answers, { plans }: Visit['billing']) =>
  refuseTaken(form, plans, ({ name, archived }) => `the ${archived ? 'archived ' : ''}plan ${name}`)

export const askNewPlan = (): Question[] => [
  ...askOffer(null, [
    { name: 'currency', label: 'Currency', hint: 'Such as USD', required: true },
    { name: 'interval', label: 'Interval', choices: choicesOf(INTERVALS), value: 'month' },
    {
      name: 'intervalCount',
      label: 'Intervals in a period',
      type: 'number',
      value: 1,
      hint: '3 with month bills each quarter.',
    },
    { name: 'tax', label: 'Tax', choices: Object.entries({ added: 'Added to the price', included: 'In the price' }) },
  ]),
  { name: 'id', label: 'Id', hint: 'For the API and the panels. Left blank: one is made.' },
]

export const newPlanIn = (form: Answers, isInTiers = false) => ({
  ...offerIn(form, form.required('currency'), isInTiers),
  id: form.optional('id'),
  currency: form.text('currency'),
  interval: form.text<Plan['interval']>('interval'),
  intervalCount: form.number('intervalCount'),
  taxInclusive: form.text('tax') === 'included',
})

export const newPlan = actionAt('/new/plan', 'admin', PLANS, {
  title: 'Create plan',
  about: () => 'The currency, the interval and the tax cannot change later.',
  ask: askNewPlan,
  async act(_, { billing, form }) {
    await refuseTakenPlan(form, billing)
    await billing.plans.create(newPlanIn(form))
  },
  unchanged: 'Nothing was created: a plan already has that id',
  message: 'The plan is created',
})

export async function loadPlan({ billing }: Visit, id: string): Promise<[Plan, Place]> {
  const plan = await billing.plans.get(id)
  return [plan, { ...PLANS, name: plan.name }]
}

export const planEditsIn = (form: Answers, currency: string) => ({
  ...form.edited(offerIn(form, currency)),
  usageThresholds: form.isEdited('usageThresholds') ? form.list('usageThresholds').map(Number) : undefined,
  archived: form.isEdited('state') ? form.text('state') === 'archived' : undefined,
})

export const onPlan = actionsOn('plans', 'admin', loadPlan, {
  edit: {
    title: 'Edit',
    about: () =>
      'Subscribers keep their price; to change it, use “Change price”. They get new features and limits at their next renewal, or with “Apply features now”.',
    ask: (plan) => [
      ...askOffer(plan),
      ...askThresholds(plan),
      {
        name: 'state',
        label: 'For new subscriptions',
        choices: Object.entries({ offered: 'Offered', archived: 'Archived' }),
        value: plan.archived ? 'archived' : 'offered',
      },
    ],
    edits: true,
    act: ({ id, currency }, { billing, form }) => billing.plans.update(id, planEditsIn(form, currency)),
    message: 'The plan is saved',
  },
})

async function loadBehind(visit: Visit, id: string): Promise<[Plan & { behind: number }, Place]> {
  const [plan, place] = await loadPlan(visit, id)
  return [{ ...plan, behind: (await visit.billing.plans.previewApplyEntitlements(id)).subscriptions }, place]
}

export const { apply: applyToSubscribers } = actionsOn('plans', 'admin', loadBehind, {
  apply: {
    title: 'Apply features now',
    about: ({ behind }) =>
      behind === 0
        ? "Every subscriber has the plan's present features and limits."
        : `This gives ${counted(behind, 'subscription')} the plan's present features and limits now. What the plan no longer has is taken away. No price changes.`,
    async act({ id }, { billing }) {
      const { subscriptions } = await billing.plans.applyEntitlements(id)
      return done({ message: `The features and limits are applied to ${counted(subscriptions, 'subscription')}` })
    },
  },
})

export const newCoupon = actionAt('/new/coupon', 'admin', COUPONS, {
  title: 'Create coupon',
  about: () => 'Give either a percentage, or an amount and its currency.',
  ask: () => [
    { name: 'id', label: 'Code', required: true },
    { name: 'percentOff', label: 'Percent off' },
    { name: 'amountOff', label: 'Amount off' },
    { name: 'currency', label: 'Currency' },
    { name: 'periods', label: 'Periods', type: 'number', value: 1, hint: 'Left blank: for ever.' },
    { name: 'planIds', label: 'Only for these plans', hint: 'Their ids, with commas between. Left blank: every plan.' },
    { name: 'maxRedemptions', label: 'Most redemptions', type: 'number' },
    { name: 'expiresAt', label: 'Can be redeemed until', type: 'date', hint: 'The whole day, in every time zone.' },
  ],
  async act(_, { billing, form, visit: { installation } }) {
    await refuseTaken(form, billing.coupons, ({ expiresAt, redemptions, maxRedemptions }) => {
      if (expiresAt && expiresAt <= installation.now) return 'a coupon that has expired'
      return redemptions === maxRedemptions ? 'a coupon that is used up' : 'a coupon that can be redeemed'
    })
    await billing.coupons.create({
      id: form.text('id'),
      percentOff: form.optional('percentOff'),
      amountOff: form.optional('amountOff') ? form.money('amountOff', form.required('currency')) : undefined,
      currency: form.optional('currency'),
      duration: form.optional('periods') ? 'repeating' : 'forever',
      periods: form.number('periods'),
      planIds: form.optional('planIds') ? form.list('planIds') : undefined,
      maxRedemptions: form.number('maxRedemptions'),
      expiresAt: form.optional('expiresAt') && form.endOfComingDay('expiresAt', LAST_TIME_ZONE, installation.now),
    })
  },
  unchanged: 'Nothing was created: a coupon already has that code',
  message: 'The coupon is created',
})

async function loadCoupon({ billing }: Visit, id: string): Promise<[Coupon, Place]> {
  return [await billing.coupons.get(id), { ...COUPONS, name: id }]
}

export const onCoupon = actionsOn('coupons', 'admin', loadCoupon, {
  expire: {
    title: 'Expire',
    about: () => 'Stops new redemptions. Subscriptions that have the discount keep it.',
    act: ({ id }, { billing }) => billing.coupons.expire(id),
    message: 'The coupon has expired',
    unchanged: 'The coupon had already expired',
  },
})

const askRate = (rate: TaxRate | null): Question[] => [
  { name: 'name', label: 'Name', value: rate?.name, hint: 'As invoices show it, such as VAT.', required: true },
  { name: 'percent', label: 'Percent', value: rate?.percent, required: true },
  { name: 'country', label: 'Country', value: rate?.country, hint: 'A name or a code, such as DE.', required: true },
  { name: 'region', label: 'Region', value: rate?.region, hint: 'Left blank: the whole country.' },
  { name: 'startsAt', label: 'First day', type: 'date', hint: 'From midnight UTC. Left blank: at once.' },
]

function rateIn(form: Answers, replaced?: TaxRate) {
  const place = { country: form.text('country'), region: form.optional('region') }
  if (!replaced || !isSamePlace(place, replaced)) requirePlace(place)
  const startsAt = form.optional('startsAt') && form.startOfDay('startsAt', 'UTC')
  return { name: form.text('name'), percent: form.text('percent'), ...place, startsAt }
}

export const newTaxRate = actionAt('/new/tax-rate', 'admin', TAX_RATES, {
  title: 'Create tax rate',
  about: () => "It applies to new invoices, on top of every other rate for the customer's country and region.",
  ask: askRate,
  act: (_, { billing, form }) => billing.taxRates.create(rateIn(form)),
  message: 'The tax rate is created',
})

async function loadTaxRate({ billing }: Visit, id: string): Promise<[TaxRate, Place]> {
  const rate = await billing.taxRates.get(id)
  return [rate, { ...TAX_RATES, name: `${rate.name} of ${rate.percent}% in ${rate.country}` }]
}

export const onTaxRate = actionsOn('tax-rates', 'admin', loadTaxRate, {
  replace: {
    title: 'Replace',
    about: () => 'The rate ends in the moment in which the new one starts.',
    ask: askRate,
    act: (rate, { billing, form }) => billing.taxRates.create({ ...rateIn(form, rate), replaces: rate.id }),
    message: 'The tax rate is replaced',
  },
  archive: {
    title: 'Archive',
    about: () =>
      'New invoices no longer carry this rate. If it has not started, the one that it was to replace goes on.',
    act: ({ id }, { billing }) => billing.taxRates.archive(id),
    message: 'The tax rate is archived',
    unchanged: 'The tax rate was already archived or replaced. Look for its successor below',
  },
})
