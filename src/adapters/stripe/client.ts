import Stripe from 'stripe'
import { DuecycleError } from '../../errors.js'
import { pauseAskedBy, Rejection, requestSequence } from '../gateway/rejection.js'
import { request, unanswered } from '../gateway/request.js'

export interface StripeAccount {
  apiKey: string
  apiBase: string
  timeoutSeconds: number
  live: boolean
}

/** The parts of an error, or of an intent's last error, that say what went wrong. */
export type Problem = Pick<
  Stripe.PaymentIntent.LastPaymentError,
  'message' | 'decline_code' | 'advice_code' | 'network_advice_code' | 'network_decline_code' | 'payment_method'
> & { code?: string }

export class StripeRejection extends Rejection {
  readonly problem: Problem
  readonly param: string | undefined
  readonly intentId: string | undefined
  /** A parameter was rejected and nothing was done. A clash of keys is not that: the key's first use may have paid. */
  readonly invalidRequest: boolean

  constructor(error: Stripe.errors.StripeError, status: number) {
    const limited = error instanceof Stripe.errors.StripeRateLimitError
    super('Stripe', status, error.message, limited ? pauseAskedBy(error.headers?.['retry-after']) : undefined)
    const { code, decline_code, advice_code, network_advice_code, network_decline_code, payment_method } = error
    const message = error.message.replace(`[${error.requestId}] `, '')
    this.problem = {
      message,
      code,
      decline_code,
      advice_code,
      network_advice_code,
      network_decline_code,
      payment_method,
    }
    this.param = error.param
    this.intentId = error.payment_intent?.id
    this.invalidRequest = error instanceof Stripe.errors.StripeInvalidRequestError
  }
}

/** A file may hold ids of the test mode, or of another account. */
export function nullIfMissing(error: unknown): null {
  if (error instanceof StripeRejection && error.status === 404) return null
  throw error
}

/** The SDK's errors are not passed on: they hold whole responses, client secrets among them. */
function translate(error: unknown): DuecycleError {
  if (error instanceof Stripe.errors.StripeError) {
    if (error.detail instanceof DuecycleError) return error.detail
    if (error.statusCode && error.rawType) return new StripeRejection(error, error.statusCode)
  }
  return unanswered('Stripe', 'gave an answer that is neither an object nor an error of its own')
}

const PAGE_SIZE = 100

/** Stripe for the length of one call by the engine. The SDK takes no abort signal, so each call has its own. */
export class StripeCall {
  readonly live: boolean
  readonly #inTurn: ReturnType<typeof requestSequence>
  readonly #sdk: Stripe

  constructor(account: StripeAccount, signal: AbortSignal) {
    const { protocol, hostname, port } = new URL(account.apiBase)
    const secure = protocol === 'https:'
    this.live = account.live
    this.#inTurn = requestSequence(signal)
    this.#sdk = new Stripe(account.apiKey, {
      host: hostname,
      port: port || (secure ? 443 : 80),
      protocol: secure ? 'https' : 'http',
      telemetry: false,
      // Repeats are the engine's to make, inside its rate limit. The SDK would still repeat after ECONNRESET,
      // but `request` throws errors of its own.
      maxNetworkRetries: 0,
      httpClient: Stripe.createFetchHttpClient(async (url: string | URL | Request, init?: RequestInit) => {
        const answer = await request({ ...account, gateway: 'Stripe' }, String(url), init ?? {}, signal)
        return new Response(answer.text, { status: answer.status, headers: answer.headers })
      }),
    })
  }

  /** Sends one request, and returns the answer only if it is the kind of object that was asked for. */
  async ask<T extends { object: string }>(
    kind: T['object'],
    send: (sdk: Stripe) => Promise<Stripe.Response<T>>,
  ): Promise<T> {
    const answer = await this.#inTurn(() =>
      send(this.#sdk).catch((error: unknown) => {
        throw translate(error)
      }),
    )
    // The SDK resolves any JSON without an `error` key, whatever its status.
    const status = answer.lastResponse.statusCode
    const whole = 'id' in answer || 'has_more' in answer
    if (status < 300 && answer.object === kind && whole) return answer
    throw unanswered('Stripe', `answered HTTP ${status} without the ${kind} that was asked for`)
  }

  /** Pages to the end. The SDK's own paging would take a proxy's answer for the last page. */
  async *each<T extends { id: string }>(
    list: (sdk: Stripe, page: Stripe.PaginationParams) => Promise<Stripe.Response<Stripe.ApiList<T>>>,
  ): AsyncGenerator<T> {
    const read = (after?: string) => this.ask('list', (sdk) => list(sdk, { limit: PAGE_SIZE, starting_after: after }))
    let page = await read()
    yield* page.data
    while (page.has_more) {
      const last = page.data.at(-1)
      if (!last) throw unanswered('Stripe', 'promised more after an empty page')
      page = await read(last.id)
      yield* page.data
    }
  }
}

export function idOf(object: string | { id: string } | null | undefined): string | undefined {
  return typeof object === 'string' ? object : object?.id
}

export function createdSince(epochMs: number): Stripe.RangeQueryParam | undefined {
  return epochMs > 0 ? { gte: Math.floor(epochMs / 1000) } : undefined
}
