import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { eraseConversation } from '@threadlog/event-log';
import { HISTORY } from '@threadlog/history';
import { connectDatabase, countInstances, readCheckpoint } from '@threadlog/projection';
import { databaseUrl, messageOf } from '@threadlog/service';
import { uuid } from '../arguments';
import { operatorEnvironment, withLog } from '../connections';
import { printResult, say } from '../output';

const WAIT_MS = 30_000;

export function addErase(program: Command): void {
  program
    .command('erase')
    .description('remove a conversation from the log and the tables, for good')
    .argument('<id>', "the conversation's id", uuid)
    .action(async (id: string, _flags, command: Command) => {
      const tombstone = await withLog((log) => eraseConversation(log, id, 'cli'));
      if (!tombstone)
        throw new Error(`There is no conversation ${id}. Check the id and THREADLOG_NAMESPACE.`);
      const tables_cleared = await isProjected(tombstone.sequence).catch((error: unknown) => {
        say(messageOf(error));
        return false;
      });
      await printResult(command, { conversation_id: id, tables_cleared }, () =>
        tables_cleared
          ? `Erased ${id}.`
          : `Erased ${id} from the log. Its rows go when a projector gets there.`,
      );
    });
}

/** Waits for as long as a projector is at work. */
async function isProjected(sequence: number): Promise<boolean> {
  const sql = await connectDatabase(databaseUrl(operatorEnvironment()), 'threadlog');
  try {
    for (const deadline = performance.now() + WAIT_MS; performance.now() < deadline; await sleep(25)) {
      const checkpoint = await readCheckpoint(sql, HISTORY);
      if (checkpoint?.halted) return false;
      if (checkpoint && checkpoint.sequence >= sequence) return true;
      const { active, standby } = await countInstances(sql, HISTORY);
      if (active + standby === 0) return false;
    }
    return false;
  } finally {
    await sql.end();
  }
}
