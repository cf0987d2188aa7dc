import type { DuecycleError } from '../../errors.js'
import type { Language } from '../../language/language.js'
import { Refusal } from '../../language/refusal.js'
import { type Question, shownValue } from '../ui/questions.js'
import { refusalText } from './messages.js'

/** What the library's checks say of a field, and the message that a customer gets instead. */
const PROBLEMS: [RegExp, string][] = [
  [/^Too big: expected string to have <=(\d+)/, 'portal.problem.tooLong'],
  [/^must be at most (\d+) addresses/, 'portal.problem.tooMany'],
  [/^must be an email address/, 'portal.problem.email'],
  [/^(".*") is not a country/, 'portal.problem.country'],
  [/^(".*") is not a state or region of (\w+)/, 'portal.problem.region'],
]

/** Why a form was refused, with each wrong field under its label. */
export function problemText(
  language: Language,
  error: DuecycleError,
  fields: readonly Pick<Question, 'name' | 'label'>[],
): string {
  if (error instanceof Refusal) return refusalText(language, error)
  const sentences = error.message.split(/; (?=[\w.]+: )/).flatMap((part) => {
    const [, path = '', problem = ''] = /^([\w.]+): (.*)$/s.exec(part) ?? []
    const label = fields.find(({ name }) => path.split('.').includes(name))?.label
    if (!label) return []
    const [pattern, key = 'portal.problem.other'] = PROBLEMS.find(([it]) => it.test(problem)) ?? []
    const [, value = '', country = ''] = pattern?.exec(problem) ?? []
    return language.say(key, { label, value, country })
  })
  return [...new Set(sentences)].join(' ') || refusalText(language, error)
}

/** For fields that somebody else changed while the form was open. */
export function overtakenText(language: Language, changed: Question[]): string {
  const news = changed.map((field) => {
    const shown = shownValue(field)
    const value = field.choices?.find(([choice]) => choice === shown)?.[1] ?? shown
    return language.say('portal.details.isNow', { label: field.label, value: value || null })
  })
  return language.say('portal.details.overtaken', { news: news.join(' ') })
}
