import type { Plan } from '../../../billing/catalog/plans.js'
import type { PriceChangePreview } from '../../../billing/changes/price-changes/preview.js'
import type { PriceChange } from '../../../billing/changes/price-changes/queries.js'
import { counted, day, money } from '../../ui/format.js'
import { type Answers, REASON } from '../../ui/questions.js'
import { priceOf, tierPricesOf } from '../parts/price.js'
import type { Visit } from '../visit.js'
import { actionsOn, done, type Place } from './action.js'
import { loadPlan } from './catalog.js'
import { askSeatTiers, seatTiersIn } from './meters.js'

const PRICE_CHANGES = { name: 'Price changes', page: '/price-changes' }

const requestIn = (form: Answers, { currency, pricing }: Plan) => ({
  ...(pricing ? { pricing: seatTiersIn(form, currency) } : { amount: form.money('amount', currency) }),
  from: form.startOfDay('from', 'UTC'),
  minimumNotice: `P${form.number('minimumNotice') ?? 30}D`,
  currentAmount: form.optional('currentAmount') === undefined ? undefined : form.money('currentAmount', currency),
  includeNegotiated: form.text('includeNegotiated') === 'yes',
})

function tellReach(preview: PriceChangePreview): string[] {
  const { subscriptions, customers, cuts, unchanged, mrrChange, firstStartsAt, lastStartsAt } = preview
  const [first, last] = [firstStartsAt, lastStartsAt].map((time) => time && day(time))
  return [
    `The new price reaches ${counted(subscriptions, 'subscription')}, and a notice goes to ${counted(customers, 'customer')} now.`,
    cuts > 0 && `For ${counted(cuts, 'subscription')} it is a cut.`,
    unchanged > 0 && `It leaves out ${counted(unchanged, 'subscription')}.`,
    first && `It is first billed for a period from ${first}${last === first ? '' : `, and for the last from ${last}`}.`,
    mrrChange !== 0 &&
      `MRR then ${mrrChange > 0 ? 'rises' : 'falls'} by ${money(Math.abs(mrrChange), preview.currency)}, if nobody leaves.`,
    preview.changesPlanPrice ? 'New subscribers pay it from the date.' : 'The price for new subscribers stays.',
  ].filter((sentence) => typeof sentence === 'string')
}

export const { changePrice } = actionsOn('plans', 'admin', loadPlan, {
  changePrice: {
    title: 'Change price',
    about: ({ pricing, currency }) =>
      `${pricing ? `Seats now cost ${tierPricesOf(pricing, currency)}.` : 'For all who have it as their plan or as an add-on.'} Periods that are paid keep their price. It can be called off until the date.`,
    previewed: true,
    ask: (plan) => [
      ...(plan.pricing
        ? askSeatTiers(plan.pricing.model)
        : [
            {
              name: 'amount',
              label: 'New price',
              hint: `The plan costs ${priceOf(plan.amount, plan)}.`,
              required: true,
            },
          ]),
      { name: 'from', label: 'For periods from', type: 'date', hint: 'When this day begins in UTC.', required: true },
      {
        name: 'minimumNotice',
        label: 'Fewest days of notice',
        type: 'number',
        value: 30,
        hint: plan.pricing ? undefined : 'A cut needs none.',
      },
      { name: 'currentAmount', label: 'Only for those who pay', hint: 'For one unit. Left blank: whatever they pay.' },
      {
        name: 'includeNegotiated',
        label: 'Negotiated prices',
        choices: Object.entries({ no: 'Leave them out', yes: 'Change them too' }),
      },
    ],
    foresee: async (plan, { billing }, form) =>
      tellReach(await billing.plans.previewPriceChange(plan.id, requestIn(form, plan))),
    async act(plan, { billing, form }) {
      await billing.plans.changePrice(plan.id, requestIn(form, plan))
      return done({ message: 'The new price is announced', to: PRICE_CHANGES.page })
    },
    refusals: {
      price_change_open: 'The plan already has a price change ahead. Call that off first, under Price changes',
    },
  },
})

const loadChange = async ({ billing }: Visit, id: string): Promise<[PriceChange, Place]> => [
  await billing.priceChanges.get(id),
  PRICE_CHANGES,
]

export const onPriceChange = actionsOn('price-changes', 'admin', loadChange, {
  callOff: {
    title: 'Call off',
    about: ({ amount, pricing, currency, from }) =>
      `The price does not change to ${pricing ? tierPricesOf(pricing, currency) : money(amount, currency)} on ${day(from)}. Invoices that went out ahead with it are issued again.`,
    previewed: true,
    ask: () => [REASON],
    act: ({ id }, { billing, form }) => billing.priceChanges.cancel(id, form.reason),
    message: 'The price change is called off',
    unchanged: 'It is already called off',
  },
})
