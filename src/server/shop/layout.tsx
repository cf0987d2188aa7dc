import { ownName } from '../portal/languages.js'
import { Contact } from '../portal/layout.js'
import { assetUrl } from '../ui/assets.js'
import { Badge, Message } from '../ui/components.js'
import type { Flash } from '../ui/flash.js'
import { Document } from '../ui/layout.js'
import { type Frame, portalUrl, type Screen, STEPS, type Visit } from './visit.js'

type Shown = Frame & Partial<Visit>

export function Page({ frame, screen, flash }: { frame: Shown; screen: Screen; flash: Flash | null }) {
  const { engine, language, root, url, cart, currencies = [] } = frame
  const name = frame.seller.name ?? language.say('shop.name')
  const home = engine.policy.shop.homeUrl ?? (currencies.length > 0 ? url('') : portalUrl(frame))
  const head = (
    <>
      <link rel="stylesheet" href={frame.themeUrl} />
      <script type="module" src={assetUrl(root, 'shop.js')} />
    </>
  )
  return (
    <Document title={`${screen.title} · ${name}`} root={root} stylesheet="shop.css" language={language} head={head}>
      <header class="top">
        <div>
          <a class="brand" href={home}>
            {frame.logoUrl ? <img src={frame.logoUrl} alt={name} /> : name}{' '}
            {engine.sandbox && <Badge tone="warn">{language.say('portal.sandbox')}</Badge>}
          </a>
          <nav aria-label={language.say('shop.nav.label')}>
            {currencies.length > 0 && (
              <>
                <a href={url('')}>{language.say('shop.nav.products')}</a>
                <a href={url('/cart')}>
                  {language.say('shop.nav.cart')}{' '}
                  {cart && cart.items.length > 0 && <span class="count">{cart.items.length}</span>}
                </a>
              </>
            )}
            <a href={portalUrl(frame)}>{language.say('shop.nav.account')}</a>
          </nav>
        </div>
      </header>
      <main id="main" class={screen.isNarrow ? 'medium' : undefined}>
        {screen.step && <Steps frame={frame} present={screen.step} />}
        {flash && <Message tone={flash.tone}>{flash.text}</Message>}
        {screen.content}
      </main>
      <Footer frame={frame} />
    </Document>
  )
}

function Steps({ frame: { language, url, account }, present }: { frame: Shown; present: (typeof STEPS)[number] }) {
  const steps = STEPS.filter(
    (step) => step !== 'details' || step === present || !account || (account.isGuest && present === 'payment'),
  )
  const leadsBack = (index: number) => present !== 'payment' && index < steps.indexOf(present)
  return (
    <ol class="steps" aria-label={language.say('shop.step.label')}>
      {steps.map((step, index) => {
        const name = language.say(`shop.step.${step}`)
        return (
          <li aria-current={step === present ? 'step' : undefined}>
            {leadsBack(index) ? <a href={url(`/${step}`)}>{name}</a> : name}
          </li>
        )
      })}
    </ol>
  )
}

function Footer({ frame: { engine, language, seller, path, query, url, account } }: { frame: Shown }) {
  const { shop, languages } = engine.policy
  const legal = Object.entries({
    terms: shop.termsUrl,
    privacy: shop.privacyUrl,
    legalNotice: shop.legalNoticeUrl,
  }).filter(([, href]) => href)
  const mayChoose = !account?.customer.locale && !path.startsWith('/order')
  return (
    <footer class="bottom">
      <div>
        {seller.email && (
          <p>
            <Contact email={seller.email} language={language} />
          </p>
        )}
        {legal.length > 0 && (
          <nav aria-label={language.say('shop.nav.legal')}>
            {legal.map(([name, href]) => (
              <a href={href}>{language.say(`shop.nav.${name}`)}</a>
            ))}
          </nav>
        )}
        {mayChoose && (
          <nav aria-label={language.say('shop.nav.languages')}>
            {languages.offered.map((lang) => (
              <a
                href={url(path, { ...query, lang })}
                lang={lang}
                aria-current={language.lineage.includes(lang) ? 'true' : undefined}
              >
                {ownName(lang)}
              </a>
            ))}
          </nav>
        )}
      </div>
    </footer>
  )
}
