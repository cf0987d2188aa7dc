import { raw } from 'hono/html'
import { renderSVG } from 'uqr'
import { setupUri } from '../../../access/staff/codes.js'
import {
  offerSecret,
  type Proof,
  replaceRecoveryCodes,
  requireSecondFactor,
  resetSecondFactor,
  setUpSecondFactor,
  turnOffSecondFactor,
} from '../../../access/staff/second-factor.js'
import type { SignedIn } from '../../../access/staff/sessions.js'
import type { Answers, Question } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { loadColleague, STAFF } from './access.js'
import { type Action, actionAt, actionsOn, done, shownOnce } from './action.js'

export const OWN_FACTOR = { name: 'Second factor', page: '/account/second-factor' }

const PASSWORD: Question = { name: 'password', label: 'Your password', type: 'password', required: true }
const CODE: Question = {
  name: 'code',
  label: 'Present code',
  // So that a refused form does not keep it.
  type: 'password',
  hint: 'From the app that you use now, or a recovery code.',
  required: true,
}

function proofOf({ values }: Answers, { member, client }: Visit): Proof {
  return { email: member.email, client, password: values.password ?? '', code: values.code ?? '' }
}

const recoveryCodes = (lead: string, codes: string[]) =>
  shownOnce(
    `${lead} Keep this list of recovery codes away from your phone: each signs you in once without it.`,
    codes.join('\n'),
  )

const SET_UP = `${OWN_FACTOR.page}/set-up`

export const setUpApp: Action<SignedIn & { secret: string }> = {
  path: SET_UP,
  pathFor: () => SET_UP,
  role: 'read-only',
  title: 'Set up an app',
  load: async ({ engine, member, token }) => [{ ...member, secret: await offerSecret(engine, token) }, OWN_FACTOR],
  about: ({ secret, email, hasSecondFactor }) => (
    <>
      Scan this with an authenticator app, or type the key into it. You are then signed out everywhere else.
      {hasSecondFactor && ' Your present app and recovery codes stop working.'}
      <span class="qr" role="img" aria-label="The key as a QR code">
        {raw(renderSVG(setupUri(secret, email), { ecc: 'M', border: 4 }))}
      </span>
      <code class="key">{secret.replace(/.{4}(?!$)/g, '$& ')}</code>
    </>
  ),
  ask: ({ hasSecondFactor }) => [
    { name: 'newCode', label: 'Code for this key', hint: 'The six digits that the app now shows.', required: true },
    ...(hasSecondFactor ? [CODE] : []),
    PASSWORD,
  ],
  async act(_, { engine, form, visit }) {
    const request = { ...proofOf(form, visit), token: visit.token, newCode: form.text('newCode') }
    return recoveryCodes('Your second factor is on.', await setUpSecondFactor(engine, request))
  },
}

export const newRecoveryCodes = actionAt(`${OWN_FACTOR.page}/recovery-codes`, 'read-only', OWN_FACTOR, {
  title: 'Get new recovery codes',
  about: () => 'Those that you have stop working.',
  ask: () => [CODE, PASSWORD],
  act: async (_, { engine, form, visit }) =>
    recoveryCodes('Your recovery codes are replaced.', await replaceRecoveryCodes(engine, proofOf(form, visit))),
})

export const turnOff = actionAt(`${OWN_FACTOR.page}/turn-off`, 'read-only', OWN_FACTOR, {
  title: 'Turn off',
  about: () => 'Your password alone then signs you in.',
  dangerous: true,
  ask: () => [CODE, PASSWORD],
  async act(_, { engine, form, visit }) {
    await turnOffSecondFactor(engine, proofOf(form, visit))
    return done({ message: 'Your second factor is off' })
  },
})

export const onColleague = actionsOn('staff', 'admin', loadColleague, {
  resetSecondFactor: {
    title: 'Reset second factor',
    about: () => 'Signs the account out everywhere. Its password alone then signs in, so be sure of who is asking.',
    dangerous: true,
    act: async ({ email }, { engine }) =>
      done({ message: `The second factor of ${(await resetSecondFactor(engine, email)).email} is removed` }),
  },
})

function ruleAt(path: string, required: boolean, title: string, about: string) {
  const rule = required ? 'required' : 'optional'
  return actionAt(path, 'admin', STAFF, {
    title,
    about: () => about,
    act: async (_, { engine }) =>
      (await requireSecondFactor(engine, required))
        ? done({ message: `A second factor is now ${rule}` })
        : done({ message: `A second factor was already ${rule}`, isWarning: true }),
  })
}

export const requireOfAll = ruleAt(
  '/staff/require-second-factor',
  true,
  'Require a second factor',
  'From now on, staff who have none can do nothing but set one up. That includes you.',
)

export const makeOptional = ruleAt(
  '/staff/allow-password-alone',
  false,
  'Make the second factor optional',
  'Staff who have one keep it, and may turn it off.',
)

export const SECOND_FACTOR = { setUpApp, newRecoveryCodes, turnOff, requireOfAll, makeOptional, ...onColleague }
