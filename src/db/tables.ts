import type { Generated } from 'kysely'
import type { ApiKeyRow, IdempotencyKeyRow } from './rows/access.js'
import type { BankTransactionRow } from './rows/bank.js'
import type { CouponRow, CustomerRow, PlanRow, TaxRateRow } from './rows/catalog.js'
import type { DomainRenewalRow, DomainRow } from './rows/domains.js'
import type { GatewayTables } from './rows/gateways.js'
import type { CreditNoteDocument, CreditNoteRow, InvoiceDocument, InvoiceRow, Seller } from './rows/invoices.js'
import type { MessageTables } from './rows/messages.js'
import type {
  BookTables,
  ChargeRow,
  CreditGrantRow,
  DisputeRow,
  LedgerRow,
  PaymentFlagRow,
  PaymentRow,
  RefundAttemptRow,
  RefundRow,
  RepeatedPaymentRow,
} from './rows/money.js'
import type { OrderRow } from './rows/orders.js'
import type { MethodUpkeep, PaymentMethodRow } from './rows/payment-methods.js'
import type { PriceChangeRow } from './rows/price-changes.js'
import type { ProductRow } from './rows/products.js'
import type { ServiceDetailsRow } from './rows/service-details.js'
import type { ShopTables } from './rows/shop.js'
import type { StaffTables } from './rows/staff.js'
import type { MrrMovementRow, SubscriptionRow, WaiverRow } from './rows/subscriptions.js'
import type { UsageEventRow, UsageTotalRow } from './rows/usage.js'
import type { ExchangeRateRow, VatCheckRow, VatIdRow } from './rows/vat.js'

/** Lists are ordered by `seq`, since a stopped clock gives many rows one creation time. */
export type Listed<Row> = Row & { seq: Generated<number> }
export type Serial<Row> = Row & { id: Generated<number> }

export interface EventRow {
  at: Date
  type: string
  customer_id: string | null
  subscription_id: string | null
  actor: string
  reason: string | null
  data: Readonly<Record<string, unknown>>
}

export interface Tables extends BookTables, GatewayTables, MessageTables, ShopTables, StaffTables {
  installation: {
    sandbox: boolean
    stopped_at: Date | null
    identity: string
    installation_id: string
    held_at: Date | null
    hold_reason: string | null
    generation_floor: number
    last_run_at: Date | null
    requires_second_factor: boolean
    link_secret: string
    server_url: string | null
    /** When the database left release 1. Null if it was created later. */
    upgraded_at: Date | null
    /** The setting `invoices.ahead` that the subscriptions' issue times follow. */
    invoices_ahead: string
  }
  counters: { name: string; last: number }
  throttles: { name: string; next_slot_at: Date | null; paused_until: Date | null }
  events: Serial<EventRow>
  plans: Listed<PlanRow>
  products: Listed<ProductRow>
  price_changes: Listed<PriceChangeRow>
  customers: Listed<CustomerRow>
  payment_methods: Listed<PaymentMethodRow> & { [Column in keyof MethodUpkeep]: Generated<MethodUpkeep[Column]> }
  tax_rates: Listed<TaxRateRow>
  exchange_rates: ExchangeRateRow
  vat_ids: VatIdRow
  vat_checks: Listed<VatCheckRow>
  coupons: Listed<CouponRow>
  subscriptions: Listed<SubscriptionRow>
  group_seats: { customer_id: string; exclusive_group: string; subscription_id: string }
  service_details: ServiceDetailsRow
  orders: Listed<OrderRow>
  waivers: WaiverRow
  api_keys: Listed<ApiKeyRow>
  idempotency_keys: IdempotencyKeyRow
  domains: Listed<DomainRow>
  domain_renewals: DomainRenewalRow
  usage_events: Listed<UsageEventRow>
  usage_totals: UsageTotalRow
  suspension_counts: { day: string; count: number }
  mrr_movements: Serial<MrrMovementRow>
  sellers: { id: string; details: Seller }
  invoices: InvoiceRow
  invoice_documents: InvoiceDocument
  /** Each customer's newest document, if it was mailed without its XML. */
  missed_e_invoices: {
    customer_id: string
    subscription_id: string
    invoice_id: string
    issued_at: Date
    cause: string
  }
  charges: ChargeRow
  charge_parts: Pick<ChargeRow, 'invoice_id' | 'subscription_id' | 'customer_id' | 'amount'> & {
    charge_id: string
    document_id: string
  }
  payments: Listed<PaymentRow>
  payment_flags: PaymentFlagRow
  repeated_payments: RepeatedPaymentRow
  bank_transactions: Listed<BankTransactionRow>
  ledger: Serial<LedgerRow>
  balances: { customer_id: string; currency: string; amount: number }
  credit_grants: Listed<CreditGrantRow>
  credit_notes: CreditNoteRow
  credit_note_documents: CreditNoteDocument
  refunds: Listed<RefundRow>
  refund_attempts: RefundAttemptRow
  disputes: Listed<DisputeRow>
}
