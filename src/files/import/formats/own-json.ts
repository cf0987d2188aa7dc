import { z } from 'zod'
import { metersInput, seatTiersInput, thresholdsInput } from '../../../billing/catalog/meters.js'
import { limitsInput } from '../../../billing/catalog/plans.js'
import { taxRateInput } from '../../../billing/catalog/tax-rates.js'
import { savedInstrument } from '../../../billing/changes/payment-methods.js'
import * as field from '../../../billing/input/fields.js'
import { lineSchema } from '../../../billing/invoices/queries.js'
import { MAX_AMOUNT, toMinor } from '../../../calc/money.js'
import type { Moves } from '../../../db/rows/moves.js'
import { messageOf } from '../../../errors.js'
import type { Row } from '../../reading/row.js'
import type { GivenTerms } from './given-terms.js'

const isoTime = field.time.transform((time) => time.toISOString())

export const features = z.array(field.id).max(200)
export const taxRates = z.array(taxRateInput.omit({ replaces: true, startsAt: true })).max(20)
export const paymentMethods = z
  .array(savedInstrument.safeExtend({ id: field.newId.optional(), role: z.enum(['default', 'backup']).optional() }))
  .max(100)
  .refine((all) => {
    const roles = all.flatMap(({ role }) => role ?? [])
    return new Set(roles).size === roles.length
  }, 'names a role twice')
export const offSpans = z.array(z.strictObject({ from: isoTime, until: isoTime.nullable() })).max(1000)
export const uncutPeriod = z.strictObject({ start: isoTime, end: isoTime })
export const scheduledPause = z.strictObject({
  until: isoTime.nullable().default(null),
  reason: field.text.nullable().default(null),
})
export const newPrices = z
  .array(
    z.strictObject({
      changeId: field.id,
      planId: field.id,
      previousAmount: field.amount,
      amount: field.amount,
      tiered: z
        .strictObject({ previous: seatTiersInput.nullable(), next: seatTiersInput, seats: field.quantity })
        .optional(),
      announcedAt: isoTime,
      from: isoTime,
    }),
  )
  .max(200)
export const holds = z
  .array(
    z.strictObject({
      type: z.enum(['non_payment', 'abuse', 'manual', 'pause']),
      reason: field.text.nullable().default(null),
      since: isoTime.optional(),
    }),
  )
  .refine((all) => new Set(all.map(({ type }) => type)).size === all.length, 'names a type twice')

const signedAmount = z.int().min(-MAX_AMOUNT).max(MAX_AMOUNT)

const movedLine = lineSchema
  .omit({ usage: true, moved: true })
  .extend({
    kind: z.literal('proration'),
    description: field.textUpTo(2000),
    quantity: z.string().regex(/^[1-9]\d{0,6}$/, 'must be a whole number'),
    ...{ listAmount: signedAmount, discount: signedAmount, amount: signedAmount },
    ...{ periodStart: isoTime, periodEnd: isoTime },
  })
  .refine(({ periodStart, periodEnd }) => periodStart < periodEnd, 'must end after it starts')
  // The invoice that a credit was for stays in the other database.
  .transform((read) => ({ ...read, moved: { invoiceId: null } }))
const lines = z.array(movedLine).max(1000)

export const moves: z.ZodType<Moves> = z.strictObject({
  present: z
    .strictObject({ at: isoTime, end: isoTime, anchor: isoTime, seconds: z.int().min(1), billedUntil: isoTime, lines })
    .nullable(),
  earlier: lines,
})

export const chosenOptions = z.record(field.id, z.union([z.int().min(0), field.id]))

/** The cells whose JSON has amounts. These are in major units, like every other in the file. */
function pricedSchemas(currency: string) {
  const amount = z
    .union([z.string(), z.number()])
    .transform((major, context) => {
      try {
        return toMinor(String(major), currency)
      } catch (error) {
        context.addIssue(messageOf(error))
        return z.NEVER
      }
    })
    .pipe(field.amount)
  const quantity = field.quantity.default(1)
  const addOn = z
    .strictObject({
      plan: field.id,
      name: field.text.optional(),
      amount,
      quantity,
      limits: limitsInput.optional(),
      option: field.id.optional(),
    })
    .transform(({ plan, name, amount, ...rest }) => ({
      planId: plan,
      name: name ?? plan,
      unitAmount: amount,
      ...rest,
    }))
  const addOns = z.array(addOn).max(50)
  const item = z.strictObject({
    id: field.id.optional(),
    kind: z.enum(['setup', 'item']).default('item'),
    description: field.text,
    amount,
    quantity,
  })
  // Those that wait, and those of an unpaid invoice.
  const items = z
    .array(item)
    .max(402)
    .transform((all) =>
      all.map(({ id, amount, ...rest }, index) => ({ id: id ?? `item-${index + 1}`, unitAmount: amount, ...rest })),
    )
  const change = z
    .strictObject({
      plan: field.id,
      plan_name: field.text.optional(),
      amount,
      quantity,
      interval: field.interval,
      interval_count: field.intervalCount.default(1),
      negotiated: z.boolean().optional(),
      tax_inclusive: z.boolean().optional(),
      add_ons: addOns.optional(),
      options: chosenOptions.nullable().optional(),
      features: features.optional(),
      limits: limitsInput.optional(),
      meters: metersInput.optional(),
      pricing: seatTiersInput.nullable().optional(),
      usage_interval: z.literal('month').nullable().optional(),
      usage_thresholds: thresholdsInput.optional(),
      exclusive_group: field.id.nullable().optional(),
    })
    .transform(
      ({ plan_name, amount, interval, ...rest }): GivenTerms => ({
        planName: plan_name,
        unit_amount: amount,
        interval_unit: interval,
        ...rest,
      }),
    )
  return { addOns, items, change }
}

const byCurrency = new Map<string, ReturnType<typeof pricedSchemas>>()

export function pricedIn(currency: string): ReturnType<typeof pricedSchemas> {
  const schemas = byCurrency.get(currency) ?? pricedSchemas(currency)
  byCurrency.set(currency, schemas)
  return schemas
}

/** Undefined for an empty or a bad cell. */
export function readJson<C extends string, T>(row: Row<C>, column: C, schema: z.ZodType<T>): T | undefined {
  return row.read(column, schema, row.json(column)) ?? undefined
}
