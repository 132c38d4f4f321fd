import { text as readAll } from 'node:stream/consumers';
import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import type { GatewayClient, SendOptions, StreamOptions } from '@threadlog/api/client';
import { userMessageId } from '@threadlog/events';
import { isObject, parseJson, turnFrom } from '@threadlog/turn';
import { uuid } from '../arguments';
import { gatewayClient } from '../gateway-client';
import { format, print, printResult, say } from '../output';
import { renderGate } from '../render';
import { GateKeeper } from '../sending/gate-keeper';
import { GOES_ON, offerStopOnInterrupt } from '../sending/interrupt';
import { Screen } from '../sending/screen';
import { TurnView } from '../sending/turn-view';

interface SendFlags extends Pick<SendOptions, 'agent' | 'page' | 'metadata'> {
  conversation?: string;
  new?: boolean;
  steer?: boolean;
}

interface Sent {
  client: GatewayClient;
  threadId: string;
  turnId: string;
}

const OFFLINE_MS = 60_000;

function jsonObject(text: string): Record<string, unknown> {
  const value = parseJson(text);
  if (isObject(value)) return value;
  throw new InvalidArgumentError('It must be a JSON object.');
}

export function addCommands(program: Command): void {
  program
    .command('send')
    .argument('<text>', 'the message, or - to read it from standard input')
    .option('--conversation <id>', 'the conversation; by default the active one', uuid)
    .addOption(new Option('--new', 'start a new conversation').conflicts('conversation'))
    .addOption(new Option('--steer', 'join the turn that is running, if there is one').conflicts('new'))
    .option('--agent <name>', 'the agent that answers')
    .option('--page <json>', "values that the config's code gets as ctx.page", jsonObject)
    .option('--metadata <json>', 'values that are kept with the message', jsonObject)
    .action(async (text: string, flags: SendFlags) => {
      const client = gatewayClient();
      const content = text === '-' ? await readAll(process.stdin) : text;
      const existing = flags.conversation ?? (flags.new ? null : (await client.threads()).active_thread);
      const threadId = existing ?? (await client.newThread()).id;
      const { agent, page, metadata } = flags;
      const mode = flags.steer ? 'steer' : undefined;
      const { message_id } = await client.send(content, { threadId, agent, mode, page, metadata });
      await attend({ client, threadId, turnId: message_id }, format.isJson);
    });

  program
    .command('stop')
    .argument('[id]', 'the conversation; by default the active one', uuid)
    .action(async (id: string | undefined) => {
      const client = gatewayClient();
      const threadId = id ?? (await client.threads()).active_thread;
      const result = threadId ? await client.stop(threadId) : { stopped: false };
      await printResult(result, ({ stopped }) => (stopped ? 'Stopped.' : 'No thread is running.'));
    });
}

async function attend(sent: Sent, asJson: boolean): Promise<void> {
  const screen = asJson ? undefined : new Screen();
  const person = process.stdin.isTTY && process.stderr.isTTY ? screen : undefined;
  const view = new TurnView(sent.threadId);
  const keeper = new GateKeeper(sent.client, sent.threadId, view);
  const leave = new AbortController();
  offerStopOnInterrupt({
    screen,
    mayOfferStop: () => person !== undefined && view.hasStarted,
    stop: () => sent.client.stop(sent.threadId, { turnId: sent.turnId }),
    signal: leave.signal,
  });

  let answeringTurnId = sent.turnId;
  const onProgress: StreamOptions['onProgress'] = (progress) => screen?.show(view.pieces({ progress }));
  const follow = async () => {
    for await (const item of liveItems(sent, screen, leave, onProgress)) {
      if ('event' in item) answeringTurnId = turnFrom(item.event, answeringTurnId);
      const pieces = view.pieces(item);
      keeper.turnChanged();
      screen?.show(pieces);
    }
    return [];
  };
  const gates = await Promise.race([follow(), keeper.attend(person)]);
  leave.abort();
  screen?.endLine();

  const { ending } = view.turn;
  if (ending?.outcome === 'erased') throw new Error(ending.error);
  if (asJson) await print(JSON.stringify(await turnInHistory(sent, answeringTurnId)));
  else if (gates.length > 0) {
    const hint = 'Waiting for `threadlog approve ID` or `threadlog deny ID`:';
    await print([hint, ...gates.map(renderGate)].join('\n'));
  }
  if (ending?.outcome === 'failed') throw new Error(`The thread failed: ${ending.error}`);
}

async function* liveItems(
  { client, threadId, turnId }: Sent,
  screen: Screen | undefined,
  leave: AbortController,
  onProgress: StreamOptions['onProgress'],
) {
  let patience: NodeJS.Timeout | undefined;
  const onConnection = (online: boolean) => {
    clearTimeout(patience);
    if (online || leave.signal.aborted) return;
    screen?.endLine();
    say('Lost the gateway; reconnecting.');
    patience = setTimeout(() => leave.abort(), OFFLINE_MS);
  };
  yield* client.live(threadId, { turnId, signal: leave.signal, onConnection, onProgress });
  if (leave.signal.aborted) throw new Error(`The gateway did not come back. ${GOES_ON}`);
}

/** A steer is answered in the turn that it has joined. */
async function turnInHistory({ client, threadId, turnId }: Sent, answeringTurnId: string) {
  const { turns, pending_gate } = await client.history(threadId);
  const turn = turns.find(
    ({ user_message_id }) => user_message_id === userMessageId(threadId, answeringTurnId),
  );
  if (!turn) throw new Error('The turn is no longer on the newest page. See `threadlog history`.');
  return {
    thread_id: threadId,
    message_id: turnId,
    ...turn,
    ...(turn.state === 'Processing' && { pending_gate }),
  };
}
