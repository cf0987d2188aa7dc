import { lockAllSubscriptions } from '../../billing/charges/followers.js'
import { lockBank } from '../../billing/corrections/bank-line.js'
import { type Customer, customerView, lockCustomer } from '../../billing/customers/customers.js'
import { retire } from '../../billing/domains/changes.js'
import { withDomains } from '../../billing/domains/locked-domain.js'
import { type Engine, refuseInQuarantine, transact } from '../../billing/engine/engine.js'
import { emit } from '../../billing/events/emit.js'
import { detach } from '../../billing/services/sharing.js'
import type { Locked } from '../../billing/subscriptions/locked.js'
import { updateStandings } from '../../billing/subscriptions/standing.js'
import type { CustomerRow } from '../../db/rows/catalog.js'
import { DuecycleError } from '../../errors.js'
import { findObstacles } from './obstacles.js'
import { forgetAnswers, markBankLines, redactions } from './redactions.js'

const ERASED = {
  // The domain is reserved, and takes no mail.
  email: 'erased@erased.invalid',
  ...{ name: null, address: null, tax_id: null, tax_status: 'taxable', buyer_reference: null, locale: null },
  ...{ billing_emails: null, metadata: {}, default_payment_method_id: null, backup_payment_method_id: null },
  // A hash of the details would confirm a guess at them.
  request_hash: null,
} satisfies Partial<CustomerRow>

/** Removes the person from all but the issued documents and the books. A repeat removes what has come in since. */
export function eraseCustomer(engine: Engine, id: string): Promise<Customer> {
  return transact(engine, async (tx) => {
    // A restored copy may have forgotten a charge, which is found by the gateway's id for the customer.
    refuseInQuarantine(tx)
    await lockBank(tx)
    const customer = await lockCustomer(tx, id)
    const batch = await lockAllSubscriptions(engine, tx, id)
    const obstacles = await findObstacles(tx.sql, id)
    if (obstacles.length > 0)
      throw new DuecycleError('customer_in_use', `The customer cannot be erased yet. ${obstacles.join('. ')}`)

    await forgetAnswers(tx.sql, customer)
    await markBankLines(tx, id)
    const isFirst = customer.erased_at === null
    Object.assign(customer, ERASED, { erased_at: customer.erased_at ?? tx.now })
    for (const locked of batch) letGo(locked)
    for (const domain of await withDomains(tx, batch)) retire(domain)
    await updateStandings(tx)
    // The history's triggers look for the customer's mark.
    await tx.flush()
    for (const statement of redactions(id)) await statement.execute(tx.sql)
    if (isFirst) emit(tx, 'customer.erased', { customer_id: id })
    return customerView(customer)
  })
}

/** A call to the panel without the service's id would create a new one. */
function letGo(locked: Locked): void {
  if (locked.row.provisioner) detach(locked, null)
}
