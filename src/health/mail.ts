import { baseUrlOf } from '../access/portal-links.js'
import type { Engine } from '../billing/engine/engine.js'
import { messageOf } from '../errors.js'
import { mailMode } from '../messages/mail/lanes.js'
import type { Finding } from './diagnosis.js'

/** Connects and signs in, and sends nothing. */
export async function checkMail(engine: Engine): Promise<Finding> {
  const { enabled, smtpUrl } = engine.policy.email
  if (!enabled) return { verdict: 'ok', detail: 'Turned off' }
  if (mailMode(engine) === 'keep') return { verdict: 'ok', detail: 'Kept for viewing, as email.smtpUrl is not set' }
  if (!smtpUrl)
    return { verdict: 'warning', detail: 'email.smtpUrl is not set, so this process tells customers nothing' }
  const { host } = new URL(smtpUrl)
  const transport = (await import('../messages/mail/smtp.js')).transportTo(smtpUrl)
  try {
    await transport.verify()
  } catch (error) {
    return { verdict: 'problem', detail: `${host}: ${messageOf(error)}` }
  } finally {
    transport.close()
  }
  if (engine.policy.publicUrl) return { verdict: 'ok', detail: `${host} answers and accepts the credentials` }
  const baseUrl = await baseUrlOf(engine)
  const links = baseUrl ? `links lead to ${baseUrl}` : 'mail has no link to pay'
  return { verdict: 'warning', detail: `${host} answers, but publicUrl is not set, so ${links}` }
}
