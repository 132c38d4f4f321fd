import { sortBy } from 'es-toolkit/array';
import { once } from 'es-toolkit/function';
import type {
  CommandMessage,
  CommandReply,
  Delta,
  CheckOperator,
  ListAgents,
  OfferedAgents,
  OperatorCheck,
  ProgressReport,
} from '@threadlog/events';
import { sleep, within } from './clock';
import type { Clock } from './clock';
import { addToBurst } from './delta-burst';
import { userToken } from './ids';
import type { Hear, Silence, Unsubscribe, Wire } from './wire';

export type EngineRequest = CommandMessage | ListAgents | CheckOperator;
export type EngineReply = (CommandReply | OfferedAgents | OperatorCheck) & Referral;

export interface Referral {
  /** Engines with what the one that answers lacks: the agent of a command, or for a list any agent. */
  elsewhere?: string[];
}

export interface AgentProfile {
  name: string;
  /** With its handoffs and durable tools, whose calls must not go to an engine that lacks them either. */
  members: readonly string[];
}

export interface EngineProfile {
  engineId: string;
  /** An engine of 0.3 says nothing of them. */
  agents?: readonly AgentProfile[];
}

export interface EngineLoad {
  engine_id: string;
  release?: string;
  concurrency: number;
  /** Threads that hold a slot. */
  running: number;
  /** Conversations that wait for one. Several engines may count the same, and the first with room runs it. */
  waiting: number;
  longest_wait_ms: number;
}

/** The last token of a subject on which every gateway listens. */
export type Topic =
  | 'token-revoked'
  | 'message-sent'
  | 'conversation-started'
  | 'mission-fired'
  | 'turn-recorded'
  | 'note-added'
  | 'notice';

type Question = 'roll-call' | 'load';

/** What only an engine can give a client that joins late. */
type Unstored = 'text' | 'progress';
type SoFar<Item> = (personKey: string, conversationId?: string) => Item[];

/** How long a roll call waits for others after the first answer. */
const STRAGGLERS_MS = 150;

/** The text of a roll call that asks for more than ids. */
const WITH_AGENTS = 'agents';

const profileIn = (answer: string): EngineProfile =>
  answer.startsWith('{') ? (JSON.parse(answer) as EngineProfile) : { engineId: answer };

/** Messages between services. Nothing is lost for good when one does not arrive. */
export class Bus {
  /** By conversation, until the end of this tick. */
  private readonly unsent = new Map<string, { personKey: string; deltas: Delta[] }>();

  constructor(
    private readonly wire: Wire,
    private readonly namespace: string,
    private readonly clock: Clock,
  ) {}

  /** The ids of the engines that answer. It waits up to `waitMs` for the first, and a moment for any other. */
  rollCall(waitMs: number): Promise<string[]> {
    return this.askAll('roll-call', waitMs);
  }

  /** As a roll call, with each engine's agents. */
  async profiles(waitMs: number): Promise<EngineProfile[]> {
    return (await this.askAll('roll-call', waitMs, WITH_AGENTS)).map(profileIn);
  }

  /** As `profiles`, for a caller that takes each as it comes, for as long as it likes. */
  askForProfiles(hear: (profile: EngineProfile) => void): Unsubscribe {
    return this.putToAll('roll-call', WITH_AGENTS, (answer) => {
      if (answer !== '') hear(profileIn(answer));
    });
  }

  /** Tells every engine of this one, unasked. */
  introduce(profile: EngineProfile): void {
    this.wire.publish(this.subject('engines.all.introduction'), JSON.stringify(profile));
  }

  onIntroduction(hear: (profile: EngineProfile) => void): Unsubscribe {
    return this.listen('engines.all.introduction', (text) => hear(profileIn(text)));
  }

  /** As a roll call, with what each engine has to do. */
  async loads(waitMs: number): Promise<EngineLoad[]> {
    const answers = await this.askAll('load', waitMs);
    return sortBy(
      answers.map((text) => JSON.parse(text) as EngineLoad),
      ['engine_id'],
    );
  }

  onAskForLoad(load: () => EngineLoad): Unsubscribe {
    return this.listen('engines.all.load', (_question, replyTo) =>
      this.reply(replyTo, JSON.stringify(load())),
    );
  }

  /** Sends a request once: to the engine with this id, or without an id to any one engine. */
  async command(request: EngineRequest, timeoutMs: number, engineId = 'all'): Promise<EngineReply | Silence> {
    await this.wire.endOfTick();
    const subject = this.subject(`engines.${engineId}.commands`);
    const answer = await this.wire.request(subject, JSON.stringify(request), timeoutMs);
    return typeof answer === 'string' ? answer : (JSON.parse(answer.text) as EngineReply);
  }

  /** Makes an engine take requests and answer roll calls. */
  takeCommands(
    engineId: string,
    handle: (request: EngineRequest) => Promise<EngineReply>,
    agents?: EngineProfile['agents'],
  ): Unsubscribe {
    const profile = JSON.stringify({ engineId, agents });
    const answer: Hear = (text, replyTo) =>
      void handle(JSON.parse(text) as EngineRequest).then(async (reply) => {
        await this.wire.endOfTick();
        this.reply(replyTo, JSON.stringify(reply));
      });
    const subscriptions = [
      this.listen(`engines.${engineId}.commands`, answer),
      this.listen('engines.all.commands', answer, 'engines'),
      this.listen('engines.all.roll-call', (question, replyTo) =>
        this.reply(replyTo, question === WITH_AGENTS ? profile : engineId),
      ),
    ];
    return () => subscriptions.forEach((unsubscribe) => unsubscribe());
  }

  /** Asks an engine to look at a conversation. True if it answered, so it is alive. */
  async nudge(engineId: string, conversationId: string, timeoutMs: number): Promise<boolean> {
    const answer = await this.wire.request(this.subject(`engines.${engineId}`), conversationId, timeoutMs);
    return typeof answer !== 'string';
  }

  onNudge(engineId: string, handle: (conversationId: string) => void): Unsubscribe {
    return this.listen(`engines.${engineId}`, (conversationId, replyTo) => {
      this.reply(replyTo, '');
      handle(conversationId);
    });
  }

  /** Tells an engine of a conversation whose agent it has, and the sender lacks. True if it answered. */
  async offer(engineId: string, conversationId: string, timeoutMs: number): Promise<boolean> {
    const subject = this.subject(`engines.${engineId}.offers`);
    return typeof (await this.wire.request(subject, conversationId, timeoutMs)) !== 'string';
  }

  onOffer(engineId: string, handle: (conversationId: string) => void): Unsubscribe {
    return this.listen(`engines.${engineId}.offers`, (conversationId, replyTo) => {
      this.reply(replyTo, '');
      handle(conversationId);
    });
  }

  publishDelta(personKey: string, delta: Delta): void {
    if (this.unsent.size === 0) void this.wire.endOfTick().then(() => this.sendDeltas());
    const burst = this.unsent.get(delta.conversation_id);
    if (burst) addToBurst(burst.deltas, delta);
    else this.unsent.set(delta.conversation_id, { personKey, deltas: [delta] });
  }

  onDeltas(personKey: string, handle: (delta: Delta) => void): Unsubscribe {
    return this.listen(`deltas.${userToken(personKey)}.*`, (text) => handle(JSON.parse(text) as Delta));
  }

  /**
   * Gives the function that asks every engine for the text so far of a person's steps, in one conversation or in all.
   * The answers go to `handle`, in order with those engines' other deltas, until the signal aborts.
   */
  askerForText(personKey: string, handle: (delta: Delta) => void, signal: AbortSignal) {
    return this.askerFor('text', personKey, handle, signal);
  }

  onAskForText(soFar: SoFar<Delta>): Unsubscribe {
    return this.onAskFor('text', (personKey, conversationId) => {
      // So that the answer keeps its place among the live deltas.
      this.sendDeltas();
      return soFar(personKey, conversationId);
    });
  }

  publishProgress(personKey: string, report: ProgressReport): void {
    const subject = this.subject(`progress.${userToken(personKey)}.${report.conversation_id}`);
    this.wire.publish(subject, JSON.stringify(report));
  }

  onProgress(personKey: string, handle: (report: ProgressReport) => void): Unsubscribe {
    return this.listen(`progress.${userToken(personKey)}.*`, (text) =>
      handle(JSON.parse(text) as ProgressReport),
    );
  }

  /** As `askerForText`, for the latest report of each call. An engine may answer for a call that has ended elsewhere. */
  askerForProgress(personKey: string, handle: (report: ProgressReport) => void, signal: AbortSignal) {
    return this.askerFor('progress', personKey, handle, signal);
  }

  onAskForProgress(latest: SoFar<ProgressReport>): Unsubscribe {
    return this.onAskFor('progress', latest);
  }

  announce(topic: Topic, text: string): void {
    this.wire.publish(this.subject(`gateways.${topic}`), text);
  }

  onAnnouncement(topic: Topic, handle: (text: string) => void): Unsubscribe {
    return this.listen(`gateways.${topic}`, (text) => handle(text));
  }

  private askerFor<Item>(
    what: Unstored,
    personKey: string,
    handle: (item: Item) => void,
    signal: AbortSignal,
  ) {
    const openInbox = once(() => {
      const inbox = this.wire.newInbox();
      const stopListening = this.wire.listen(inbox, (text) => {
        if (text !== '') handle(JSON.parse(text) as Item);
      });
      signal.addEventListener('abort', stopListening, { once: true });
      return inbox;
    });
    return (conversationId?: string): void => {
      const wanted = JSON.stringify({ personKey, conversationId });
      if (!signal.aborted) this.wire.publish(this.subject(`engines.all.${what}`), wanted, openInbox());
    };
  }

  private onAskFor<Item>(what: Unstored, soFar: SoFar<Item>): Unsubscribe {
    return this.listen(`engines.all.${what}`, (text, replyTo) => {
      const wanted = JSON.parse(text) as { personKey: string; conversationId?: string };
      for (const item of soFar(wanted.personKey, wanted.conversationId))
        this.reply(replyTo, JSON.stringify(item));
    });
  }

  private putToAll(question: Question, text: string, hear: Hear): Unsubscribe {
    const inbox = this.wire.newInbox();
    const stopListening = this.wire.listen(inbox, hear);
    this.wire.publish(this.subject(`engines.all.${question}`), text, inbox);
    return stopListening;
  }

  private async askAll(question: Question, waitMs: number, text = ''): Promise<string[]> {
    const answers: string[] = [];
    let onAnswer = () => {};
    const stopListening = this.putToAll(question, text, (answer) => {
      if (answer !== '') answers.push(answer);
      onAnswer();
    });
    await within(this.clock, waitMs, new Promise<void>((resolve) => (onAnswer = resolve)));
    if (answers.length > 0) await sleep(this.clock, STRAGGLERS_MS);
    stopListening();
    return answers;
  }

  private sendDeltas(): void {
    for (const [conversationId, { personKey, deltas }] of this.unsent) {
      const subject = this.subject(`deltas.${userToken(personKey)}.${conversationId}`);
      for (const delta of deltas) this.wire.publish(subject, JSON.stringify(delta));
    }
    this.unsent.clear();
  }

  private listen(name: string, hear: Hear, queue?: string): Unsubscribe {
    return this.wire.listen(this.subject(name), hear, queue);
  }

  private reply(replyTo: string | undefined, text: string): void {
    if (replyTo) this.wire.publish(replyTo, text);
  }

  private subject(name: string): string {
    return `${this.namespace}.${name}`;
  }
}
