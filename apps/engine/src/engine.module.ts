import type { ModuleMetadata } from '@nestjs/common';
import { commandSubject } from '@threadlog/events';
import { commandsController } from './commands.controller';
import { Agents } from './config/agents';
import { missionsProvider } from './missions/provider';
import { MissionScheduler } from './missions/scheduler';
import { ActionPerformer } from './runtime/action-performer';
import { AgentAccess } from './runtime/agent-access';
import { CommandHandler } from './runtime/command-handler';
import { Journals } from './runtime/journals';
import { LimitWaiter } from './runtime/limit-waiter';
import { Peers } from './runtime/peers';
import { Slots } from './runtime/slots';
import { StepPerformer } from './runtime/step-performer';
import { Supervisor } from './runtime/supervisor';
import { UserBudgets } from './runtime/user-budgets';
import { Watchdog } from './runtime/watchdog';

export const engineModule = (agents: Agents, namespace: string): ModuleMetadata => ({
  controllers: [commandsController(commandSubject(namespace))],
  providers: [
    { provide: Agents, useValue: agents },
    Journals,
    LimitWaiter,
    Peers,
    Slots,
    AgentAccess,
    UserBudgets,
    StepPerformer,
    ActionPerformer,
    Supervisor,
    Watchdog,
    CommandHandler,
    missionsProvider,
    MissionScheduler,
  ],
});
