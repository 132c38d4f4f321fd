import type { Delta } from '@threadlog/events';
import type { Bus, EngineReply, EngineRequest, Silence, Topic, Unsubscribe } from '../bus';
import { sleep, within } from '../clock';
import { throughJson } from './link';
import type { Cargo, LinkEnd } from './link';
import type { Listener, Subjects } from './subjects';

/** How long a roll call waits for others after the first answer. */
const STRAGGLERS_MS = 150;

interface TextWanted {
  personKey: string;
  conversationId?: string;
}

/** One client's view of a MemoryServer's messages. */
export class MemoryBus implements Bus {
  constructor(
    private readonly subjects: Subjects,
    private readonly connection: LinkEnd,
  ) {}

  async rollCall(waitMs: number): Promise<string[]> {
    const { clock } = this.connection;
    const ids: string[] = [];
    const first = new Promise<void>((resolve) =>
      this.publish('roll-call', null, (id: string) => {
        ids.push(id);
        resolve();
      }),
    );
    await within(clock, waitMs, first);
    if (ids.length > 0) await sleep(clock, STRAGGLERS_MS);
    return [...ids];
  }

  command(request: EngineRequest, timeoutMs: number, engineId = 'any'): Promise<EngineReply | Silence> {
    return this.ask(`commands ${engineId}`, request, timeoutMs, 'command');
  }

  takeCommands(engineId: string, handle: (request: EngineRequest) => Promise<EngineReply>): Unsubscribe {
    const answer: Listener['hear'] = (request: EngineRequest, reply) => void handle(request).then(reply);
    const subscriptions = [
      this.listen(`commands ${engineId}`, answer),
      this.listen('commands any', answer),
      this.listen('roll-call', (_question, reply) => reply(engineId)),
    ];
    return () => subscriptions.forEach((unsubscribe) => unsubscribe());
  }

  async nudge(engineId: string, conversationId: string, timeoutMs: number): Promise<boolean> {
    return (await this.ask<true>(`nudges ${engineId}`, conversationId, timeoutMs)) === true;
  }

  onNudge(engineId: string, handle: (conversationId: string) => void): Unsubscribe {
    return this.listen(`nudges ${engineId}`, (conversationId: string, reply) => {
      reply(true);
      handle(conversationId);
    });
  }

  publishDelta(personKey: string, delta: Delta): void {
    this.publish(`deltas ${personKey}`, delta);
  }

  onDeltas(personKey: string, handle: (delta: Delta) => void): Unsubscribe {
    return this.listen(`deltas ${personKey}`, (delta: Delta) => handle(delta));
  }

  askerForText(personKey: string, handle: (delta: Delta) => void, signal: AbortSignal) {
    return (conversationId?: string): void =>
      this.publish('text', { personKey, conversationId } satisfies TextWanted, (delta: Delta) => {
        if (!signal.aborted) handle(delta);
      });
  }

  onAskForText(soFar: (personKey: string, conversationId?: string) => Delta[]): Unsubscribe {
    return this.listen('text', ({ personKey, conversationId }: TextWanted, reply) => {
      for (const delta of soFar(personKey, conversationId)) reply(delta);
    });
  }

  announce(topic: Topic, text: string): void {
    this.publish(`gateways ${topic}`, text);
  }

  onAnnouncement(topic: Topic, handle: (text: string) => void): Unsubscribe {
    return this.listen(`gateways ${topic}`, (text: string) => handle(text));
  }

  private listen(subject: string, hear: Listener['hear']): Unsubscribe {
    return this.subjects.add(subject, { link: this.connection.link, hear });
  }

  /** To every listener. */
  private publish<Answer>(
    subject: string,
    message: unknown,
    onAnswer: (answer: Answer) => void = () => {},
  ): void {
    this.connection.link.toServer(() => {
      for (const listener of this.subjects.everyListener(subject)) this.pass(listener, message, onAnswer);
    });
  }

  /** To one listener. */
  private async ask<Answer>(subject: string, message: unknown, timeoutMs: number, cargo?: Cargo) {
    const { link, clock } = this.connection;
    const answer = new Promise<Answer | Silence>((resolve) =>
      link.toServer(() => {
        const listener = this.subjects.anyListener(subject);
        if (listener) this.pass<Answer>(listener, message, resolve, cargo);
        else link.toClient(() => resolve('absent'));
      }),
    );
    return (await within(clock, timeoutMs, answer)) ?? 'late';
  }

  private pass<Answer>(
    listener: Listener,
    message: unknown,
    onAnswer: (answer: Answer) => void,
    cargo?: Cargo,
  ): void {
    const reply = (answer: unknown) =>
      listener.link.toServer(() =>
        this.connection.link.toClient(() => onAnswer(throughJson(answer) as Answer)),
      );
    listener.link.toClient(() => listener.hear(throughJson(message) as never, reply), cargo);
  }
}
