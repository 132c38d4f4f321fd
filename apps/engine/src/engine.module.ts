import type { ModuleMetadata } from '@nestjs/common';
import type { EventLog } from '@threadlog/event-log';
import { commandSubject } from '@threadlog/events';
import type { Logger } from '@threadlog/service';
import { commandsController } from './commands.controller';
import type { Agents } from './config/agents';
import { MissionScheduler } from './missions/scheduler';
import { assembleRuntime } from './runtime/assemble';
import { Peers } from './runtime/peers';
import { Watchdog } from './runtime/watchdog';

export function engineModule(
  agents: Agents,
  log: EventLog,
  logger: Logger,
  namespace: string,
): ModuleMetadata {
  const peers = new Peers(log);
  const { journals, supervisor, access, commands, missions, broadcasts } = assembleRuntime(agents, {
    log,
    logger,
    peers,
  });
  log.signals.onAskForText((owner, conversationId) => broadcasts.soFar(owner, conversationId));
  const byClass = [agents, peers, journals, supervisor, access, commands, missions].map((part) => ({
    provide: part.constructor,
    useValue: part,
  }));
  return {
    controllers: [commandsController(commandSubject(namespace))],
    providers: [...byClass, Watchdog, MissionScheduler],
  };
}
