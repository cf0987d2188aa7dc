import type { Context } from 'hono'
import { type Child, createContext, useContext } from 'hono/jsx'
import type { Role } from '../../access/staff/accounts.js'
import type { SignedIn } from '../../access/staff/sessions.js'
import type { Engine } from '../../billing/engine/engine.js'
import type { Duecycle } from '../../duecycle.js'
import type { FigureCache } from '../../support/overview/cache.js'
import type { InstallationState } from '../../support/overview/overview.js'
import type { FormValues } from '../ui/security.js'

/** One request of a member of staff who is signed in. */
export interface Visit {
  context: Context
  /** Both act in the member's name. */
  engine: Engine
  billing: Duecycle
  member: SignedIn
  /** The session's. */
  token: string
  /** The caller's address. */
  client: string
  /** Where the server is mounted, such as `/billing`. */
  basePath: string
  /** The console's own path, such as `/billing/admin`. */
  root: string
  /** Without the parameters that are blank. */
  query: FormValues
  installation: InstallationState
  cache: FigureCache
}

export interface View {
  title: string
  body: Child
  status?: number
  /** For a form. */
  narrow?: boolean
}

export interface Screen {
  /** May hold `:id`. */
  path: string
  /** Left out: all staff. */
  role?: Role
  show(visit: Visit, id: string): Promise<View | Response>
}

export const VisitContext = createContext<Visit | null>(null)

export const useVisit = () => useContext(VisitContext) as Visit

/** A browser would resolve an id such as `..` however it is escaped, so a tilde goes before it. */
export function pathOf(collection: string, id: string): string {
  return `/${collection}/${/^[.~]/.test(id) ? '~' : ''}${encodeURIComponent(id)}`
}

export const idIn = (context: Context) => (context.req.param('id') ?? '').replace(/^~/, '')

export function withQuery(path: string, query: Record<string, string | null | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]))
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path
}
