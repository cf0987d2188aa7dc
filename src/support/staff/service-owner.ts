import { sql } from 'kysely'
import { takeAdvisoryLock } from '../../db/advisory-locks.js'
import type { Transaction } from '../../db/transaction.js'

/** The live subscription that has this service, if any. Others who ask of the same service wait for the commit. */
export async function ownerOfService(tx: Transaction, provisioner: string, serviceId: string) {
  await takeAdvisoryLock(tx, `service ${provisioner} ${serviceId}`)
  const { rows } = await sql<{ id: string; customerId: string; planId: string }>`
    select id, customer_id as "customerId", plan_id as "planId" from remote_ids join subscriptions on id = subscription_id
    where remote_id = ${serviceId} and service_id = remote_id and provisioner = ${provisioner} and status <> 'ended'
    limit 1`.execute(tx.sql)
  return rows[0]
}
