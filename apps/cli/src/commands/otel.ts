import { Option } from 'commander';
import type { Command } from 'commander';
import { createLogger, setting } from '@threadlog/service';
import { TraceExport } from '@threadlog/tracing';
import { withLog } from '../connections';
import { logStrayErrors, shutdownRequested } from '../shutdown';
import { subscriberName } from '../subscriber-name';

interface OtelFlags {
  from: 'beginning' | 'now';
  name: string;
  content?: boolean;
}

const CAPTURE_VARIABLE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';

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
  const { env } = process;
  const logger = createLogger(env, 'otel');
  logStrayErrors(logger, { runsTools: false });
  const withContent =
    content ?? /^(true|span_only|span_and_event)$/i.test(setting(env, CAPTURE_VARIABLE) ?? '');
  const traces = new TraceExport({ name, from, withContent, env, warn: (message) => logger.warn(message) });
  const stopping = shutdownRequested();
  await withLog(async (log) => {
    const stop = await traces.start(log);
    logger.info({ subscriber: name, protocol: traces.protocol, content: withContent }, 'Exporting traces');
    await stopping;
    await stop();
  });
}
