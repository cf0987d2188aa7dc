import { randomBytes } from 'node:crypto'
import { type Context, Hono } from 'hono'
import { readPortalToken } from '../../access/portal-links.js'
import { type DuecycleError, type ErrorCode, notFound } from '../../errors.js'
import type { Language } from '../../language/language.js'
import { Refusal } from '../../language/refusal.js'
import { readCart } from '../../support/shop/carts.js'
import { shopCurrencies } from '../../support/shop/offers.js'
import { brandOf, customerHeaders, publicPath } from '../portal/site.js'
import { asRefusal, statusOf } from '../problems.js'
import type { Site } from '../site.js'
import { keptForGood, versionOf } from '../ui/assets.js'
import { Message, PageHeader } from '../ui/components.js'
import { leaveFlash, takeFlash } from '../ui/flash.js'
import { LinkButton } from '../ui/forms.js'
import { render } from '../ui/layout.js'
import { csrfToken, type FormValues, readForm } from '../ui/security.js'
import { keep, kept } from '../ui/shop-cookies.js'
import { Page } from './layout.js'
import { ROUTES } from './routes.js'
import { themeOf } from './theme.js'
import { type Frame, isCountry, type Screen, type Visit } from './visit.js'

export function shopApp(site: Site): Hono {
  const engine = { ...site.engine, actor: 'shop' }
  const { languages, shop } = engine.policy
  const root = `${publicPath(site)}/shop`
  const brand = brandOf(site, root)
  const theme = themeOf(shop.color)
  const themeUrl = `${root}/assets/theme.css?v=${versionOf(theme)}`

  /** What the address says is kept for the pages that follow. */
  function choice(context: Context, name: 'lang' | 'currency' | 'country', fits: (value: string) => boolean) {
    const [asked, earlier] = [context.req.query(name), kept(context, name)]
    if (asked && fits(asked) && asked !== earlier) keep(context, root, name, asked)
    return [asked, earlier].find((value) => value && fits(value))
  }

  function frameOf(context: Context): Frame {
    const locale = choice(context, 'lang', (tag) => languages.offered.includes(tag))
    return {
      engine,
      root,
      themeUrl,
      seller: brand.seller,
      logoUrl: brand.logoUrl,
      portalRoot: `${publicPath(site)}/portal`,
      language: locale ? languages.of(locale) : languages.ofVisitor(context.req.header('accept-language')),
      path: '',
      query: {},
      url: (path: string, query: FormValues = {}) => `${root}${path}?${new URLSearchParams(query)}`.replace(/\?$/, ''),
    }
  }

  async function visitOf(context: Context, path: string): Promise<Visit> {
    const frame = frameOf(context)
    const secret = kept(context, 'cart') ?? randomBytes(24).toString('base64url')
    keep(context, root, 'cart', secret)
    const token = kept(context, 'account') ?? ''
    const [pass, cart, currencies] = await Promise.all([
      readPortalToken(engine, token),
      readCart(engine, secret),
      shopCurrencies(engine),
    ])
    const account = pass && pass !== 'expired' ? { ...pass, token } : null
    return {
      ...{ ...frame, path, cart, account, currencies, query: context.req.query(), form: {}, csrf: csrfToken(secret) },
      language: account?.customer.locale ? languages.ofCustomer(account.customer) : frame.language,
      shopper: { secret, caller: site.clientOf(context) },
      currency: choice(context, 'currency', (code) => currencies.includes(code)),
      country: choice(context, 'country', isCountry),
      origin: new URL(engine.policy.publicUrl ?? context.req.url).origin,
      keep: (name, value) => keep(context, root, name, value),
    }
  }

  function show(context: Context, frame: Frame | Visit, screen: Screen) {
    if (screen.isPublic) context.header('x-robots-tag', 'all')
    if (screen.refresh) context.header('refresh', `${screen.refresh.seconds}; url=${screen.refresh.url}`)
    return render(context, <Page frame={frame} screen={screen} flash={takeFlash(context, root)} />, screen.status)
  }

  const app = new Hono().use(customerHeaders(site))
  app.get('/assets/theme.css', (context) => context.body(theme, 200, keptForGood('text/css; charset=utf-8')))
  app.onError((error, context) => {
    const frame = frameOf(context)
    return show(context, frame, refusalPage(frame, asRefusal(error, engine.log)))
  })
  brand.mount(app)

  for (const { method, path, answer } of ROUTES) {
    app.on(method, path || '/', async (context) => {
      const visit = await visitOf(context, path)
      // An order has its page whether or not there is a shop.
      if (visit.currencies.length === 0 && !path.startsWith('/order')) notFound('page', '')
      try {
        if (method === 'POST') visit.form = await readForm(context, visit.shopper.secret)
        const result = await answer(visit)
        if (!('redirect' in result)) return await show(context, visit, result)
        if (result.says) leaveFlash(context, root, result.says)
        return context.redirect(result.redirect, 303)
      } catch (error) {
        return show(context, visit, refusalPage(visit, asRefusal(error, engine.log), visit.currencies.length > 0))
      }
    })
  }
  // The back button and the address bar can ask for a form's address.
  app.get('/cart/*', (context) => context.redirect(`${root}/cart`, 303))
  app.all('/*', () => notFound('page', ''))
  return app
}

const REFUSALS: Partial<Record<ErrorCode, string>> = {
  not_found: 'shop.problem.notFound',
  forbidden: 'shop.problem.form',
}

function refusalText(language: Language, refusal: DuecycleError): string {
  return refusal instanceof Refusal
    ? refusal.messageIn(language)
    : language.say(REFUSALS[refusal.code] ?? 'shop.problem.other')
}

function refusalPage({ language, url }: Frame, refusal: DuecycleError, hasShop = false): Screen {
  const title =
    refusal.code === 'not_found' ? language.say('shop.problem.notFoundTitle') : language.say('shop.problem.title')
  const content = (
    <>
      <PageHeader title={title} />
      <Message tone="bad">{refusalText(language, refusal)}</Message>
      {hasShop && (
        <div class="buttons">
          <LinkButton href={url('')}>{language.say('shop.cart.browse')}</LinkButton>
        </div>
      )}
    </>
  )
  return { title, content, isNarrow: true, status: statusOf(refusal) }
}
