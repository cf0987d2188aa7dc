import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

const LONG_FILES = /test\/(testing\/(branches|safeguards|simulate)|chaos\/|.*browser)/

/** Vitest's first run goes by a file's size, and would end with one of these running alone. */
class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isLong = (file: TestSpecification) => Number(LONG_FILES.test(file.moduleId))
    return (await super.sort(files)).sort((one, other) => isLong(other) - isLong(one))
  }
}

export default defineConfig({
  test: {
    // Node runs the built engine itself. Through Vite it loads for seconds, and each call of an import is slower.
    alias: [{ find: /^(\.\.\/)+src\/(?=.*\.js$)/, replacement: fileURLToPath(new URL('dist/', import.meta.url)) }],
    server: { deps: { external: [/\/dist\/.*\.js$/] } },
    // The build is made once, at the start.
    watch: false,
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/helpers/global-setup.ts',
    // Turns on the costly check in src/db/bulk.ts, also in the processes that tests start.
    env: { DUECYCLE_TEST_SUITE: '1' },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // One more than the cores, since many tests wait for a timeout or a mail server.
    maxWorkers: Math.min(availableParallelism() + 1, 5),
    sequence: { sequencer: LongFilesFirst },
    // Tests share no state but the loaded modules, and loading those anew would take seconds for each file.
    isolate: false,
  },
})
