import { text as readAll } from 'node:stream/consumers';
import { Option } from 'commander';
import type { Command } from 'commander';
import type { GatewayClient } from '@threadlog/client';
import { userMessageId } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { uuid } from '../arguments';
import { gatewayClient } from '../gateway-client';
import { print, printResult, say, wantsJson } from '../output';
import { renderGate } from '../render';
import { GateKeeper } from '../sending/gate-keeper';
import { Screen } from '../sending/screen';
import { TurnView } from '../sending/turn-view';

interface SendFlags {
  conversation?: string;
  agent?: string;
  new?: boolean;
}

interface Sent {
  client: GatewayClient;
  threadId: string;
  turnId: string;
}

const OFFLINE_MS = 60_000;
const GOES_ON = 'The thread goes on: see `threadlog history`, or end it with `threadlog stop`.';

export function addSend(program: Command): void {
  program
    .command('send')
    .description('send a message, stream the reply, and ask at each gate')
    .argument('<text>', 'the message, or - to read it from standard input')
    .option('--conversation <id>', 'the conversation; by default the active one', uuid)
    .addOption(new Option('--new', 'start a new conversation').conflicts('conversation'))
    .option('--agent <name>', 'the agent that answers')
    .action(async (text: string, flags: SendFlags, command: Command) => {
      const client = gatewayClient();
      const content = text === '-' ? await readAll(process.stdin) : text;
      const existing = flags.conversation ?? (flags.new ? null : (await client.threads()).active_thread);
      const threadId = existing ?? (await client.newThread()).id;
      const { message_id } = await client.send(content, { threadId, agent: flags.agent });
      await attend({ client, threadId, turnId: message_id }, wantsJson(command));
    });

  program
    .command('stop')
    .argument('[id]', 'the conversation; by default the active one', uuid)
    .action(async (id: string | undefined, _flags, command: Command) => {
      const client = gatewayClient();
      const threadId = id ?? (await client.threads()).active_thread;
      const result = threadId ? await client.stop(threadId) : { stopped: false };
      await printResult(command, result, ({ stopped }) => (stopped ? 'Stopped.' : 'No thread is running.'));
    });
}

async function attend(sent: Sent, asJson: boolean): Promise<void> {
  const screen = asJson ? undefined : new Screen();
  const keeper = new GateKeeper(sent.client, sent.threadId);
  process.once('SIGINT', () => {
    screen?.endLine();
    say(GOES_ON);
    process.exit(1);
  });

  const leave = new AbortController();
  const canAsk = process.stdin.isTTY && process.stderr.isTTY;
  const outcome = await Promise.race([
    follow(sent, keeper, screen, leave).then((last) => ({ last, gates: [] })),
    keeper.attend(canAsk ? screen : undefined).then((gates) => ({ last: undefined, gates })),
  ]);
  leave.abort();
  screen?.endLine();

  if (outcome.last?.type === 'ConversationErased') throw new Error('The conversation was erased.');
  if (asJson) await print(JSON.stringify(await turnInHistory(sent)));
  else if (outcome.gates.length > 0) {
    const hint = 'Waiting for `threadlog approve ID` or `threadlog deny ID`:';
    await print([hint, ...outcome.gates.map(renderGate)].join('\n'));
  }
  if (outcome.last?.type === 'ThreadFailed') throw new Error(`The thread failed: ${outcome.last.data.error}`);
}

/** Shows the turn until it ends, and returns its last event. */
async function follow(
  { client, threadId, turnId }: Sent,
  keeper: GateKeeper,
  screen: Screen | undefined,
  leave: AbortController,
) {
  let patience: NodeJS.Timeout | undefined;
  const onConnection = (online: boolean) => {
    clearTimeout(patience);
    if (online || leave.signal.aborted) return;
    screen?.endLine();
    say('Lost the gateway; reconnecting.');
    patience = setTimeout(() => leave.abort(), OFFLINE_MS);
  };
  const view = new TurnView();
  let last: ThreadlogEvent | undefined;
  for await (const item of client.live(threadId, { turnId, signal: leave.signal, onConnection })) {
    if ('event' in item) keeper.saw((last = item.event));
    screen?.show(view.next(item));
  }
  if (leave.signal.aborted) throw new Error(`The gateway did not come back. ${GOES_ON}`);
  return last;
}

async function turnInHistory({ client, threadId, turnId }: Sent) {
  const { turns, pending_gate } = await client.history(threadId);
  const turn = turns.find(({ user_message_id }) => user_message_id === userMessageId(threadId, turnId));
  if (!turn) throw new Error('The turn is no longer on the newest page. See `threadlog history`.');
  return {
    thread_id: threadId,
    message_id: turnId,
    ...turn,
    ...(turn.state === 'Processing' && { pending_gate }),
  };
}
