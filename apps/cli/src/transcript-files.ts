import { statSync } from 'node:fs';
import { sumBy } from 'es-toolkit/math';
import { fromTranscript, withRedactedResults } from '@threadlog/history/transfer';
import type { Incoming, RefusedRecord } from '@threadlog/history/transfer';
import { messageOf } from '@threadlog/log';
import { KEEP_ALL } from '@threadlog/redaction';
import type { Redact } from '@threadlog/redaction';
import { readSettings, redactionOf, RedactionSettings } from '@threadlog/service';
import { readTranscriptFiles } from '@threadlog/transcripts';
import { Complaints } from './complaints';
import { say } from './output';
import type { Report } from './progress';

export interface TranscriptFlags {
  user: string;
  messagesPath?: string;
  redact: boolean;
}

/** Reads transcripts for a command, and says what is wrong with them. */
export class TranscriptFiles {
  private readonly problems = new Complaints('problem', say);
  private readonly warnings = new Complaints('warning', say);
  private readonly redact: Redact;

  constructor(
    private readonly files: string[],
    private readonly flags: TranscriptFlags,
  ) {
    this.redact = flags.redact ? redactionOf(readSettings(RedactionSettings, process.env)) : KEEP_ALL;
  }

  async *conversations(report?: Report): AsyncGenerator<Incoming> {
    const { user, messagesPath } = this.flags;
    const kilobytes = (bytes: number) => Math.ceil(bytes / 1000);
    const total = sumBy(this.files, sizeOf);
    const records = readTranscriptFiles(this.files, {
      messagesPath,
      // A pipe has no size.
      onBytes: (bytes) => report?.(kilobytes(bytes), kilobytes(Math.max(total, bytes))),
      onUnreadable: (file, error) => this.refuse({ place: file, problem: messageOf(error) }),
    });
    for await (const record of records) {
      const place = `${record.file}:${record.line}`;
      if ('problem' in record) this.refuse({ place, problem: record.problem });
      else {
        for (const warning of record.warnings ?? []) this.warnings.add(place, warning);
        yield withRedactedResults(fromTranscript(record, user, place), this.redact);
      }
    }
  }

  readonly refuse = ({ place, problem }: RefusedRecord): void => {
    this.problems.add(place, problem);
    process.exitCode = 1;
  };

  /** Call it at the end, for what was only counted. */
  sayRest(): void {
    this.warnings.sayRest();
    this.problems.sayRest();
  }
}

function sizeOf(file: string): number {
  try {
    return statSync(file).size;
  } catch {
    // Reading it will say why.
    return 0;
  }
}
