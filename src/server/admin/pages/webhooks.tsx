import type { WebhookDelivery } from '../../../messages/webhooks/deliveries.js'
import type { WebhookEndpoint } from '../../../messages/webhooks/endpoints.js'
import { namesIn } from '../../../support/search/names.js'
import { Card, type Column, Day, Facts, PageHeader, Status, Table } from '../../ui/components.js'
import { moment } from '../../ui/format.js'
import { hostOf, newEndpoint, onDelivery, onEndpoint } from '../actions/messages.js'
import { Attempts } from '../parts/attempts.js'
import { ActionButton, Actions, CustomerLink, Link, Pager, StatusTabs } from '../parts/links.js'
import { pageOf } from '../parts/tables.js'
import { pathOf, type View, type Visit, withQuery } from '../visit.js'
import { actionColumn } from './listing.js'

const ENDPOINT_COLUMNS: Column<WebhookEndpoint>[] = [
  {
    title: 'Endpoint',
    cell: (endpoint) => (
      <>
        <Link to={withQuery('/webhooks', { endpointId: endpoint.id })}>{hostOf(endpoint)}</Link>
        <small>{endpoint.description}</small>
      </>
    ),
  },
  { title: 'Events', kind: 'minor', cell: ({ eventTypes }) => eventTypes.join(', ') },
  {
    title: 'Status',
    cell: ({ enabled, failingSince, error }) => (
      <>
        <Status of={enabled ? (failingSince ? 'failing' : 'active') : 'disabled'} />
        <small>{error}</small>
      </>
    ),
  },
  actionColumn(onEndpoint),
]

export async function webhooksPage(visit: Visit): Promise<View> {
  const { endpointId, status } = visit.query as { endpointId?: string; status?: WebhookDelivery['status'] }
  const endpoints = (await visit.billing.webhookEndpoints.list()).data
  const { data, nextCursor } = await visit.billing.webhookDeliveries.list({ ...pageOf(visit), endpointId, status })
  const hosts = new Map(endpoints.map((endpoint) => [endpoint.id, hostOf(endpoint)]))
  const columns: Column<WebhookDelivery>[] = [
    { title: 'Event', cell: ({ id, event }) => <Link to={pathOf('deliveries', id)}>{event.type}</Link> },
    { title: 'Endpoint', kind: 'minor', cell: (delivery) => hosts.get(delivery.endpointId) },
    { title: 'Status', cell: (delivery) => <Status of={delivery.status} /> },
    { title: 'Created', kind: 'minor', cell: ({ createdAt }) => <Day at={createdAt} /> },
  ]
  const title = endpointId ? `Deliveries to ${hosts.get(endpointId)}` : 'Deliveries'
  const body = (
    <>
      <PageHeader title="Webhooks">
        <ActionButton action={newEndpoint} look="primary" />
      </PageHeader>
      <Card>
        <Table name="Endpoints" rows={endpoints} columns={ENDPOINT_COLUMNS} empty="There is no endpoint yet." />
      </Card>
      <Card title={title} aside={<StatusTabs of={['pending', 'sent', 'failed']} />}>
        <Table name="Deliveries" rows={data} columns={columns} empty="None." />
      </Card>
      <Pager next={nextCursor} />
    </>
  )
  return { title: 'Webhooks', body }
}

export async function deliveryPage({ billing, engine }: Visit, id: string): Promise<View> {
  const delivery = await billing.webhookDeliveries.get(id)
  const { event, nextAttemptAt } = delivery
  const waits = delivery.status === 'pending' && delivery.endpointDisabled
  const names = await namesIn(engine, [event])
  const facts = {
    Status: <Status of={delivery.status} />,
    Endpoint: hostOf(await billing.webhookEndpoints.get(delivery.endpointId)),
    'Webhook id': <code>{delivery.webhookId}</code>,
    Customer: event.customerId && <CustomerLink of={{ customerId: event.customerId }} names={names} />,
    'Next attempt': waits ? 'Once the endpoint is enabled' : nextAttemptAt && moment(nextAttemptAt),
  }
  const title = `Delivery of ${event.type}`
  const body = (
    <>
      <PageHeader title={title} about={<Link to="/webhooks">Webhooks</Link>}>
        <Actions of={onDelivery} on={delivery} />
      </PageHeader>
      <Card>
        <Facts of={facts} />
      </Card>
      <Attempts of={delivery.attempts} />
      <Card title="Event">
        <pre>{JSON.stringify(event, null, 2)}</pre>
      </Card>
    </>
  )
  return { title, body }
}
