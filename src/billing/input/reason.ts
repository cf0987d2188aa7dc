import { z } from 'zod'
import { text } from './fields.js'

/** Why a person did something. It goes on the event. */
export const reasonInput = z.strictObject({ reason: text.optional() })
