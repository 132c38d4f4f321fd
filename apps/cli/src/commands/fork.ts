import type { Command } from 'commander';
import { uuid } from '../arguments';
import { gatewayClient } from '../gateway-client';
import { printResult } from '../output';

export function addCommands(program: Command): void {
  program
    .command('fork')
    .argument('<id>', 'the conversation', uuid)
    .option('--before <turn>', 'the first turn to leave out; by default all that have ended are copied', uuid)
    .action(async (id: string, { before }: { before?: string }) => {
      await printResult(await gatewayClient().fork(id, { before }), ({ thread_id }) => thread_id);
    });
}
