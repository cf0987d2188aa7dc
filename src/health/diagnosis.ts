/** What the doctor finds of one subject. */
export interface Finding {
  /** Only a problem fails the examination. */
  verdict: 'ok' | 'warning' | 'problem'
  detail: string
}

export interface Diagnosis extends Finding {
  subject: string
}
