import fc from 'fast-check'
import { expect, test } from 'vitest'
import { addDuration, DAY_MS, durationMs, earliest, HOUR_MS, iso, isReached, latest } from '../../src/calc/time.js'

test("a day on a zone's calendar is 23 hours when daylight saving begins", () => {
  const noon = new Date('2027-03-27T12:00:00+01:00')
  expect(addDuration(noon, 'P1D', 'Europe/Berlin') - noon).toBe(23 * HOUR_MS)
  expect(addDuration(noon, 'PT24H', 'Europe/Berlin') - noon).toBe(DAY_MS)
  expect(addDuration(noon, 'P1D') - noon).toBe(DAY_MS)
})

test('a month from the 31st ends with the shorter month', () => {
  expect(addDuration(new Date('2027-01-31'), 'P1M')).toEqual(new Date('2027-02-28'))
})

test('as a fixed length, a month has 30 days and a year 365', () => {
  expect(['P1Y', 'P1M', 'P2W', 'P1DT12H'].map((duration) => durationMs(duration) / DAY_MS)).toEqual([365, 30, 14, 1.5])
  expect(durationMs('PT1M0.5S')).toBe(60_500)
})

test('a missing time is never reached, and never the earliest or the latest', () => {
  const [early, late] = [new Date(1000), new Date(2000)]
  expect([null, early, late].map((time) => isReached(time, early))).toEqual([false, true, false])
  expect([earliest(late, null, early), earliest(null)]).toEqual([early, null])
  expect([latest(early, null), latest(early, late)]).toEqual([early, late])
})

test('a time is written as the runtime writes it, in any year', () => {
  const writesAlike = (time) => iso(time) === time.toISOString()
  fc.assert(fc.property(fc.date({ noInvalidDate: true }), writesAlike), { seed: 1, numRuns: 2000 })
  expect(iso(new Date('2027-03-01T00:00:00Z'))).toBe('2027-03-01T00:00:00.000Z')
  expect(iso(new Date('2027-03-01T23:59:59.999Z'))).toBe('2027-03-01T23:59:59.999Z')
  expect(() => iso(new Date(Number.NaN))).toThrow(RangeError)
})
