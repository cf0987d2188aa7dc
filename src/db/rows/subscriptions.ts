import type { CreatedRow, Limits } from './catalog.js'
import type { DomainLink } from './domains.js'
import type { DeferredChange, InvoiceStatus } from './invoices.js'
import type { Wording } from './lines.js'
import type { Moves } from './moves.js'
import type { Chargeable } from './payment-methods.js'
import type { NewPrice } from './price-changes.js'
import type { Discount, PresentPrice, Terms } from './terms.js'
import type { Metering } from './usage.js'

/** A `carrier` is no subscription: see `billing/subscriptions/carrier.ts`. */
export type SubscriptionStatus = 'scheduled' | 'pending' | 'trialing' | 'active' | 'paused' | 'ended' | 'carrier'
export type EndReason = 'requested' | 'cancelled' | 'expired' | 'terminated' | 'unpaid' | 'trial_ended'
export type Collection = 'automatic' | 'invoice'
export type HoldType = 'non_payment' | 'abuse' | 'manual' | 'pause'
export type Blocker = 'connector_missing' | 'instrument_missing' | 'too_far_behind' | 'off_schedule'
export type Approval = 'suspension' | 'termination'
type State = 'running' | 'suspended' | 'terminated'

export interface StoredPeriod {
  start: string
  end: string
}

/** The last period that was billed when the end date came. The last invoice settles the time between the two. */
export interface LastPeriod extends StoredPeriod {
  /** How far its invoices reach, which differs from `end` after a move. */
  billedUntil: string
  wasUnpaid: boolean
  nextTerms: Terms
}

/** What a period's invoice bills. */
export interface HeldTerms {
  terms: Terms
  price: PresentPrice
  billedAmount: number
  /** The price changes that `terms` have taken in. */
  priceChangeIds?: readonly string[]
  /** The plan's, when it was billed. */
  features: readonly string[]
  plan_limits: Terms['plan_limits']
  /** The row's coupon at that time. One that was set later waits for the period after. */
  coupon: Discount | null
  /** Set if the period is a piece of this one. */
  uncut?: StoredPeriod
}

/** A period that is invoiced and has not started, with the terms that are held for its start. */
export interface Coming extends HeldTerms {
  invoiceId: string
  /** The invoice's. */
  status: InvoiceStatus
  start: string
  end: string
  /** Upgrades that billed a difference for this period too. */
  upgradeIds?: readonly string[]
  /** Why the invoice must be withdrawn, where the rest of the row does not show it. */
  superseded?: string
  /** The gateway took another amount or currency for it, so the start does not charge it again. */
  wasMispaid?: boolean
}

export interface PendingItem {
  id: string
  kind: 'setup' | 'item'
  description: string
  wording?: Wording
  unitAmount: number
  quantity: number
}

export interface Hold {
  type: HoldType
  reason: string | null
  since: string
  /** An imported suspension has no invoice yet. It lasts until the period that starts at this time is paid. */
  untilPaidFor?: string
}

/** A time in which the service did not run. A period that falls wholly inside one is waived. */
export interface OffSpan {
  from: string
  until: string | null
}

/** A pause that starts at the next billing date. */
export interface ScheduledPause {
  until: string | null
  reason: string | null
}

/** Background work that threw for this row alone. */
export interface Fault {
  task: string
  /** Every task that leaves the row alone until `retryAt`. */
  tasks: readonly string[]
  message: string
  at: string
  retryAt: string
}

/** Follows from the rest of the row and its invoices and charges. Only `updateStanding` computes these. */
interface Standing {
  /** With the coming invoice, so that money finds it. */
  open_invoice_ids: readonly string[]
  /** For each part of a combined invoice that this row names, the id of that invoice. */
  document_ids: Readonly<Record<string, string>> | null
  /** Never the coming invoice. */
  open_period_invoice_id: string | null
  /** When the next period is invoiced, if that is before it starts. */
  issue_at: Date | null
  unresolved_charge_id: string | null
  billing_state: 'current' | 'past_due'
  overdue_at: Date | null
  settle_at: Date | null
  next_retry_at: Date | null
  review_at: Date | null
  suspend_at: Date | null
  entitlements: readonly string[]
  /** What it adds to its customer's limits now. */
  limits: Limits | null
  held_groups: readonly string[]
  mrr: number
}

interface Service {
  provisioner: string | null
  service_id: string | null
  /**
   * Null until another subscription names the same service. Then one is `speaking` for it to the provisioner, and the
   * others are `silent`. A `detached` one has let go of it for good.
   */
  service_role: 'speaking' | 'silent' | 'detached' | null
  /**
   * A new service is `awaited`, and `described` if its details came before its creation was confirmed. `refresh` asks
   * for the details of a running one. Null: nothing is owed.
   */
  delivery: 'awaited' | 'described' | 'refresh' | null
  holds: readonly Hold[]
  desired_state: State
  generation: number
  changed_at: Date
  applied_state: State | null
  applied_generation: number
  /** When the provisioner is next called: a change, a retry, an expired claim or a re-assertion. */
  apply_at: Date | null
  apply_claims: number
  apply_failures: number
  apply_error: string | null
  claimed_at: Date | null
  /** Until then a call that was never answered may still land. */
  doubtful_until: Date | null
  /** Since when a suspension that can lead to termination has been confirmed. */
  suspended_at: Date | null
  awaiting_approval: Approval | null
  approved: Approval | null
}

export interface SubscriptionRow extends CreatedRow, Terms, Standing, Service {
  updated_at: Date
  customer_id: string
  /** The order that it came from, or whose carrier it is. */
  order_id: string | null
  status: SubscriptionStatus
  ended_at: Date | null
  end_reason: EndReason | null
  metadata: Readonly<Record<string, string>>

  currency: string
  discount: Discount | null
  pending_items: readonly PendingItem[]
  scheduled_terms: Terms | null
  /** By plan. See `subscriptions/negotiated.ts`. */
  negotiated_prices: Readonly<Record<string, number>> | null
  /** Oldest first. See `subscriptions/new-prices.ts`. */
  new_prices: readonly NewPrice[] | null
  /** How long before a period it is invoiced. Null: as the settings say. */
  invoice_ahead: string | null
  coming: Coming | null
  /** Set when the subscription pays for a domain, and so has no service. */
  domain: DomainLink | null
  domain_at: Date | null
  metering: Metering | null
  /** When a month of usage next closes. */
  usage_due_at: Date | null
  /** Set from the end until what is still owed for usage and items has been invoiced. */
  last_invoice_at: Date | null

  collection: Collection
  connector: string | null
  instrument_id: string | null
  remote_customer_id: string | null
  /** The method that those three come from: its own, or the default that it follows. */
  payment_method_id: string | null
  follows_default: boolean
  /** The customer's backup, while it follows the default. */
  backup_method: Chargeable | null
  payment_terms: string | null
  grace: string | null
  grace_until: Date | null

  time_zone: string
  anchor: Date
  /** The customer's day of the month, if the subscription was brought into line with it. A change of interval keeps it. */
  billing_day: number | null
  moves: Moves | null
  /** Oldest first. They wait for the next invoice. */
  deferred: readonly DeferredChange[] | null
  /** The start of the period that ends at `next_billing_at`. */
  period_start: Date
  next_billing_at: Date
  /** What the present terms were billed at for a whole period, after discounts. It stands in for the invoice after an import. */
  billed_amount: number
  present_price: PresentPrice
  trial_ends_at: Date | null
  trial_notice_at: Date | null
  paused_until: Date | null
  scheduled_pause: ScheduledPause | null
  cancel_at_period_end: boolean
  /** Set if it was created to start later. */
  start_at: Date | null
  cancel_at: Date | null
  /** The latest period that an end date cut short, as it would have been. See `calc/pieces.ts`. */
  uncut: StoredPeriod | null
  last_period: LastPeriod | null
  off_spans: readonly OffSpan[]
  /** An operator allowed billing the periods up to this time, however many they are. */
  catch_up_until: Date | null
  /** A gateway charged it for a period that its schedule does not have. Nothing is billed until an operator says so. */
  off_schedule: boolean
  /** A forgotten shared charge may have paid for it. Nothing is billed, charged or suspended until that is placed. */
  awaits_placing: boolean

  lease_token: string | null
  lease_until: Date | null
  cycle_queued: Date | null
  blocker: Blocker | null
  fault: Fault | null
}

export interface WaiverRow {
  subscription_id: string
  customer_id: string
  period_start: Date
  period_end: Date
  reason: string
  at: Date
}

export interface MrrMovementRow {
  at: Date
  kind: 'new' | 'imported' | 'expansion' | 'contraction' | 'paused' | 'unpaused' | 'churn'
  subscription_id: string
  customer_id: string
  currency: string
  before: number
  after: number
}
