import { writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { Duecycle } from '../../src/index.js'
import { scratchFolder } from '../helpers/cli.js'
import { createDatabase, postgresTest } from '../helpers/databases.js'
import { newSecret } from '../stand-ins/panel-receivers.js'
import { importingBuild, PAGES, savedAs, TUTORIALS } from './manual.js'
import { sceneOf } from './scenes.js'

const ENVIRONMENT = {
  STRIPE_API_KEY: 'sk_test_sample',
  STRIPE_WEBHOOK_SECRET: 'whsec_sample',
  MOLLIE_API_KEY: 'test_sample',
  PAYPAL_CLIENT_ID: 'sample',
  PAYPAL_CLIENT_SECRET: 'sample',
  PAYPAL_WEBHOOK_ID: 'sample',
  PANEL_API_KEY: 'ptla_sample',
  PTERODACTYL_API_KEY: 'ptla_sample',
  SMTP_URL: 'smtp://127.0.0.1:1',
  WHM_API_TOKEN: 'sample',
  WEBHOOK_SECRET: newSecret(),
}

async function prepareProcess() {
  const home = process.cwd()
  process.chdir(await scratchFolder())
  onTestFinished(() => {
    process.chdir(home)
    vi.unstubAllEnvs()
    vi.unstubAllGlobals()
  })
  for (const [name, value] of Object.entries(ENVIRONMENT)) vi.stubEnv(name, value)
  vi.stubEnv('DATABASE_URL', await createDatabase())
}

/** tutorials.test.ts runs these. */
const isTutorialFile = (path, code) => Object.values(TUTORIALS).includes(path) && savedAs(code)

const pages = PAGES.map(({ path, blocks }) => [
  path,
  blocks
    .filter(({ language, code }) => ['ts', 'js'].includes(language) && !isTutorialFile(path, code))
    .map(({ code }) => importingBuild(code)),
]).filter(([, samples]) => samples.length > 0)

postgresTest.each(pages)('the samples of %s run, in their order', async (path, samples) => {
  await prepareProcess()
  const { addresses = {}, ...names } = await sceneOf(path, samples)
  const checks = []
  const scope = { ...names, expect, test: (_, check) => checks.push(check) }
  for (const [name, value] of Object.entries(scope)) vi.stubGlobal(name, value)

  for (const [index, sample] of samples.entries()) {
    const file = resolve(`sample-${index}.ts`)
    const code = Object.entries(addresses).reduce((text, [shown, real]) => text.replaceAll(shown, real), sample)
    await writeFile(file, code.replace("import { test } from 'node:test'", ''))
    const { default: config } = await import(file)
    // A config is opened and never run, so no adapter calls the host that it names.
    if (config) await (await Duecycle.open({ ...config, databaseUrl: process.env.DATABASE_URL })).close()
    for (const check of checks.splice(0)) await check()
  }
})
