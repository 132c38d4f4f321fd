import type { Command } from 'commander';
import type { PendingGate } from '@threadlog/api/client';
import { uuid } from '../arguments';
import { gatewayClient } from '../gateway-client';
import { printResult } from '../output';
import { renderGate } from '../render';

export function addCommands(program: Command): void {
  program.command('gates').action(async () => {
    const client = gatewayClient();
    const items: PendingGate[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.gates({ cursor, limit: 1000 });
      items.push(...page.items);
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
    await printResult(
      { items, next_cursor: null },
      () => items.map(renderGate).join('\n') || 'No open gates.',
    );
  });

  const decision = (name: string, resolution: 'approved' | 'denied') =>
    program
      .command(name)
      .argument('<id>', 'the gate', uuid)
      .option('--reason <text>', 'why; it is stored, and the model is told')
      .action(async (id: string, { always, reason }: { always?: boolean; reason?: string }) => {
        await gatewayClient().resolveGate(id, { resolution, always, reason });
        await printResult({ request_id: id, resolution }, () => `Gate ${resolution}.`);
      });
  decision('approve', 'approved').option('--always', 'also for later calls of this tool in the conversation');
  decision('deny', 'denied');
}
