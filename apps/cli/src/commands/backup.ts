import type { Command } from 'commander';
import { backUp, readBackup, restore } from '@threadlog/log-nats';
import type { BackupProgress } from '@threadlog/log-nats';
import { logSettings } from '@threadlog/service';
import { operatorEnvironment, withLog } from '../connections';
import { printResult } from '../output';
import { withProgress } from '../progress';
import { counted } from '../render';

export function addCommands(program: Command): void {
  program
    .command('backup')
    .description("save the events, large bodies, state and subscribers' positions, while they are in use")
    .argument('<dir>', 'a new or empty folder')
    .action(async (dir: string) => {
      const saved = await withLog((log) => inKibibytes((report) => backUp(log, dir, report)));
      await printResult(
        { directory: dir, ...saved },
        ({ events, bytes }) => `Saved ${events} events to ${dir} (${bytes} bytes).`,
      );
    });

  program
    .command('restore')
    .argument('<dir>', 'a folder that `threadlog backup` wrote')
    .action(async (dir: string) => {
      const backup = await readBackup(dir, logSettings(operatorEnvironment()).namespace);
      await printResult(
        await withLog((log) => inKibibytes((report) => restore(log, backup, report))),
        ({ events, held, created_at }) =>
          `Restored ${events} events, saved at ${created_at}. ${held > 0 ? heldNotice(held) : ''}` +
          'An empty database fills by itself; for any other, run `threadlog rebuild`.',
      );
    });
}

const heldNotice = (held: number) =>
  `The open threads of ${counted(held, 'conversation')} are held: run \`threadlog held\` first. `;

function inKibibytes<T>(work: (report: BackupProgress) => Promise<T>): Promise<T> {
  const toKib = (bytes: number) => Math.ceil(bytes / 1024);
  return withProgress('KiB', (report) => work((bytes, total) => report(toKib(bytes), toKib(total))));
}
