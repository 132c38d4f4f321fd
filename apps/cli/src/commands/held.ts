import type { Command } from 'commander';
import { heldConversations, releaseHold } from '@threadlog/log-nats';
import type { NatsLog } from '@threadlog/log-nats';
import { describeHeld, HistoryProjection } from '@threadlog/history';
import { connectDatabase, reportIfLogLost, tableExists } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import { databaseUrl } from '@threadlog/service';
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
    for await (const held of heldConversations(log)) items.push(await describeHeld(held, sql));
    return items;
  } finally {
    await client?.end();
  }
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
}: Awaited<ReturnType<typeof describeHeld>>) {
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
