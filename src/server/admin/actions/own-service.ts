import type { Engine } from '../../../billing/engine/engine.js'
import { DuecycleError } from '../../../errors.js'
import { namesIn } from '../../../support/search/names.js'
import { checkedBy } from '../../../support/staff/checks.js'
import { ownerOfService } from '../../../support/staff/service-owner.js'
import type { Answers } from '../../ui/questions.js'

/** The library lets two subscriptions share a service. From a form, that is a slip. */
export function withOwnService(engine: Engine, form: Answers, ownId?: string): Engine {
  const [provisioner, serviceId] = [form.optional('provisioner'), form.optional('serviceId')]
  if (!provisioner || !serviceId) return engine
  return checkedBy(engine, async (reader, tx) => {
    const existing = await ownerOfService(tx, provisioner, serviceId)
    if (!existing || existing.id === ownId) return
    const names = await namesIn(reader, [existing])
    const owner = `${names.subscription(existing.id)} of ${names.customer(existing.customerId)}`
    throw new DuecycleError(
      'id_conflict',
      `serviceId: already belongs to ${owner}. End that subscription first, or detach its service`,
    )
  })
}
