import type { Command } from 'commander';
import { loadUserProjection, userProjectorService } from '@threadlog-apps/history-projector';
import { HistoryProjection } from '@threadlog/history';
import { rebuild, verify } from '@threadlog/projection';
import type { Counts, Difference, Rebuilt, ReplayJob, Verified } from '@threadlog/projection';
import { databaseUrl } from '@threadlog/service';
import { commandLogger, operatorEnvironment, withLog } from '../connections';
import { DroppedExecutions, renderDropped } from '../dropped-executions';
import { printResult } from '../output';
import { withProgress } from '../progress';
import { runService } from './services';

const PROJECTION_FLAG = ['--projection <file>', 'a module of your own, in place of the history'] as const;

interface Flags {
  projection?: string;
}

export function addCommands(program: Command): void {
  program
    .command('project')
    .argument('<file>', 'a module whose default export is a defineProjection')
    .action((file: string) => runService(userProjectorService(file), operatorEnvironment()));

  program
    .command('rebuild')
    .description('replay the log and make the tables match it, while they are in use')
    .option(...PROJECTION_FLAG)
    .option('--dropped <file>', 'where to keep the executions that the log lacks (default: a new file here)')
    .action(async (flags: Flags & { dropped?: string }) => {
      const dropped = new DroppedExecutions(flags.dropped);
      const beforeChanges = flags.projection === undefined ? dropped.keep : undefined;
      const rebuilt = await replay(flags, (job) => rebuild({ ...job, beforeChanges }));
      await printResult({ ...rebuilt, dropped: dropped.report }, (result) =>
        [...(result.dropped ? renderDropped(result.dropped) : []), renderRebuilt(result)].join('\n'),
      );
    });

  program
    .command('verify')
    .description('compare the tables with a replay of the log, and exit 1 on a difference')
    .option(...PROJECTION_FLAG)
    .action(async (flags: Flags) => {
      const verified = await replay(flags, verify);
      await printResult(verified, renderVerified);
      if (!verified.ok) process.exitCode = 1;
    });
}

async function replay<Result>({ projection: file }: Flags, run: (job: ReplayJob) => Promise<Result>) {
  const env = operatorEnvironment();
  const url = databaseUrl(env);
  const logger = commandLogger('replay');
  const own = file === undefined ? undefined : await loadUserProjection(file, logger);
  return withLog((log) => {
    const projection = own ?? new HistoryProjection(log, url, logger);
    return withProgress('events', (onProgress) => run({ projection, log, databaseUrl: url, onProgress }));
  });
}

function tableLines(tables: Record<string, Counts>, render: (counts: Counts) => string): string[] {
  return Object.entries(tables)
    .filter(([, { missing, extra, changed }]) => missing + extra + changed > 0)
    .map(([table, counts]) => `${table}: ${render(counts)}`);
}

function renderRebuilt({ sequence, tables }: Rebuilt): string {
  const lines = tableLines(
    tables,
    ({ missing, extra, changed }) => `${missing} added, ${extra} removed, ${changed} changed`,
  );
  return [...lines, `Rebuilt up to event ${sequence}.${lines.length > 0 ? '' : ' No row differed.'}`].join(
    '\n',
  );
}

function renderDifference({ table, key, kind, columns }: Difference): string {
  const where = Object.entries(key).map(([column, value]) => `${column}=${JSON.stringify(value)}`);
  return `${kind.padEnd(7)} ${table} ${where.join(' ')}${columns.length > 0 ? `: ${columns.join(', ')}` : ''}`;
}

function renderVerified({ ok, problem, sequence, tables, differences }: Verified): string {
  if (ok) return `The tables match the log up to event ${sequence}.`;
  return [
    ...differences.map(renderDifference),
    ...tableLines(
      tables,
      ({ missing, extra, changed }) => `${missing} missing, ${extra} extra, ${changed} changed`,
    ),
    `The tables differ from the log${problem ? `: ${problem}` : ''}. A rebuild makes them match it.`,
  ].join('\n');
}
