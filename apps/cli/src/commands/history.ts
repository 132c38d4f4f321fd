import type { Command } from 'commander';
import { positiveInteger, uuid } from '../arguments';
import { gatewayClient } from '../gateway-client';
import { printResult } from '../output';
import { renderGate, renderTurn } from '../render';

export function addCommands(program: Command): void {
  program
    .command('history')
    .argument('[id]', 'the conversation; by default the active one', uuid)
    .option('--limit <rows>', 'rows in the page, rounded up to whole turns', positiveInteger)
    .option('--before <time>', 'the page before this RFC 3339 time')
    .action(async (id: string | undefined, flags: { limit?: number; before?: string }) => {
      await printResult(await gatewayClient().history(id, flags), (page) =>
        [
          ...(page.has_more ? [`Older turns: add --before ${page.oldest_timestamp}`] : []),
          ...(page.turns.length > 0 ? page.turns.map(renderTurn) : ['No turns yet.']),
          ...(page.pending_gate ? [`Waiting for approval: ${renderGate(page.pending_gate)}`] : []),
        ].join('\n\n'),
      );
    });
}
