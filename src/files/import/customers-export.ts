import * as field from '../../billing/input/fields.js'
import { DuecycleError } from '../../errors.js'
import { BadRowsError, Problems, shown } from '../reading/problems.js'
import type { Row } from '../reading/row.js'
import { openTable } from '../reading/table.js'
import { readAddress, readOptionalId } from './formats/cells.js'
import type { CustomersExport } from './formats/format.js'
import type { Settings } from './options.js'

const ADDRESS = [
  'Address Line1',
  'Address Line2',
  'Address City',
  'Address Postal Code',
  'Address State',
  'Address Country',
] as const
/** Older exports have only the card's. */
const CARD_ADDRESS = [
  'Card Address Line1',
  'Card Address Line2',
  'Card Address City',
  'Card Address Zip',
  'Card Address State',
  'Card Address Country',
] as const
const NAMES = [
  'id',
  'Email',
  'Name',
  'Card ID',
  'Card Name',
  'Tax ID',
  'Business Vat ID',
  'Tax Exempt',
  ...ADDRESS,
  ...CARD_ADDRESS,
] as const
type Column = (typeof NAMES)[number]

const LAYOUT = {
  columns: Object.fromEntries(NAMES.map((name) => [name, 'text'])) as Record<Column, 'text'>,
  required: ['id' as const],
  telling: /^(?!card|shipping|tax.location|.*metadata).*(tax|vat|country|balance|coupon|discount)/i,
}
const EXEMPTIONS = { none: 'taxable', exempt: 'exempt', reverse: 'reverse_charge' } as const

/** A bad cell here stops nothing, since most of an account's customers may have no subscription. */
function readDetails(row: Row<Column>) {
  const [own, onCard] = [readAddress(row, ADDRESS), readAddress(row, CARD_ADDRESS)]
  const details = {
    email: field.email.safeParse(row.text('Email')).data ?? null,
    name: row.read('Name', field.text) ?? row.read('Card Name', field.text),
    address: own?.country || !onCard?.country ? own : onCard,
    taxId: row.read('Tax ID', field.text) ?? row.read('Business Vat ID', field.text),
    taxStatus: row.choice('Tax Exempt', EXEMPTIONS) ?? 'taxable',
  }
  const caveats = [
    ...row.problems.map(({ column, message }) => `${column}: ${message}`),
    ...row.tellingCells().map(({ column, cell }) => `${column}: ${shown(cell)} is not read`),
  ]
  return { ...details, caveats: caveats.map((words) => `in the customers file, row ${row.number}, ${words}`) }
}

async function readInto({ byId, byEmail }: CustomersExport, path: string, { encoding, signal }: Settings) {
  const table = await openTable(path, LAYOUT, { encoding, signal })
  if (table.header.places.size === 1) {
    throw new DuecycleError(
      'invalid_file',
      'It has no "Card ID", "Email" or address. Export the customers with all columns',
    )
  }
  const problems = new Problems()
  for await (const rows of table.batches()) {
    for (const row of rows) {
      const [id, card] = [row.id('id'), readOptionalId(row, 'Card ID')]
      problems.add(...row.problems)
      if (!id || !row.ok) continue
      const customer = { id, card, ...readDetails(row) }
      if (row.cells.length < table.width)
        customer.caveats.push(`row ${row.number} of the customers file lacks its last cells`)
      const email = customer.email?.toLowerCase()
      if (email) byEmail.set(email, byEmail.has(email) && byEmail.get(email)?.id !== id ? null : customer)
      byId.set(id, customer)
    }
  }
  if (problems.count > 0) throw new BadRowsError(problems, 'the customers file')
}

export async function readCustomersExport(settings: Settings): Promise<CustomersExport> {
  const customers: CustomersExport = { byId: new Map(), byEmail: new Map() }
  try {
    if (settings.customers) await readInto(customers, settings.customers, settings)
  } catch (error) {
    if (!(error instanceof DuecycleError) || error instanceof BadRowsError) throw error
    throw new DuecycleError(error.code, `The customers file: ${error.message}`)
  }
  return customers
}
