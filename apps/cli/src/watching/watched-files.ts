import { statSync } from 'node:fs';
import { relative } from 'node:path';
import { watch } from 'chokidar';
import type { FSWatcher } from 'chokidar';

const SOURCE_FILE = /\.([cm]?[jt]s|[jt]sx|json)$/;
const SKIPPED_FOLDER = /(^|[\\/])(node_modules|\.[^.\\/][^\\/]*)([\\/]|$)/;

/** Says when a file of the config has changed. */
export class WatchedFiles {
  private readonly files = new Set<string>();
  private readonly known: FSWatcher;
  private nearby?: FSWatcher;

  constructor(
    private readonly onChange: () => void,
    private readonly warn: (message: string) => void,
  ) {
    this.known = this.listenTo(watch([], { ignoreInitial: true }));
  }

  /** A file that changed after `readAt` may have been read before that, and before it was watched. */
  add(path: string, readAt = Infinity): void {
    if (this.files.has(path)) return;
    this.files.add(path);
    this.known.add(path);
    const changedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (changedAt > readAt) this.onChange();
  }

  /** A broken config may lack an import, or fail before it reaches one. So any source file near it may mend it. */
  async watchAllIn(folder: string): Promise<void> {
    if (this.nearby) return;
    const nearby = watch(folder, {
      ignoreInitial: true,
      ignored: (path, stats) =>
        SKIPPED_FOLDER.test(relative(folder, path)) || (stats?.isFile() === true && !SOURCE_FILE.test(path)),
    });
    this.nearby = this.listenTo(nearby);
    await new Promise<void>((resolve) => nearby.once('ready', resolve));
  }

  async watchOnlyKnown(): Promise<void> {
    await this.nearby?.close();
    this.nearby = undefined;
  }

  async close(): Promise<void> {
    await Promise.all([this.known.close(), this.watchOnlyKnown()]);
  }

  private listenTo(watcher: FSWatcher): FSWatcher {
    for (const change of ['add', 'change', 'unlink'] as const) watcher.on(change, () => this.onChange());
    return watcher.on('error', (error) => this.warn(`Cannot watch a file: ${String(error)}`));
  }
}
