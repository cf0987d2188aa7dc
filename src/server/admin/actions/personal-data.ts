import { findObstacles } from '../../../access/erasure/obstacles.js'
import { DuecycleError } from '../../../errors.js'
import { noteAction } from '../../../support/staff/activity.js'
import { savedAs } from '../../download.js'
import type { Visit } from '../visit.js'
import { actionsOn } from './action.js'
import { loadCustomer } from './customers.js'

export const onPersonalData = actionsOn('customers', 'admin', loadCustomer, {
  erase: {
    title: 'Erase personal data',
    dangerous: true,
    about: () =>
      "This cannot be undone. It removes the customer's name, addresses, payment methods, mail and all notes on them. Issued invoices, credit notes and the books stay, as the law requires. Gateways, panels and backups keep their own copies.",
    async ask({ id, email }, { engine }) {
      const obstacles = await findObstacles(engine.db.sql, id)
      const hint =
        obstacles.length > 0 ? `It will be refused for now. ${obstacles.join('. ')}.` : `To confirm, type ${email}`
      return [{ name: 'email', label: "The customer's email", required: true, hint }]
    },
    act({ id, email }, { billing, form }) {
      if (form.text('email').toLowerCase() !== email.toLowerCase())
        throw new DuecycleError('invalid_input', "email: is not this customer's")
      return billing.customers.erase(id)
    },
    message: 'The personal data is erased',
    unchanged: 'The customer was erased before. What has come in since is erased too',
  },
})

export async function personalDataFile({ billing, engine }: Visit, id: string): Promise<Response> {
  const data = await billing.customers.exportData(id)
  await noteAction(engine, "Download the customer's personal data", { customer_id: id })
  return new Response(JSON.stringify(data, null, 2), { headers: savedAs('personal-data.json') })
}
