import { eraseCustomer } from '../access/erasure/erase.js'
import { createPortalLink } from '../access/portal-links.js'
import { assignBankTransaction, confirmReturn, ignoreBankTransaction } from '../billing/bank/decisions.js'
import { getBankTransaction, listBankTransactions } from '../billing/bank/queries.js'
import { createCoupon, expireCoupon, getCoupon, listCoupons } from '../billing/catalog/coupons.js'
import { createPlan, getPlan, listPlans, updatePlan } from '../billing/catalog/plans.js'
import { archiveTaxRate, createTaxRate, getTaxRate, listTaxRates } from '../billing/catalog/tax-rates.js'
import { applyEntitlements, previewApplyEntitlements } from '../billing/changes/apply-entitlements.js'
import { checkout } from '../billing/changes/checkout.js'
import {
  refreshCustomerPages,
  refreshHostedPages,
  setUpInstrument,
  setUpMethod,
} from '../billing/changes/checkout-setup.js'
import { detachService } from '../billing/changes/detach.js'
import { approve, liftHoldByHand, placeHoldByHand } from '../billing/changes/holds.js'
import { addItem, removeItem } from '../billing/changes/items.js'
import * as lifecycle from '../billing/changes/lifecycle.js'
import { pause, previewPause, unpauseSubscription } from '../billing/changes/pause.js'
import { payAll } from '../billing/changes/pay-all.js'
import { createPaymentMethod, removePaymentMethod } from '../billing/changes/payment-methods.js'
import { cancelPriceChange, changePrice } from '../billing/changes/price-changes/change.js'
import { previewPriceChange } from '../billing/changes/price-changes/preview.js'
import { getPriceChange, listPriceChanges } from '../billing/changes/price-changes/queries.js'
import { refreshServiceDetails } from '../billing/changes/refresh-details.js'
import { previewReschedule, rescheduleSubscription } from '../billing/changes/reschedule.js'
import { retryInvoiceNow, retryNow } from '../billing/changes/retry-now.js'
import { createSubscription } from '../billing/changes/subscribe.js'
import { updateSubscription } from '../billing/changes/update.js'
import { updateCustomer } from '../billing/changes/update-customer.js'
import { previewUpgrade, upgrade } from '../billing/changes/upgrade.js'
import { recordPayment } from '../billing/charges/manual-payments.js'
import { getCharge, getPayment, listCharges, listPayments } from '../billing/charges/queries.js'
import { resolveCharge, voidCharge } from '../billing/charges/resolve.js'
import { createCreditNote, getCreditNote, listCreditNotes } from '../billing/corrections/credit-notes.js'
import { getBalances, grantCredit, listCredits, withdrawCredit } from '../billing/corrections/credits.js'
import { getDispute, listDisputes, recordDispute, winDispute } from '../billing/corrections/disputes.js'
import { waiveInvoice, writeOffInvoice } from '../billing/corrections/invoices.js'
import { resendRefund, resolveRefund } from '../billing/corrections/refund-resolve.js'
import { createRefund, getRefund, listRefunds } from '../billing/corrections/refunds.js'
import { reissueInvoice } from '../billing/corrections/reissue.js'
import { reversePayment } from '../billing/corrections/reversals.js'
import { clearPaymentFlag, moveSurplusToCredit } from '../billing/corrections/surplus.js'
import { createCustomer, getCustomer, listCustomers } from '../billing/customers/customers.js'
import { getPaymentMethod, listPaymentMethods } from '../billing/customers/payment-methods.js'
import { createDomain, getDomain, listDomains, updateDomain } from '../billing/domains/domains.js'
import { listEvents } from '../billing/events/queries.js'
import { receiveWebhook } from '../billing/inbox/receive.js'
import { dismissNotice } from '../billing/inbox/unplaced.js'
import { getInvoice, listInvoices } from '../billing/invoices/queries.js'
import { closeMonth, listClosedMonths } from '../billing/ledger/closing.js'
import { listLedger } from '../billing/ledger/queries.js'
import { createInvoice } from '../billing/one-off/create.js'
import { approveOrder, rejectOrder } from '../billing/orders/approval.js'
import { cancelOrder } from '../billing/orders/close.js'
import { createOrder } from '../billing/orders/create.js'
import { checkOutOrder, payOrder, refreshOrder } from '../billing/orders/pay.js'
import { getOrder, listOrders } from '../billing/orders/queries.js'
import { quoteOrder } from '../billing/orders/quote.js'
import { createProduct, updateProduct } from '../billing/products/edit.js'
import { getProduct, listProducts } from '../billing/products/queries.js'
import { getServiceDetails } from '../billing/services/details.js'
import { refusingCarriers } from '../billing/subscriptions/carrier.js'
import { getLimit, hasEntitlement, listEntitlements } from '../billing/subscriptions/entitlements.js'
import { getSubscription, listSubscriptions } from '../billing/subscriptions/queries.js'
import { currentUsage, listUsage } from '../billing/usage/queries.js'
import { recordUsage } from '../billing/usage/record.js'
import { listExchangeRates, setExchangeRate } from '../billing/vat/exchange-rates.js'
import { checkIdNow, getTreatment, listChecks } from '../billing/vat/queries.js'
import { loadStandardRates } from '../billing/vat/standard-rates.js'
import { listAttention } from '../health/attention/list.js'
import { getMail, listMail } from '../messages/mail/mail.js'
import { resendFailedMail, resendMail } from '../messages/mail/resend.js'
import { getDelivery, listDeliveries, replayDelivery, replayFailed } from '../messages/webhooks/deliveries.js'
import * as endpoints from '../messages/webhooks/endpoints.js'
import { sendTestEvent } from '../messages/webhooks/test-event.js'
import { agedDebtReport } from '../reports/aged-debt.js'
import { accountsReport, collectionsReport, statementReport } from '../reports/books.js'
import { churnReport, mrrReport } from '../reports/mrr.js'
import { recoveryReport } from '../reports/recovery.js'
import { revenueReport } from '../reports/revenue.js'
import { taxReport } from '../reports/tax.js'
import { ecSalesReport } from '../reports/vat/ec-sales.js'
import { oneStopShopReport } from '../reports/vat/one-stop-shop.js'
import { thresholdReport } from '../reports/vat/threshold.js'
import { previewCancel } from '../support/cancellation-preview.js'
import { runUntil } from '../worker/run-until.js'
import * as clock from './clock.js'

/** For large parts that a worker never uses. The heap grows to four times what is loaded before it is collected. */
function onDemand<Args extends unknown[], Result>(load: () => Promise<(...args: Args) => Promise<Result>>) {
  return async (...args: Args): Promise<Result> => (await load())(...args)
}

/** The library's methods, by the property of `Duecycle` that holds them. Each takes the engine first. */
export const RESOURCES = {
  clock: { now: clock.now, set: clock.set, advance: clock.advance, runUntil },
  plans: {
    create: createPlan,
    get: getPlan,
    list: listPlans,
    update: updatePlan,
    applyEntitlements,
    previewApplyEntitlements,
    previewPriceChange,
    changePrice,
  },
  products: { create: createProduct, get: getProduct, list: listProducts, update: updateProduct },
  priceChanges: { get: getPriceChange, list: listPriceChanges, cancel: cancelPriceChange },
  customers: {
    create: createCustomer,
    get: getCustomer,
    list: listCustomers,
    update: updateCustomer,
    checkout: payAll,
    balances: getBalances,
    portalLink: createPortalLink,
    setUpInstrument: setUpMethod,
    refreshHostedPages: refreshCustomerPages,
    exportData: onDemand(async () => (await import('../support/personal-data.js')).exportCustomerData),
    erase: eraseCustomer,
  },
  paymentMethods: {
    create: createPaymentMethod,
    get: getPaymentMethod,
    list: listPaymentMethods,
    remove: removePaymentMethod,
  },
  subscriptions: refusingCarriers({
    create: createSubscription,
    get: getSubscription,
    list: listSubscriptions,
    update: updateSubscription,
    previewUpgrade,
    upgrade,
    scheduleDowngrade: lifecycle.scheduleDowngrade,
    cancelDowngrade: lifecycle.cancelDowngrade,
    previewCancel,
    cancel: lifecycle.cancel,
    resume: lifecycle.resume,
    end: lifecycle.end,
    previewReschedule,
    reschedule: rescheduleSubscription,
    previewPause,
    pause,
    unpause: unpauseSubscription,
    catchUp: lifecycle.catchUp,
    retryNow,
    setUpInstrument,
    refreshHostedPages,
    addItem,
    removeItem,
    placeHold: placeHoldByHand,
    liftHold: liftHoldByHand,
    approve,
    detachService,
    serviceDetails: getServiceDetails,
    refreshServiceDetails,
  }),
  orders: {
    quote: quoteOrder,
    create: createOrder,
    get: getOrder,
    list: listOrders,
    pay: payOrder,
    checkout: checkOutOrder,
    refreshHostedPages: refreshOrder,
    cancel: cancelOrder,
    approve: approveOrder,
    reject: rejectOrder,
  },
  usage: refusingCarriers({ record: recordUsage, current: currentUsage, list: listUsage }),
  domains: { create: createDomain, get: getDomain, list: listDomains, update: updateDomain },
  entitlements: { list: listEntitlements, has: hasEntitlement, limit: getLimit },
  invoices: {
    create: createInvoice,
    retryNow: retryInvoiceNow,
    get: getInvoice,
    list: listInvoices,
    checkout,
    pdf: onDemand(async () => (await import('../documents/pdf.js')).invoicePdf),
    xml: onDemand(async () => (await import('../documents/electronic/export.js')).invoiceXml),
    void: waiveInvoice,
    reissue: reissueInvoice,
    writeOff: writeOffInvoice,
  },
  charges: { get: getCharge, list: listCharges, resolve: resolveCharge, void: voidCharge },
  payments: {
    record: recordPayment,
    get: getPayment,
    list: listPayments,
    reverse: reversePayment,
    moveToCredit: moveSurplusToCredit,
    clearFlag: clearPaymentFlag,
  },
  bankTransactions: {
    import: onDemand(async () => (await import('../files/bank-import/import.js')).importStatement),
    get: getBankTransaction,
    list: listBankTransactions,
    assign: assignBankTransaction,
    ignore: ignoreBankTransaction,
    confirmReturn,
  },
  taxRates: { create: createTaxRate, get: getTaxRate, list: listTaxRates, archive: archiveTaxRate },
  vat: {
    treatment: getTreatment,
    checkId: checkIdNow,
    listChecks,
    loadRates: loadStandardRates,
    oneStopShop: oneStopShopReport,
    ecSales: ecSalesReport,
    threshold: thresholdReport,
  },
  exchangeRates: { set: setExchangeRate, list: listExchangeRates },
  coupons: { create: createCoupon, get: getCoupon, list: listCoupons, expire: expireCoupon },
  credits: { grant: grantCredit, withdraw: withdrawCredit, list: listCredits },
  creditNotes: {
    create: createCreditNote,
    get: getCreditNote,
    list: listCreditNotes,
    pdf: onDemand(async () => (await import('../documents/pdf.js')).creditNotePdf),
    xml: onDemand(async () => (await import('../documents/electronic/export.js')).creditNoteXml),
  },
  refunds: { create: createRefund, get: getRefund, list: listRefunds, resolve: resolveRefund, resend: resendRefund },
  disputes: { record: recordDispute, get: getDispute, list: listDisputes, win: winDispute },
  ledger: { list: listLedger },
  books: {
    close: closeMonth,
    closed: listClosedMonths,
    handover: onDemand(async () => (await import('../reports/bookkeeping/handover.js')).handOver),
  },
  events: { list: listEvents },
  webhooks: { receive: receiveWebhook, dismiss: dismissNotice },
  webhookEndpoints: {
    create: endpoints.createEndpoint,
    get: endpoints.getEndpoint,
    list: endpoints.listEndpoints,
    update: endpoints.updateEndpoint,
    remove: endpoints.removeEndpoint,
    rotateSecret: endpoints.rotateSecret,
    replayFailed,
    sendTest: sendTestEvent,
  },
  webhookDeliveries: { get: getDelivery, list: listDeliveries, replay: replayDelivery },
  mail: { get: getMail, list: listMail, resend: resendMail, resendFailed: resendFailedMail },
  reports: {
    mrr: mrrReport,
    churn: churnReport,
    collections: collectionsReport,
    recovery: recoveryReport,
    agedDebt: agedDebtReport,
    revenue: revenueReport,
    tax: taxReport,
    statement: statementReport,
    accounts: accountsReport,
  },
  attention: { list: listAttention },
}
