import { z } from 'zod'
import { toMajor, toMinor } from '../../calc/money.js'
import { inZone } from '../../calc/zones.js'
import { DuecycleError, messageOf } from '../../errors.js'
import { type Choice, Field, Select, TextArea } from './forms.js'
import type { FormValues } from './security.js'

/** A field of a form. Where its name is the library's, a refusal is shown with its label. */
export interface Question {
  name: string
  label: string
  hint?: string
  value?: string | number | null
  type?: 'date' | 'password' | 'number' | 'url' | 'lines'
  choices?: readonly Choice[]
  required?: boolean
  /** A card number here is refused, and kept nowhere. */
  refusesCards?: boolean
  /** In a form that edits: the fields on whose values an edit of this one relies. */
  goesWith?: string[]
  /** Fields with the same one stand side by side, under this name. A preview does not repeat them. */
  row?: string
}

export const REASON: Question = {
  name: 'reason',
  label: 'Reason',
  hint: 'Optional. It shows on the timeline.',
  refusesCards: true,
}

export function askAmount(usual: number, currency: string): Question {
  return { name: 'amount', label: `Amount in ${currency}`, value: toMajor(usual, currency), required: true }
}

export const askWhether = (name: string, label: string, value: boolean, hint?: string): Question => ({
  ...{ name, label, hint },
  choices: Object.entries({ no: 'No', yes: 'Yes' }),
  value: value ? 'yes' : 'no',
})

export const choicesOf = (values: Iterable<string>): Choice[] => Array.from(values, (value) => [value, value])

/** What a field holds before anybody touches it. A browser drops line breaks, and falls back on the first choice. */
export function shownValue({ value, choices, type }: Question): string {
  const text = String(value ?? '')
    .replace(/\r\n?|\n/g, type === 'lines' ? '\r\n' : '')
    .trim()
  return !choices || choices.some(([choice]) => choice === text) ? text : (choices[0]?.[0] ?? '')
}

export function Questions({ of, answers }: { of: Question[]; answers: FormValues }) {
  const field = (question: Question) => {
    const { name, label, hint, type, required, choices } = question
    const value = type === 'password' ? '' : (answers[name] ?? shownValue(question))
    if (choices) return <Select {...{ name, label, hint, choices, value }} />
    if (type === 'lines') return <TextArea {...{ name, label, hint, value }} />
    return <Field {...{ name, label, hint, type, required, value }} autocomplete="off" />
  }
  return (
    <>
      {of.map((question, index) => {
        const { row } = question
        if (!row) return field(question)
        if (of[index - 1]?.row === row) return null
        return (
          <fieldset class="field-row" aria-label={row}>
            {of.filter((other) => other.row === row).map(field)}
          </fieldset>
        )
      })}
    </>
  )
}

/** A submitted form, as the library's input. */
export class Answers {
  readonly values: FormValues
  readonly #edited: readonly string[]

  constructor(values: FormValues, edited: readonly string[] = Object.keys(values)) {
    this.values = values
    this.#edited = edited
  }

  isEdited(name: string): boolean {
    return this.#edited.includes(name)
  }

  /** Those of `values` whose field, of the same name, was edited. */
  edited<Values extends object>(values: Values): Partial<Values> {
    return Object.fromEntries(Object.entries(values).filter(([name]) => this.isEdited(name))) as Partial<Values>
  }

  /** The type is the caller's claim, which the library checks. */
  text<Text extends string = string>(name: string): Text {
    return (this.values[name] ?? '').trim() as Text
  }

  required(name: string): string {
    if (!this.text(name)) throw new DuecycleError('invalid_input', `${name}: is required`)
    return this.text(name)
  }

  optional(name: string): string | undefined {
    return this.text(name) || undefined
  }

  number(name: string): number | undefined {
    const text = this.text(name)
    if (!/^\d*$/.test(text)) throw new DuecycleError('invalid_input', `${name}: must be a whole number`)
    return text ? Number(text) : undefined
  }

  /** People type major units. */
  money(name: string, currency: string): number {
    const major = this.required(name)
    try {
      return toMinor(major, currency.toUpperCase())
    } catch (error) {
      throw new DuecycleError('invalid_input', `${name}: ${messageOf(error)}`)
    }
  }

  /** The moment at which the day begins in the zone. */
  startOfDay(name: string, timeZone: string): string {
    return this.#midnight(name, timeZone, 0)
  }

  /** The moment at which the whole day has passed in the zone. */
  endOfDay(name: string, timeZone: string): string {
    return this.#midnight(name, timeZone, 1)
  }

  /** As `endOfDay`, for today or a later day. */
  endOfComingDay(name: string, timeZone: string, now: string): string {
    const end = this.endOfDay(name, timeZone)
    if (end <= now) throw new DuecycleError('invalid_input', `${name}: must be in the future, or today`)
    return end
  }

  #midnight(name: string, timeZone: string, days: number): string {
    const date = this.required(name)
    if (!z.iso.date().safeParse(date).success || date >= '3000')
      throw new DuecycleError('invalid_input', `${name}: must be a date, such as 2027-01-31`)
    const midnight = inZone(new Date(date), 'UTC').toPlainDate().add({ days }).toZonedDateTime(timeZone)
    return new Date(midnight.epochMilliseconds).toISOString()
  }

  /** With commas between. */
  list(name: string): string[] {
    return this.text(name)
      .split(',')
      .map((entry) => entry.trim())
      .filter(Boolean)
  }

  get reason(): { reason?: string } {
    return { reason: this.optional('reason') }
  }
}
