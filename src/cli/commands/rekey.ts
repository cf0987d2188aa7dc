import type { Command } from 'commander'
import { withBilling } from '../context.js'

export function rekeyCommand(program: Command): void {
  program
    .command('rekey')
    .description("encrypt the services' secrets anew under the first key in secretKey")
    .action((_, command) =>
      withBilling(command, async ({ engine, print }) => {
        const { rekey } = await import('../../billing/services/rekey.js')
        const counts = await rekey(engine)
        const rest =
          counts.unreadable > 0
            ? `No key opens ${counts.unreadable} more: see "duecycle doctor"`
            : 'The earlier keys can be removed'
        print(counts, () => `Secrets encrypted anew: ${counts.resealed}. ${rest}.`)
        if (counts.unreadable > 0) process.exitCode = 1
      }),
    )
}
