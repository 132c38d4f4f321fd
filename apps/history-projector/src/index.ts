import type { Provider } from '@nestjs/common';
import type { EventLog } from '@threadlog/event-log';
import { checkDatabaseIfUp, HistoryProjection } from '@threadlog/history';
import { createApplication, openLog, serve } from '@threadlog/host';
import type { RunningService, ServiceContext } from '@threadlog/host';
import { Projector } from '@threadlog/projection';
import type { Projection } from '@threadlog/projection';
import { databaseUrl, logSettings } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import { Eraser, notingErasures } from './eraser';
import { HistoryProjectorModule } from './history-projector.module';
import { loadProjection } from './load-projection';
import { UserProjection } from './user-projection';

export async function startProjector(context: ServiceContext): Promise<RunningService> {
  const url = databaseUrl(context.env);
  await checkDatabaseIfUp(url);
  return start(context, (log) => notingErasures(new HistoryProjection(log, url, context.logger), log), [
    Eraser,
  ]);
}

export async function startUserProjector(context: ServiceContext, file: string): Promise<RunningService> {
  const projection = await loadUserProjection(file, context.logger);
  return start(context, () => projection, []);
}

export async function loadUserProjection(file: string, logger: Logger): Promise<Projection> {
  return new UserProjection(await loadProjection(file), file, logger);
}

async function start(
  context: ServiceContext,
  projectionOf: (log: EventLog) => Projection,
  providers: Provider[],
): Promise<RunningService> {
  const url = databaseUrl(context.env);
  const log = await openLog(logSettings(context.env), context);
  const projector = new Projector(projectionOf(log), log, url, context.logger);
  const app = await createApplication(HistoryProjectorModule.register(projector, providers), context, log);
  return serve(app, context);
}
