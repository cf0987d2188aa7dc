import type { FileOptions } from '../reading/table.js'

export type StatementFormat = 'camt' | 'mt940' | 'ofx' | 'csv'

/** One movement on a bank account. Each transfer of a batch booking is a line of its own. */
export interface StatementLine {
  /** Where it begins in the file. */
  row: number
  /** The seller's account: its IBAN, or else as the bank names it. Null if the file does not say. */
  account: string | null
  /** The booking day, as `2027-03-31`. */
  bookedOn: string
  valueOn: string | null
  /** Minor units. Negative for a debit. */
  amount: number
  currency: string
  /** The bank has not booked it yet. */
  isPending: boolean
  /** The bank marks it as taking an earlier line back. */
  isReturn: boolean
  /** The bank's own id for it, which not every bank keeps unique. */
  bankId: string | null
  /** The payer's id for the transfer, which a return repeats. */
  endToEndId: string | null
  counterpartyName: string | null
  /** An IBAN without spaces, or else as the bank names it. */
  counterpartyAccount: string | null
  /** The structured creditor reference. */
  reference: string | null
  /** What the payer wrote. A line break stands wherever the file cuts it, which may be inside a word. */
  text: string
}

export interface StatementFile {
  format: StatementFormat
  /** Whether the file has balances, which were found to add up. */
  isBalanced: boolean
  lineCount: number
  /** As they were checked, whatever has become of the file since. */
  lines(): Iterable<StatementLine>
}

/** Reads one format, and throws at the first thing that is wrong. It calls `onBalanced` when balances have added up. */
export type Reader = (
  path: string,
  options: FileOptions & { encoding: string; currency?: string },
  onBalanced: () => void,
) => AsyncGenerator<StatementLine>
