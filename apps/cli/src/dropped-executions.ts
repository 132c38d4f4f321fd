import { open } from 'node:fs/promises';
import type { FileHandle } from 'node:fs/promises';
import { resolve } from 'node:path';
import { executionsToDrop } from '@threadlog/history';
import type { KnownExecution } from '@threadlog/history';
import type { ReplayJob } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import { brief, counted } from './render';

/** A row that the log does not have may be the only record that a tool ran, so a rebuild keeps it in a file. */
export class DroppedExecutions {
  private readonly executions: KnownExecution[] = [];
  private readonly file: string;

  constructor(file = `threadlog-dropped-${new Date().toISOString().replaceAll(':', '-')}.jsonl`) {
    this.file = resolve(file);
  }

  /** Undefined if none was dropped. */
  get report() {
    return this.executions.length > 0 ? { file: this.file, executions: this.executions } : undefined;
  }

  readonly keep: ReplayJob['beforeChanges'] = async (sql, tables, scope) => {
    let output: FileHandle | undefined;
    try {
      for await (const batch of executionsToDrop(sql, tables, scope)) {
        output ??= await this.createFile();
        const lines: string[] = [];
        for (const { row, ...named } of batch) {
          lines.push(`${row}\n`);
          this.executions.push(named);
        }
        await output.appendFile(lines.join(''));
      }
      await output?.sync();
    } finally {
      await output?.close();
    }
  };

  private createFile(): Promise<FileHandle> {
    return open(this.file, 'ax', 0o600).catch((error: unknown) => {
      throw new Error(
        `Cannot keep the executions that the log lacks (${messageOf(error)}). Nothing was changed. ` +
          'Name a new file with --dropped.',
      );
    });
  }
}

export function renderDropped({ file, executions }: NonNullable<DroppedExecutions['report']>): string[] {
  return [
    ...executions.map(
      ({ conversation_id, call_id, tool_name, outcome, ended_at }) =>
        `dropped ${brief(tool_name)} ${brief(call_id)} of ${conversation_id}: ${outcome} at ${ended_at}`,
    ),
    `Kept ${counted(executions.length, 'execution')} that the log lacks in ${file}.`,
  ];
}
