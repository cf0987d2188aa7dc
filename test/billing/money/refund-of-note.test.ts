import { expect, test } from 'vitest'
import { ChargeResult } from '../../../src/index.js'
import { withRefunds } from '../../../src/support/search/settlements.js'
import { openShop } from '../../helpers/shop.js'

test('after refunds failed, an invoice shows as refunded no more than was sent again', async () => {
  const shop = await openShop()
  const id = await shop.subscribe()
  const [{ id: paymentId }] = await shop.payments(id)
  const { refunds } = shop.billing
  const failing = []
  for (const remoteId of ['first', 'second']) {
    shop.gateway.refunds.onNextCall(async () => ChargeResult.pending(remoteId))
    failing.push(await refunds.create({ paymentId, amount: 1000 }))
  }
  const shown = async () => (await withRefunds(shop.engine, await shop.invoices(id)))[0]
  expect(await shown()).toMatchObject({ refunded: 0, refundPending: 2000 })
  for (const refund of failing) await refunds.resolve(refund.id, ChargeResult.failed({ message: 'Closed' }))
  expect(await shown()).toMatchObject({ amountCredited: 2000, refunded: 0, refundPending: 0 })

  const refunded = []
  for (const amount of [1000, 600, 400]) {
    await refunds.create({ paymentId, amount })
    refunded.push((await shown()).refunded)
  }
  expect(refunded).toEqual([1000, 1000, 2000])
})
