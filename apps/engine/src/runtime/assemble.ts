import type { ConversationLog } from '@threadlog/event-log';
import { Missions } from '@threadlog/missions';
import type { Warner } from '@threadlog/service';
import type { Agents } from '../config/agents';
import { goalSender } from '../missions/send-goal';
import { ActionPerformer } from './action-performer';
import { AgentAccess } from './agent-access';
import { Broadcasts } from './broadcast';
import { CommandHandler } from './command-handler';
import type { RunnerParts } from './conversation-runner';
import { Journals } from './journals';
import { LimitWaiter } from './limit-waiter';
import { Slots } from './slots';
import { StepPerformer } from './step-performer';
import { Supervisor } from './supervisor';
import { UserBudgets } from './user-budgets';
import type { Budgets } from './user-budgets';

export interface Surroundings {
  log: ConversationLog;
  logger: Warner;
  peers: RunnerParts['peers'];
}

/** What a replay does differently. */
export interface StandIns {
  budgets?: Budgets;
  actions?: (real: ActionPerformer) => RunnerParts['actions'];
}

export interface Runtime {
  journals: Journals;
  supervisor: Supervisor;
  access: AgentAccess;
  commands: CommandHandler;
  missions: Missions;
  broadcasts: Broadcasts;
}

/** The parts that run threads. The service, `testAgent` and a replay all use these, each over its own log. */
export function assembleRuntime(
  agents: Agents,
  { log, logger, peers }: Surroundings,
  standIns: StandIns = {},
): Runtime {
  const limits = new LimitWaiter(logger);
  const journals = new Journals(log, limits);
  const missions = new Missions(
    log,
    'engine',
    goalSender((command) => commands.handle(command)),
  );
  const actions = new ActionPerformer(agents, log, journals, missions, limits, logger);
  const budgets = standIns.budgets ?? new UserBudgets(agents, log, limits);
  const broadcasts = new Broadcasts(log);
  const supervisor = new Supervisor(journals, {
    rules: agents.rules,
    redactError: agents.redactError,
    slots: new Slots(agents),
    steps: new StepPerformer(agents, log, budgets, broadcasts, logger),
    actions: standIns.actions?.(actions) ?? actions,
    peers,
    logger,
  });
  const access = new AgentAccess(agents, logger);
  const commands: CommandHandler = new CommandHandler(agents, access, log, journals, supervisor, logger);
  return { journals, supervisor, access, commands, missions, broadcasts };
}
