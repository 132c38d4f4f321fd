import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { configFileIn, DEFAULT_FILES } from '@threadlog-apps/engine/load-agents';
import { messageOf } from '@threadlog/log';
import type { Environment } from '@threadlog/service/environment';
import { dataDir } from '../local-run';
import { say } from '../output';
import { EngineProcess } from './engine-process';
import { WatchedFiles } from './watched-files';

/** An editor may write a file in several steps, or save several files at once. */
const SETTLE_MS = 100;

/** Replaces the engine whenever the config changes. The old one goes only once the new one runs. */
export class ReloadingEngine {
  isDemo = false;
  private readonly files: WatchedFiles;
  private readonly processes = new Set<EngineProcess>();
  private current?: EngineProcess;
  /** Set while it serves. */
  private settings?: Environment;
  private isStale = false;
  private isReloading = false;

  private constructor(private readonly env: Environment) {
    this.files = new WatchedFiles(dataDir(env), () => this.noteChange(), say);
  }

  /** It rejects if the config is broken, since there is no earlier one to keep. */
  static async load(env: Environment, otherPaths: string[]): Promise<ReloadingEngine> {
    const engine = new ReloadingEngine(env);
    for (const path of [...DEFAULT_FILES, configFileIn(env) ?? [], ...otherPaths].flat())
      engine.files.add(resolve(path));
    engine.current = engine.spawn();
    engine.isDemo = (await engine.current.loaded()).isDemo;
    return engine;
  }

  async start(settings: Environment) {
    await this.current?.start(settings);
    this.settings = settings;
    if (this.isStale) this.noteChange();
    return { stop: () => this.stop() };
  }

  async stop(): Promise<void> {
    this.settings = undefined;
    await Promise.all([this.files.close(), ...[...this.processes].map((engine) => engine.stop())]);
  }

  private spawn(): EngineProcess {
    const readAt = Date.now();
    const engine = new EngineProcess(this.env, (file) => this.files.add(file, readAt));
    this.processes.add(engine);
    void engine.exited.then(() => {
      this.processes.delete(engine);
      if (engine === this.current && this.settings)
        say('The engine has exited. Save the config to start it again.');
    });
    return engine;
  }

  private noteChange(): void {
    this.isStale = true;
    if (!this.isReloading) void this.reloadWhileStale();
  }

  private async reloadWhileStale(): Promise<void> {
    this.isReloading = true;
    while (this.isStale && this.settings) {
      await sleep(SETTLE_MS);
      this.isStale = false;
      if (this.settings) await this.reload(this.settings);
    }
    this.isReloading = false;
  }

  private async reload(settings: Environment): Promise<void> {
    const next = this.spawn();
    try {
      const { isDemo } = await next.loaded();
      if (isDemo && !this.isDemo) throw new Error('The config module is gone.');
      await next.start(settings);
      this.isDemo = isDemo;
    } catch (error) {
      await next.stop();
      if (!this.settings) return;
      await this.files.watchAllIn(resolve(dirname(configFileIn(this.env) ?? '.')));
      return say(`${messageOf(error)}\nThe config from before stays in use.`);
    }
    const previous = this.current;
    this.current = next;
    await Promise.all([previous?.stop(), this.files.watchOnlyKnown()]);
    say('Reloaded the config.');
  }
}
