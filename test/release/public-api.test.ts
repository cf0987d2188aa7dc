import { readFile } from 'node:fs/promises'
import { expect, test } from 'vitest'
import { commandBreaks, libraryBreaks } from './compatibility.js'
import { describeCommands, describeLibrary } from './public-api.js'

// The reports beside this file are release 1's, and those in 2/ are release 2's. None is ever edited. Those in next/
// show each addition in a diff: run vitest with --update after one.

const released = (name) =>
  Promise.all(['.', '2'].map((folder) => readFile(new URL(`${folder}/${name}`, import.meta.url), 'utf8')))

test('the library keeps all that was released, and adds only what its report says', async () => {
  const report = describeLibrary()
  for (const earlier of await released('library.api.txt')) expect(libraryBreaks(earlier, report)).toEqual([])
  await expect(report).toMatchFileSnapshot('next/library.api.txt')
})

test('the command line keeps all that was released, and adds only what its report says', async () => {
  const report = describeCommands()
  for (const earlier of await released('cli.api.txt')) expect(commandBreaks(earlier, report)).toEqual([])
  await expect(report).toMatchFileSnapshot('next/cli.api.txt')
})

test.each([
  ['{ get: ({ id: string; all?: boolean }) => { at: string; by: string; kind: "a" | "b" | "c" } }', []],
  ['{ get: ({ id?: string }) => { at: string; kind: "a" | "b" } }', []],
  ['{ get: ({ id: string }) => { at: string; kind: "a" } }', [/^gone: .*kind can be "b"/]],
  ['{ get: ({ id: number }) => { at: string; kind: "a" | "b" } }', [/^gone: .*argument 1 \/ id can be string/]],
  ['{ get: ({ id: string; key: string }) => { at: string; kind: "a" | "b" } }', [/^now needed: .*key$/]],
  ['{ get: ({ id: string }) => { at?: string; kind: "a" | "b" } }', [/^may now be missing: .*at$/]],
])('an addition is told from a break: %s', (later, breaks) => {
  const earlier = '{ get: ({ id: string }) => { at: string; kind: "a" | "b" } }'
  const found = libraryBreaks(`duecycle: Shop = ${earlier}\n`, `duecycle: Shop = ${later}\n`)
  expect(found).toEqual(breaks.map((pattern) => expect.stringMatching(pattern)))
})

test('a flag or a choice that goes is a break', () => {
  const earlier = 'duecycle export\n  <kind> (a, b)\n  --json\n'
  expect(commandBreaks(earlier, 'duecycle export\n  <kind> (a, b, c)\n  --all\n  --json\n')).toEqual([])
  expect(commandBreaks(earlier, 'duecycle export\n  <kind> (a)\n')).toEqual([
    'duecycle export: <kind> b',
    'duecycle export: --json',
  ])
})
