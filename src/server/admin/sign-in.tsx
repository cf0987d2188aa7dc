import { type Context, Hono } from 'hono'
import type { PropsWithChildren } from 'hono/jsx'
import { findSession, finishSignIn, SESSION_SECONDS, signIn } from '../../access/staff/sessions.js'
import { newToken } from '../../access/tokens.js'
import { asRefusal, statusOf } from '../problems.js'
import type { Site } from '../site.js'
import { assetUrl } from '../ui/assets.js'
import { Card, Message } from '../ui/components.js'
import { leaveFlash, takeFlash } from '../ui/flash.js'
import { counted } from '../ui/format.js'
import { Button, Field, Form } from '../ui/forms.js'
import { Document, render } from '../ui/layout.js'
import { csrfToken, type FormValues, readForm } from '../ui/security.js'
import { readCookie, writeCookie } from './cookies.js'
import { withQuery } from './visit.js'

/** A page for somebody who is not known to be staff. */
export function Doorstep({ title, root, children }: PropsWithChildren<{ title: string; root: string }>) {
  return (
    <Document title={`${title} · Duecycle`} root={root}>
      <main id="main" class="narrow">
        <p class="brand">
          <img src={assetUrl(root, 'icon.svg')} alt="" width="28" height="28" /> Duecycle
        </p>
        <Card>
          <h1>{title}</h1>
          {children}
        </Card>
      </main>
    </Document>
  )
}

/** For a request without a session. Signing in leads back to its page. */
export function toSignIn(context: Context, root: string): Response {
  const { pathname, search } = new URL(context.req.url)
  const next = pathname.slice(root.length) + search
  if (context.req.method === 'POST' && next !== '/sign-out') {
    leaveFlash(context, root, {
      tone: 'warn',
      text: 'Your session had ended, so nothing was done. Sign in to try again.',
    })
  }
  return context.redirect(withQuery(`${root}/sign-in`, { next }), 303)
}

export function signInApp({ engine, clientOf }: Site, root: string): Hono {
  const secretOf = (context: Context) => readCookie(context, 'sign_in') || newToken()
  const waitingToken = (context: Context) => readCookie(context, 'session') ?? ''

  const showStep = (context: Context, Step: typeof PasswordStep, values: FormValues, error?: unknown) => {
    const secret = secretOf(context)
    writeCookie(context, root, 'sign_in', secret)
    const refusal = error === undefined ? undefined : asRefusal(error, engine.log)
    const flash = takeFlash(context, root)
    const page = (
      <Doorstep title="Sign in" root={root}>
        {flash && <Message tone={flash.tone}>{flash.text}</Message>}
        {refusal && <Message tone="bad">{refusal.message}</Message>}
        <Step root={root} csrf={csrfToken(secret)} values={values} />
      </Doorstep>
    )
    return render(context, page, refusal && statusOf(refusal))
  }

  const enter = (context: Context, token: string, email: string, next = '') => {
    writeCookie(context, root, 'session', token, SESSION_SECONDS)
    engine.log.info({ email, client: clientOf(context) }, 'A member of staff signed in')
    return context.redirect(root + (/^[/?][!-~]*$/.test(next) && !next.includes('..') ? next : ''), 303)
  }

  const startAgain = (context: Context, next?: string) => context.redirect(withQuery(`${root}/sign-in`, { next }), 303)

  return new Hono()
    .get('/', (context) => showStep(context, PasswordStep, { next: context.req.query('next') ?? '' }))
    .post('/', async (context) => {
      let values: FormValues = {}
      try {
        values = await readForm(context, secretOf(context))
        const { email = '', password = '', next } = values
        const { token, awaitsCode } = await signIn(engine, { email, password, client: clientOf(context) })
        if (!awaitsCode) return enter(context, token, email, next)
        writeCookie(context, root, 'session', token)
        return context.redirect(withQuery(`${root}/sign-in/code`, { next }), 303)
      } catch (error) {
        return showStep(context, PasswordStep, values, error)
      }
    })
    .get('/code', async (context) => {
      const next = context.req.query('next') ?? ''
      const isWaiting = await findSession(engine, waitingToken(context), { awaitsCode: true })
      return isWaiting ? showStep(context, CodeStep, { next }) : startAgain(context, next)
    })
    .post('/code', async (context) => {
      let values: FormValues = {}
      try {
        values = await readForm(context, secretOf(context))
        const { code = '', next } = values
        const session = await finishSignIn(engine, waitingToken(context), { code, client: clientOf(context) })
        if (!session) {
          leaveFlash(context, root, { tone: 'warn', text: 'That sign-in has run out. Enter your password again.' })
          return startAgain(context, next)
        }
        const { token, member, usedRecoveryCode } = session
        if (usedRecoveryCode) {
          const text = `You have ${counted(member.recoveryCodesLeft, 'recovery code')} left. If your phone is lost, set up a new app under Account, Second factor.`
          leaveFlash(context, root, { tone: 'warn', text })
        }
        return enter(context, token, member.email, next)
      } catch (error) {
        return showStep(context, CodeStep, values, error)
      }
    })
}

interface StepProps {
  root: string
  csrf: string
  values: FormValues
}

function PasswordStep({ root, csrf, values: { email, next = '' } }: StepProps) {
  return (
    <>
      <Form action={`${root}/sign-in`} csrf={csrf} hidden={{ next }}>
        <Field label="Email" name="email" inputmode="email" autocomplete="username" value={email} required />
        <Field label="Password" name="password" type="password" autocomplete="current-password" required />
        <Button>Sign in</Button>
      </Form>
      <small>
        No account yet? On the server, run <code>duecycle staff add EMAIL --role admin</code>
      </small>
    </>
  )
}

function CodeStep({ root, csrf, values: { next = '' } }: StepProps) {
  return (
    <>
      <Form action={`${root}/sign-in/code`} csrf={csrf} hidden={{ next }}>
        <Field
          label="Code"
          hint="From your authenticator app, or one of your recovery codes."
          name="code"
          autocomplete="one-time-code"
          autocapitalize="off"
          autofocus
          required
        />
        <Button>Continue</Button>
      </Form>
      <small>
        Lost both? Ask an admin to reset your second factor, or on the server run{' '}
        <code>duecycle staff reset-second-factor EMAIL</code>
      </small>
    </>
  )
}
