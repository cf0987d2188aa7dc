/** A hosted page that only saves an instrument. */
export interface InstrumentSetupRow {
  id: string
  connector: string
  setup_id: string
  /** Whose instrument it is going to be: one of these two is set. */
  subscription_id: string | null
  customer_id: string | null
  created_at: Date
  checks: number
  /** When to ask the gateway, in case neither a webhook nor the customer comes back. */
  next_check_at: Date | null
  /** Its instrument was saved, or that of a later page. */
  closed_at: Date | null
}

/** A webhook that was verified and has not been read yet. Equal ones share a row. */
export interface InboxRow {
  id: string
  connector: string
  stored: string
  /** The gateway's id of a payment, when the webhook says no more than that it succeeded. */
  confirms: string | null
  /** It is unsigned and names nothing that we know, so anybody may have sent it. */
  unvouched: boolean
  deliveries: number
  received_at: Date
  next_read_at: Date
  failures: number
  error: string | null
}

/** Something that a gateway told and the books could not take. */
export interface UnplacedNoticeRow {
  id: string
  customer_id: string | null
  subscription_id: string | null
  noticed_at: Date
  cause: string
  dismissed: boolean
  stops_billing: boolean
}

export interface GatewayTables {
  instrument_setups: InstrumentSetupRow
  gateway_customers: { customer_id: string; connector: string; remote_customer_id: string }
  gateway_inbox: InboxRow
  skipped_numbers: { name: string; first: number; last: number }
  unplaced_notices: UnplacedNoticeRow
}
