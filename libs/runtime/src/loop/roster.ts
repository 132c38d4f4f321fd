import { inOrderFor, keepRunning, sleep } from '@threadlog/log';
import type { AgentProfile, EngineProfile, Unsubscribe } from '@threadlog/log';
import { needOf } from '../core/plan';
import type { Need } from '../core/plan';
import { mayOnlySeemPaused, meetsMore, requirementsOf } from '../core/required-agents';
import type { Meets, Requirement } from '../core/required-agents';
import type { Conversation } from '../core/state';
import type { Ports } from './ports';

const ROLL_CALL_MS = 1000;
/** An engine that misses so many roll calls is not restarting, but gone. */
const PATIENCE_CALLS = 20;
/** An agent is taken for gone only by a roll call that began no longer ago than this. */
const FRESH_MS = 3000;
const OFFER_WAIT_MS = 250;

interface Other {
  /** Absent for an engine that says nothing of its agents. */
  meets?: Meets;
  /** The count of roll calls when it was last heard. */
  heardAt: number;
}

function meetsOf(agents: readonly AgentProfile[]): Meets {
  const teams = new Map(agents.map(({ name, members }) => [name, members]));
  return ({ agent, call }) => teams.has(agent) && (call === undefined || !!teams.get(agent)?.includes(call));
}

const requirementsIn = (agents: readonly AgentProfile[]): Requirement[] =>
  agents.flatMap(({ name: agent, members }) => [{ agent }, ...members.map((call) => ({ agent, call }))]);

/**
 * Knows which engines have agents that this one lacks, and what is therefore left to them. It calls the roll after
 * a start or a lost connection, and for as long as there are such engines. Otherwise it sends nothing.
 */
export class Roster {
  readonly ownAgents: AgentProfile[];
  private readonly meets: Meets;
  private readonly others = new Map<string, Other>();
  private phase: 'alone' | 'running' | 'leaving' = 'alone';
  /** Only those that this engine heard itself answer, since silence proves nothing while it is cut off or frozen. */
  private calls = 0;
  /** Until so many calls, an engine that has never been heard may be about to start, or to connect again. */
  private settlesAt = PATIENCE_CALLS;
  /** The log's count of doubts when `settlesAt` was set. Each may be a lost connection. */
  private doubts = 0;
  private lastCallBegan = -Infinity;
  private rollCall?: Promise<void>;
  private readonly closing = new AbortController();

  constructor(private readonly ports: Ports) {
    const { agents } = ports;
    this.ownAgents = [...agents.rules.agents.keys()].map((name) => {
      const tools = [...agents.get(name).ownTools.values()];
      const members = tools.filter(({ execute, handoff, durable }) => !execute || handoff || durable);
      return { name, members: members.map((tool) => tool.name) };
    });
    this.meets = meetsOf(this.ownAgents);
  }

  /** An engine that is never started is alone with its log, and leaves nothing to others. */
  start(): Unsubscribe {
    const { bus, logger, clock } = this.ports;
    this.phase = 'running';
    const stopListening = bus.onIntroduction((profile) => this.note(profile));
    void keepRunning(logger, this.closing.signal, () => this.keepCalling(), clock);
    return () => {
      stopListening();
      this.closing.abort();
    };
  }

  /** A stopping engine answers no roll call. It makes itself heard, so that the wait for its successor begins at its end. */
  leave(): void {
    if (this.phase === 'running') this.phase = 'leaving';
  }

  /** False once it is known that no engine has an agent which this one lacks. */
  get mayDiffer(): boolean {
    return this.phase !== 'alone' && (this.isUnsettled || this.others.size > 0);
  }

  private get isUnsettled(): boolean {
    return this.calls < this.settlesAt || this.doubts !== this.ports.log.losses.doubts;
  }

  get otherIds(): string[] {
    return [...this.others.keys()];
  }

  /** The engines that meet more of these than this one, or else those that may. Some may have gone a moment ago. */
  betterFor(requirements: readonly Requirement[]): string[] {
    const others = [...this.others];
    const known = others.filter(([, { meets }]) => meets && meetsMore(requirements, meets, this.meets));
    const possible = this.lacksAgent(requirements) ? others.filter(([, { meets }]) => !meets) : [];
    return (known.length > 0 ? known : possible).map(([engineId]) => engineId);
  }

  /** As `leaves`, after a roll call if only that can tell. */
  async leavesAfterAsking(requirements: readonly Requirement[]): Promise<boolean> {
    if (this.leaves(requirements) && !this.awaitsOthers(requirements)) await this.callRoll();
    return this.leaves(requirements);
  }

  /** Whether this engine must not start or resume the conversation's thread. */
  leavesConversation(state: Conversation): boolean {
    return this.leaves(this.requirementsOf(state));
  }

  /** As `needOf`, for an engine that may lack the thread's agents. */
  needOf(state: Conversation): Need {
    const { agents, clock } = this.ports;
    const need = needOf(state, agents.rules, clock.now());
    const isInDoubt =
      need.kind === 'time' && mayOnlySeemPaused(state, agents.rules) && this.leavesConversation(state);
    return isInDoubt ? { kind: 'engine' } : need;
  }

  /** Says whether the conversation is left to others, and if so tells one. Its wake-up would get there too, by chance. */
  async passOn(state: Conversation): Promise<boolean> {
    const requirements = this.requirementsOf(state);
    if (!(await this.leavesAfterAsking(requirements))) return false;
    this.offer(state.id, this.betterFor(requirements)).catch(() => {});
    return true;
  }

  private async offer(conversationId: string, engineIds: string[]): Promise<void> {
    for (const engineId of inOrderFor(conversationId, engineIds))
      if (await this.ports.bus.offer(engineId, conversationId, OFFER_WAIT_MS)) return;
  }

  private requirementsOf(state: Conversation): Requirement[] {
    return state.thread?.owner === this.ports.engineId ? [] : requirementsOf(state);
  }

  /** Work whose agent is gone is left to nobody: this engine takes it, and ends it. */
  private leaves(requirements: readonly Requirement[]): boolean {
    if (this.phase === 'alone' || requirements.length === 0) return false;
    const isStale = this.ports.clock.elapsed() - this.lastCallBegan > FRESH_MS;
    return this.awaitsOthers(requirements) || (isStale && this.lacksAgent(requirements));
  }

  private awaitsOthers(requirements: readonly Requirement[]): boolean {
    return (this.isUnsettled && this.lacksAgent(requirements)) || this.betterFor(requirements).length > 0;
  }

  private lacksAgent(requirements: readonly Requirement[]): boolean {
    return requirements.some(({ agent }) => !this.meets({ agent }));
  }

  private note({ engineId, agents }: EngineProfile): void {
    if (agents && requirementsIn(agents).every(this.meets)) return;
    this.others.set(engineId, { meets: agents && meetsOf(agents), heardAt: this.calls });
  }

  private async keepCalling(): Promise<void> {
    const { log, clock } = this.ports;
    const { signal } = this.closing;
    while (!signal.aborted) {
      if (this.doubts !== log.losses.doubts) this.settlesAt = this.calls + PATIENCE_CALLS;
      this.doubts = log.losses.doubts;
      if (this.mayDiffer || this.phase === 'leaving') await this.callRoll();
      else await sleep(clock, ROLL_CALL_MS, signal);
    }
  }

  private callRoll(): Promise<void> {
    this.rollCall ??= this.hearAnswers().finally(() => (this.rollCall = undefined));
    return this.rollCall;
  }

  private async hearAnswers(): Promise<void> {
    const { engineId, bus, clock } = this.ports;
    const began = clock.elapsed();
    let isLinkSound = false;
    bus.introduce({ engineId, agents: this.ownAgents });
    const stopListening = bus.askForProfiles((profile) => {
      if (profile.engineId === engineId) isLinkSound = true;
      else this.note(profile);
    });
    await sleep(clock, ROLL_CALL_MS, this.closing.signal).catch(() => {});
    stopListening();
    if (!isLinkSound) return;
    this.calls++;
    this.lastCallBegan = began;
    for (const [id, { heardAt }] of this.others)
      if (this.calls - heardAt > PATIENCE_CALLS) this.others.delete(id);
  }
}
