import { expect, test } from 'vitest'
import { reportTable } from '../../src/cli/report-table.js'
import { openShop } from '../helpers/shop.js'
import { deskOf } from '../server/admin/desk.js'

test('the terminal and the console sign percentages, and leave out empty columns', async () => {
  const shop = await openShop()
  await shop.subscribe()
  await shop.runAfter('P1M')
  const desk = await deskOf(shop, 'admin')
  const texts = async (month) => [
    reportTable('churn', await shop.billing.reports.churn({ from: month, to: month })),
    (await desk.open(`/reports/churn?from=${month}&to=${month}`)).text.split('Show')[1],
  ]
  for (const text of await texts('2027-02')) expect(text).toMatch(/retention.* 100\.00%/is)
  for (const text of await texts('2027-01')) expect(text).not.toMatch(/retention|%|Nothing to report/i)
})
