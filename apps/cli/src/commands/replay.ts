import { existsSync, statSync } from 'node:fs';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import { InvalidArgumentError, Option } from 'commander';
import type { Command } from 'commander';
import { configFileIn, loadAgentsFrom } from '@threadlog-apps/engine/load-agents';
import { Replay } from '@threadlog/testing/replay';
import type { Case, FailOn, OnTurn, ReplayEnd } from '@threadlog/testing/replay';
import { LONGEST_TIMER_MS, messageOf } from '@threadlog/log';
import { dollars, duration, positiveInteger } from '../arguments';
import { withLog } from '../connections';
import { format, say } from '../output';
import { withProgress } from '../progress';
import { readCases, turnsOf } from '../replaying/case-file';
import { ChosenCases } from '../replaying/chosen-cases';
import { filterOf, selectInLog, withFilters } from '../replaying/filters';
import type { FilterFlags } from '../replaying/filters';
import { htmlReport } from '../replaying/html-report';
import { junitReport } from '../replaying/junit-report';
import { loadJudge } from '../replaying/load-judge';
import { Results } from '../replaying/results';
import type { ReplaySummary } from '../replaying/results';
import { printJson, printText } from '../replaying/terminal-report';
import { shutdownRequested } from '../shutdown';

interface ReplayFlags extends FilterFlags {
  config?: string;
  cases?: string;
  as?: string;
  judge?: string;
  judgeTimeout: number;
  repeat: number;
  runReadOnly?: boolean;
  concurrency: number;
  maxCost?: number;
  failOn?: FailOn;
  report?: string;
  junit?: string;
}

const MOST_AT_ONCE = 64;
const MOST_REPEATS = 100;

const upTo = (most: number) => (text: string) => {
  if (positiveInteger(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be at most ${most}.`);
};

/** So that a slip cannot overwrite the config. */
const fileEndingIn = (ending: string, pattern: RegExp) => (text: string) => {
  if (pattern.test(text)) return text;
  throw new InvalidArgumentError(`It must end in ${ending}.`);
};

export function addCommands(program: Command): void {
  const failOn = new Option(
    '--fail-on <change>',
    'exit 1 for changed calls, for any change, or for a turn that is worse, unfixed or misses its `expect`',
  );
  const judgeTimeout = new Option('--judge-timeout <age>', 'how long the judge may take for a turn');
  const command = program
    .command('replay')
    .option('--config <file>', 'the config to try (default: the one that `up` would load)')
    .option('--cases <file>', 'replay these cases, with no server, and not the log; - is stdin');
  withFilters(command)
    .option('--as <agent>', 'run every turn with this agent of the config')
    .option('--judge <file>', 'a module that says whether a changed turn is better or worse')
    .addOption(judgeTimeout.argParser(duration).default(120_000, '2m'))
    .option('--repeat <n>', 'run each turn so many times, to show what is chance', upTo(MOST_REPEATS), 1)
    .option('--run-read-only', 'really run a call that has no recording, if its tool is readOnly')
    .option('--concurrency <n>', 'turns at once', upTo(MOST_AT_ONCE), 4)
    .option('--max-cost <usd>', 'begin no model call once this is spent', dollars)
    .addOption(failOn.choices(['calls', 'text', 'worse']))
    .option(
      '--report <file.html>',
      'write a page with old and new side by side',
      fileEndingIn('.html', /\.html?$/i),
    )
    .option('--junit <file.xml>', 'write a test for each turn, for CI', fileEndingIn('.xml', /\.xml$/i))
    .action(async (flags: ReplayFlags) => {
      const config = flags.config ?? configFileIn(process.env);
      if (config === undefined)
        return command.error('error: there is no config module here; name one with --config');
      await replay(config, flags);
    });
}

async function replay(config: string, flags: ReplayFlags): Promise<void> {
  const {
    as: asAgent,
    concurrency,
    maxCost: maxCostUsd,
    repeat,
    runReadOnly: runsReadOnly,
    report,
    junit,
  } = flags;
  const interrupted = new AbortController();
  const { signal } = interrupted;
  const agents = await loadAgentsFrom(config, '--config', process.env);
  const timeoutMs = Math.min(flags.judgeTimeout, LONGEST_TIMER_MS);
  const judge = flags.judge === undefined ? undefined : { decide: await loadJudge(flags.judge), timeoutMs };
  // Without --fail-on the reports still say which turns fail, and only the exit status does not.
  const failOn = flags.failOn ?? ((flags.cases ?? flags.judge ?? junit) === undefined ? undefined : 'worse');
  const settings = { asAgent, concurrency, maxCostUsd, repeat, runsReadOnly, judge, failOn };
  const replayer = new Replay(agents, { ...settings, signal, warn: say });
  await replayer.checkJudge();
  for (const file of [report, junit]) if (file) await checkWritable(file, [config, flags.cases, flags.judge]);
  void shutdownRequested().then(() => interrupted.abort());

  const results = new Results({ failOn, isJudged: judge !== undefined, isRepeated: repeat > 1 });
  const summary = await replayChosen(replayer, flags, results, signal).finally(() => agents.close());
  if (hasFailed(summary, results, flags.failOn)) process.exitCode = 1;
  try {
    if (junit) await writeFile(junit, junitReport(summary, results));
    if (report) await writeFile(report, htmlReport(config, summary, results));
  } finally {
    await (format.isJson ? printJson : printText)(summary, results);
    results.close();
  }
  for (const file of [report, junit]) if (file) say(`Wrote ${file}.`);
}

async function replayChosen(replayer: Replay, flags: ReplayFlags, results: Results, signal: AbortSignal) {
  const collect = async (count: number, run: (onTurn: OnTurn) => Promise<ReplayEnd>) => {
    const end = await withProgress('turns', (progress) => {
      if (count > 0) progress(0, count);
      return run((turn, place) => {
        results.add(turn, place);
        progress(results.count, count);
      });
    });
    if (end.error !== undefined) say(`threadlog: ${messageOf(end.error)}`);
    return summaryOf(results, count, end, signal.aborted);
  };
  if (flags.cases === undefined) {
    return withLog(async (log) => {
      const selection = await selectInLog(log, flags, signal);
      return collect(selection.count, (onTurn) => replayer.run(log, selection, onTurn));
    });
  }
  const chosen = new ChosenCases<Case>(filterOf(flags));
  try {
    await readCases(flags.cases, chosen, replayer, signal);
    return await collect(chosen.count, (onTurn) => replayer.runTurns(turnsOf(chosen), onTurn));
  } finally {
    chosen.close();
  }
}

/** Before anything is paid for. An earlier report stays until there is a new one. */
async function checkWritable(file: string, inputs: (string | undefined)[]): Promise<void> {
  try {
    const isNew = !existsSync(file);
    const input = !isNew && inputs.find((other) => other && isSameFile(file, other));
    if (input) throw new Error(`that would overwrite ${input}`);
    await appendFile(file, '');
    if (isNew) await rm(file);
  } catch (cause) {
    throw new Error(`Cannot write the report to ${file} (${messageOf(cause)}).`, { cause });
  }
}

function isSameFile(...paths: [string, string]): boolean {
  const [a, b] = paths.map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return a?.dev === b?.dev && a?.ino === b?.ino;
}

function summaryOf(
  results: Results,
  selected: number,
  end: ReplayEnd,
  isInterrupted: boolean,
): ReplaySummary {
  const not_replayed = selected - results.count;
  let stopped_by: ReplaySummary['stopped_by'] = null;
  if (end.error !== undefined) stopped_by = 'error';
  else if (isInterrupted) stopped_by = 'interrupt';
  else if (end.hasReachedMaxCost && not_replayed > 0) stopped_by = 'max_cost';
  return { ...results.totals, not_replayed, stopped_by, spent_usd: end.spent.cost_usd };
}

/** A check that saw no turn, or not all of them, has not shown that nothing changed. */
function hasFailed({ not_replayed, stopped_by }: ReplaySummary, results: Results, failOn?: FailOn): boolean {
  if (stopped_by === 'error' || stopped_by === 'interrupt') return true;
  return failOn !== undefined && (results.failing > 0 || not_replayed > 0 || results.count === 0);
}
