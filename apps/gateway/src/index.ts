import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { checkDatabaseIfUp } from '@threadlog/history';
import { listen, openLog, startApplication, stoppable } from '@threadlog/service/host';
import type { RunningService, Service, ServiceContext } from '@threadlog/service/host';
import { jwtSettings, warningAbout } from './auth/jwt-settings';
import { gatewayModule } from './gateway.module';
import { acceptJsonOnly, BODY_LIMIT_BYTES } from './http/body';
import { BodyAdmission } from './http/body-admission';
import { protectBrowsers } from './http/browsers';
import { serveConsole } from './http/console';
import { InProcessConnections } from './http/in-process';
import type { Connect } from './http/in-process';
import { serveApiReference } from './http/openapi';
import { GatewaySettings } from './settings';

export type { Connect, SignIn } from './http/in-process';

export const gatewayService = {
  name: 'gateway',
  Settings: GatewaySettings,
  start,
} satisfies Service<GatewaySettings>;

/** A call's id may have 256 characters, each of them percent-encoded. */
const LONGEST_PATH_PARAMETER = 1024;
/** For a request to arrive whole. Without it, a body that stalls would keep its room for good. */
const ARRIVAL_MS = 300_000;

async function start(
  context: ServiceContext<GatewaySettings>,
): Promise<RunningService & { connect: Connect }> {
  const { settings } = context;
  const jwt = jwtSettings(settings);
  const warning = jwt && warningAbout(jwt);
  if (warning) context.logger.warn(warning);
  await checkDatabaseIfUp(settings.DATABASE_URL);
  const adapter = new FastifyAdapter({
    bodyLimit: BODY_LIMIT_BYTES,
    requestTimeout: ARRIVAL_MS,
    routerOptions: { maxParamLength: LONGEST_PATH_PARAMETER },
  });
  acceptJsonOnly(adapter.getInstance());
  const inProcess = new InProcessConnections(adapter.getInstance(), settings.tenancy);
  const configure = async (app: NestFastifyApplication) => {
    protectBrowsers(app, settings.corsOrigins);
    app.get(BodyAdmission).install(adapter.getInstance());
    await app.register(serveConsole);
    serveApiReference(app);
  };
  return stoppable(async (teardown) => {
    const log = await openLog(context, teardown);
    const parts = { ...gatewayModule(settings), adapter, configure };
    const app = await startApplication(parts, context, log, teardown);
    return { url: await listen(app, context), connect: inProcess.connect };
  });
}
