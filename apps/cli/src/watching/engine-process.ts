import { fork } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import type { Environment } from '@threadlog/service/environment';
import type { Report, StartOrder } from './messages';

const PATIENCE_MS = 60_000;

/** An engine in a process of its own. Node cannot unload a module, so each version of the config gets a new one. */
export class EngineProcess {
  readonly exited: Promise<void>;
  private readonly child: ChildProcess;
  private failure = 'The engine exited while it loaded the config.';

  constructor(env: Environment, onFile: (file: string) => void) {
    // Its stdout goes to stderr, since `up --json` prints one document there.
    // It has a process group of its own, so that Ctrl-C reaches only `up`, which stops the services in order.
    const child = fork(join(__dirname, 'engine-main.js'), {
      env,
      stdio: ['ignore', 2, 2, 'ipc'],
      detached: true,
    });
    this.child = child;
    const kill = () => child.kill('SIGKILL');
    process.once('exit', kill);
    child.on('error', (error) => (this.failure = error.message));
    child.on('message', (report: Report) => {
      if (report.type === 'file') onFile(report.file);
      if (report.type === 'failed') this.failure = report.error;
    });
    this.exited = new Promise<void>((resolve) => child.once('exit', () => resolve())).finally(() =>
      process.off('exit', kill),
    );
  }

  /** It rejects with the cause if the config is broken. */
  loaded(): Promise<{ isDemo: boolean }> {
    return this.next('loaded');
  }

  async start(settings: Environment): Promise<void> {
    this.child.send({ settings } satisfies StartOrder);
    await this.next('started');
  }

  /** It lets running tools finish, and hands its threads on. */
  stop(): Promise<void> {
    if (this.child.connected) this.child.disconnect();
    return this.exited;
  }

  private next<Type extends Report['type']>(type: Type): Promise<Extract<Report, { type: Type }>> {
    const giveUp = setTimeout(() => {
      this.failure = `The engine had not ${type} after ${PATIENCE_MS / 1000} s. Look for a loop or a wait in the config.`;
      this.child.kill('SIGKILL');
    }, PATIENCE_MS);
    return new Promise<Extract<Report, { type: Type }>>((resolve, reject) => {
      this.child.on('message', (report: Report) => {
        if (report.type === type) resolve(report as Extract<Report, { type: Type }>);
      });
      // The channel closes after its last message, which has the cause.
      if (!this.child.connected) reject(new Error(this.failure));
      this.child.once('disconnect', () => reject(new Error(this.failure)));
    }).finally(() => clearTimeout(giveUp));
  }
}
