import { hasAnyRole, PERSON_LIMITS } from '@threadlog/events';
import type { CommandMessage, CommandReply, PersonLimits } from '@threadlog/events';
import {
  ByteBudget,
  EngineCaller,
  Notes,
  randomIds,
  RequestRates,
  retryThroughOutage,
  systemClock,
  UNTIL_CLOSED,
} from '@threadlog/log';
import type { EngineReply, EngineRequest, Unsubscribe } from '@threadlog/log';
import { needOf } from '../core/plan';
import { Missions } from '../missions';
import { failCallThatThrew } from '../tools/stray-errors';
import { ActionPerformer } from './action-performer';
import { Addressing } from './addressing';
import { AgentAccess } from './agent-access';
import { Broadcasts } from './broadcast';
import { CommandHandler } from './command-handler';
import type { RunnerParts } from './conversation-runner';
import { Journals } from './journals';
import { LimitWaiter } from './limit-waiter';
import { Peers } from './peers';
import { NO_METRICS } from './ports';
import type { Ports } from './ports';
import { ProgressReports } from './progress-reports';
import { Referrals } from './referrals';
import { Roster } from './roster';
import { MissionScheduler } from './scheduler';
import { goalSender } from './send-goal';
import { Slots } from './slots';
import { StepPerformer } from './step-performer';
import { StepWaits } from './step-waits';
import { Supervisor } from './supervisor';
import { turnNotes } from './turn-notes';
import type { TurnNotes } from './turn-notes';
import { UserBudgets } from './user-budgets';
import type { Budgets } from './user-budgets';
import { Watchdog } from './watchdog';

/** What a replay or a user's test does differently. */
export interface StandIns {
  /** With 0, every report of progress is published. */
  betweenReportsMs?: number;
  budgets?: Budgets;
  notes?: TurnNotes;
  actions?: (real: ActionPerformer) => RunnerParts['actions'];
}

export type EngineOptions = Pick<Ports, 'agents' | 'log' | 'bus'> &
  Partial<Pick<Ports, 'clock' | 'ids' | 'metrics' | 'logger'>> & {
    standIns?: StandIns;
    personLimits?: PersonLimits;
  };

/**
 * A whole engine, which shares nothing with any other in its process.
 *
 *     const engine = createEngine({ agents, ...new MemoryServer().connect() });
 *     await engine.start();
 *
 * The caller closes what it gave: the agents and the log.
 */
export function createEngine(options: EngineOptions): Engine {
  const { clock = systemClock, ids = randomIds, metrics = NO_METRICS, logger = console } = options;
  const { agents, log, bus, standIns = {}, personLimits = PERSON_LIMITS } = options;
  const ports = { engineId: ids.uuid(), agents, log, bus, clock, ids, metrics, logger };
  return new Engine(ports, standIns, personLimits);
}

export class Engine {
  readonly journals: Journals;
  private readonly limits: LimitWaiter;
  private readonly broadcasts: Broadcasts;
  private readonly progress: ProgressReports;
  private readonly rates: RequestRates;
  private readonly missions: Missions;
  private readonly peers: Peers;
  private readonly roster: Roster;
  private readonly slots: Slots;
  private readonly supervisor: Supervisor;
  private readonly access: AgentAccess;
  private readonly commands: Referrals;
  private readonly stopping = new AbortController();
  /** The subscriptions that last while it drains, since it still owns threads then. */
  private subscriptions: Unsubscribe[] = [];

  constructor(
    private readonly ports: Ports,
    standIns: StandIns,
    personLimits: PersonLimits,
  ) {
    this.limits = new LimitWaiter(ports);
    this.journals = new Journals(ports, this.limits);
    this.broadcasts = new Broadcasts(ports.bus);
    this.progress = new ProgressReports(ports, standIns.betweenReportsMs);
    const budgets = standIns.budgets ?? new UserBudgets(ports, this.limits);
    this.rates = new RequestRates(ports, personLimits.rate);
    const allowances = {
      limits: personLimits,
      rates: this.rates,
      bytes: new ByteBudget(ports, personLimits),
    };
    const engines = new EngineCaller(ports.bus, ports.clock);
    const sendGoal = goalSender(
      async (command) => engines.passOn(command, await this.handle(command)),
      allowances,
      (person) => budgets.whyExhausted(person),
    );
    this.missions = new Missions({ ...ports, ...allowances }, 'engine', sendGoal);
    this.peers = new Peers(ports);
    this.roster = new Roster(ports);
    const { journals, missions, limits, progress } = this;
    const notes = new Notes(ports, UNTIL_CLOSED);
    const notesOf = standIns.notes ?? turnNotes(notes, ports.engineId);
    const actions = new ActionPerformer(ports, { journals, missions, notes, limits, progress });
    this.slots = new Slots(ports);
    const waits = new StepWaits(ports);
    this.supervisor = new Supervisor(this.journals, {
      ...ports,
      slots: this.slots,
      steps: new StepPerformer(ports, budgets, this.broadcasts, waits, notesOf, this.limits),
      waits,
      actions: standIns.actions?.(actions) ?? actions,
      peers: this.peers,
      roster: this.roster,
    });
    this.access = new AgentAccess(ports);
    const addressing = new Addressing(ports, this.access, this.roster);
    const handler = new CommandHandler(
      ports,
      this.access,
      addressing,
      this.journals,
      this.supervisor,
      budgets,
    );
    this.commands = new Referrals(ports, this.roster, this.journals, handler);
  }

  get id(): string {
    return this.ports.engineId;
  }

  get isStopping(): boolean {
    return this.stopping.signal.aborted;
  }

  /** From now on it takes commands from the bus and work from the log, and fires missions. */
  async start(): Promise<void> {
    const { ports, journals, missions, roster } = this;
    const { signal } = this.stopping;
    const watchdog = new Watchdog(ports, journals, this.supervisor, missions, roster);
    const whileRunning = [
      ports.bus.takeCommands(this.id, (request) => this.answer(request), roster.ownAgents),
      watchdog.takeOffers(),
    ];
    for (const unsubscribe of whileRunning) signal.addEventListener('abort', unsubscribe);
    this.subscriptions = [
      roster.start(),
      ...this.rates.hear(['firing']),
      watchdog.answerNudges(),
      ports.bus.onAskForLoad(() => this.slots.load),
      ports.bus.onAskForText((owner, conversationId) => this.broadcasts.soFar(owner, conversationId)),
      ports.bus.onAskForProgress((owner, conversationId) => this.progress.latestOf(owner, conversationId)),
    ];
    void watchdog.takeWakeUps(signal);
    new MissionScheduler(ports, missions, journals, roster).start(signal);
    // Its answer shows that the server has the subscriptions above, and has told the other engines of this one.
    await retryThroughOutage(() => ports.log.info(), {}, ports.clock);
  }

  /** Lets running tools finish, and hands every thread to the other engines. Returns how many results it had to drop. */
  async stop(drainMs = this.ports.agents.settings.drainMs): Promise<number> {
    this.stopping.abort();
    this.peers.stop();
    this.roster.leave();
    const dropped = await this.supervisor.drain(drainMs);
    for (const unsubscribe of this.subscriptions) unsubscribe();
    return dropped;
  }

  /** As a command over the bus. The engine need not have been started. */
  handle(command: CommandMessage): Promise<CommandReply> {
    return this.commands.handle(command);
  }

  /**
   * For an engine that is alone with its log, and was not started. It resolves when the conversation has no thread,
   * or one that waits for a person, a job or the end of a sleep. It rejects if the loop breaks down.
   */
  runUntilRest(conversationId: string): Promise<void> {
    const { agents, clock } = this.ports;
    return this.journals.use(conversationId, async (journal) => {
      const hasWork = () => needOf(journal.state, agents.rules, clock.now()).kind === 'engine';
      while (hasWork() && !this.isStopping) {
        await this.supervisor.attend(journal);
        const breakdown = await this.supervisor.rested(conversationId);
        if (breakdown) throw breakdown.error;
      }
    });
  }

  /** Call it from a listener to `uncaughtException`. Without that, a call whose callback threw waits for its timeout. */
  reportStrayError(thrown: unknown): void {
    failCallThatThrew(thrown);
  }

  private async answer(request: EngineRequest): Promise<EngineReply> {
    if (request.type === 'CheckOperator')
      return { isOperator: hasAnyRole(request.caller, this.ports.agents.rules.operators ?? []) };
    if (request.type !== 'ListAgents') return this.handle(request);
    return { ...(await this.access.offeredTo(request.caller)), elsewhere: this.roster.otherIds };
  }
}
