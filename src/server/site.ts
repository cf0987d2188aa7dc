import type { Context } from 'hono'
import type { Engine } from '../billing/engine/engine.js'

/** What every part of the server is built from. */
export interface Site {
  engine: Engine
  /** The path that the app is mounted under, such as `/billing`. Empty at the root. */
  basePath: string
  /** Who is calling, for the limits on each caller. */
  clientOf(context: Context): string
}
