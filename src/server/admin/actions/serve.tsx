import type { Child } from 'hono/jsx'
import { newToken } from '../../../access/tokens.js'
import { DuecycleError } from '../../../errors.js'
import { PreviewOutdated } from '../../../support/staff/preview.js'
import { asRefusal, statusOf } from '../../problems.js'
import { containsCardNumber } from '../../ui/card-numbers.js'
import { Card, Message, PageHeader } from '../../ui/components.js'
import { ChangedMeanwhile, editsOf, formerValues, withEdits } from '../../ui/edits.js'
import { leaveFlash } from '../../ui/flash.js'
import { Button, Form, LinkButton } from '../../ui/forms.js'
import { Answers, Questions } from '../../ui/questions.js'
import { inFormWords } from '../../ui/refusals.js'
import { csrfToken, readForm } from '../../ui/security.js'
import { redirect } from '../frame.js'
import { Link } from '../parts/links.js'
import { idIn, type Screen, type View, withQuery } from '../visit.js'
import type { Action } from './action.js'
import { findDraft, formPath, goToDraft, keepDraft, type Problem } from './drafts.js'
import { type FormToken, isSpent, perform, preview, questionsOf, type Task, unchangedOf, wordsOf } from './perform.js'
import { Consequences, Given } from './preview.js'

const OUTDATED = 'Things have changed since the preview, so nothing was done. This is what would happen now.'
const UNDER_WAY = 'It is still under way. Send this form again to see how it went: it acts only once.'

export function openAction(action: Action): Screen['show'] {
  return async (visit, id) => {
    const [subject, place] = await action.load(visit, id)
    const { draft: once, edit, ...prefilled } = visit.query
    const draft = once ? await findDraft(visit, once) : null
    const task = { visit, action, subject, place, answers: draft?.answers ?? (action.ask ? prefilled : {}) }
    const isReady = action.previewed && !draft?.problem && (!action.ask || (draft && !edit))
    if (!isReady) return formPage(task, draft?.problem)
    // The form token is in the address, so that going back to a preview cannot confirm it a second time.
    if (!once) return goToDraft(visit, newToken())
    return (await isSpent(task, once)) ? spentPage(task) : previewPage(task, once)
  }
}

export function submitAction(action: Action): Screen['show'] {
  return async (visit, id) => {
    const { once = '', at = '', digest, ...answers } = await readForm(visit.context, visit.token)
    const [subject, place] = await action.load(visit, id)
    const task = { visit, action, subject, place, answers }
    const card = (await questionsOf(task)).find((it) => it.refusesCards && containsCardNumber(answers[it.name]))
    if (card) {
      const message = `${card.name}: looks like a card number, which must never be kept here. It was not saved`
      return sendBack(task, { message, status: 400 })
    }
    if (action.previewed && !digest) return keepDraft(visit, { answers })
    if (!once) throw new DuecycleError('invalid_input', 'This form is incomplete. Reload the page and try again')

    const formToken = { once, at, digest }
    try {
      const { status, refusal, secret, message = 'Done', isWarning, to = place.page } = await perform(task, formToken)
      if (refusal) return await sendBack(task, { message: refusal, status })
      return secret ? secretPage(task, message, secret, to) : redirect(visit, to, isWarning ? 'warn' : 'good', message)
    } catch (error) {
      if (error instanceof ChangedMeanwhile) return sendBack(task, { message: error.message, status: 409 }, error.names)
      if (error instanceof PreviewOutdated) {
        leaveFlash(visit.context, visit.root, { tone: 'bad', text: OUTDATED })
        return goToDraft(visit, once)
      }
      const refusal = asRefusal(error, visit.engine.log)
      const message = refusal.code === 'request_in_progress' ? UNDER_WAY : refusal.message
      return repeatPage(task, formToken, { message, status: statusOf(refusal) })
    }
  }
}

/** Back to the form, with what was typed, except for what may not be stored. */
async function sendBack(task: Task, problem: Problem, told?: string[]): Promise<Response> {
  const { visit, action } = task
  const [subject] = action.edits ? await action.load(visit, idIn(visit.context)) : [task.subject]
  const questions = await questionsOf({ ...task, subject })
  const typed = action.edits ? editsOf(questions, task.answers, told) : task.answers
  const isSecret = ([name, value]: [string, string]) =>
    questions.some(
      (it) => it.name === name && (it.type === 'password' || (it.refusesCards && containsCardNumber(value))),
    )
  return keepDraft(visit, { answers: Object.fromEntries(Object.entries(typed).filter((it) => !isSecret(it))), problem })
}

function pageOf({ action, place }: Task, content: Child, problem?: Problem): View {
  const body = (
    <>
      <PageHeader title={action.title} about={<Link to={place.page}>{place.name}</Link>} />
      {problem && <Message tone="bad">{problem.message}</Message>}
      <Card>{content}</Card>
    </>
  )
  return { title: action.title, body, status: problem?.status, narrow: true }
}

function ActionForm(props: { task: Task; hidden: object; submit: string; back?: string; children?: Child }) {
  const { visit, action, place } = props.task
  const hidden = Object.fromEntries(Object.entries(props.hidden).filter(([, value]) => value !== undefined))
  return (
    <Form action={formPath(visit)} csrf={csrfToken(visit.token)} hidden={hidden}>
      {props.children}
      <div class="buttons">
        <Button look={action.dangerous && props.submit !== 'Preview' ? 'danger' : 'primary'}>{props.submit}</Button>
        <LinkButton href={props.back ?? visit.root + place.page}>Back</LinkButton>
      </div>
    </Form>
  )
}

async function formPage(task: Task, problem?: Problem): Promise<View> {
  const { visit, action, subject, answers } = task
  const questions = await questionsOf(task)
  const hidden = { ...(action.edits && formerValues(questions, answers)), once: newToken(), at: visit.installation.now }
  const form = (
    <ActionForm task={task} hidden={hidden} submit={action.previewed ? 'Preview' : action.title}>
      <p>{action.about(subject)}</p>
      <Questions of={questions} answers={answers} />
    </ActionForm>
  )
  return pageOf(task, form, problem && { ...problem, message: inFormWords(problem.message, questions) })
}

async function previewPage(task: Task, once: string): Promise<View | Response> {
  const { visit, action, answers } = task
  const formToken = { once, at: visit.installation.now }
  const outcome = await preview(task, formToken.at).catch((error) =>
    error instanceof ChangedMeanwhile ? error : asRefusal(error, visit.engine.log),
  )
  if (outcome instanceof ChangedMeanwhile)
    return sendBack(task, { message: outcome.message, status: 409 }, outcome.names)
  if (outcome instanceof DuecycleError)
    return formPage(task, { message: wordsOf(task, outcome), status: statusOf(outcome) })

  const questions = await questionsOf(task)
  const form = action.edits ? withEdits(questions, answers) : new Answers(answers)
  const foreseen = (await action.foresee?.(task.subject, visit, form)) ?? []
  const back = action.ask && withQuery(formPath(visit), { draft: once, edit: 'yes' })
  const content = (
    <ActionForm task={task} hidden={{ ...answers, ...formToken, digest: outcome.digest }} submit="Confirm" back={back}>
      <p>{action.about(task.subject)}</p>
      <Given to={questions} answers={form.values} />
      <Consequences of={outcome} foreseen={foreseen} unchanged={unchangedOf(action)} />
    </ActionForm>
  )
  return pageOf(task, content)
}

function spentPage(task: Task): View {
  const content = (
    <>
      <p>This preview was already confirmed, and cannot be confirmed again.</p>
      <LinkButton href={task.visit.root + task.place.page}>See how things stand</LinkButton>
    </>
  )
  return pageOf(task, content)
}

/** Whether it acted is not known, so the form token stays the same. */
function repeatPage(task: Task, formToken: FormToken, problem: Problem): View {
  return pageOf(task, <ActionForm task={task} hidden={{ ...task.answers, ...formToken }} submit="Try again" />, problem)
}

function secretPage(task: Task, message: string, secret: string, to: string): View {
  const content = (
    <>
      <p>{message}</p>
      <code class="secret">{secret}</code>
      <LinkButton href={task.visit.root + to}>Done</LinkButton>
    </>
  )
  return pageOf(task, content)
}
