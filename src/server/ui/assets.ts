import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { Hono } from 'hono'

const TYPES = {
  'style.css': 'text/css',
  'console.css': 'text/css',
  'portal.css': 'text/css',
  'shop.css': 'text/css',
  'shop.js': 'text/javascript',
  'forms.js': 'text/javascript',
  'icon.svg': 'image/svg+xml',
}
export type AssetName = keyof typeof TYPES

/** For an address that changes with the content, so that browsers may keep it for good. */
export const versionOf = (content: string | Uint8Array) =>
  createHash('sha256').update(content).digest('hex').slice(0, 12)
export const keptForGood = (type: string) => ({ 'content-type': type, 'cache-control': 'max-age=31536000, immutable' })

const loaded = new Map<AssetName, { text: string; version: string }>()

function load(name: AssetName): { text: string; version: string } {
  let asset = loaded.get(name)
  if (!asset) {
    const text = readFileSync(new URL(`../../../assets/${name}`, import.meta.url), 'utf8')
    asset = { text, version: versionOf(text) }
    loaded.set(name, asset)
  }
  return asset
}

export function assetUrl(root: string, name: AssetName): string {
  return `${root}/assets/${name}?v=${load(name).version}`
}

/** Each part of the server mounts this at its own `/assets`, so that a proxy can publish one without the others. */
export function assetsApp(): Hono {
  const app = new Hono()
  for (const name of Object.keys(TYPES) as AssetName[]) {
    const headers = keptForGood(`${TYPES[name]}; charset=utf-8`)
    app.get(`/${name}`, (context) => context.body(load(name).text, 200, headers))
  }
  return app
}
