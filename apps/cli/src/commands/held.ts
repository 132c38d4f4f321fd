import type { Command } from 'commander';
import { pick } from 'es-toolkit/object';
import { heldConversations, releaseHold } from '@threadlog/log-nats';
import type { NatsLog, HeldConversation } from '@threadlog/log-nats';
import { isKnownEvent } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { executionsThatRan, HistoryProjection, storableText } from '@threadlog/history';
import { connectDatabase, reportIfLogLost, tableExists } from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import { databaseUrl } from '@threadlog/service';
import { evolve, isOpen, NEW_TURN } from '@threadlog/turn';
import { uuid } from '../arguments';
import { commandLogger, operatorEnvironment, withLog } from '../connections';
import { printResult, say } from '../output';
import { brief, counted } from '../render';

export function addCommands(program: Command): void {
  const held = program.command('held').action(async () => {
    await printResult({ items: await withLog(listHeld) }, ({ items }) =>
      items.length > 0 ? [...items.map(renderHeld), ADVICE].join('\n') : 'No thread is held.',
    );
  });
  held
    .command('release')
    .description("let a conversation's held turns go on")
    .argument('[id]', 'the conversation, or one of its held turns', uuid)
    .option('--all', 'those of every conversation')
    .action(async (id: string | undefined, { all = false }: { all?: boolean }, command: Command) => {
      if (all === (id !== undefined)) command.error('error: give either an ID or --all', { exitCode: 2 });
      const released = await withLog((log) => release(log, id));
      if (id && released.length === 0) throw new Error(`${id} is not held. See \`threadlog held\`.`);
      await printResult({ released }, () => `Released ${counted(released.length, 'conversation')}.`);
    });
}

async function release(log: NatsLog, id: string | undefined): Promise<string[]> {
  if (id && (await releaseHold(log, id))) return [id];
  const released: string[] = [];
  for await (const held of heldConversations(log)) {
    const isMeant = id === undefined || held.turns.some((turn) => turn.id === id);
    if (isMeant && (await releaseHold(log, held.id))) released.push(held.id);
  }
  return released;
}

async function listHeld(log: NatsLog) {
  const env = operatorEnvironment();
  const url = databaseUrl(env);
  const client = await connectDatabase(url, 'threadlog').catch((error: unknown) =>
    say(`The tables cannot be read, so what ran is not known: ${messageOf(error)}`),
  );
  try {
    const sql = client && (await tableExists(client, 'tool_executions')) ? client : undefined;
    if (sql) await reportIfLogLost(sql, new HistoryProjection(log, url, commandLogger('held')), log);
    const items = [];
    for await (const held of heldConversations(log)) items.push(await describe(held, sql));
    return items;
  } finally {
    await client?.end();
  }
}

/** `ran` has the calls of its held turns, and those of later turns that the log has lost altogether. */
async function describe({ id, turns, events: stored }: HeldConversation, sql: Sql | undefined) {
  const events = stored.map(({ event }) => event).filter(isKnownEvent);
  const endedInLog = new Set(
    events.flatMap(({ type, data }) =>
      type === 'ActionExecuted' || type === 'ActionFailed' ? storableText(data.call_id) : [],
    ),
  );
  const turn_ids = turns.map((turn) => turn.id);
  const ran = (sql ? await executionsThatRan(sql, id) : [])
    .map((call) => ({ ...call, in_log: endedInLog.has(call.call_id) }))
    .filter(({ turn_id, in_log }) => !in_log || turn_ids.includes(turn_id));
  const { userid: user_id, tenant } = events.at(-1) ?? {};
  const unfinished = unfinishedDurableCalls(events, turn_ids);
  return {
    conversation_id: id,
    user_id,
    tenant,
    turn_ids,
    ran,
    ...(unfinished.length > 0 && { unfinished }),
  };
}

/** The tables have a call only once it has ended, so they know nothing of the steps that the log has lost. */
function unfinishedDurableCalls(events: ThreadlogEvent[], turnIds: string[]) {
  const held = events.filter(({ turnid = '' }) => turnIds.includes(turnid));
  const durableIds = new Set(
    held.flatMap(({ type, data }) => (type === 'ActionStarted' && data.durable ? data.call_id : [])),
  );
  // Only one of a conversation's turns can have begun, so their events can be folded together.
  const calls = [...held.reduce(evolve, NEW_TURN).calls.values()];
  return calls
    .filter((call) => isOpen(call) && durableIds.has(call.id))
    .map(({ id, name, steps }) => ({
      call_id: id,
      tool_name: name,
      steps: [...(steps?.values() ?? [])].map((step) => pick(step, ['name', 'status'])),
    }));
}

const ADVICE =
  'The tables may know less than what ran. Check with the systems that the tools call, then use ' +
  '`threadlog held release ID` or `threadlog stop ID`.';

function renderHeld({
  conversation_id,
  user_id,
  tenant,
  turn_ids,
  ran,
  unfinished = [],
}: Awaited<ReturnType<typeof describe>>) {
  const owner = tenant === undefined ? user_id : `${user_id} of ${tenant}`;
  const calls = ran.map(({ tool_name, arguments: args, outcome, ended_at, in_log }) => {
    const call = `${brief(tool_name)} ${brief(JSON.stringify(args))}`;
    return `  ${call}: ${outcome} at ${ended_at}${in_log ? '' : '. NOT IN THE LOG, so it may run again'}`;
  });
  const open = unfinished.map(({ tool_name, steps }) => {
    const last = steps.at(-1);
    const end = last ? `at its step ${brief(last.name)} (${last.status})` : 'before its first step';
    return `  ${brief(tool_name)}: the log ends ${end}. Later steps may have run, and would run again`;
  });
  const head = `${conversation_id}  ${owner}  ${counted(turn_ids.length, 'open turn')}`;
  return [head, ...(calls.length > 0 ? calls : ['  The tables know of no call that ran.']), ...open].join(
    '\n',
  );
}
