import { priceChangeInput } from '../../billing/changes/price-changes/change.js'
import { priceChangePreviewSchema } from '../../billing/changes/price-changes/preview.js'
import { priceChangeQuery, priceChangeSchema } from '../../billing/changes/price-changes/queries.js'
import { reasonInput } from '../../billing/input/reason.js'
import { RESOURCES as library } from '../../setup/resources.js'
import type { Route } from './route.js'
import { group, resource } from './route-builders.js'

const changes = resource(
  'priceChanges',
  '/price-changes',
  'a price change',
  priceChangeSchema,
  library.priceChanges.get,
)
const plansRoute = group('plans', '/plans')

export const PRICE_CHANGE_ROUTES: Route[] = [
  plansRoute('post', '/{id}/preview-price-change', 'previewPriceChange', library.plans.previewPriceChange, {
    summary: 'See whom a price change would reach',
    input: priceChangeInput,
    output: priceChangePreviewSchema,
    reads: true,
  }),
  plansRoute('post', '/{id}/change-price', 'changePrice', library.plans.changePrice, {
    summary: "Change the subscribers' price on a date",
    input: priceChangeInput,
    output: priceChangeSchema,
  }),
  changes.list(library.priceChanges.list, priceChangeQuery),
  changes.get(),
  changes.action('cancel', library.priceChanges.cancel, 'Call a price change off', reasonInput),
]
