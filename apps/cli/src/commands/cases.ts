import type { Command } from 'commander';
import { ADMIN_USER } from '@threadlog/events';
import { asStored, caseOf, recordedTurns, turnsInLog } from '@threadlog/testing/replay';
import type { WrittenCase } from '@threadlog/testing/replay';
import { withLog } from '../connections';
import { format, print, say } from '../output';
import { counted } from '../render';
import { ChosenCases } from '../replaying/chosen-cases';
import { filterOf, selectInLog, withFilters } from '../replaying/filters';
import type { FilterFlags } from '../replaying/filters';
import { MAX_RECORD_BYTES, MAX_RECORD_MIB } from '../replaying/json-values';
import { TranscriptFiles } from '../transcript-files';

interface ExportFlags extends FilterFlags {
  from?: string[];
  messagesPath?: string;
  redact: boolean;
}

export function addCommands(program: Command): void {
  const command = program
    .command('cases')
    .command('export')
    .description('print completed turns as cases, one a line')
    .option('--from <files...>', 'read transcripts as `import` does, with no server, and not the log')
    .option('--messages-path <a.b>', 'where each transcript has its list of messages (default: "messages")')
    .option('--no-redact', "keep secrets in the transcripts' tool outputs and errors");
  withFilters(command).action(async (flags: ExportFlags) => {
    if (!flags.from && (flags.messagesPath !== undefined || !flags.redact))
      command.error('error: --messages-path and --no-redact need --from');
    const count = await (flags.from ? printAll(casesInFiles(flags.from, flags)) : printLog(flags));
    if (count > 0)
      say(`Wrote ${counted(count, 'case')}. The file holds users' words, and erasure cannot reach it.`);
  });
}

function leaveOut(why: string): void {
  say(why);
  process.exitCode = 1;
}

function printLog(flags: ExportFlags): Promise<number> {
  return withLog(async (log) => {
    const turns = turnsInLog(log, await selectInLog(log, flags), leaveOut);
    async function* cases() {
      for await (const turn of turns) yield await caseOf(turn);
    }
    return printAll(cases());
  });
}

/** With `--json` they are one list, which replay reads too. */
async function printAll(cases: AsyncIterable<WrittenCase>): Promise<number> {
  let count = 0;
  if (format.isJson) await print('[');
  for await (const written of cases) {
    const line = JSON.stringify(written);
    if (Buffer.byteLength(line) > MAX_RECORD_BYTES) {
      leaveOut(`The case of turn ${written.turn_id} is over ${MAX_RECORD_MIB} MiB, so it is left out.`);
      continue;
    }
    await print(format.isJson && count > 0 ? `,${line}` : line);
    count++;
  }
  if (format.isJson) await print(']');
  return count;
}

/** Each is what `import` and then `cases export` would give, but for its time, which a transcript does not have. */
async function* casesInFiles(files: string[], flags: ExportFlags): AsyncGenerator<WrittenCase> {
  const transcripts = new TranscriptFiles(files, { ...flags, user: ADMIN_USER });
  const chosen = new ChosenCases<WrittenCase>(filterOf(flags));
  try {
    for await (const { id, drafts, userId } of transcripts.conversations()) {
      for (const turn of recordedTurns(asStored(drafts, id, { userId })))
        chosen.offer({ ...(await caseOf(turn)), time: undefined });
    }
    transcripts.sayRest();
    if (chosen.count === 0) say('No completed turn matches.');
    for (const { given } of chosen) yield given;
  } finally {
    chosen.close();
  }
}
