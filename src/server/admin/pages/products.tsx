import type { Product } from '../../../billing/products/queries.js'
import type { ProductField, ProductOption } from '../../../db/rows/products.js'
import { Badge, Card, type Column, Facts, PageHeader, Status, Table } from '../../ui/components.js'
import { counted, money } from '../../ui/format.js'
import type { Action } from '../actions/action.js'
import { changePrice } from '../actions/price-changes.js'
import { addPart, onField, onOption, partId } from '../actions/product-parts.js'
import { addPrice, onPrice, optionAmounts, type Price } from '../actions/product-prices.js'
import { newProduct, onProduct } from '../actions/products.js'
import { ActionButton, Actions, Link, LinkTo } from '../parts/links.js'
import { planPriceOf } from '../parts/price.js'
import { pageOf } from '../parts/tables.js'
import { type View, type Visit, withQuery } from '../visit.js'
import { extrasOf } from './catalog.js'
import { actionColumn, listing } from './listing.js'

const Listed = ({ listed }: Pick<Product, 'listed'>) =>
  listed ? <Badge tone="good">In the shop</Badge> : <Badge>Not listed</Badge>

export async function productsPage(visit: Visit): Promise<View> {
  const { data, nextCursor } = await visit.billing.products.list(pageOf(visit))
  const columns: Column<Product>[] = [
    {
      title: 'Product',
      cell: ({ id, name }) => (
        <LinkTo of="products" id={id}>
          {name}
        </LinkTo>
      ),
    },
    {
      title: 'Prices',
      cell: ({ prices }) =>
        prices
          .filter(({ archived }) => !archived)
          .slice(0, 3)
          .map(planPriceOf)
          .join(', '),
    },
    { title: 'Options', kind: 'minor', cell: ({ options }) => options.length > 0 && counted(options.length, 'option') },
    { title: 'Status', cell: (product) => <Listed {...product} /> },
  ]
  const button = <ActionButton action={newProduct} look="primary" />
  const table = (
    <Table
      name="Products"
      rows={data}
      columns={columns}
      empty="None yet. The shop opens with the first that you list."
    />
  )
  return listing({ title: 'Products', button, table, next: nextCursor })
}

export async function productPage({ billing, engine, basePath }: Visit, id: string): Promise<View> {
  const product = await billing.products.get(id)
  const buttons = (...actions: Action[]) => actions.map((action) => <ActionButton action={action} id={id} />)
  const withIds = <Part extends { key: string }>(parts: Part[]) =>
    parts.map((part) => ({ ...part, id: partId(product, part) }))
  const keyed: Column<{ key: string; name: string }>[] = [
    { title: 'Name', cell: ({ name }) => name },
    { title: 'Key', kind: 'minor', cell: ({ key }) => <code>{key}</code> },
  ]
  const linkTo = (price: Price) =>
    `${engine.policy.publicUrl ?? basePath}/shop/buy?${new URLSearchParams({ price: price.id })}`
  const body = (
    <>
      <PageHeader
        title={
          <>
            {product.name} <Listed {...product} />
          </>
        }
        about={product.description}
      >
        <Actions of={onProduct} on={product} />
      </PageHeader>
      <Card title="Prices" aside={buttons(addPrice.addPrice, addPrice.takePlan)}>
        <Table<Price>
          name="Prices"
          rows={product.prices}
          columns={[
            {
              title: 'Price',
              cell: (price) => (
                <>
                  <Link to={withQuery('/subscriptions', { planId: price.id })}>{planPriceOf(price)}</Link>{' '}
                  {price.archived && <Status of="archived" />}
                  <small>{extrasOf(price)}</small>
                </>
              ),
            },
            { title: 'Options', cell: (price) => <OptionPrices product={product} price={price} /> },
            {
              title: product.listed ? 'Link' : 'Id',
              kind: 'minor',
              cell: (price) => <code>{product.listed && !price.archived ? linkTo(price) : price.id}</code>,
            },
            actionColumn({ ...onPrice, changePrice }),
          ]}
        />
      </Card>
      <Card title="Options" aside={buttons(addPart.addNumber, addPart.addChoice)}>
        <Table<ProductOption & { id: string }>
          name="Options"
          rows={withIds(product.options)}
          columns={[
            ...keyed,
            {
              title: 'Values',
              cell: (it) =>
                'min' in it
                  ? `${it.min} to ${it.max}`
                  : it.choices.map((choice) => it.labels[choice] ?? choice).join(', '),
            },
            actionColumn(onOption),
          ]}
        />
      </Card>
      <Card title="Fields" aside={buttons(addPart.addField)}>
        <Table<ProductField & { id: string }>
          name="Fields"
          rows={withIds(product.fields)}
          columns={[
            ...keyed,
            { title: 'Kind', cell: ({ kind, required }) => (required ? kind : `${kind}, optional`) },
            actionColumn(onField),
          ]}
        />
      </Card>
      <Card title="Details">
        <Facts
          of={{
            Id: <code>{id}</code>,
            Panel: product.provisioner ?? 'None',
            Orders: product.approval ? 'Wait for approval' : 'Are delivered when paid',
            'Retired options': product.retiredOptions.map(({ name }) => name).join(', '),
          }}
        />
      </Card>
    </>
  )
  return { title: product.name, body }
}

function OptionPrices({ product, price }: { product: Product; price: Price }) {
  return (
    <>
      {optionAmounts(product, price).map(({ key, choice, label, amount }) => {
        const plan = price.optionPlans.find((it) => it.key === key && it.choice === choice)
        return (
          plan && (
            <small>
              {label}: {money(amount ?? 0, price.currency)} <ActionButton action={changePrice} id={plan.planId} />
            </small>
          )
        )
      })}
    </>
  )
}
