import type { Command } from 'commander';
import { configFileIn } from '@threadlog-apps/engine/load-agents';
import { messageOf } from '@threadlog/log';
import type { Log } from '@threadlog/log';
import { checkConfig } from '@threadlog/runtime';
import type { Agents } from '@threadlog/runtime';
import { agentsToCheck } from '../checking/agents-to-check';
import { CheckReport, renderReport } from '../checking/check-report';
import { withLog } from '../connections';
import { printResult, say } from '../output';
import { withProgress } from '../progress';

const EXIT = { broken: 1, unchecked: 3 };

export function addCommands(program: Command): void {
  program
    .command('check')
    .option('--config <file>', 'the config to check (default: the one that `up` would load)')
    .addHelpText('after', '\nExit status: 0 it breaks nothing, 1 it breaks something, 3 could not check.')
    .action(async (flags: { config?: string }, command: Command) => {
      const config = flags.config ?? configFileIn(process.env);
      if (config === undefined)
        command.error('error: there is no config module here; name one with --config');
      process.exitCode = await check(config).catch((error: unknown) => {
        say(`threadlog: ${messageOf(error)}`);
        return EXIT.unchecked;
      });
    });
}

/** Gives the exit status. */
async function check(config: string): Promise<number> {
  const agents = await agentsToCheck(config);
  const report = await withLog((log) => reportOn(agents, log)).finally(() => agents.close());
  await printResult(report, renderReport);
  if (report.broken.length > 0) return EXIT.broken;
  return report.unchecked.length > 0 ? EXIT.unchecked : 0;
}

async function reportOn(agents: Agents, log: Log): Promise<CheckReport> {
  if ((await log.info()).events === 0) say('The log is empty. Check NATS_URL and THREADLOG_NAMESPACE.');
  const report = new CheckReport();
  await withProgress('events', async (onProgress) => {
    for await (const work of checkConfig(agents, log, onProgress)) report.add(work, agents.redactError);
  });
  return report;
}
