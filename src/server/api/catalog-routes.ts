import { couponInput, couponSchema } from '../../billing/catalog/coupons.js'
import { planInput, planQuery, planSchema, planUpdate } from '../../billing/catalog/plans.js'
import { taxRateInput, taxRateQuery, taxRateSchema } from '../../billing/catalog/tax-rates.js'
import { appliedEntitlementsSchema } from '../../billing/changes/apply-entitlements.js'
import { pageQuery } from '../../billing/input/paging.js'
import { RESOURCES as library } from '../../setup/resources.js'
import type { Route } from './route.js'
import { resource } from './route-builders.js'

const plans = resource('plans', '/plans', 'a plan', planSchema, library.plans.get)
const coupons = resource('coupons', '/coupons', 'a coupon', couponSchema, library.coupons.get)
const taxRates = resource('taxRates', '/tax-rates', 'a tax rate', taxRateSchema, library.taxRates.get)

export const CATALOG_ROUTES: Route[] = [
  plans.create(library.plans.create, planInput),
  plans.list(library.plans.list, planQuery),
  plans.get(),
  plans.update(library.plans.update, planUpdate),
  plans.action(
    'previewApplyEntitlements',
    library.plans.previewApplyEntitlements,
    'Count the subscriptions that have other features or limits than the plan',
    undefined,
    { output: appliedEntitlementsSchema, reads: true, repeat: 'again' },
  ),
  plans.action(
    'applyEntitlements',
    library.plans.applyEntitlements,
    "Give the plan's subscribers its features and limits now",
    undefined,
    { output: appliedEntitlementsSchema, repeat: 'again' },
  ),
  coupons.create(library.coupons.create, couponInput),
  coupons.list(library.coupons.list, pageQuery),
  coupons.get(),
  coupons.action('expire', library.coupons.expire, 'Stop new redemptions'),
  taxRates.create(library.taxRates.create, taxRateInput),
  taxRates.list(library.taxRates.list, taxRateQuery),
  taxRates.get(),
  taxRates.action('archive', library.taxRates.archive, 'Stop charging a rate'),
]
