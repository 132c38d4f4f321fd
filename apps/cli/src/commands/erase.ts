import type { Command } from 'commander';
import { eraseConversation } from '@threadlog/event-log';
import { connectDatabase } from '@threadlog/projection';
import { databaseUrl, messageOf } from '@threadlog/service';
import { awaitProjector } from '@threadlog/transfer';
import { uuid } from '../arguments';
import { operatorEnvironment, withLog } from '../connections';
import { printResult, say } from '../output';

const WAIT_MS = 30_000;

export function addCommands(program: Command): void {
  program
    .command('erase')
    .argument('<id>', "the conversation's id", uuid)
    .action(async (id: string) => {
      const tombstone = await withLog((log) => eraseConversation(log, id, 'cli'));
      if (!tombstone)
        throw new Error(`There is no conversation ${id}. Check the id and THREADLOG_NAMESPACE.`);
      const tables_cleared = await isProjected(tombstone.sequence).catch((error: unknown) => {
        say(messageOf(error));
        return false;
      });
      await printResult({ conversation_id: id, tables_cleared }, () =>
        tables_cleared
          ? `Erased ${id}.`
          : `Erased ${id} from the log. Its rows go when a projector gets there.`,
      );
    });
}

async function isProjected(sequence: number): Promise<boolean> {
  const sql = await connectDatabase(databaseUrl(operatorEnvironment()), 'threadlog');
  const obstacle = await awaitProjector(sql, sequence, WAIT_MS).finally(() => sql.end());
  return obstacle === undefined;
}
