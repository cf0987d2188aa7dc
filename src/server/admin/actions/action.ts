import type { Child } from 'hono/jsx'
import type { Role } from '../../../access/staff/accounts.js'
import type { Engine } from '../../../billing/engine/engine.js'
import type { Duecycle } from '../../../duecycle.js'
import type { ErrorCode } from '../../../errors.js'
import { dashed } from '../../ui/format.js'
import type { Answers, Question } from '../../ui/questions.js'
import { pathOf, type Visit } from '../visit.js'

export interface Submission {
  /** Change things only through these two: they are what previews, records and acts once. */
  billing: Duecycle
  engine: Engine
  form: Answers
  /** When the preview was made, for a price that depends on the moment. */
  at: string
  visit: Visit
}

export interface Outcome {
  message?: string
  /** It was done, but did not go as hoped. */
  isWarning?: boolean
  /** The next page. Left out: the one that the action belongs to. */
  to?: string
  /** Shown once, and stored nowhere. */
  secret?: string
}

/** Something that staff can do to a subject: a page with a form, and what its submission does. */
interface ActionDefinition<Subject> {
  title: string
  /** Left out: that of its group. */
  role?: Role
  /** Whether its subject's page links to it. It is the library that refuses. */
  offered?(subject: Subject): unknown
  about(subject: Subject): Child
  /** `answers` are those given so far, for a question that only some of them raise. */
  ask?(subject: Subject, visit: Visit, answers: Answers): Question[] | Promise<Question[]>
  /**
   * The questions show the subject's stored values. A field that was left alone then keeps what it has by now, and an
   * edit of one that was changed meanwhile is refused. Pass the library only `form.edited(...)`.
   */
  edits?: boolean
  /** It is tried out first and has to be confirmed. Its first transaction must come before any other effect. */
  previewed?: boolean
  /** What else the preview should say: consequences that the change does not write. */
  foresee?(subject: Subject, visit: Visit, form: Answers): string[] | Promise<string[]>
  dangerous?: boolean
  act(subject: Subject, submission: Submission): Promise<unknown>
  /**
   * The message if `act` wrote an event, to which it may add by returning `but(...)`. One that writes none, or can turn
   * out in several ways, returns `done(...)`.
   */
  message?: string
  /** The warning if it wrote none, since things already stood that way. */
  unchanged?: string
  /** For the library's refusals that speak to a programmer. */
  refusals?: Partial<Record<ErrorCode, string>>
}

/** The page that the subject belongs to, and what it is called there. */
export interface Place {
  name: string
  page: string
  customerId?: string
  subscriptionId?: string | null
}

export interface Action<Subject = unknown> extends ActionDefinition<Subject> {
  path: string
  role: Role
  pathFor(id?: string): string
  load(visit: Visit, id: string): Promise<[Subject, Place]>
}

export class Done {
  readonly outcome: Outcome

  constructor(outcome: Outcome) {
    this.outcome = outcome
  }
}

export const done = (outcome: Outcome) => new Done(outcome)

/** It was done, and there is something that the message alone would hide. */
export class Caveat {
  readonly text: string

  constructor(text: string) {
    this.text = text
  }

  after(message = 'It is done'): Outcome {
    return { isWarning: true, message: `${message}, but ${this.text}` }
  }
}

export const but = (text: string) => new Caveat(text)

export const shownOnce = (what: string, secret: string) =>
  done({ message: `${what} It cannot be shown again.`, secret })

/** Actions at `/COLLECTION/:id/NAME`. */
export function actionsOn<Subject, Name extends string>(
  collection: string,
  role: Role,
  load: Action<Subject>['load'],
  definitions: Record<Name, ActionDefinition<NoInfer<Subject>>>,
): Record<Name, Action<Subject>> {
  const actions = Object.entries<ActionDefinition<Subject>>(definitions).map(([name, definition]) => {
    const pathFor = (id = '') => `${pathOf(collection, id)}/${dashed(name)}`
    return [name, { role, ...definition, load, pathFor, path: `/${collection}/:id/${dashed(name)}` }]
  })
  return Object.fromEntries(actions)
}

/** An action that has no subject, such as creating something. */
export function actionAt(path: string, role: Role, place: Place, definition: ActionDefinition<null>): Action<null> {
  return { ...definition, path, role, pathFor: () => path, load: async () => [null, place] }
}
