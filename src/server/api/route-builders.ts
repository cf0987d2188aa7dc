import { z } from 'zod'
import type { Engine } from '../../billing/engine/engine.js'
import { dashed } from '../ui/format.js'
import type { Route } from './route.js'
import { named } from './schemas.js'

type Input = Route['input']
type Output = Route['output']

/** A string for each parameter in braces. */
type PathArguments<Path> = Path extends `${string}{${string}}${infer Rest}` ? [string, ...PathArguments<Rest>] : []
type InputArguments<In> = In extends z.ZodType ? [z.input<In>] : []
type Result<Out> = Out extends z.ZodType
  ? z.output<Out>
  : Out extends 'pdf'
    ? Uint8Array
    : Out extends 'xml'
      ? string
      : Out extends 'zip'
        ? ReadableStream<Uint8Array>
        : unknown

/** A function that takes the path's parameters and then the documented input, and returns the documented output. */
type Handler<Path, In, Out> = NoInfer<
  (engine: Engine, ...args: [...PathArguments<Path>, ...InputArguments<In>]) => Promise<Result<Out>>
>

interface Details<In, Out> extends Partial<Pick<Route, 'reads' | 'repeat' | 'idFrom'>> {
  summary: string
  input?: In
  output?: Out
}

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ data: z.array(item), nextCursor: z.string().nullable() })

/** Builds routes under one name and path. They return `schema`, unless they name another output. */
export function group<Usual extends Output = undefined>(name: string, path: string, schema?: Usual) {
  return <Path extends string, In extends Input = undefined, Out extends Output = Usual>(
    method: Route['method'],
    subPath: Path,
    operation: string,
    handler: Handler<Path, In, Out>,
    details: Details<In, Out>,
  ): Route => ({
    method,
    path: path + subPath,
    operation: name ? `${name}.${operation}` : operation,
    output: schema,
    repeat: 'again',
    ...details,
    handler,
    call(engine, parameters, input) {
      // The input goes in as it was sent. Each function checks its own, and knows a repeat by what the caller wrote.
      const args = details.input ? [...parameters, input] : parameters
      return handler(engine, ...(args as [...PathArguments<Path>, ...InputArguments<In>]))
    },
  })
}

/** Builds the routes of objects that are created and listed. `a tax rate` names their schema `TaxRate`. */
export function collection<Schema extends z.ZodType>(name: string, path: string, noun: string, schema: Schema) {
  const words = noun.replace(/^(an?|the) /, '')
  named(
    words.replace(/(?:^| )(\w)/g, (_, letter) => letter.toUpperCase()),
    schema,
  )
  const route = group(name, path, schema)
  return {
    route,
    create: <In extends z.ZodType>(
      handler: Handler<'', In, Schema>,
      input: In,
      operation = 'create',
      summary = `Create ${noun}`,
    ) => route<'', In>('post', '', operation, handler, { summary, input, repeat: 'create' }),
    list: <In extends z.ZodType>(handler: Handler<'', In, ReturnType<typeof pageOf<Schema>>>, input: In) =>
      route('get', '', 'list', handler, {
        summary: `List ${path.slice(1).replaceAll('-', ' ')}`,
        input,
        output: pageOf(schema),
      }),
  }
}

/** A collection whose objects are also read and changed one by one. */
export function resource<Schema extends z.ZodType>(
  name: string,
  path: string,
  noun: string,
  schema: Schema,
  get: Handler<'/{id}', undefined, Schema>,
) {
  const { route, create, list } = collection(name, path, noun, schema)
  const repeat = { read: get }
  return {
    route,
    create,
    list,
    get: () => route('get', '/{id}', 'get', get, { summary: `Get ${noun}` }),
    update: <In extends z.ZodType>(handler: Handler<'/{id}', In, Schema>, input: In) =>
      route<'/{id}', In>('patch', '/{id}', 'update', handler, { summary: `Change ${noun}`, input, repeat }),
    action: <In extends Input = undefined, Out extends Output = Schema>(
      operation: string,
      handler: Handler<'/{id}', In, Out>,
      summary: string,
      input?: In,
      details: Omit<Details<In, Out>, 'summary' | 'input'> = {},
    ): Route => ({
      ...route<'/{id}', In, Out>('post', '/{id}', operation, handler, { summary, input, repeat, ...details }),
      path: `${path}/{id}/${dashed(operation)}`,
    }),
    pdf: (handler: Handler<'/{id}', undefined, 'pdf'>) =>
      route('get', '/{id}/pdf', 'pdf', handler, { summary: `Get ${noun} as a PDF`, output: 'pdf' }),
    xml: <In extends z.ZodType>(handler: Handler<'/{id}', In, 'xml'>, input: In) =>
      route<'/{id}/xml', In, 'xml'>('get', '/{id}/xml', 'xml', handler, {
        summary: `Get ${noun} as EN 16931 XML`,
        input,
        output: 'xml',
      }),
  }
}
