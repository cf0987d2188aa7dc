import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import PQueue from 'p-queue'
import type { Printable, Stationery } from '../../documents/render.js'

// Through jiti, so that the thread starts from the sources as it does from the built package.
const SCRIPT = `
  const { parentPort, workerData: here } = require('node:worker_threads')
  const loading = require('node:module').createRequire(here)('jiti').createJiti(here).import('../../documents/render.js')
  parentPort.on('message', async ({ content, stationery }) => parentPort.postMessage(await (await loading).render(content, stationery)))`

const turns = new PQueue({ concurrency: 1 })
let thread: Worker | null = null

/** Typesetting takes about ten milliseconds. On the main thread, a day's receipts would slow billing and every request. */
export function printInThread(content: Printable, stationery: Stationery): Promise<Buffer> {
  return turns.add(async () => {
    thread ??= new Worker(SCRIPT, { eval: true, execArgv: [], workerData: import.meta.url }).on('error', () => {
      thread = null
    })
    const printer = thread
    printer.ref()
    try {
      printer.postMessage({ content, stationery })
      const [bytes] = (await once(printer, 'message')) as [Uint8Array]
      return Buffer.from(bytes)
    } finally {
      printer.unref()
    }
  })
}
