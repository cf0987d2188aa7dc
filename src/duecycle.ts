import type { Engine } from './billing/engine/engine.js'
import * as field from './billing/input/fields.js'
import { parse } from './billing/input/parse.js'
import { withSubscriptionLock } from './billing/subscriptions/cycle-lock.js'
import { isConnectionFailure } from './db/failures.js'
import type { AuditReport } from './health/audit/audit.js'
import { type Forecast, type ForecastInput, forecast } from './reports/forecast/forecast.js'
import { openEngine } from './setup/open.js'
import type { DuecycleOptions } from './setup/options.js'
import { RESOURCES } from './setup/resources.js'
import { type RunOptions, run } from './worker/run.js'
import type { RunSummary } from './worker/summary.js'
import { work } from './worker/work.js'

type Bound<Methods> = {
  readonly [Name in keyof Methods]: Methods[Name] extends (engine: never, ...args: infer Args) => infer Result
    ? (...args: Args) => Result
    : never
}

type Resources = { readonly [Name in keyof typeof RESOURCES]: Bound<(typeof RESOURCES)[Name]> }

/** A lost database is a refusal with a code, like any other. The call may have taken effect, so repeat it with its id. */
async function explained<T>(engine: Engine, call: () => Promise<T>): Promise<T> {
  try {
    return await call()
  } catch (cause) {
    throw isConnectionFailure(cause) ? engine.db.lost(cause) : cause
  }
}

/** Has every entry of `RESOURCES` as a property, bound to one engine. */
const WithResources = class {
  constructor(engine: Engine) {
    for (const [resource, methods] of Object.entries(RESOURCES)) {
      const bound = Object.entries(methods).map(([name, method]) => [
        name,
        (...args: unknown[]) => explained(engine, () => method(engine, ...args)),
      ])
      Object.defineProperty(this, resource, { value: Object.fromEntries(bound), enumerable: true })
    }
  }
} as new (
  engine: Engine,
) => Resources

export class Duecycle extends WithResources {
  readonly #engine: Engine
  #closing: Promise<void> | undefined

  private constructor(engine: Engine) {
    super(engine)
    this.#engine = engine
  }

  /** Opens the database, and creates or migrates its own schema there. */
  static async open(options: DuecycleOptions = {}): Promise<Duecycle> {
    return new Duecycle(await openEngine(options))
  }

  /** @internal */
  static over(engine: Engine): Duecycle {
    return new Duecycle(engine)
  }

  /** @internal */
  static engineOf(billing: Duecycle): Engine {
    return billing.#engine
  }

  get sandbox(): boolean {
    return this.#engine.sandbox
  }

  /** The same instance under another name: events record it as their actor. */
  actingAs(actor: string): Duecycle {
    return new Duecycle({ ...this.#engine, actor: parse(field.text, actor) })
  }

  /** Does all that is due now. Any number of runs may overlap. */
  run(options?: RunOptions): Promise<RunSummary> {
    return explained(this.#engine, () => run(this.#engine, options))
  }

  /** Keeps doing what is due until the signal aborts. */
  work(options: { signal: AbortSignal }): Promise<void> {
    return work(this.#engine, options)
  }

  /** Checks periods, charges, books and services against each other, in one read-only snapshot. */
  audit(): Promise<AuditReport> {
    return explained(this.#engine, async () => (await import('./health/audit/audit.js')).audit(this.#engine))
  }

  /** The invoices that would be issued if nothing changed and each were paid at once. Writes nothing. */
  forecast(input?: ForecastInput): Promise<Forecast> {
    return explained(this.#engine, () => forecast(this.#engine, input))
  }

  /** Runs `work` while nothing else bills the subscription, for up to 60 seconds. True if it ran. Not re-entrant. */
  withSubscriptionLock(subscriptionId: string, work: () => unknown): Promise<boolean> {
    return withSubscriptionLock(this.#engine, subscriptionId, work)
  }

  close(): Promise<void> {
    this.#closing ??= this.#engine.db.close()
    return this.#closing
  }
}
