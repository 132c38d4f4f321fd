import { Option } from 'commander';
import type { Command } from 'commander';
import type { NatsLog } from '@threadlog/log-nats';
import { connectDatabase, withConnection } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import { databaseUrl } from '@threadlog/service';
import {
  awaitProjector,
  importConversations,
  quarantinedAmong,
  V1Database,
  withoutTakenRowIds,
} from '@threadlog/history/transfer';
import type { ImportSummary, Incoming, RefusedRecord } from '@threadlog/history/transfer';
import { userId } from '../arguments';
import { operatorEnvironment, withLog } from '../connections';
import { printResult, say } from '../output';
import { withProgress } from '../progress';
import type { Report } from '../progress';
import { counted, listedIds } from '../render';
import { TranscriptFiles } from '../transcript-files';
import type { TranscriptFlags } from '../transcript-files';

interface ImportFlags extends TranscriptFlags {
  fromV1?: string;
}

export function addCommands(program: Command): void {
  const fromV1 = new Option('--from-v1 <url>', 'read a v1 PostgreSQL database instead of files');
  program
    .command('import')
    .argument(
      '[files...]',
      'OpenAI, Anthropic, Gemini, Bedrock, OpenTelemetry, AI SDK or LangChain transcripts, as JSON or JSON Lines',
    )
    .option('--user <id>', 'the owner of the transcripts', userId, 'admin')
    .option('--messages-path <a.b>', 'where each record has its list of messages (default: "messages")')
    .option('--no-redact', "keep secrets in the transcripts' tool outputs and errors")
    .addOption(fromV1.conflicts(['user', 'messagesPath']))
    .action(async (files: string[], flags: ImportFlags, command: Command) => {
      if ((flags.fromV1 === undefined) === (files.length === 0)) {
        command.error('error: give either transcript files or --from-v1 URL');
      }
      // Checked here, because commander's own refusal would print the password.
      if (flags.fromV1 !== undefined && !/^(postgres(ql)?:\/\/|socket:)/.test(flags.fromV1)) {
        command.error('error: --from-v1 needs a URL such as postgres://user:password@host:5432/database');
      }
      const transcripts = new TranscriptFiles(files, flags);
      const summary = await withLog(async (log) => {
        const imported = await withProgress(flags.fromV1 ? 'conversations' : 'kB', (report) =>
          flags.fromV1 ? importV1(log, flags.fromV1, report) : importFiles(log, transcripts, report),
        );
        if (imported.conversations.length + imported.skipped > 0) await catchUp(log, imported);
        return imported;
      });
      await printResult(summary, render);
    });
}

function refuse({ place, problem }: RefusedRecord): void {
  say(`${place}: ${problem}`);
  process.exitCode = 1;
}

function importFiles(log: NatsLog, files: TranscriptFiles, report: Report): Promise<ImportSummary> {
  return importConversations(log, files.conversations(report), files.refuse).finally(() => files.sayRest());
}

async function importV1(log: NatsLog, url: string, report: Report): Promise<ImportSummary> {
  const v1 = await V1Database.open(url);
  // Without the tables, the whole log is searched for taken ids instead.
  const tables = await connectTables().catch(() => undefined);
  async function* reported(): AsyncGenerator<Incoming | RefusedRecord> {
    let done = 0;
    for await (const conversation of v1.conversations()) {
      yield conversation;
      done++;
      report(done, v1.conversationCount);
    }
  }
  try {
    return await importConversations(log, withoutTakenRowIds(reported(), log, tables), refuse);
  } finally {
    await Promise.all([v1.close(), tables?.end()]);
  }
}

async function connectTables() {
  return connectDatabase(databaseUrl(operatorEnvironment()), 'threadlog import');
}

/** The import is safe in the log by now, so tables that cannot follow are worth a note and no more. */
async function catchUp(log: NatsLog, { conversations }: ImportSummary): Promise<void> {
  const notYet = (reason: string) => say(`The import is in the log, but not yet in history. ${reason}`);
  await withConnection(connectTables(), async (tables) => {
    const obstacle = await awaitProjector(tables, (await log.info()).end);
    if (obstacle) notYet(obstacle);
    else (await quarantinedAmong(tables, conversations)).forEach(refuse);
  }).catch((error: unknown) => notYet(messageOf(error)));
}

function render({ conversations, turns, tool_calls, skipped }: ImportSummary): string {
  return [
    `Imported ${counted(conversations.length, 'conversation')} with ${counted(turns, 'turn')} and ` +
      `${counted(tool_calls, 'tool call')}.${skipped > 0 ? ` Skipped ${skipped}, already present or erased.` : ''}`,
    ...listedIds(conversations),
  ].join('\n');
}
