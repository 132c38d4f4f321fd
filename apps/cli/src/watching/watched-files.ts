import { statSync, unwatchFile, watchFile } from 'node:fs';
import { basename, resolve } from 'node:path';
import { watch } from 'chokidar';
import type { FSWatcher } from 'chokidar';

const SOURCE_FILE = /\.([cm]?[jt]s|[jt]sx|json)$/;
const SKIPPED_FOLDERS = ['node_modules', '.git', '.venv'];
const POLL_MS = 150;

/** Says when a file of the config has changed. */
export class WatchedFiles {
  private readonly files = new Set<string>();
  private readonly folders: FSWatcher;
  private nearby?: FSWatcher;

  constructor(
    private readonly dataDir: string,
    private readonly onChange: () => void,
    private readonly warn: (message: string) => void,
  ) {
    this.folders = this.listenTo(watch([], { ignoreInitial: true, ignored: (path) => this.isSkipped(path) }));
  }

  /** A file that changed after `readAt` may have been read before that, and before it was watched. */
  add(path: string, readAt = Infinity): void {
    if (this.files.has(path)) return;
    this.files.add(path);
    // A path is polled, since a watch ends when its file is deleted, as by a switch of branches.
    watchFile(path, { interval: POLL_MS }, (now, before) => {
      if (now.isDirectory()) this.folders.add(path);
      // It is also called once for a file that does not exist.
      if (now.nlink > 0 || before.nlink > 0) this.onChange();
    });
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) this.folders.add(path);
    if (stats && stats.mtimeMs > readAt) this.onChange();
  }

  /** A broken config may lack an import, or fail before it reaches one. So any source file near it may mend it. */
  async watchAllIn(folder: string): Promise<void> {
    if (this.nearby) return;
    const nearby = watch(folder, {
      ignoreInitial: true,
      ignored: (path, stats) => this.isSkipped(path) || (stats?.isFile() === true && !SOURCE_FILE.test(path)),
    });
    this.nearby = this.listenTo(nearby);
    await new Promise<void>((ready) => nearby.once('ready', ready));
  }

  async watchOnlyKnown(): Promise<void> {
    await this.nearby?.close();
    this.nearby = undefined;
  }

  async close(): Promise<void> {
    for (const path of this.files) unwatchFile(path);
    await Promise.all([this.folders.close(), this.watchOnlyKnown()]);
  }

  /** The servers' data changes all the time. */
  private isSkipped(path: string): boolean {
    return resolve(path) === this.dataDir || SKIPPED_FOLDERS.includes(basename(path));
  }

  private listenTo(watcher: FSWatcher): FSWatcher {
    for (const change of ['add', 'change', 'unlink'] as const) watcher.on(change, () => this.onChange());
    return watcher.on('error', (error) => this.warn(`Cannot watch a file: ${String(error)}`));
  }
}
