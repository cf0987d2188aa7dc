import { DuecycleError, type ErrorCode } from '../../errors.js'
import { obstacle } from '../charges/dunning.js'
import { nameOfDebtor } from '../input/one-off-ids.js'
import { type Locked, openInvoices, unresolvedCharge } from '../subscriptions/locked.js'

const STATES = {
  subscription_ended: [({ row }) => row.status === 'ended', 'has ended'],
  subscription_pending: [
    ({ row }) => row.status === 'pending' || row.status === 'scheduled',
    'is waiting for its first payment',
  ],
  subscription_paused: [({ row }) => row.status === 'paused', 'is paused'],
  subscription_past_due: [({ row }) => row.billing_state === 'past_due', 'is past due'],
  charge_unresolved: [
    (locked) => unresolvedCharge(locked) !== undefined || locked.row.awaits_placing,
    'has a charge whose outcome is not yet known',
  ],
  // On payment terms, some month's usage is nearly always open, and no change touches it.
  invoice_open: [(locked) => openInvoices(locked).some(({ kind }) => kind !== 'usage'), 'has an unpaid invoice'],
  billing_date_passed: [({ row, tx }) => row.next_billing_at <= tx.now, 'is due and has not been billed yet'],
} satisfies Partial<Record<ErrorCode, [(locked: Locked) => boolean, string]>>

/** Refuses with the code of the first of these states that the subscription is in. */
export function refuseIf(locked: Locked, ...codes: (keyof typeof STATES)[]): void {
  for (const code of codes) if (STATES[code][0](locked)) throw refusal(locked, code)
}

export function refusal({ row }: Locked, code: keyof typeof STATES): DuecycleError {
  const state =
    code === 'subscription_pending' && row.status === 'scheduled' ? 'has not reached its start date' : STATES[code][1]
  return new DuecycleError(code, `${nameOfDebtor(row.id)} ${state}`)
}

export function refuseObstacle(locked: Locked): void {
  const found = obstacle(locked)
  const debtor = locked.row.status === 'carrier' ? 'The invoice' : 'The subscription'
  if (found === 'connector_missing')
    throw new DuecycleError('adapter_missing', `${debtor}'s connector is not configured`)
  if (found) throw new DuecycleError('instrument_missing', `${debtor} has no payment instrument`)
}
