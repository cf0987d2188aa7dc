import { nameIn, nameOfMeter, nameOfPlan, planNameIn } from '../../billing/catalog/names.js'
import { loadPlans } from '../../billing/catalog/plan-lookup.js'
import { getRow } from '../../billing/input/get-row.js'
import { grossOf } from '../../billing/invoices/line-shares.js'
import { getOrder } from '../../billing/orders/queries.js'
import { productOfPlan } from '../../billing/products/catalogue.js'
import { describeOptions } from '../../billing/products/names.js'
import { plainAddOns } from '../../billing/products/options.js'
import { awaitsOrder } from '../../billing/subscriptions/pro-forma.js'
import { currentUsage } from '../../billing/usage/queries.js'
import { isReached } from '../../calc/time.js'
import type { InvoiceRow } from '../../db/rows/invoices.js'
import type { SubscriptionRow } from '../../db/rows/subscriptions.js'
import type { Terms } from '../../db/rows/terms.js'
import type { Language } from '../../language/language.js'
import { listInvoicesOf } from '../../support/portal/documents.js'
import { comingPrices } from '../../support/portal/new-prices.js'
import { mayKeepPlan, optionChoices, planChoices } from '../../support/portal/plan-change.js'
import { lastInvoice, nextInvoice } from '../../support/portal/renewal.js'
import { getService, type Service } from '../../support/portal/services.js'
import { Card, Facts, PageHeader, Table } from '../ui/components.js'
import { LinkButton } from '../ui/forms.js'
import { accessCard } from './access.js'
import { callout } from './debts.js'
import { InvoiceTable } from './invoices.js'
import { Action, Pager } from './layout.js'
import { days } from './lines.js'
import { chargedTo, walletOf } from './method-parts.js'
import { paymentCard } from './service-method.js'
import { perPeriodWithTax, StandingBadge, standingOf } from './standing.js'
import { takenToday } from './taken-today.js'
import { type Screen, sliceOf, type Visit } from './visit.js'

export async function servicePage(visit: Visit, { id }: SubscriptionRow): Promise<Screen> {
  const { engine, customer, language } = visit
  const service = await getService(engine, id)
  const { row, name, condition } = service
  const invoices = await listInvoicesOf(
    engine,
    { customerId: customer.id, subscriptionId: id },
    sliceOf(visit, 'invoices', 12),
  )
  const needsAction = row.open_invoice_ids.length > 0 || condition === 'needs_instrument'
  const content = (
    <>
      <PageHeader
        title={
          <>
            {name} <StandingBadge language={language} of={service} />
          </>
        }
        about={!needsAction && standingOf(language, service).text}
      />
      {needsAction && (await callout(visit, service))}
      {await accessCard(visit, row)}
      {row.order_id && awaitsOrder(row) && (
        <div class="buttons">
          <LinkButton href={(await getOrder(engine, row.order_id)).url} look="primary">
            {language.say('order.see')}
          </LinkButton>
        </div>
      )}
      {row.status !== 'ended' && !awaitsOrder(row) && (
        <div class="grid">
          {await planCard(visit, service)}
          {await paymentCard(visit, service)}
        </div>
      )}
      {row.metering && (await usageCard(visit, service))}
      <Card title={language.say('portal.tab.invoices')}>
        <InvoiceTable visit={visit} invoices={invoices.items} />
        <Pager visit={visit} path="/service" list="invoices" of={invoices} />
      </Card>
    </>
  )
  return { title: name, content }
}

async function planCard(visit: Visit, service: Service) {
  const { language } = visit
  const { row, price, domain, scheduledPlanName } = service
  const { id, currency } = row
  const on = (time: Date) => language.day(time, row.time_zone)
  const renews =
    ['scheduled', 'active', 'trialing'].includes(row.status) &&
    !row.cancel_at_period_end &&
    !row.open_period_invoice_id &&
    row.coming?.status !== 'open'
  const next = renews && service.withoutInstrument !== 'ends' && (await nextInvoice(visit.engine, row))
  const isEnding = isReached(row.cancel_at, service.periodEnd)
  const last = (row.cancel_at_period_end || isEnding) && (await lastInvoice(visit.engine, row, service.periodEnd))
  const resumed = row.cancel_at_period_end &&
    !domain &&
    row.open_invoice_ids.length === 0 && { ...row, cancel_at_period_end: false }
  const choices = await planChoices(visit.engine, row, visit.now)
  const scheduledUnits = row.scheduled_terms?.quantity ?? 1
  const nextOptions = row.scheduled_terms ? await optionsOf(visit, row.scheduled_terms) : ''
  const newPrices = (await comingPrices(visit.engine, row)).map((it) =>
    language.say('portal.service.priceFrom', {
      price: perPeriodWithTax(language, it.price, currency, it.repriced),
      date: on(it.from),
    }),
  )
  const hasUsage = row.metered && !row.usage_interval
  const invoiceOn = (amount: number, { issued_at }: InvoiceRow, changes: string | null = null) =>
    language.say('portal.service.invoiceOn', {
      amount: language.money(amount, currency),
      date: on(issued_at),
      changes,
      hasUsage,
    })
  return (
    <Card title={domain ? language.say('portal.service.registration') : language.say('portal.service.plan')}>
      <Facts
        of={{
          [language.say('portal.price')]: perPeriodWithTax(language, price, currency, row),
          [language.say('portal.service.newPrice')]: newPrices.join('; '),
          [language.say('portal.service.quantity')]: row.quantity > 1 && row.quantity,
          [language.say('portal.options.name')]: await optionsOf(visit, row),
          [language.say('portal.service.includes')]: await addOnsOf(visit, row),
          [language.say('portal.service.reference')]: row.service_id,
          [language.say('portal.service.starts')]: row.status === 'scheduled' && on(row.period_start),
          [language.say('portal.service.ends')]: !row.cancel_at_period_end && row.cancel_at && on(row.cancel_at),
          [language.say('portal.expires')]: domain && on(domain.expiresAt),
          [language.say('portal.autoRenew')]:
            domain && (domain.autoRenew ? language.say('portal.on') : language.say('portal.off')),
          [language.say('portal.service.changesTo')]:
            scheduledPlanName &&
            language.say('portal.service.planOn', {
              plan: times(scheduledPlanName, scheduledUnits) + (nextOptions && ` (${nextOptions})`),
              date: on(service.periodEnd),
            }),
          [language.say('portal.service.next')]: next && invoiceOn(next.total, next, changesOn(language, next)),
          [last && last.total < 0 ? language.say('portal.service.unused') : language.say('portal.service.last')]:
            last && invoiceOn(Math.abs(last.total), last),
        }}
      />
      {resumed &&
        (await takenToday(visit, [resumed], language.say('portal.when.resume'), {
          from: chargedTo(language, await walletOf(visit), row),
        }))}
      <div class="buttons">
        {choices.length > 0 && (
          <LinkButton href={visit.url('/plans', { id })}>{language.say('portal.plans.title')}</LinkButton>
        )}
        {(await optionChoices(visit.engine, row, visit.now)) && (
          <LinkButton href={visit.url('/options', { id })}>{language.say('portal.options.title')}</LinkButton>
        )}
        {scheduledPlanName && (await mayKeepPlan(visit.engine, row)) && (
          <Action visit={visit} path="/keep-plan" id={id}>
            {language.say('portal.service.keepPlan')}
          </Action>
        )}
        {domain ? (
          !domain.hasLapsed && (
            <LinkButton href={visit.url('/auto-renew', { id })}>
              {language.say('portal.service.turn', { turn: domain.autoRenew ? 'off' : 'on' })}
            </LinkButton>
          )
        ) : row.cancel_at_period_end ? (
          <Action visit={visit} path="/resume" id={id} look="primary">
            {language.say('portal.service.resume')}
          </Action>
        ) : (
          !isEnding && (
            <LinkButton href={visit.url('/cancel', { id })}>{language.say('portal.service.cancel')}</LinkButton>
          )
        )}
      </div>
    </Card>
  )
}

/** Why the invoice is more than the price. */
function changesOn(language: Language, { lines, currency }: InvoiceRow): string | null {
  const amount = grossOf(lines.filter(({ moved }) => moved))
  return amount > 0 ? language.money(amount, currency) : null
}

const times = (name: string, quantity: number) => (quantity > 1 ? `${name} × ${quantity}` : name)

async function optionsOf({ engine: { db }, language }: Visit, { options, plan_id }: Terms): Promise<string> {
  const product = options && (await productOfPlan(db.sql, await getRow(db.sql, 'plans', plan_id)))
  const described = product ? describeOptions(language, product.row, options) : []
  return described.map(({ name, value }) => `${name}: ${value}`).join(', ')
}

async function addOnsOf({ engine, language }: Visit, row: SubscriptionRow): Promise<string> {
  const add_ons = plainAddOns(row)
  if (add_ons.length === 0) return ''
  const planOf = await loadPlans(
    engine.db.sql,
    add_ons.map(({ planId }) => planId),
  )
  return add_ons
    .map(({ planId, name, quantity }) => times(nameIn(language, nameOfPlan(planOf(planId), name)), quantity))
    .join(', ')
}

async function usageCard({ engine, language }: Visit, { row, price }: Service) {
  const { meters, pending, currency, unbilledAmount } = await currentUsage(engine, row.id)
  const used = [...meters, ...pending]
  if (used.length === 0) return null
  const planOf = await loadPlans(
    engine.db.sql,
    used.map(({ planId }) => planId),
  )
  const rows = used.map((it) => ({ ...it, name: nameIn(language, nameOfMeter(planOf(it.planId), it.meter)) }))
  const { isTaxAdded } = price
  return (
    <Card
      title={language.say('portal.usage.title')}
      aside={
        <span class="muted">
          {language.say('portal.usage.unbilled', {
            amount: language.money(unbilledAmount, currency),
            isTaxAdded,
            date: row.usage_due_at && language.day(row.usage_due_at, row.time_zone),
          })}
        </span>
      }
    >
      <Table
        name={language.say('portal.usage.name')}
        rows={rows}
        columns={[
          {
            title: language.say('portal.usage.meter'),
            cell: ({ name, planId, periodStart: start, periodEnd: end }) => (
              <>
                {name}
                <small>
                  {planNameIn(language, planOf(planId))}, {days(language, { start, end }, row.time_zone)}
                </small>
              </>
            ),
          },
          {
            title: language.say('portal.usage.used'),
            cell: ({ name, quantity, included }) =>
              Number(included) > 0 ? (
                <>
                  {language.say('portal.usage.ofIncluded', {
                    used: language.number(quantity),
                    included: language.number(included),
                  })}
                  <progress
                    value={quantity}
                    max={Number(included)}
                    aria-label={language.say('portal.usage.progress', { name })}
                  />
                </>
              ) : (
                language.number(quantity)
              ),
          },
          {
            title: language.say('portal.usage.cost', { isTaxAdded }),
            kind: 'number',
            cell: ({ amount }) => language.money(amount, currency),
          },
        ]}
      />
    </Card>
  )
}
