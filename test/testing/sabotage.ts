import { cp, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import ts from 'typescript'

const project = fileURLToPath(new URL('../..', import.meta.url))

/** Each edit is `[file under src, an expression in it, what replaces it]`, and then `'sql'` inside a query. */
async function editedSources(safeguards) {
  const sources = new Map()
  for (const { name, edits } of safeguards) {
    for (const [file, intact, broken, language] of edits) {
      const pieces = (sources.get(file) ?? (await readFile(join(project, 'src', file), 'utf8'))).split(intact)
      if (pieces.length !== 2) {
        throw new Error(
          `To remove "${name}", ${file} must contain this once, not ${pieces.length - 1} times: ${intact}`,
        )
      }
      const choice = (one, other) => `(sabotage.removed === ${JSON.stringify(name)} ? ${one} : ${other})`
      const edited =
        language === 'sql' ? `\${${choice(`sql\`${broken}\``, `sql\`${intact}\``)}}` : choice(broken, intact)
      sources.set(file, pieces.join(edited))
    }
  }
  return sources
}

/**
 * Loads the simulator from an edited copy of the whole build, so no other test shares a module with it. In that copy,
 * `sabotage.removed` names the one safeguard that is off. One copy serves them all, since loading the engine is slow.
 */
export async function loadSabotaged(safeguards) {
  const sources = await editedSources(safeguards)
  const folder = await mkdtemp(join(tmpdir(), 'duecycle-sabotage-'))
  const inCopy = (file) => join(folder, 'dist', file)
  await cp(join(project, 'dist'), inCopy(''), { recursive: true, filter: (file) => !file.endsWith('.d.ts') })
  for (const name of ['node_modules', 'assets']) await symlink(join(project, name), join(folder, name))
  await cp(join(project, 'package.json'), join(folder, 'package.json'))
  await writeFile(inCopy('sabotage.js'), 'export const sabotage = { removed: null }')
  const header = `import { sabotage } from '${pathToFileURL(inCopy('sabotage.js'))}'\n`
  for (const [file, source] of sources) {
    await writeFile(
      inCopy(file.replace(/ts$/, 'js')),
      ts.transpile(header + source, { target: 'ES2023', module: 'ES2022' }),
    )
  }
  return {
    ...(await import(inCopy('sabotage.js'))),
    ...(await import(inCopy('testing/simulator/run.js'))),
    ...(await import(inCopy('testing/simulator/stage/scratch.js'))),
    tidyUp: () => rm(folder, { recursive: true }),
  }
}
