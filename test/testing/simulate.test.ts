import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { DAY_MS } from '../../src/calc/time.js'
import { describe } from '../../src/cli/commands/simulate.js'
import { ACTIONS } from '../../src/testing/simulator/parts/index.js'
import { runSeed } from '../../src/testing/simulator/run.js'
import { simulate } from '../../src/testing/simulator/simulate.js'
import { FAULTS } from '../../src/testing/simulator/stage/faults.js'
import { Scratch } from '../../src/testing/simulator/stage/scratch.js'
import { cli, scratchFolder } from '../helpers/cli.js'
import { scratchPool } from './scratch.js'

const SLOW = { timeout: 600_000 }
/** Tried first. When a change has shifted the seeds, the search goes on from there. */
const SEEDS_WITH_EVERY_FAULT = [5, 9, 10]
const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0)

let scratch = null
beforeAll(async () => {
  scratch = await Scratch.open(await scratchPool())
}, SLOW.timeout)
afterAll(() => scratch?.close())

test('a seed keeps the promises, and replays line for line in the command, whatever ran before it', SLOW, async () => {
  const progress = []
  const onProgress = (...figures) => progress.push(figures.join(' of '))
  const afterAnother = await simulate({ seed: 1, runs: 2, timeline: true }, { scratch, onProgress })
  expect(afterAnother).toMatchObject({ ok: true, runs: 2, failure: null })
  expect(afterAnother.timeline).toContainEqual(expect.stringContaining('THE FAULTS STOP'))
  expect(afterAnother.timeline).toContainEqual(expect.stringContaining('THE BACKUP IS RESTORED'))
  for (const kind of ['faults', 'actions', 'branches']) expect(total(afterAnother[kind])).toBeGreaterThan(0)
  expect(progress).toEqual(['1 of 2', '2 of 2'])

  // The command needs no database or config, and starts no second run when its time is up.
  const cwd = await scratchFolder()
  await writeFile(join(cwd, 'duecycle.config.mjs'), "throw new Error('The config file was read')")
  const args = ['simulate', '--seed', '2', '--minutes', '0.00001', '--timeline', '--json']
  const { code, stdout, stderr } = await cli(args, { cwd, databaseUrl: 'not a URL' })
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, firstSeed: 2, runs: 1, timeline: afterAnother.timeline })

  const inTwoJobs = await cli(['simulate', '--runs', '2', '--jobs', '2', '--timeline', '--json'], { cwd })
  expect(inTwoJobs).toEqual({ code: 0, stdout: `${JSON.stringify(afterAnother)}\n`, stderr: '' })
})

test('every fault occurs, and the promises hold under all of them at once', SLOW, async () => {
  const often = Object.entries(FAULTS).map(([name, rate]) => [
    name,
    /^(process|no worker)/.test(name) ? rate : 2 * rate,
  ])
  const setting = {
    ...{ days: 45, subscriptions: 4, domains: 2, meteredPlans: ['basic', 'pro', 'fortnightly'] },
    ...{ faults: Object.fromEntries(often), actions: Object.keys(ACTIONS), canLookUp: true, keyLifetimeSeconds: 3600 },
    ...{ hasInbox: true, hasPages: true, backupAgeMs: 10 * DAY_MS },
    instruments: ['shaky', 'stolen', 'debit', 'debit'],
  }
  const seen = new Map()
  const unseenIn = (seeds) => Object.keys(FAULTS).filter((name) => !seeds.some((seed) => seen.get(seed).get(name)))
  for (const seed of new Set([...SEEDS_WITH_EVERY_FAULT, ...Array.from({ length: 40 }, (_, index) => index + 1)])) {
    const { violations, counts } = await runSeed(scratch, seed, setting)
    expect(violations, `seed ${seed}`).toEqual([])
    seen.set(seed, counts)
    if (unseenIn([...seen.keys()]).length === 0) break
  }
  expect(unseenIn([...seen.keys()])).toEqual([])
  if (seen.size <= SEEDS_WITH_EVERY_FAULT.length) return
  let needed = [...seen.keys()]
  for (const seed of seen.keys()) {
    const others = needed.filter((other) => other !== seed)
    if (unseenIn(others).length === 0) needed = others
  }
  console.warn(`To save the search, set SEEDS_WITH_EVERY_FAULT to [${needed.join(', ')}] in this file`)
})

test('a broken promise stops the simulation, which prints the seed and the story', SLOW, async () => {
  await scratch.rows(`
    create function forget() returns trigger language plpgsql as 'begin return null; end';
    create trigger forget before insert on payments for each row execute function forget()`)
  const simulation = await simulate({ seed: 4, runs: 5 }, { scratch }).finally(() =>
    scratch.rows('drop function forget cascade'),
  )

  expect(simulation).toMatchObject({ ok: false, runs: 1, failure: { seed: 4 } })
  expect(simulation.failure.violations.map(({ check }) => check)).toContain('audit')
  const text = describe(simulation)
  expect(text).toMatch(/^\d{4}-\d\d-\d\d [\d:.]+ +s\d+ +gateway: payment-\d+ of \d+ under #\d+ is succeeded$/m)
  expect(text).toMatch(/Replay: duecycle simulate --seed 4 --runs 1 --timeline$/)
})

test.for([{ runs: 0 }, { seed: Number.NaN }, { seed: 1.5 }, { minutes: -1 }, { jobs: 0 }])(
  '%o is refused',
  async (input) => {
    const message = expect.stringContaining(Object.keys(input)[0])
    await expect(simulate(input, { scratch })).rejects.toMatchObject({ code: 'invalid_input', message })
  },
)
