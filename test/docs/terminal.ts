import { execFile } from 'node:child_process'
import { mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { PGlite } from '@electric-sql/pglite'
import { expect, onTestFinished, vi } from 'vitest'
import { createProgram } from '../../src/cli/program.js'
import { emptyInMemory } from '../../src/db/in-memory.js'
import { scratchFolder } from '../helpers/cli.js'
import { importingBuild, inProject } from './manual.js'

const SIGNALS = ['SIGINT', 'SIGTERM']
/** These run until Ctrl-C. */
const SERVERS = ['npx duecycle serve', 'node main.mjs']

/** Starting the embedded database takes seconds, so one in memory outlives the commands. Its folder is still locked. */
function keepEmbeddedDatabase() {
  const create = PGlite.create.bind(PGlite)
  let kept = null
  vi.spyOn(PGlite, 'create').mockImplementation(async (folder) => {
    if (typeof folder !== 'string') return create(folder)
    kept ??= await emptyInMemory()
    kept.close = () => kept.exec('discard all')
    return kept
  })
  return () => kept && PGlite.prototype.close.call(kept)
}

/** Lines in their order, with any spacing. `…` stands for part of a line, or alone for any lines. */
function patternOf(shown) {
  const literal = (text) => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/ +/g, ' +')
  const lines = shown.split('\n').map((line) => line.trim())
  const each = (line) => (line === '…' ? '[^]*?' : `^ *${line.split('…').map(literal).join('.*')} *\\n+`)
  return new RegExp(lines.filter(Boolean).map(each).join(''), 'm')
}

/**
 * The reader's terminal, in an empty project that has the package. `duecycle` and the reader's scripts run in this
 * process, and all else in a shell. A server listens on `port`.
 */
export async function openTerminal(port) {
  const [home, folder] = [process.cwd(), await scratchFolder()]
  process.chdir(folder)
  await mkdir('node_modules')
  await symlink(inProject(''), 'node_modules/duecycle')
  vi.stubEnv('DATABASE_URL', undefined)
  vi.stubEnv('PORT', String(port))
  const closeDatabase = keepEmbeddedDatabase()

  let [printed, checked, functions, server] = ['', 0, '', null]
  function print(text) {
    printed += text
    return true
  }
  vi.spyOn(console, 'log').mockImplementation((line) => print(`${line}\n`))
  vi.spyOn(process.stdout, 'write').mockImplementation((text, done) => {
    if (typeof done === 'function') done()
    return print(text)
  })

  // The server's log, and notes such as the one beside a new password.
  vi.spyOn(process.stderr, 'write').mockReturnValue(true)

  const earlier = SIGNALS.flatMap((name) => process.listeners(name))
  async function interrupt() {
    const added = (name) => process.listeners(name).filter((listener) => !earlier.includes(listener))
    for (const listener of added('SIGINT')) listener()
    for (const name of SIGNALS) for (const listener of added(name)) process.off(name, listener)
    await server
    server = null
  }
  onTestFinished(async () => {
    await interrupt().finally(() => {
      process.chdir(home)
      vi.restoreAllMocks()
      vi.unstubAllEnvs()
    })
    await closeDatabase()
  })

  async function runScript(file) {
    for (const name of (await readdir('.')).filter((name) => name.endsWith('.mjs') && !name.includes('.config.'))) {
      await writeFile(name, importingBuild(await readFile(name, 'utf8')))
    }
    await import(resolve(file))
  }

  async function runDuecycle(words) {
    const flags = words[0] === 'serve' ? ['--port', String(port)] : []
    await createProgram().parseAsync([...words, ...flags], { from: 'user' })
    const { exitCode } = process
    process.exitCode = undefined
    expect(exitCode, words.join(' ')).toBeUndefined()
  }

  /** It knows the functions that the reader has defined, and the printed variables that they are told to paste. */
  async function runInShell(line) {
    const pasted = printed.match(/^[A-Z]+=\S+$/gm) ?? []
    const env = { ...process.env, no_proxy: '127.0.0.1' }
    print((await promisify(execFile)('sh', ['-ec', [...pasted, functions, line].join('\n')], { env })).stdout)
  }

  function run(line) {
    const words = line.split(' ')
    if (line.startsWith('npx duecycle ')) return runDuecycle(words.slice(2))
    return /^node \S+\.mjs/.test(line) ? runScript(words[1]) : runInShell(line)
  }

  return {
    interrupt,
    lastPrinted: (pattern) => printed.match(pattern).at(-1),
    async type(line) {
      if (/^\w+\(\) \{/.test(line)) functions += `${line}\n`
      else if (SERVERS.includes(line)) server = run(line)
      else {
        await run(line)
        if (!server) await interrupt()
      }
    },
    /** This was printed since the last such check. A server is given time to print it. */
    async shows(text) {
      const pattern = patternOf(text)
      const check = () => expect(printed.slice(checked), `The page shows:\n${text}`).toMatch(pattern)
      await (server ? Promise.race([server.then(check), vi.waitFor(check, 30_000)]) : check())
      checked = printed.length
    },
  }
}
