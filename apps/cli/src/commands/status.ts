import type { Command } from 'commander';
import { unfinishedErasures } from '@threadlog/event-log';
import type { EventLog } from '@threadlog/event-log';
import {
  asSql,
  countOpenGates,
  HISTORY,
  HistoryDatabase,
  quarantinedConversations,
} from '@threadlog/history';
import { countInstances, readCheckpoints } from '@threadlog/projection';
import { databaseUrl } from '@threadlog/service';
import { operatorEnvironment, withLog } from '../connections';
import { printResult } from '../output';

export function addStatus(program: Command): void {
  program
    .command('status')
    .description('show log size, projector lag, open gates and quarantined conversations')
    .action(async (_flags, command: Command) => {
      const database = new HistoryDatabase(databaseUrl(operatorEnvironment()));
      try {
        await printResult(command, await withLog((log) => readStatus(log, database)), render);
      } finally {
        await database.close();
      }
    });
}

async function readStatus(log: EventLog, database: HistoryDatabase) {
  const { events, bytes, conversations, lastSequence } = await log.info();
  const erasing = await unfinishedErasures(log);
  return database.snapshot(async (db) => {
    const checkpoints = await readCheckpoints(asSql(db));
    const checkpoint = checkpoints.find(({ name }) => name === HISTORY);
    const progressOf = async (name: string, sequence = 0, halted: string | null = null) => ({
      ...(await countInstances(asSql(db), name)),
      sequence,
      lag: Math.max(0, lastSequence - sequence),
      halted,
    });
    const projections = [];
    for (const { name, sequence, halted } of checkpoints) {
      if (name !== HISTORY) projections.push({ name, ...(await progressOf(name, sequence, halted)) });
    }
    const quarantined = checkpoint ? await quarantinedConversations(db) : [];
    return {
      log: { events, bytes, conversations, last_sequence: lastSequence },
      projector: await progressOf(HISTORY, checkpoint?.sequence, checkpoint?.halted),
      projections,
      erasing,
      open_gates: checkpoint ? await countOpenGates(db) : 0,
      quarantined: quarantined.map(({ conversation_id, quarantine }) => ({
        conversation_id,
        reason: quarantine,
      })),
    };
  });
}

type Status = Awaited<ReturnType<typeof readStatus>>;

function renderProgress({ active, standby, lag, halted }: Status['projector']): string {
  return `${active} active, ${standby} standing by, ${lag} events behind${halted ? `\n  ${halted}` : ''}`;
}

function render({ log, projector, projections, erasing, open_gates, quarantined }: Status): string {
  return [
    `Log:         ${log.events} events in ${log.conversations} conversations, ${log.bytes} bytes`,
    `Projector:   ${renderProgress(projector)}`,
    ...projections.map((projection) => `Projection:  ${projection.name}: ${renderProgress(projection)}`),
    ...(erasing.length > 0 ? [`Erasing:     ${erasing.length}`] : []),
    `Open gates:  ${open_gates}`,
    `Quarantined: ${quarantined.length}`,
    ...quarantined.map(({ conversation_id, reason }) => `  ${conversation_id}  ${reason}`),
  ].join('\n');
}
