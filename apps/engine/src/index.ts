import { Transport } from '@nestjs/microservices';
import type { NatsOptions } from '@nestjs/microservices';
import { connectionOptions, rideOutOutage } from '@threadlog/event-log';
import { createApplication, logSettings, openLog, serve } from '@threadlog/service';
import type { RunningService, ServiceContext } from '@threadlog/service';
import type { Agents } from './config/agents';
import { EngineModule } from './engine.module';

export { loadAgents } from './config/load';

export async function startEngine(context: ServiceContext, agents: Agents): Promise<RunningService> {
  const settings = logSettings(context.env);
  if (agents.isDemo) context.logger.info('No config module was found, so the offline demo agent runs.');
  const log = await openLog(settings, context);
  const offered = { names: [...agents.rules.agents.keys()], default: agents.rules.defaultAgent };
  // Only engines have the config, and the gateway lists its agents.
  await rideOutOutage('list the agents', () => log.state.put('agents', offered));
  agents.mcpServers.start((message) => context.logger.warn(agents.redactError(message)));
  const app = await createApplication(EngineModule.register(agents, settings.namespace), context, log);
  const commands = app.connectMicroservice<NatsOptions>({
    transport: Transport.NATS,
    // Without a queue group, every engine would get every command.
    options: { ...connectionOptions(settings.natsUrl, settings.access), queue: 'engines' },
  });
  await app.startAllMicroservices();
  return {
    url: await serve(app, context),
    async stop() {
      await commands.close();
      await app.close();
      await agents.mcpServers.close();
      await log.close();
    },
  };
}
