import { Option } from 'commander';
import type { Command } from 'commander';
import { createLogger, readSettings } from '@threadlog/service';
import { OtlpSettings, TraceExport } from '../tracing';
import { operatorEnvironment, withLog } from '../connections';
import { logStrayErrors, shutdownRequested } from '../shutdown';
import { subscriberName } from '../subscriber-name';

interface OtelFlags {
  from: 'beginning' | 'now';
  name: string;
  content?: boolean;
}

export function addCommands(program: Command): void {
  const from = new Option('--from <start>', 'where a new subscriber starts; a known one goes on');
  program
    .command('otel')
    .addOption(from.choices(['now', 'beginning']).default('now'))
    .option('--name <name>', "the subscriber's name, which keeps its position", subscriberName, 'otel')
    .option('--content', 'also export messages, arguments, results and errors')
    .action(exportTraces);
}

async function exportTraces({ from, name, content }: OtelFlags): Promise<void> {
  const settings = readSettings(OtlpSettings, operatorEnvironment());
  const { protocol } = settings;
  const logger = createLogger('otel', settings.THREADLOG_LOG_LEVEL);
  logStrayErrors(logger, { runsTools: false });
  const withContent = content ?? settings.capturesContent;
  const traces = new TraceExport({
    name,
    from,
    withContent,
    protocol,
    warn: (message) => logger.warn(message),
  });
  const stopping = shutdownRequested();
  await withLog(async (log) => {
    const stop = await traces.start(log);
    logger.info({ subscriber: name, protocol, content: withContent }, 'Exporting traces');
    await stopping;
    await stop();
  });
}
