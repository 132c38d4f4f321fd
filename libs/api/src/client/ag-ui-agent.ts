interface RunInput {
  messages: unknown[];
}

/** What is used of `HttpAgent`. The caller brings the class, since CopilotKit pins its own version of it. */
interface HttpAgentLike {
  url: string;
  threadId: string;
  headers: Record<string, string>;
  fetch: (url: string, init: RequestInit) => Promise<Response>;
  abortController: AbortController;
  subscribe(subscriber: { onRunStartedEvent(): void }): { unsubscribe(): void };
  run(input: RunInput): unknown;
  runAgent(...given: unknown[]): Promise<unknown>;
  abortRun(): void;
}

const STOP_PATIENCE_MS = 10_000;

/** An `HttpAgent` of `@ag-ui/client` whose `abortRun` stops the turn, and whose `connectAgent` reads the thread back. */
export function agUiAgent<Config, Agent>(
  HttpAgent: new (config: Config) => Agent,
  config: NoInfer<Config>,
): Agent {
  class ThreadlogAgent extends (HttpAgent as unknown as new (config: Config) => HttpAgentLike) {
    /** Settles once the gateway has the run's message. A stop that came before it would find nothing. */
    private accepted?: Promise<void>;
    /** A run that came before the stop would be the one that is stopped. */
    private stopped?: Promise<void>;

    override async runAgent(...given: unknown[]): Promise<unknown> {
      if (this.stopped) await this.stopped;
      let accept = () => {};
      this.accepted = new Promise((resolve) => (accept = resolve));
      const subscription = this.subscribe({ onRunStartedEvent: () => accept() });
      try {
        return await super.runAgent(...given);
      } finally {
        subscription.unsubscribe();
        accept();
      }
    }

    override abortRun(): void {
      this.stopped ??= this.stopTurn()
        .catch((error: unknown) => console.error('The turn could not be stopped.', error))
        .then(() => {
          super.abortRun();
          this.stopped = undefined;
        });
    }

    connect(input: RunInput): unknown {
      if (this.abortController.signal.aborted) this.abortController = new AbortController();
      return this.run({ ...input, messages: [] });
    }

    private async stopTurn(): Promise<void> {
      const body = JSON.stringify({ threadId: this.threadId });
      await this.accepted;
      const response = await this.fetch(this.url.replace(/\/?(\?|$)/, '/stop$1'), {
        method: 'POST',
        headers: { ...this.headers, 'Content-Type': 'application/json' },
        body,
        signal: AbortSignal.timeout(STOP_PATIENCE_MS),
      });
      const answer = await response.text();
      if (!response.ok) throw new Error(`${response.status} ${answer}`);
    }
  }
  return new ThreadlogAgent(config) as Agent;
}
