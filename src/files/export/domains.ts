import { type Domain, listDomains } from '../../billing/domains/domains.js'
import { anyOf } from '../../db/any-of.js'
import { DOMAIN_COLUMNS, type DomainColumn } from '../import/columns.js'
import { carriedRecords } from './carried.js'
import type { Exportable } from './exportable.js'
import type { Cell } from './formats.js'
import type { SubscriptionRecord } from './record.js'

const header = Object.keys(DOMAIN_COLUMNS) as DomainColumn[]

/** Its CSV is the file that `domains import` reads. */
export const domainExport: Exportable<Domain> = {
  table: 'domains',
  list: listDomains,
  header,
  async rows(domains, db) {
    const ids = anyOf(domains.map(({ subscriptionId }) => subscriptionId))
    const rows = await db.selectFrom('subscriptions').selectAll().where('id', '=', ids).execute()
    const records = new Map((await carriedRecords(db, rows)).map((record) => [record.id, record]))
    return domains.map((domain) => {
      const record = records.get(domain.subscriptionId) as SubscriptionRecord
      const cells: Record<DomainColumn, Cell> = {
        ...record,
        domain: domain.name,
        expires_at: domain.expiresAt,
        registrar: domain.registrar,
        status: domain.state,
        auto_renew: domain.autoRenew,
        renewal_pending: domain.renewalPending,
        years: record.interval_count,
      }
      return header.map((column) => cells[column])
    })
  },
}
