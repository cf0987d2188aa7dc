import type { RawBuilder } from 'kysely'
import type { Engine } from '../../billing/engine/engine.js'
import type { Transaction } from '../../db/transaction.js'

type Query = RawBuilder<unknown>

/** One rule that the database must obey at every moment, whether or not a run has caught up with the clock. */
export interface Check {
  name: string
  /** Says what is wrong with the rows, and so what kind of row the ids name. */
  message: string
  /**
   * The rule came after release 1. Its query has a second column, the time at which the row came to break it, and what
   * the database held before its upgrade is only a warning.
   */
  isNewRule?: true
  /** It joins tables once for each row that it looks at, so it must find their rows by an index. */
  looksUp?: true
  /** One set-based query with one column: the ids of the rows that break the rule. */
  offenders(tx: Transaction, engine: Engine): Query | Promise<Query>
}
