import { foundation } from './001-foundation.js'
import { subscriptions } from './002-subscriptions.js'
import { books } from './003-books.js'
import { usage } from './004-usage.js'
import { gateways } from './005-gateways.js'
import { domains } from './006-domains.js'
import { access } from './007-access.js'
import { messages } from './008-messages.js'
import { staff } from './009-staff.js'
import { service } from './010-service.js'
import { presentPrice } from './011-present-price.js'
import { mail } from './012-mail.js'
import { statements } from './013-statements.js'
import { search } from './014-search.js'
import { secondFactor } from './015-second-factor.js'
import { olderVersions } from './016-older-versions.js'
import { paymentMethods } from './017-payment-methods.js'
import { cards } from './018-cards.js'
import { invoicesAhead } from './019-invoices-ahead.js'
import { parts } from './020-parts.js'
import { oneOffInvoices } from './022-one-off-invoices.js'
import { billingDay } from './023-billing-day.js'
import { sharedMail } from './024-shared-mail.js'
import { billingEmails } from './025-billing-emails.js'
import { contracts } from './026-contracts.js'
import { seats } from './027-seats.js'
import { limitsAndMonths } from './028-limits-and-months.js'
import { priceChanges } from './029-price-changes.js'
import { buyers } from './030-buyers.js'
import { bank } from './031-bank.js'
import { closedMonths } from './032-closed-months.js'
import { planTranslations } from './034-plan-translations.js'
import { vat } from './035-vat.js'
import { eInvoices } from './036-e-invoices.js'
import { products } from './039-products.js'
import { orders } from './040-orders.js'
import { delivery } from './041-delivery.js'
import { shop } from './042-shop.js'
import { erasure } from './045-erasure.js'
import { room } from './046-room.js'
import { generations } from './047-generations.js'

/** Applied in the order of their names. A released migration is never edited: add the next one. */
export const MIGRATIONS: Record<string, string> = {
  '001-foundation': foundation,
  '002-subscriptions': subscriptions,
  '003-books': books,
  '004-usage': usage,
  '005-gateways': gateways,
  '006-domains': domains,
  '007-access': access,
  '008-messages': messages,
  '009-staff': staff,
  '010-service': service,
  '011-present-price': presentPrice,
  '012-mail': mail,
  '013-statements': statements,
  '014-search': search,
  '015-second-factor': secondFactor,
  '016-older-versions': olderVersions,
  '017-payment-methods': paymentMethods,
  '018-cards': cards,
  '019-invoices-ahead': invoicesAhead,
  '020-parts': parts,
  '022-one-off-invoices': oneOffInvoices,
  '023-billing-day': billingDay,
  '024-shared-mail': sharedMail,
  '025-billing-emails': billingEmails,
  '026-contracts': contracts,
  '027-seats': seats,
  '028-limits-and-months': limitsAndMonths,
  '029-price-changes': priceChanges,
  '030-buyers': buyers,
  '031-bank': bank,
  '032-closed-months': closedMonths,
  '034-plan-translations': planTranslations,
  '035-vat': vat,
  '036-e-invoices': eInvoices,
  '039-products': products,
  '040-orders': orders,
  '041-delivery': delivery,
  '042-shop': shop,
  '045-erasure': erasure,
  '046-room': room,
  '047-generations': generations,
}
