import { Transport } from '@nestjs/microservices';
import type { NatsOptions } from '@nestjs/microservices';
import { connectionOptions, LogFullError, rideOutOutage } from '@threadlog/event-log';
import type { EventLog } from '@threadlog/event-log';
import { createApplication, openLog, serve } from '@threadlog/host';
import type { RunningService, ServiceContext } from '@threadlog/host';
import { logSettings, logText } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import type { Agents } from './config/agents';
import { engineModule } from './engine.module';
import { CommandHandler } from './runtime/command-handler';
import { engineId } from './runtime/identity';
import { LimitWaiter } from './runtime/limit-waiter';
import { failCallsOnStrayErrors } from './tools/stray-errors';

export { configFileIn, DEFAULT_FILES, loadAgents, loadAgentsFrom } from './config/load';
export * from './replay';

export async function startEngine(context: ServiceContext, agents: Agents): Promise<RunningService> {
  const settings = logSettings(context.env);
  if (agents.isDemo) context.logger.info('No config module was found, so the offline demo agent runs.');
  if (agents.rules.autoApprove) context.logger.warn('autoApprove is set, so no call waits for approval.');
  const log = await openLog(settings, context);
  await announceAgents(log, agents, context.logger);
  failCallsOnStrayErrors();
  agents.startMcpServers((message) => context.logger.warn(message));
  const app = await createApplication(
    engineModule(agents, log, context.logger, settings.namespace),
    context,
    log,
  );
  const commands = app.connectMicroservice<NatsOptions>({
    transport: Transport.NATS,
    // Without a queue group, every engine would get every command.
    options: { ...connectionOptions(settings.natsUrl, settings.access), queue: 'engines' },
  });
  await app.startAllMicroservices();
  const { url, stop } = await serve(app, context);
  const handler = app.get(CommandHandler);
  const leaveLine = log.engines.serve(engineId, (command) => handler.handle(command));
  return {
    url,
    stop: async () => {
      leaveLine();
      await commands.close();
      await stop();
      await agents.mcpServers.close();
    },
  };
}

/** Only engines have the config, and the gateway lists its agents. A full log delays this, and not the start. */
async function announceAgents(log: EventLog, { rules }: Agents, logger: Logger): Promise<void> {
  const offered = { names: [...rules.agents.keys()], default: rules.defaultAgent };
  const announce = () => rideOutOutage('list the agents', () => log.state.put('agents', offered));
  await announce().catch((error: unknown) => {
    if (!(error instanceof LogFullError)) throw error;
    new LimitWaiter(logger).retry(announce).catch((later: unknown) => logger.warn(logText(later)));
  });
}
