import { existsSync } from 'node:fs';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import { configFileIn, loadAgentsFrom } from '@threadlog-apps/engine/load-agents';
import { Replay, selectTurns } from '@threadlog/testing/replay';
import type { ReplayEnd, TurnFilter } from '@threadlog/testing/replay';
import type { NatsLog } from '@threadlog/log-nats';
import { messageOf } from '@threadlog/log';
import { dollars, moment, positiveInteger, tenantName, userId, uuid } from '../arguments';
import { withLog } from '../connections';
import { format, say } from '../output';
import { withProgress } from '../progress';
import { counted } from '../render';
import { htmlReport } from '../replaying/html-report';
import { Results } from '../replaying/results';
import type { ReplaySummary } from '../replaying/results';
import { printJson, printText } from '../replaying/terminal-report';
import { shutdownRequested } from '../shutdown';

interface ReplayFlags extends Pick<TurnFilter, 'agent' | 'release' | 'tenant' | 'since' | 'until' | 'limit'> {
  config?: string;
  conversation?: string;
  user?: string;
  negativeFeedback?: boolean;
  as?: string;
  concurrency: number;
  maxCost?: number;
  failOn?: 'calls' | 'text';
  report?: string;
}

const MOST_AT_ONCE = 64;

function concurrency(text: string): number {
  if (positiveInteger(text) <= MOST_AT_ONCE) return Number(text);
  throw new InvalidArgumentError(`It must be at most ${MOST_AT_ONCE}.`);
}

/** So that a slip cannot overwrite the config. */
function htmlFile(text: string): string {
  if (/\.html?$/i.test(text)) return text;
  throw new InvalidArgumentError('It must end in .html.');
}

export function addCommands(program: Command): void {
  const failOn = new Option('--fail-on <change>', 'exit 1 for changed calls and failures, or for any change');
  program
    .command('replay')
    .option('--config <file>', 'the config to try (default: the one that `up` would load)')
    .option('--limit <n>', 'only the newest so many turns', positiveInteger)
    .option('--conversation <id>', 'only this conversation', uuid)
    .option('--agent <name>', 'only turns that this agent answered')
    .option('--release <name>', 'only turns that began on this release')
    .option('--user <id>', "only this user's turns", userId)
    .option('--tenant <name>', 'only in this tenant, or with "" in none', tenantName)
    .option('--since <time>', 'only turns from then on: an age such as 7d, a date or a time', moment)
    .option('--until <time>', 'only turns before then', moment)
    .option('--negative-feedback', 'only turns that were rated down')
    .option('--as <agent>', 'run every turn with this agent of the config')
    .option('--concurrency <n>', 'turns at once', concurrency, 4)
    .option('--max-cost <usd>', 'begin no model call once this is spent', dollars)
    .addOption(failOn.choices(['calls', 'text']))
    .option('--report <file.html>', 'write a page with old and new side by side', htmlFile)
    .action(async (flags: ReplayFlags, command: Command) => {
      const config = flags.config ?? configFileIn(process.env);
      if (config === undefined)
        command.error('error: there is no config module here; name one with --config');
      await replay(config, flags);
    });
}

async function replay(config: string, flags: ReplayFlags): Promise<void> {
  const interrupted = new AbortController();
  const { signal } = interrupted;
  const agents = await loadAgentsFrom(config, '--config', process.env);
  const { as: asAgent, concurrency, maxCost: maxCostUsd, report } = flags;
  const replayer = new Replay(agents, { asAgent, concurrency, maxCostUsd, signal, warn: say });
  if (report) await checkWritable(report);
  void shutdownRequested().then(() => interrupted.abort());

  const results = new Results();
  const summary = await withLog(async (log) => {
    const selection = await select(log, flags, signal);
    const end = await withProgress('turns', (progress) => {
      if (selection.count > 0) progress(0, selection.count);
      return replayer.run(log, selection, (turn, place) => {
        results.add(turn, place);
        progress(results.count, selection.count);
      });
    });
    if (end.error !== undefined) say(`threadlog: ${messageOf(end.error)}`);
    return summaryOf(results, selection.count, end, signal.aborted);
  });

  if (hasFailed(summary, flags.failOn)) process.exitCode = 1;
  try {
    if (report) await writeFile(report, htmlReport(config, summary, results));
  } finally {
    await (format.isJson ? printJson : printText)(summary, results);
    results.close();
  }
  if (report) say(`Wrote ${report}.`);
}

/** Before anything is paid for. An earlier report stays until there is a new one. */
async function checkWritable(file: string): Promise<void> {
  try {
    const isNew = !existsSync(file);
    await appendFile(file, '');
    if (isNew) await rm(file);
  } catch (cause) {
    throw new Error(`Cannot write the report to ${file} (${messageOf(cause)}).`, { cause });
  }
}

async function select(log: NatsLog, flags: ReplayFlags, signal: AbortSignal) {
  const { conversation: conversationId, user: userId, negativeFeedback: hasNegativeFeedback } = flags;
  const filter = { ...flags, conversationId, userId, hasNegativeFeedback };
  const selection = await withProgress('events', (onProgress) =>
    selectTurns(log, filter, { signal, onProgress }),
  );
  const { count, v1Conversations } = selection;
  if (v1Conversations > 0)
    say(
      `v1 kept no arguments, so the turns that it wrote in ${counted(v1Conversations, 'conversation')} are left out.`,
    );
  if (count === 0 && !signal.aborted)
    say('No completed turn matches. Check the filters, and THREADLOG_NAMESPACE.');
  return selection;
}

function summaryOf(
  results: Results,
  selected: number,
  end: ReplayEnd,
  isInterrupted: boolean,
): ReplaySummary {
  const { counts, before, after } = results;
  const not_replayed = selected - results.count;
  let stopped_by: ReplaySummary['stopped_by'] = null;
  if (end.error !== undefined) stopped_by = 'error';
  else if (isInterrupted) stopped_by = 'interrupt';
  else if (end.hasReachedMaxCost && not_replayed > 0) stopped_by = 'max_cost';
  return { counts, not_replayed, stopped_by, before, after, spent_usd: end.spent.cost_usd };
}

/** A check that saw no turn, or not all of them, has not shown that nothing changed. */
function hasFailed(
  { counts, not_replayed, stopped_by }: ReplaySummary,
  failOn: ReplayFlags['failOn'],
): boolean {
  if (stopped_by === 'error' || stopped_by === 'interrupt') return true;
  if (!failOn) return false;
  const changed = counts.calls_changed + counts.failed + (failOn === 'text' ? counts.text_changed : 0);
  const sawNone = Object.values(counts).every((count) => count === 0);
  return changed > 0 || not_replayed > 0 || sawNone;
}
