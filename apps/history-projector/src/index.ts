import type { NatsLog } from '@threadlog/log-nats';
import { checkConnectionIfUp, checkDatabaseIfUp } from '@threadlog/history';
import { createApplication, openLog, serve } from '@threadlog/service/host';
import type { RunningService, Service, ServiceContext } from '@threadlog/service/host';
import { Projector } from '@threadlog/projection';
import type { Projection } from '@threadlog/projection';
import type { Logger } from '@threadlog/service';
import { LiveHistory, sweepErasures } from './eraser';
import { loadProjection } from './load-projection';
import { applyRetention } from './retention';
import { ProjectionSettings, ProjectorSettings } from './settings';
import { UserProjection } from './user-projection';

export const projectorService: Service<ProjectorSettings> = {
  name: 'projector',
  Settings: ProjectorSettings,
  start: startProjector,
};

/** `file` is a module whose default export is a projection. */
export const userProjectorService = (file: string): Service<ProjectionSettings> => ({
  name: 'project',
  Settings: ProjectionSettings,
  start: (context) => startUserProjector(context, file),
});

async function startProjector(context: ServiceContext<ProjectorSettings>): Promise<RunningService> {
  const { logger, settings } = context;
  const { DATABASE_URL: url, retentionMs: retention } = settings;
  await checkDatabaseIfUp(url);
  return start(context, (log, stopping) => {
    void sweepErasures(log, logger, stopping);
    if (retention) void applyRetention(retention, { log, databaseUrl: url, logger }, stopping);
    return new LiveHistory(log, url, logger);
  });
}

async function startUserProjector(
  context: ServiceContext<ProjectionSettings>,
  file: string,
): Promise<RunningService> {
  const projection = await loadUserProjection(file, context.logger);
  await checkConnectionIfUp(context.settings.DATABASE_URL);
  return start(context, () => projection);
}

export async function loadUserProjection(file: string, logger: Logger): Promise<Projection> {
  return new UserProjection(await loadProjection(file), file, logger);
}

async function start(
  context: ServiceContext<ProjectionSettings>,
  projectionOf: (log: NatsLog, stopping: AbortSignal) => Projection,
): Promise<RunningService> {
  const url = context.settings.DATABASE_URL;
  const log = await openLog(context);
  const stopping = new AbortController();
  const projector = new Projector(projectionOf(log, stopping.signal), log, url, context.logger);
  context.readiness.require('projector', () => projector.assertWorking());
  projector.start();
  const service = await serve(await createApplication({}, context, log), context);
  const stop = () => {
    stopping.abort();
    return projector.stop().then(service.stop);
  };
  return { ...service, stop };
}
