import { hash } from 'node:crypto';
import { sortBy } from 'es-toolkit/array';
import type { CommandMessage, CommandReply, ListAgents, OfferedAgents } from '@threadlog/events';
import type { Bus, EngineProfile, EngineReply, EngineRequest, Referral } from '../bus';
import type { Clock } from '../clock';
import type { Silence } from '../wire';
import { firstReply, PATIENCE_MS, REPLY_TIMEOUT_MS } from './first-reply';
import { unionOfOffers } from './offers';

const ROLL_CALL_EVERY_MS = 1000;

type Answer = EngineReply | Silence;
type CommandAnswer = (CommandReply & Referral) | Silence;

/** Every process comes to the same order, and an engine that comes or goes moves only its own share. */
export const inOrderFor = (conversationId: string, engineIds: readonly string[]): string[] =>
  sortBy(
    engineIds.map((id) => ({ id, rank: -parseInt(hash('sha1', id + conversationId).slice(0, 8), 16) })),
    ['rank'],
  ).map(({ id }) => id);

/** Whether it comes from an engine that lacks the command's agent, and so has changed nothing. */
const lacksAgent = (answer: CommandAnswer) =>
  typeof answer === 'object' &&
  (answer.elsewhere !== undefined || ('refused' in answer && answer.refused === 'unknown_agent'));

/** An engine that says nothing of its agents refuses a name that it lacks, but would go on with any thread. */
function suits({ agents }: EngineProfile, request: EngineRequest): boolean {
  if (!agents) return !['ResolveGate', 'SupplyResult', 'CallBack'].includes(request.type);
  const named = 'agent' in request ? request.agent : undefined;
  return named === undefined || agents.some(({ name }) => name === named);
}

/**
 * Gets a request answered: by its conversation's usual engine, which has it in memory, or else by any.
 * If that engine lacks the agent, the request goes on to one that has it.
 */
export class EngineCaller {
  /** The engines that answered lately. A wrong entry costs time, and never a command. */
  private engines: EngineProfile[] = [];
  private calledAt = -Infinity;
  private rollCall?: Promise<void>;

  constructor(
    private readonly bus: Bus,
    private readonly clock: Clock,
  ) {}

  ask(request: EngineRequest): Promise<Answer> {
    if (this.clock.elapsed() - this.calledAt > ROLL_CALL_EVERY_MS) void this.callRoll();
    if (request.type === 'ListAgents') return this.listAgents(request);
    if (request.type === 'CheckOperator') return this.askAny(request);
    const [home] = inOrderFor(request.conversationId, this.suitableFor(request));
    let unanswered = 0;
    const send = async (engineId?: string) => {
      unanswered++;
      const answer = await this.send(request, engineId);
      if (answer !== 'late') unanswered--;
      return answer;
    };
    const sendToFirst = async (thisTry: number) => {
      if (home && thisTry === 1) {
        const answer = await send(home);
        if (answer !== 'absent') return answer;
      }
      if (home) this.engines = this.engines.filter(({ engineId }) => engineId !== home);
      return send();
    };
    return firstReply(this.clock, async (thisTry) => {
      const answer = await this.passOn(request, await sendToFirst(thisTry), send, thisTry);
      // An engine that has the agent, and is slow, may yet store the message.
      const isTooSoon = lacksAgent(answer) && request.type === 'SendMessage' && unanswered > 0;
      return isTooSoon ? 'late' : answer;
    });
  }

  /**
   * Gives `answer`, unless its engine lacks the command's agent and another has it. Each is asked once at most:
   * first those that the answer names, and then, for an agent that the command names, those that a roll call finds.
   */
  async passOn(
    command: CommandMessage,
    answer: CommandAnswer,
    send = (engineId: string) => this.send(command, engineId),
    thisTry = 1,
  ): Promise<CommandAnswer> {
    if (typeof answer === 'string' || !lacksAgent(answer)) return answer;
    const asked = new Set<string>();
    let outcome: CommandAnswer = answer;
    const askInTurn = async (engineIds: string[]) => {
      const line = inOrderFor(command.conversationId, engineIds).filter((id) => !asked.has(id));
      // Each try begins with another engine, so that a frozen one cannot hold them all up.
      const first = (thisTry - 1) % line.length;
      for (const engineId of [...line.slice(first), ...line.slice(0, first)]) {
        asked.add(engineId);
        const other = await send(engineId);
        if (other === 'late') outcome = other;
        else if (other !== 'absent' && !lacksAgent(other)) return other;
      }
      return undefined;
    };
    const fromNamed = await askInTurn(answer.elsewhere ?? []);
    if (fromNamed || !('agent' in command)) return fromNamed ?? outcome;
    await this.callRoll();
    return (await askInTurn(this.suitableFor(command))) ?? outcome;
  }

  private send(command: CommandMessage, engineId?: string): Promise<CommandAnswer> {
    return this.bus.command(command, PATIENCE_MS, engineId) as Promise<CommandAnswer>;
  }

  private askAny(request: EngineRequest): Promise<Answer> {
    return firstReply(this.clock, () => this.bus.command(request, PATIENCE_MS));
  }

  /** Where all engines have the same agents, one is asked. */
  private async listAgents(request: ListAgents): Promise<Answer> {
    const first = await this.askAny(request);
    if (typeof first === 'string') return first;
    if (!first.elsewhere) await this.callRoll();
    const unknown = this.engines.filter(({ agents }) => !agents || !first.elsewhere);
    const others = new Set([...(first.elsewhere ?? []), ...unknown.map(({ engineId }) => engineId)]);
    const answers = await Promise.all(
      [...others].map((engineId) => this.bus.command(request, 2 * REPLY_TIMEOUT_MS, engineId)),
    );
    return unionOfOffers([first, ...answers].filter(isOffer));
  }

  private suitableFor(request: EngineRequest): string[] {
    return this.engines.filter((engine) => suits(engine, request)).map(({ engineId }) => engineId);
  }

  private callRoll(): Promise<void> {
    this.calledAt = this.clock.elapsed();
    this.rollCall ??= this.bus
      .profiles(ROLL_CALL_EVERY_MS)
      .catch(() => [])
      .then((engines) => {
        this.engines = engines;
        this.rollCall = undefined;
      });
    return this.rollCall;
  }
}

const isOffer = (answer: Answer): answer is OfferedAgents => typeof answer === 'object' && 'names' in answer;
