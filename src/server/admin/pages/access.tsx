import { type ApiKey, listApiKeys } from '../../../access/api-keys.js'
import { listStaff, type Staff } from '../../../access/staff/accounts.js'
import { namesIn } from '../../../support/search/names.js'
import { listActivity } from '../../../support/staff/activity.js'
import { type Column, Day, PageHeader, Status, Table } from '../../ui/components.js'
import { label } from '../../ui/format.js'
import { newKey, newStaff, onKey, onStaff } from '../actions/access.js'
import { makeOptional, onColleague, requireOfAll } from '../actions/second-factor.js'
import { ActionButton } from '../parts/links.js'
import { pageOf } from '../parts/tables.js'
import { eventPageOf, readTimeline, Timeline } from '../parts/timeline.js'
import type { View, Visit } from '../visit.js'
import { actionColumn, listing } from './listing.js'

export async function keysPage(visit: Visit): Promise<View> {
  const { data, nextCursor } = await listApiKeys(visit.engine, pageOf(visit))
  const columns: Column<ApiKey>[] = [
    { title: 'Name', cell: ({ name }) => name },
    { title: 'Ends in', cell: ({ ending }) => <code>{ending}</code> },
    { title: 'Access', kind: 'minor', cell: ({ readOnly }) => (readOnly ? 'Read only' : 'Read and write') },
    { title: 'Created', kind: 'minor', cell: ({ createdAt }) => <Day at={createdAt} /> },
    { title: 'Status', cell: ({ revokedAt }) => <Status of={revokedAt ? 'revoked' : 'active'} /> },
    actionColumn(onKey, ({ revokedAt }) => !revokedAt),
  ]
  const button = <ActionButton action={newKey} look="primary" />
  const table = <Table name="API keys" rows={data} columns={columns} />
  return listing({ title: 'API keys', button, table, next: nextCursor })
}

export async function staffPage({ engine, member }: Visit): Promise<View> {
  const actionsFor = ({ email, hasSecondFactor }: Staff) => {
    if (email === member.email) return []
    const { remove, ...others } = onStaff
    return Object.values({ ...others, ...(hasSecondFactor && onColleague), remove })
  }
  const rows = await listStaff(engine)
  const columns: Column<Staff>[] = [
    {
      title: 'Account',
      cell: ({ email, role, hasSecondFactor }) => (
        <>
          {email}
          <small>
            {label(role)}, {hasSecondFactor ? 'with a second factor' : 'password only'}
          </small>
        </>
      ),
    },
    { title: 'Added', kind: 'minor', cell: ({ createdAt }) => <Day at={createdAt} /> },
    {
      title: 'Actions',
      kind: 'buttons',
      cell: (colleague) => (
        <div class="buttons">
          {actionsFor(colleague).map((action) => (
            <ActionButton action={action} id={colleague.email} />
          ))}
        </div>
      ),
    },
  ]
  const button = (
    <>
      <ActionButton action={newStaff} look="primary" />
      <ActionButton action={member.needsSecondFactor ? makeOptional : requireOfAll} look="plain" />
    </>
  )
  const about = `A second factor is ${member.needsSecondFactor ? 'required' : 'optional'}.`
  return listing({ title: 'Staff', about, button, table: <Table name="Staff" rows={rows} columns={columns} /> })
}

export async function activityPage(visit: Visit): Promise<View> {
  const events = await listActivity(visit.engine, eventPageOf(visit))
  const [entries, names] = await Promise.all([readTimeline(visit, events), namesIn(visit.engine, events.data)])
  const body = (
    <>
      <PageHeader title="Activity" />
      <Timeline title="What staff did" entries={entries} names={names} linksSubscriptions />
    </>
  )
  return { title: 'Activity', body }
}
