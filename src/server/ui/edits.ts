import { Answers, type Question, shownValue } from './questions.js'
import type { FormValues } from './security.js'

/** The hidden field that holds what a field showed when its form was opened. */
const wasField = (name: string) => `was.${name}`

/** Somebody else changed what a form was about to change, so it did not. */
export class ChangedMeanwhile extends Error {
  readonly names: string[]

  constructor(changed: Question[]) {
    const news = changed.map((question) => {
      const value = shownValue(question)
      const choice = question.choices?.find(([it]) => it === value)?.[1]
      return `${question.label} is now ${choice ?? (value || 'blank')}.`
    })
    super(`Nothing was saved, because this was changed while your form was open. ${news.join(' ')}
Your edits are kept below: send them again to replace it.`)
    this.names = changed.map(({ name }) => name)
  }
}

const formerValue = (question: Question, answers: FormValues) =>
  answers[wasField(question.name)] ?? shownValue(question)

export function editedIn(questions: Question[], answers: FormValues): Question[] {
  return questions.filter((it) => it.name in answers && answers[it.name]?.trim() !== formerValue(it, answers))
}

/** `questions` hold the values of this moment. A colleague who made the very same edit is not in the way. */
export function refuseOvertaken(questions: Question[], answers: FormValues): void {
  const relied = new Set(editedIn(questions, answers).flatMap(({ name, goesWith = [] }) => [name, ...goesWith]))
  const changed = questions.filter(
    (it) => relied.has(it.name) && ![formerValue(it, answers), answers[it.name]?.trim()].includes(shownValue(it)),
  )
  if (changed.length > 0) throw new ChangedMeanwhile(changed)
}

/**
 * The answers to show again: the edits alone, so that every other field shows its present value.
 * The changes to the fields in `told` no longer stand in their way.
 */
export function editsOf(questions: Question[], answers: FormValues, told: string[] = []): FormValues {
  const edits = editedIn(questions, answers).flatMap((question) => {
    const former = told.includes(question.name) ? shownValue(question) : formerValue(question, answers)
    return [
      [question.name, answers[question.name]],
      [wasField(question.name), former],
    ]
  })
  return Object.fromEntries(edits)
}

/** The edits, laid over the present values of the other fields. */
export function withEdits(questions: Question[], answers: FormValues): Answers {
  const present = Object.fromEntries(questions.map((question) => [question.name, shownValue(question)]))
  const edited = editedIn(questions, answers).map(({ name }) => name)
  return new Answers({ ...present, ...editsOf(questions, answers) }, edited)
}

export function formerValues(questions: Question[], answers: FormValues): FormValues {
  return Object.fromEntries(questions.map((question) => [wasField(question.name), formerValue(question, answers)]))
}
