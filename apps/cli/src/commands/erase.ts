import type { Command } from 'commander';
import { eraseOld, eraseUser, tenantsOf, tracesOf } from '@threadlog/history/erasure';
import type { Erased, BulkErasure } from '@threadlog/history/erasure';
import { isTombstone, messageOf } from '@threadlog/log';
import { eraseConversation } from '@threadlog/log-nats';
import { HistoryDatabase } from '@threadlog/history';
import { connectDatabase } from '@threadlog/projection';
import { databaseUrl } from '@threadlog/service';
import { awaitProjector } from '@threadlog/history/transfer';
import type { Cursor } from '@threadlog/log';
import { duration, tenantName, userId, uuid } from '../arguments';
import { operatorEnvironment, withLog } from '../connections';
import { printResult, say } from '../output';
import { withProgress } from '../progress';
import { counted, listedIds } from '../render';

interface EraseFlags {
  user?: string;
  tenant?: string;
  olderThan?: number;
  dryRun?: boolean;
}

/** It names a user, an age or both, so it never means "everything". */
type Search = { tenant?: string } & (
  { userId: string; ageMs?: number } | { userId?: undefined; ageMs: number }
);

const WAIT_MS = 30_000;
const ROWS_FOLLOW = 'when a projector gets there';

export function addCommands(program: Command): void {
  program
    .command('erase')
    .argument('[id]', "one conversation's id", uuid)
    .option('--user <id>', "a user's conversations, missions and tokens", userId)
    .option('--tenant <name>', 'only in this tenant, or with "" in none', tenantName)
    .option(
      '--older-than <age>',
      'only conversations that have been inactive this long, such as 90d',
      duration,
    )
    .option('--dry-run', 'say what would go, and change nothing')
    .action(async (id: string | undefined, flags: EraseFlags, command: Command) => {
      const search = searchIn(flags);
      if (id === undefined && search) return eraseMany(search, flags.dryRun);
      if (id !== undefined && !search && flags.tenant === undefined)
        return flags.dryRun ? describeOne(id) : eraseOne(id);
      command.error("error: give either a conversation's id, or --user, --older-than or both");
    });
}

function searchIn({ user, tenant, olderThan: ageMs }: EraseFlags): Search | undefined {
  if (user !== undefined) return { userId: user, tenant, ageMs };
  return ageMs === undefined ? undefined : { tenant, ageMs };
}

const noSuchConversation = (id: string) =>
  new Error(`There is no conversation ${id}. Check the id and THREADLOG_NAMESPACE.`);

async function eraseOne(id: string): Promise<void> {
  const tombstone = await withLog((log) => eraseConversation(log, id, 'cli'));
  if (!tombstone) throw noSuchConversation(id);
  const tables_cleared = await isProjected(tombstone.cursor);
  await printResult({ conversation_id: id, tables_cleared }, () =>
    tables_cleared ? `Erased ${id}.` : `Erased ${id} from the log. Its rows go ${ROWS_FOLLOW}.`,
  );
}

async function describeOne(id: string): Promise<void> {
  const last = await withLog((log) => log.lastEntry(id));
  if (!last) throw noSuchConversation(id);
  const is_erased = isTombstone(last);
  await printResult({ conversation_id: id, dry_run: true, is_erased }, () =>
    is_erased ? `${id} is erased already.` : `Would erase ${id}.`,
  );
}

interface Summary extends Erased {
  dry_run: boolean;
  conversations: string[];
  tables_cleared?: boolean;
}

async function eraseMany(search: Search, isDryRun = false): Promise<void> {
  const tables = new HistoryDatabase(databaseUrl(operatorEnvironment()));
  const conversations: string[] = [];
  const summary = await withLog(async (log): Promise<Summary> => {
    const erased = await withProgress('conversations', (report) => {
      const onProgress: BulkErasure['onProgress'] = (done, total, erasedId) => {
        if (erasedId) conversations.push(erasedId);
        report(done, total);
      };
      return eraseFound({ log, isDryRun, onProgress }, tables, search);
    });
    const tables_cleared = isDryRun ? undefined : await isProjected((await log.info()).end);
    return { dry_run: isDryRun, conversations, ...erased, tables_cleared };
  }).finally(() => tables.close());
  await printResult(summary, render);
}

async function eraseFound(run: BulkErasure, tables: HistoryDatabase, search: Search): Promise<Erased> {
  if (search.userId === undefined)
    return eraseOld(run, tables, {
      ageMs: search.ageMs,
      tenant: search.tenant === '' ? null : search.tenant,
    });
  const { userId, ageMs } = search;
  const traces = await tracesOf(userId, run.log, tables, say);
  const tenant = chosenTenant(tenantsOf(traces), userId, search.tenant);
  return ageMs === undefined
    ? eraseUser(run, { userId, tenant }, traces)
    : eraseOld(run, tables, { ageMs, userId, tenant: tenant ?? null });
}

function chosenTenant(known: (string | undefined)[], user: string, tenant?: string): string | undefined {
  const options = known
    .map((name = '') => `--tenant ${JSON.stringify(name)}`)
    .sort()
    .join(', ');
  if (tenant === undefined && known.length > 1)
    throw new Error(`Several people have the id "${user}", so nothing was erased. Add one of: ${options}.`);
  const chosen = tenant === undefined ? known[0] : tenant || undefined;
  if (known.length === 0) say(`Nothing is stored for "${user}". Check the id and THREADLOG_NAMESPACE.`);
  else if (!known.includes(chosen))
    say(`Nothing is stored for "${user}" in that tenant. There is with: ${options}.`);
  return chosen;
}

function render({ dry_run, conversations, missions, tokens, kept, tables_cleared }: Summary): string {
  const what = `${counted(conversations.length, 'conversation')}, ${counted(missions, 'mission')} and ${counted(tokens, 'token')}`;
  const stays = `${dry_run ? 'Would keep' : 'Kept'} ${kept} with an open thread, a next tick, new events or a quarantine.`;
  return [
    `${dry_run ? 'Would erase' : 'Erased'} ${what}.`,
    ...(dry_run ? listedIds(conversations) : []),
    ...(kept > 0 ? [stays] : []),
    ...(tables_cleared === false ? [`The rows go ${ROWS_FOLLOW}.`] : []),
  ].join('\n');
}

/** The erasure is safe in the log by now, so tables that cannot follow are worth a note and no more. */
async function isProjected(cursor: Cursor): Promise<boolean> {
  try {
    const sql = await connectDatabase(databaseUrl(operatorEnvironment()), 'threadlog');
    return (await awaitProjector(sql, cursor, WAIT_MS).finally(() => sql.end())) === undefined;
  } catch (error) {
    say(messageOf(error));
    return false;
  }
}
