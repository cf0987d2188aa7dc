import { findResponse, oncePerKey } from '../../../access/idempotency.js'
import type { Engine } from '../../../billing/engine/engine.js'
import { hashOf } from '../../../billing/input/hash.js'
import { Duecycle } from '../../../duecycle.js'
import { DuecycleError } from '../../../errors.js'
import { noteAction } from '../../../support/staff/activity.js'
import { checkedBy } from '../../../support/staff/checks.js'
import { boundTo, type Preview, tryOut } from '../../../support/staff/preview.js'
import { statusOf } from '../../problems.js'
import { editedIn, refuseOvertaken, withEdits } from '../../ui/edits.js'
import * as words from '../../ui/format.js'
import { Answers, type Question } from '../../ui/questions.js'
import type { FormValues } from '../../ui/security.js'
import { idIn, type Visit } from '../visit.js'
import { type Action, Caveat, Done, type Outcome, type Place } from './action.js'

/** An action on one subject, with the answers to its form. */
export interface Task {
  visit: Visit
  action: Action
  subject: unknown
  place: Place
  answers: FormValues
}

/** The hidden fields that tie a submission to the page that it came from. */
export interface FormToken {
  /** New on each form, so that sending one twice is told from doing a thing twice. */
  once: string
  at: string
  digest?: string
}

/** A refusal is final: the form token is spent, and the form needs a new one. */
type Result = Outcome & { status: number; refusal?: string }

export async function questionsOf({ action, subject, visit, answers }: Task): Promise<Question[]> {
  return (await action.ask?.(subject, visit, new Answers(answers))) ?? []
}

async function act(task: Task, engine: Engine, at: string): Promise<unknown> {
  const { visit, action, subject, answers } = task
  const submit = (engine: Engine, form: Answers) =>
    action.act(subject, { engine, billing: Duecycle.over(engine), form, at, visit })
  if (!action.edits) return submit(engine, new Answers(answers))

  const questions = await questionsOf(task)
  if (editedIn(questions, answers).length === 0)
    throw new DuecycleError('invalid_input', 'Nothing was edited, so there is nothing to save')
  refuseOvertaken(questions, answers)
  const checked = checkedBy(engine, async (reader) => {
    const inside = { ...visit, engine: reader, billing: Duecycle.over(reader) }
    const [subject] = await action.load(inside, idIn(visit.context))
    refuseOvertaken(await questionsOf({ ...task, visit: inside, subject }), answers)
  })
  return submit(checked, withEdits(questions, answers))
}

/** A preview has a form token of its own, whereas a plain form can be filled in anew. */
function keyOf({ visit, action, answers }: Task, once: string): string {
  return `console ${hashOf([visit.member.email, visit.context.req.path, action.previewed ? null : answers, once])}`
}

export const isSpent = async (task: Task, once: string) => !!(await findResponse(task.visit.engine, keyOf(task, once)))

export const wordsOf = ({ action }: Task, refusal: DuecycleError) => action.refusals?.[refusal.code] ?? refusal.message

export const unchangedOf = ({ unchanged }: Action) => unchanged ?? 'Nothing changes: it already stands that way'

export function preview(task: Task, at: string): Promise<Preview> {
  return tryOut(task.visit.engine, (engine) => act(task, engine, at), words)
}

/** Acts once for a form token, however often it is sent. If this throws, the same form token is safe to send again. */
export async function perform(task: Task, formToken: FormToken): Promise<Result> {
  const key = keyOf(task, formToken.once)
  let secret: string | undefined
  const { status, body } = await oncePerKey(task.visit.engine, { key, hash: key }, async (attempt) => {
    const { status, message, ...result } = attempt.alreadyActed
      ? ALREADY_DONE
      : await attemptOn(attempt.engine, task, formToken)
    secret = result.secret
    // Every release stores the message as `notice`, so a form can be repeated across an upgrade.
    return { status, body: JSON.stringify({ ...result, notice: message, secret: result.secret && '' }) }
  })
  const { notice: message, ...stored } = JSON.parse(body)
  const result: Result = { ...stored, message, status }
  return result.secret === '' && !secret ? SECRET_GONE : { ...result, secret }
}

const ALREADY_DONE: Result = {
  status: 200,
  isWarning: true,
  message: 'This form had already been sent, and acted once',
}
const SECRET_GONE: Result = {
  ...ALREADY_DONE,
  message: `${ALREADY_DONE.message}. What it showed cannot be shown again`,
}

async function attemptOn(engine: Engine, task: Task, { at, digest = '' }: FormToken): Promise<Result> {
  const { action, place } = task
  let isRecorded = false
  const onEvents = (types: string[]) => {
    isRecorded ||= types.length > 0
  }
  try {
    const result = await act(task, { ...(action.previewed ? boundTo(engine, digest) : engine), onEvents }, at)
    if (!(result instanceof Done)) {
      if (isRecorded && result instanceof Caveat) return { status: 200, ...result.after(action.message) }
      if (isRecorded) return { status: 200, message: action.message }
      return { status: 200, isWarning: true, message: unchangedOf(action) }
    }
    const subject = { customer_id: place.customerId ?? null, subscription_id: place.subscriptionId }
    if (!isRecorded && !result.outcome.isWarning)
      await noteAction(task.visit.engine, `${action.title}: ${place.name}`, subject)
    return { status: 200, message: action.message, ...result.outcome }
  } catch (error) {
    if (!(error instanceof DuecycleError) || error.code === 'request_in_progress' || statusOf(error) >= 500) throw error
    return { status: statusOf(error), refusal: wordsOf(task, error) }
  }
}
