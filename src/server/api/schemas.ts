import { z } from 'zod'

export type JsonSchema = z.core.JSONSchema.JSONSchema

/** The schemas that the OpenAPI document spells out once, and refers to by name. */
export const SCHEMA_NAMES = new Map<z.core.$ZodType, string>()

export function named(name: string, schema: z.ZodType): void {
  SCHEMA_NAMES.set(schema, name)
}

export const referenceTo = (name: string): JsonSchema => ({ $ref: `#/components/schemas/${name}` })

/** Spells out the schema itself. In a response, named schemas inside it become references. */
export function jsonSchemaOf(schema: z.core.$ZodType, io: 'input' | 'output'): JsonSchema {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io,
    override({ zodSchema, jsonSchema }) {
      const name = io === 'output' && zodSchema !== schema && SCHEMA_NAMES.get(zodSchema)
      if (name) {
        for (const keyword of Object.keys(jsonSchema)) delete jsonSchema[keyword]
        Object.assign(jsonSchema, referenceTo(name))
      }
      // Later versions add fields, which a generated client must accept.
      if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties
      if (jsonSchema.format) delete jsonSchema.pattern
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum
      // A schema's pattern has no flags, and most languages cannot read JavaScript's Unicode classes.
      if (jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern
    },
  })
  return json
}
