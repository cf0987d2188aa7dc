import Big from 'big.js'
import { z } from 'zod'
import { MAX_AMOUNT } from '../../calc/money.js'
import * as field from '../input/fields.js'

const DECIMAL = /^\d{1,20}(\.\d{1,20})?$/
const NOT_DECIMAL = 'must be a decimal string such as "1.5", not negative, with at most 20 digits on each side'

/** A number is taken too, unless it is so large that it may already have lost digits. */
export const decimal = z
  .union([z.string(), z.number()], { error: (issue) => (issue.input === undefined ? undefined : NOT_DECIMAL) })
  .refine((value) => DECIMAL.test(String(value)) && (typeof value === 'string' || value <= Number.MAX_SAFE_INTEGER), {
    error: NOT_DECIMAL,
    abort: true,
  })
  .transform(String)

const unitAmount = decimal.refine((value) => Number(value) <= MAX_AMOUNT, field.TOO_LARGE)

function risesToNoLimit(tiers: { upTo: string | null }[]): boolean {
  const bounds = tiers.map(({ upTo }) => upTo)
  if (bounds.pop() !== null) return false
  return bounds.every((bound, index) => bound !== null && new Big(bound).gt(bounds[index - 1] ?? 0))
}

const tiers = z
  .array(
    z.strictObject({
      upTo: decimal.nullable(),
      unitAmount: unitAmount.default('0'),
      flatAmount: field.amount.default(0),
    }),
  )
  .max(50)
  .refine(risesToNoLimit, {
    error: 'must have an upTo that rises from tier to tier, and is null on the last alone',
    when: ({ issues }) => issues.length === 0,
  })

const tiersInput = z.strictObject({ model: z.enum(['graduated', 'volume']), tiers })

export const tiersSchema = z.object({
  model: z.enum(['graduated', 'volume']),
  tiers: z.array(z.object({ upTo: z.string().nullable(), unitAmount: z.string(), flatAmount: z.int() })),
})

const pricing = z.discriminatedUnion('model', [
  z.strictObject({ model: z.literal('unit'), unitAmount }),
  z.strictObject({
    model: z.literal('package'),
    size: decimal.refine((value) => Number(value) > 0, 'must be more than zero'),
    amount: field.amount,
  }),
  tiersInput,
])

export const seatTiersInput = tiersInput.refine(({ tiers }) => tiers.every(({ upTo }) => !upTo?.includes('.')), {
  error: 'must have whole numbers of seats as upTo',
})

export const aggregate = z.enum(['sum', 'max', 'last'])

export const metersInput = z
  .array(
    z.strictObject({
      key: field.id,
      name: field.text.optional(),
      aggregate: aggregate.default('sum'),
      included: decimal.default('0'),
      pricing,
    }),
  )
  .max(50)
  .refine((meters) => new Set(meters.map(({ key }) => key)).size === meters.length, 'names a key twice')

export const thresholdsInput = z
  .array(z.int().min(1).max(1000))
  .max(10)
  .transform((percents) => [...new Set(percents)].sort((a, b) => a - b))

export const meterSchema = z.object({
  key: z.string(),
  name: z.string().optional(),
  aggregate,
  included: z.string(),
  pricing: z.discriminatedUnion('model', [
    z.object({ model: z.literal('unit'), unitAmount: z.string() }),
    z.object({ model: z.literal('package'), size: z.string(), amount: z.int() }),
    tiersSchema,
  ]),
})
