import type { Command } from 'commander';
import { unfinishedErasures } from '@threadlog/log-nats';
import type { NatsLog } from '@threadlog/log-nats';
import { asSql, HISTORY, HistoryDatabase, logStatus, systemStatus } from '@threadlog/history';
import { countInstances, readCheckpoints } from '@threadlog/projection';
import { databaseUrl } from '@threadlog/service';
import { eventsBetween, sequenceOf } from '@threadlog/log';
import { operatorEnvironment, withLog } from '../connections';
import { printResult } from '../output';
import { counted } from '../render';

const ENGINES_WAIT_MS = 1000;

export function addCommands(program: Command): void {
  program.command('status').action(async () => {
    const database = new HistoryDatabase(databaseUrl(operatorEnvironment()));
    try {
      await printResult(await withLog((log) => readStatus(log, database)), render);
    } finally {
      await database.close();
    }
  });
}

async function readStatus(log: NatsLog, database: HistoryDatabase) {
  const info = await logStatus(log);
  const erasing = await unfinishedErasures(log);
  const slots = await log.bus.loads(ENGINES_WAIT_MS);
  return database.snapshot(async (db) => {
    const projections = [];
    for (const { name, cursor, halted } of await readCheckpoints(asSql(db))) {
      if (name === HISTORY) continue;
      const lag = eventsBetween(cursor, info.end);
      projections.push({
        name,
        ...(await countInstances(asSql(db), name)),
        sequence: sequenceOf(cursor),
        lag,
        halted,
      });
    }
    return { ...(await systemStatus(db, info)), projections, erasing, slots };
  });
}

type Status = Awaited<ReturnType<typeof readStatus>>;

function renderProgress({ active, standby, lag, halted }: Status['projector']): string {
  return `${active} active, ${standby} standing by, ${lag} events behind${halted ? `\n  ${halted}` : ''}`;
}

function renderSlots(load: Status['slots'][number]) {
  const { engine_id, release, concurrency, running, waiting, longest_wait_ms } = load;
  const wait = waiting > 0 ? ` for up to ${Math.ceil(longest_wait_ms / 1000)} s` : '';
  return `${engine_id.slice(0, 8)}: ${running} of ${concurrency} threads running, ${waiting} waiting${wait}${release ? `, release ${release}` : ''}`;
}

function render(status: Status): string {
  const { log, slots, projector, projections, erasing, held, open_gates, quarantined } = status;
  return [
    `Log:         ${log.events} events in ${log.conversations} conversations, ${log.bytes} bytes`,
    ...(log.full ? [`  ${log.full}`] : []),
    ...(slots.length > 0 ? slots.map(renderSlots) : ['none answered']).map((line) => `Engine:      ${line}`),
    `Projector:   ${renderProgress(projector)}`,
    ...projections.map((projection) => `Projection:  ${projection.name}: ${renderProgress(projection)}`),
    ...(erasing.length > 0 ? [`Erasing:     ${erasing.length}`] : []),
    ...(held
      ? [`Held:        ${counted(held, 'conversation')}, since the log lost its end. See \`threadlog held\`.`]
      : []),
    `Open gates:  ${open_gates}`,
    `Quarantined: ${quarantined.length}`,
    ...quarantined.map(({ conversation_id, reason }) => `  ${conversation_id}  ${reason}`),
  ].join('\n');
}
