import type { Hono, MiddlewareHandler } from 'hono'
import type { Seller } from '../../db/rows/invoices.js'
import { getSeller } from '../../support/portal/documents.js'
import type { Site } from '../site.js'
import { assetsApp, keptForGood, versionOf } from '../ui/assets.js'
import { securityHeaders } from '../ui/security.js'

/** The path at which a customer's browser finds the server. A proxy may take it off before the request arrives. */
export function publicPath({ engine: { policy }, basePath }: Site): string {
  return policy.publicUrl ? new URL(policy.publicUrl).pathname.replace(/\/$/, '') : basePath
}

export function customerHeaders({ engine }: Site): MiddlewareHandler {
  // A form's answer redirects to the gateway, whose hosts are its own affair.
  const secure = securityHeaders({ formAction: engine.sandbox ? "'self' https: http:" : "'self' https:" })
  return async (context, next) => {
    await secure(context, next)
    // The path is the secret. Unlike `no-referrer`, this keeps the Origin that a host's framework may check on a post.
    context.res.headers.set('referrer-policy', 'strict-origin')
  }
}

/** The seller's name and logo, for the pages under `root`. The seller is read at the first request. */
export function brandOf({ engine }: Site, root: string) {
  const { logo } = engine.policy
  let seller: Seller | undefined
  return {
    logoUrl: logo && `${root}/assets/logo?v=${versionOf(logo.bytes)}`,
    get seller(): Seller {
      return seller ?? {}
    },
    mount(app: Hono): void {
      app.route('/assets', assetsApp())
      if (logo) {
        const headers = keptForGood(logo.type)
        app.get('/assets/logo', (context) => context.body(new Uint8Array(logo.bytes), 200, headers))
      }
      app.use(async (_, next) => {
        seller ??= await getSeller(engine)
        await next()
      })
    },
  }
}
