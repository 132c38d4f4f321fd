import { Option } from 'commander';
import type { Command } from 'commander';
import { TRANSCRIPT_FORMATS, writeTranscript } from '@threadlog/transcripts';
import type { TranscriptFormat } from '@threadlog/transcripts';
import { eventsToTranscript, readWhole } from '@threadlog/history/export';
import { uuid } from '../arguments';
import { withLog } from '../connections';
import { format as output, print } from '../output';

export function addCommands(program: Command): void {
  const formats = new Option('--format <format>', 'a transcript on one line, or events as JSON lines');
  program
    .command('export')
    .argument('<id>', 'the conversation', uuid)
    .addOption(formats.choices([...TRANSCRIPT_FORMATS, 'events']).default('openai'))
    .action(async (id: string, { format }: { format: TranscriptFormat | 'events' }) => {
      const events = await withLog((log) => readWhole(log, id));
      if (format !== 'events') await print(writeTranscript(eventsToTranscript(events), format));
      else if (output.isJson) await print(JSON.stringify(events));
      else for (const event of events) await print(JSON.stringify(event));
    });
}
