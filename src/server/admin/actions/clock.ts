import * as field from '../../../billing/input/fields.js'
import { parse } from '../../../billing/input/parse.js'
import { addDuration, durationMs } from '../../../calc/time.js'
import { DuecycleError } from '../../../errors.js'
import { advance } from '../../../setup/clock.js'
import { noteAction } from '../../../support/staff/activity.js'
import { counted, moment } from '../../ui/format.js'
import { actionAt, done } from './action.js'

const STEPS = { P1D: 'A day', PT1H: 'An hour', P7D: 'A week', P1M: 'A month', P3M: 'Three months', P1Y: 'A year' }

export const advanceClock = actionAt(
  '/clock',
  'admin',
  { name: 'Overview', page: '' },
  {
    title: 'Advance the clock',
    about: () =>
      "Moves the sandbox's clock on, and does all that falls due on the way, each at its time. It cannot go back.",
    ask: () => [{ name: 'duration', label: 'By', choices: Object.entries(STEPS) }],
    async act(_, { billing, engine, form, at, visit }) {
      // A step of a week makes the run forget this form's token, after which a second click would act again.
      if (Date.parse(visit.installation.now) - Date.parse(at) >= durationMs('P7D'))
        throw new DuecycleError('invalid_input', 'The clock has been advanced since this form was opened, so it stays')
      const duration = parse(field.duration, form.text('duration'))
      // This stops a clock that still runs, and is refused by a live database before anything is noted.
      const start = await advance({ ...engine, beforeCommit: undefined }, 'PT0S')
      const target = addDuration(new Date(start), duration).toISOString()
      // First, since it spends the form's token.
      await noteAction(engine, `Advanced the clock to ${moment(target)}`)
      const { now, invoiced, declined, held, skipped } = await billing.clock.runUntil(target)
      const counts = `That made ${counted(invoiced, 'invoice')} and ${counted(declined, 'decline')}`
      const outcome = held ? 'Nothing was billed, since the database is on hold' : counts
      const message = `The clock stands at ${moment(now)}. ${outcome}${skipped === 0 ? '' : ' so far, and billing goes on'}`
      return done({ message, isWarning: held, to: '/clock' })
    },
  },
)
