import { createHash, randomBytes } from 'node:crypto'

export const newToken = () => randomBytes(32).toString('base64url')

/** For secrets of 256 random bits, which need no slow hash. */
export const digestOf = (secret: string) => createHash('sha256').update(secret).digest('base64url')
