import { type Context, Hono } from 'hono'
import { actorOf, hasRole, type Role } from '../../access/staff/accounts.js'
import { findSession, signOut } from '../../access/staff/sessions.js'
import { Duecycle } from '../../duecycle.js'
import { DuecycleError } from '../../errors.js'
import { figureCache } from '../../support/overview/cache.js'
import { readInstallationState } from '../../support/overview/overview.js'
import { asRefusal, statusOf } from '../problems.js'
import type { Site } from '../site.js'
import { assetsApp } from '../ui/assets.js'
import { Message, PageHeader } from '../ui/components.js'
import { render } from '../ui/layout.js'
import { readForm, securityHeaders } from '../ui/security.js'
import { ACTIONS } from './actions/index.js'
import { OWN_FACTOR, setUpApp } from './actions/second-factor.js'
import { openAction, submitAction } from './actions/serve.js'
import { readCookie, writeCookie } from './cookies.js'
import { present } from './frame.js'
import { uploadStatement } from './pages/bank-import.js'
import { SCREENS } from './pages/index.js'
import { Doorstep, signInApp, toSignIn } from './sign-in.js'
import { idIn, type Screen, type View, type Visit } from './visit.js'

export function adminApp(site: Site): Hono {
  const { basePath } = site
  const root = `${basePath}/admin`
  const cache = figureCache(site.engine)

  const visitOf = async (context: Context): Promise<Visit | null> => {
    const token = readCookie(context, 'session')
    const member = token && (await findSession(site.engine, token))
    if (!member) return null
    const engine = { ...site.engine, actor: actorOf(member) }
    const query = Object.fromEntries(Object.entries(context.req.query()).filter(([, value]) => value !== ''))
    const [billing, client, installation] = [
      Duecycle.over(engine),
      site.clientOf(context),
      await readInstallationState(engine),
    ]
    return { context, engine, billing, member, token, client, basePath, root, query, installation, cache }
  }

  /** Every route but the sign-in and the assets goes through this. */
  const forStaff = (role: Role, show: Screen['show']) => async (context: Context) => {
    const visit = await visitOf(context)
    if (!visit) return toSignIn(context, root)
    if (mustSetUpFactor(visit)) return context.redirect(root + OWN_FACTOR.page, 303)
    const refusal = new DuecycleError('forbidden', `This needs the role ${role}, and yours is ${visit.member.role}`)
    const answer = hasRole(visit.member, role) ? show(visit, idIn(context)) : Promise.reject(refusal)
    const view = await answer.catch((error) => failure(asRefusal(error, site.engine.log)))
    return view instanceof Response ? view : present(visit, view)
  }

  const app = new Hono().use(securityHeaders())
  app.onError((error, context) => {
    const refusal = asRefusal(error, site.engine.log)
    const page = (
      <Doorstep title="That did not work" root={root}>
        <Message tone="bad">{refusal.message}</Message>
      </Doorstep>
    )
    return render(context, page, statusOf(refusal))
  })
  app.route('/assets', assetsApp())
  app.route('/sign-in', signInApp(site, root))
  app.post('/sign-out', forStaff('read-only', leave))
  app.post('/bank/import', forStaff('support', uploadStatement))
  for (const { path, role = 'read-only', show } of SCREENS) app.get(path, forStaff(role, show))
  for (const action of ACTIONS) {
    app.get(action.path, forStaff(action.role, openAction(action)))
    app.post(action.path, forStaff(action.role, submitAction(action)))
  }
  return app.all('*', forStaff('read-only', nowhere))
}

/** Where one is required, staff who have no second factor can only set it up or leave. */
function mustSetUpFactor({ member, context, root }: Visit): boolean {
  const isOnTheWay = [OWN_FACTOR.page, setUpApp.path, '/sign-out'].includes(context.req.path.slice(root.length))
  return member.needsSecondFactor && !member.hasSecondFactor && !isOnTheWay
}

async function leave({ context, engine, root, token }: Visit): Promise<Response> {
  await readForm(context, token)
  await signOut(engine, token)
  writeCookie(context, root, 'session', '', 0)
  return context.redirect(`${root}/sign-in`, 303)
}

async function nowhere({ context, root }: Visit): Promise<Response> {
  if ([`${root}/`, `${root}/sign-out`].includes(context.req.path)) return context.redirect(root)
  throw new DuecycleError('not_found', 'There is no such page')
}

function failure(refusal: DuecycleError): View {
  const title = refusal.code === 'not_found' ? 'Not found' : 'That did not work'
  const body = (
    <>
      <PageHeader title={title} />
      <Message tone="bad">{refusal.message}</Message>
    </>
  )
  return { title, body, status: statusOf(refusal), narrow: true }
}
