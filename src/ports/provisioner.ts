import { z } from 'zod'
import type { Adapter, CallOptions, CustomerContact } from './adapter.js'

export type ServiceState = 'running' | 'suspended' | 'terminated'

/** The key in `metadata` under which an import keeps the old system's reason, if that suspended the service for debt. */
export const IMPORTED_SUSPENSION = 'imported_suspension'

/** Something that a customer needs in order to use a service. A secret is encrypted, and shown only in the portal. */
export interface ServiceDetail {
  label: string
  value: string
  secret?: boolean
}

/** The labels that customers read in their own language. */
export const LABELS = {
  panel: 'Control panel',
  address: 'Address',
  domain: 'Domain',
  hostname: 'Host name',
  ip: 'IP address',
  user: 'User name',
  email: 'Email address',
  password: 'Password',
} as const

export const DETAIL_LIMITS = { count: 20, label: 100, value: 4000 }

export const serviceDetail = z.object({
  label: z
    .string()
    .trim()
    .max(DETAIL_LIMITS.label)
    .regex(/^[^\p{Cc}\p{Cs}]+$/u),
  value: z
    .string()
    .max(DETAIL_LIMITS.value)
    .regex(/^[^\0\p{Cs}]+$/u),
  secret: z.boolean().optional(),
})

export interface ProvisionRequest extends CallOptions {
  subscriptionId: string
  /** Null until the provisioner has returned one. */
  serviceId: string | null
  customer: CustomerContact
  planId: string
  quantity: number
  /** Left out if there are none. */
  addOns?: readonly { planId: string; quantity: number }[]
  /** The value of each option of the plan's product, by its key. Left out if there are none, unless it was ordered. */
  options?: Readonly<Record<string, number | string>>
  /** The subscription's own key-value pairs, such as the domain of a hosting account. */
  metadata: Readonly<Record<string, string>>
  state: ServiceState
  /** Rises with each change. A request with a lower one than already seen is stale. */
  generation: number
  /** The other subscriptions that have or had this service. What they did to it counts as this one's doing. */
  predecessors?: readonly string[]
  /** Return the details although there is a `serviceId`: they never arrived, or staff asked for them. */
  needsDetails?: boolean
}

/** What a customer bought, for a function that maps it to a panel's package or limits. */
export type Bought = Required<Pick<ProvisionRequest, 'planId' | 'quantity' | 'addOns' | 'options'>>

export const wantsDetails = ({ serviceId, state, needsDetails }: ProvisionRequest) =>
  state === 'running' && (serviceId === null || needsDetails === true)

export interface SignOnRequest extends CallOptions {
  serviceId: string
  /** For a panel whose ids do not prove whose a service is. The engine always gives it. */
  subscription?: Pick<ProvisionRequest, 'subscriptionId' | 'customer' | 'metadata' | 'predecessors'>
}

export interface Provisioner extends Adapter {
  /** True when the other side ignores a request whose generation is lower than one it has seen. */
  rejectsOldGenerations?: boolean
  /**
   * Idempotent. With no `serviceId` yet, `running` creates the service and returns one. A throw is tried again.
   * Return `details` at every call that has no `serviceId` or has `needsDetails`, since an earlier answer may be lost.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a plain async function with no return must fit
  apply(request: ProvisionRequest): Promise<{ serviceId: string; details?: readonly ServiceDetail[] } | void>
  /** The state that the panel shows. A service that it does not have is `terminated`. */
  read?(request: { subscriptionId: string; serviceId: string } & CallOptions): Promise<ServiceState>
  /** A one-time address that signs the customer in to the panel. It is never stored. */
  signOn?(request: SignOnRequest): Promise<string>
}
