import { createApiKey, revokeApiKey } from '../../../access/api-keys.js'
import {
  addStaff,
  changeRole,
  getStaff,
  ROLES,
  removeStaff,
  resetPassword,
  type Staff,
} from '../../../access/staff/accounts.js'
import { checkPassword } from '../../../access/staff/sessions.js'
import { getRow } from '../../../billing/input/get-row.js'
import { DuecycleError } from '../../../errors.js'
import { choicesOf, type Question } from '../../ui/questions.js'
import type { Visit } from '../visit.js'
import { actionAt, actionsOn, type Place, shownOnce } from './action.js'

const KEYS = { name: 'API keys', page: '/keys' }
export const STAFF = { name: 'Staff', page: '/staff' }

const ROLE: Question = {
  name: 'role',
  label: 'Role',
  choices: choicesOf(ROLES),
  hint: 'Support acts on customers and their money. Admin also manages the catalogue, keys, webhooks and staff.',
}

export const newKey = actionAt('/new/key', 'admin', KEYS, {
  title: 'Create API key',
  about: () => "The timeline shows what a key did under the key's name.",
  ask: () => [
    { name: 'name', label: 'Name', required: true },
    { name: 'access', label: 'Access', choices: Object.entries({ full: 'Read and write', read: 'Read only' }) },
  ],
  async act(_, { engine, form }) {
    const { key } = await createApiKey(engine, { name: form.text('name'), readOnly: form.text('access') === 'read' })
    return shownOnce('Copy the key now.', key)
  },
})

async function loadKey({ engine }: Visit, id: string): Promise<[string, Place]> {
  const { name, ending } = await getRow(engine.db.sql, 'api_keys', id)
  return [id, { ...KEYS, name: `The API key ${name}, which ends in ${ending}` }]
}

export const onKey = actionsOn('keys', 'admin', loadKey, {
  revoke: {
    title: 'Revoke',
    about: () => 'Every request with this key is refused from now on.',
    dangerous: true,
    act: (id, { engine }) => revokeApiKey(engine, id),
    message: 'The key is revoked',
  },
})

export const newStaff = actionAt('/new/staff', 'admin', STAFF, {
  title: 'Add account',
  about: () => 'You get a password to pass on, which they can then change.',
  ask: () => [{ name: 'email', label: 'Email', required: true }, ROLE],
  async act(_, { engine, form }) {
    const { email, password } = await addStaff(engine, { email: form.text('email'), role: form.text('role') })
    return shownOnce(`This is the password of ${email}.`, password)
  },
})

export async function loadColleague({ engine, member }: Visit, email: string): Promise<[Staff, Place]> {
  if (email.toLowerCase() !== member.email) return [await getStaff(engine, email), { ...STAFF, name: email }]
  throw new DuecycleError('forbidden', 'Only another admin can change your account, so that one always remains')
}

export const onStaff = actionsOn('staff', 'admin', loadColleague, {
  role: {
    title: 'Change role',
    about: () => 'It holds at once.',
    edits: true,
    ask: ({ role }) => [{ ...ROLE, value: role }],
    act: ({ email }, { engine, form }) => changeRole(engine, email, form.text('role')),
    message: 'The role is changed',
  },
  reset: {
    title: 'Reset password',
    about: () => 'Signs the account out everywhere, ends a lock-out, and gives you a new password to pass on.',
    act: async ({ email }, { engine }) =>
      shownOnce(`This is the password of ${email}.`, (await resetPassword(engine, { email })).password),
  },
  remove: {
    title: 'Remove',
    about: () => 'The account ends at once. What it did stays on record.',
    dangerous: true,
    act: ({ email }, { engine }) => removeStaff(engine, email),
    message: 'The account is removed',
  },
})

export const changePassword = actionAt(
  '/account/password',
  'read-only',
  { name: 'Overview', page: '' },
  {
    title: 'Change password',
    about: () => 'This signs you out everywhere.',
    ask: () => [
      { name: 'present', label: 'Present password', type: 'password', required: true },
      { name: 'password', label: 'New password', type: 'password', hint: 'At least 12 characters.', required: true },
    ],
    async act(_, { engine, form, visit: { member, client } }) {
      const { present = '', password = '' } = form.values
      await checkPassword(engine, { email: member.email, password: present, client })
      await resetPassword(engine, { email: member.email, password }, { byOwner: true })
    },
    message: 'Your password is changed',
  },
)
