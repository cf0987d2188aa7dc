import { BANK_ROUTES } from './bank-routes.js'
import { CATALOG_ROUTES } from './catalog-routes.js'
import { CUSTOMER_ROUTES } from './customer-routes.js'
import { MESSAGE_ROUTES } from './message-routes.js'
import { MONEY_ROUTES } from './money-routes.js'
import { OPERATIONS_ROUTES } from './operations-routes.js'
import { ORDER_ROUTES } from './order-routes.js'
import { PRICE_CHANGE_ROUTES } from './price-change-routes.js'
import { PRODUCT_ROUTES } from './product-routes.js'
import type { Route } from './route.js'
import { SUBSCRIPTION_ROUTES } from './subscription-routes.js'
import { VAT_ROUTES } from './vat-routes.js'

/** The handlers, the OpenAPI document and the client's table are made from this list. */
export const ROUTES: Route[] = [
  ...CATALOG_ROUTES,
  ...CUSTOMER_ROUTES,
  ...SUBSCRIPTION_ROUTES,
  ...PRICE_CHANGE_ROUTES,
  ...PRODUCT_ROUTES,
  ...ORDER_ROUTES,
  ...MONEY_ROUTES,
  ...VAT_ROUTES,
  ...BANK_ROUTES,
  ...MESSAGE_ROUTES,
  ...OPERATIONS_ROUTES,
]
