import type { Command } from 'commander';
import type { PendingGate } from '@threadlog/client';
import { uuid } from '../arguments';
import { gatewayClient } from '../gateway-client';
import { printResult } from '../output';
import { renderGate } from '../render';

export function addGateCommands(program: Command): void {
  program
    .command('gates')
    .description('list the calls that wait for approval')
    .action(async (_flags, command: Command) => {
      const client = gatewayClient();
      const items: PendingGate[] = [];
      let cursor: string | undefined;
      do {
        const page = await client.gates({ cursor, limit: 1000 });
        items.push(...page.items);
        cursor = page.next_cursor ?? undefined;
      } while (cursor);
      await printResult(
        command,
        { items, next_cursor: null },
        () => items.map(renderGate).join('\n') || 'No open gates.',
      );
    });

  const decision = (name: string, description: string, resolution: 'approved' | 'denied') =>
    program
      .command(name)
      .description(description)
      .argument('<id>', 'the gate', uuid)
      .action(async (id: string, { always }: { always?: boolean }, command: Command) => {
        await gatewayClient().resolveGate(id, { resolution, always });
        await printResult(command, { request_id: id, resolution }, () => `Gate ${resolution}.`);
      });
  decision('approve', 'let a waiting call run', 'approved').option(
    '--always',
    'also for later calls of this tool in the conversation',
  );
  decision('deny', 'refuse a waiting call', 'denied');
}
