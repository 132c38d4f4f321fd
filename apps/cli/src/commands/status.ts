import type { Command } from 'commander';
import type { LogInfo } from '@threadlog/event-log';
import {
  asSql,
  countOpenGates,
  HISTORY,
  HistoryDatabase,
  quarantinedConversations,
} from '@threadlog/history';
import { countInstances, readCheckpoint } from '@threadlog/projection';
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
        await printResult(command, await readStatus(await withLog((log) => log.info()), database), render);
      } finally {
        await database.close();
      }
    });
}

function readStatus({ events, bytes, conversations, lastSequence }: LogInfo, database: HistoryDatabase) {
  return database.snapshot(async (db) => {
    const checkpoint = await readCheckpoint(asSql(db), HISTORY);
    const sequence = checkpoint?.sequence ?? 0;
    const quarantined = checkpoint ? await quarantinedConversations(db) : [];
    return {
      log: { events, bytes, conversations, last_sequence: lastSequence },
      projector: {
        ...(await countInstances(asSql(db), HISTORY)),
        sequence,
        lag: Math.max(0, lastSequence - sequence),
        halted: checkpoint?.halted ?? null,
      },
      open_gates: checkpoint ? await countOpenGates(db) : 0,
      quarantined: quarantined.map(({ conversation_id, quarantine }) => ({
        conversation_id,
        reason: quarantine,
      })),
    };
  });
}

function render({ log, projector, open_gates, quarantined }: Awaited<ReturnType<typeof readStatus>>): string {
  return [
    `Log:         ${log.events} events in ${log.conversations} conversations, ${log.bytes} bytes`,
    `Projector:   ${projector.active} active, ${projector.standby} standing by, ${projector.lag} events behind`,
    ...(projector.halted ? [`  ${projector.halted}`] : []),
    `Open gates:  ${open_gates}`,
    `Quarantined: ${quarantined.length}`,
    ...quarantined.map(({ conversation_id, reason }) => `  ${conversation_id}  ${reason}`),
  ].join('\n');
}
