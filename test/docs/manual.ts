import { readdirSync, readFileSync } from 'node:fs'
import { posix } from 'node:path'
import { fileURLToPath } from 'node:url'

export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

export const FENCED = /^```(\w*)\n(.*?)^```$/gms

export const filesIn = (folder) =>
  readdirSync(inProject(folder), { recursive: true }).map((name) => `${folder}/${name}`)

/** Each page with its code blocks, and its text without them. */
export const PAGES = ['README.md', 'examples/saas/README.md', ...filesIn('docs')]
  .filter((path) => path.endsWith('.md'))
  .map((path) => {
    const text = readFileSync(inProject(path), 'utf8')
    const blocks = [...text.matchAll(FENCED)].map(([, language, code]) => ({ language, code }))
    return { path, text, blocks, prose: text.replace(FENCED, '') }
  })

const [INLINE_LINK, LINK_DEFINITION] = [/\]\(([^)]*)\)/g, /^\[[^\]]+\]: (\S+)$/gm]

/** Every link and picture that stays within the project. */
export const LINKS = PAGES.flatMap(({ path, prose }) =>
  [...prose.matchAll(INLINE_LINK), ...prose.matchAll(LINK_DEFINITION)]
    .filter(([, target]) => !/^https?:/.test(target))
    .map(([, target]) => target.split('#'))
    .map(([file, anchor]) => ({ from: path, to: file ? posix.join(posix.dirname(path), file) : path, anchor })),
)

/** Each entry point of the package: the name that users import, its built file and its built declarations. */
export const ENTRY_POINTS = Object.entries(JSON.parse(readFileSync(inProject('package.json'), 'utf8')).exports).map(
  ([path, { default: built, types }]) => [`duecycle${path.slice(1)}`, inProject(built), inProject(types)],
)

/** The same code, importing the package from this project's build. */
export const importingBuild = (code) =>
  ENTRY_POINTS.reduce((text, [name, file]) => text.replaceAll(`from '${name}'`, `from ${JSON.stringify(file)}`), code)

/** A sample that a tutorial has its reader save starts with the file's name. */
export const savedAs = (code) => /^\/\/ (\S+\.mjs)\n/.exec(code)?.[1]

export const TUTORIALS = { hosting: 'docs/start/hosting.md', saas: 'docs/start/saas.md' }
