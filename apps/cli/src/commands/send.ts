import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { GatewayClient } from '@threadlog/client';
import { userMessageId } from '@threadlog/events';
import { uuid } from '../arguments';
import { gatewayClient } from '../connections';
import { printResult } from '../output';
import { renderGate, renderOutcome } from '../render';

interface SendFlags {
  conversation?: string;
  agent?: string;
  new?: boolean;
}

export function addSend(program: Command): void {
  program
    .command('send')
    .description('send a message, and print the reply or the gate at which it waits')
    .argument('<text>')
    .option('--conversation <id>', 'the conversation; by default the active one', uuid)
    .option('--new', 'start a new conversation')
    .option('--agent <name>', 'the agent that answers')
    .action(async (text: string, flags: SendFlags, command: Command) => {
      const client = gatewayClient();
      const existing = flags.conversation ?? (flags.new ? null : (await client.threads()).active_thread);
      const threadId = existing ?? (await client.newThread()).id;
      const { message_id } = await client.send(text, { threadId, agent: flags.agent });
      const { turn, pending_gate } = await outcome(client, threadId, userMessageId(threadId, message_id));
      const hint =
        pending_gate &&
        `Waiting for \`threadlog approve ID\` or \`threadlog deny ID\`:\n${renderGate(pending_gate)}`;
      await printResult(command, { thread_id: threadId, message_id, ...turn, pending_gate }, () =>
        [renderOutcome(turn), hint].filter(Boolean).join('\n'),
      );
      if (turn.state === 'Failed') process.exitCode = 1;
    });
}

async function outcome(client: GatewayClient, threadId: string, id: string) {
  for (;;) {
    const { turns, pending_gate } = await client.history(threadId);
    const turn = turns.find((candidate) => candidate.user_message_id === id);
    if (!turn) throw new Error('The turn is no longer on the newest page. See `threadlog history`.');
    if (turn.state !== 'Processing') return { turn };
    if (pending_gate) return { turn, pending_gate };
    await sleep(100);
  }
}
