import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { z } from 'zod'
import { takeInLines, tallySchema } from '../../billing/bank/intake.js'
import type { Engine } from '../../billing/engine/engine.js'
import { parse } from '../../billing/input/parse.js'
import type { BankLine } from '../../db/rows/bank.js'
import { openStatement, type StatementOptions, statementOptions } from '../statements/open.js'
import type { StatementLine } from '../statements/statement.js'

export const statementReportSchema = z.object({
  format: z.enum(['camt', 'mt940', 'ofx', 'csv']),
  /** The file has balances, and they add up. */
  balanced: z.boolean(),
  lines: z.int(),
  ...tallySchema.shape,
  /** The bank has not booked them yet, so they are left for a later statement. */
  pending: z.int(),
  dryRun: z.boolean(),
})
export type StatementReport = z.infer<typeof statementReportSchema>

type ImportOptions = StatementOptions & { dryRun?: boolean; onProgress?: (done: number, total: number) => void }

/** Checks the whole file, and then books what is new in it. */
export async function importStatementFile(
  engine: Engine,
  path: string,
  { dryRun = false, onProgress, ...options }: ImportOptions = {},
): Promise<StatementReport> {
  const { format, isBalanced, lineCount, lines } = await openStatement(path, options)
  // A bank numbers a transfer one way in its notification, and another in its statement.
  const source = format === 'camt' && !isBalanced ? 'camt-notification' : format
  let pending = 0
  function* booked() {
    for (const line of lines()) {
      if (line.isPending) pending++
      else yield asBankLine(line, source)
    }
  }
  const tally = await takeInLines(engine, booked(), {
    dryRun,
    onProgress: (done) => onProgress?.(done + pending, lineCount),
  })
  return { format, balanced: isBalanced, lines: lineCount, ...tally, pending, dryRun }
}

function asBankLine(line: StatementLine, source: string): BankLine {
  return {
    source,
    account: line.account,
    booked_on: line.bookedOn,
    value_on: line.valueOn,
    amount: line.amount,
    currency: line.currency,
    is_return: line.isReturn,
    bank_id: line.bankId,
    end_to_end_id: line.endToEndId,
    counterparty_name: line.counterpartyName,
    counterparty_account: line.counterpartyAccount,
    reference: line.reference,
    text: line.text,
  }
}

/** The readers take a file on disk. */
export async function importStatementBytes(
  engine: Engine,
  bytes: Uint8Array,
  options: ImportOptions,
): Promise<StatementReport> {
  const folder = await mkdtemp(join(tmpdir(), 'duecycle-statement-'))
  try {
    const path = join(folder, 'statement')
    await writeFile(path, bytes)
    return await importStatementFile(engine, path, options)
  } finally {
    await rm(folder, { recursive: true })
  }
}

export const statementInput = z
  .strictObject({
    /** The file's text. */
    content: z.string().optional(),
    /** Or its bytes, for a file that is not in UTF-8. */
    base64: z.base64().optional(),
    ...statementOptions.shape,
    dryRun: z.boolean().default(false),
  })
  .refine((it) => (it.content === undefined) !== (it.base64 === undefined), 'Give either content or base64')

export async function importStatement(engine: Engine, input: z.input<typeof statementInput>): Promise<StatementReport> {
  const { content, base64 = '', ...options } = parse(statementInput, input)
  if (content === undefined) return importStatementBytes(engine, Buffer.from(base64, 'base64'), options)
  return importStatementBytes(engine, Buffer.from(content), { ...options, encoding: 'utf-8' })
}
