import { CALL_TIMEOUT_MS } from '../../billing/engine/limits.js'
import type { CallOptions } from '../../ports/adapter.js'

export const callOptions = (): CallOptions => ({ signal: AbortSignal.timeout(CALL_TIMEOUT_MS) })
