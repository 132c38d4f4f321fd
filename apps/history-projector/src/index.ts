import { systemClock, within } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { checkConnectionIfUp, checkDatabaseIfUp } from '@threadlog/history';
import { openLog, stoppable, withHealthRoutes } from '@threadlog/service/host';
import type { RunningService, Service, ServiceContext } from '@threadlog/service/host';
import { Projector } from '@threadlog/projection';
import type { Projection } from '@threadlog/projection';
import type { Logger } from '@threadlog/service';
import { LiveHistory, sweepErasures, sweepForks } from './eraser';
import { loadProjection } from './load-projection';
import { applyRetention } from './retention';
import { ProjectionSettings, ProjectorSettings } from './settings';
import { UserProjection } from './user-projection';

const CHORES_PATIENCE_MS = 5000;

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
  return start(
    context,
    (log) => new LiveHistory(log, url, logger),
    (log, stopping) => [
      sweepErasures(log, logger, stopping),
      sweepForks(log, logger, stopping),
      ...(retention ? [applyRetention(retention, { log, databaseUrl: url, logger }, stopping)] : []),
    ],
  );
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

function start(
  context: ServiceContext<ProjectionSettings>,
  projectionOf: (log: NatsLog) => Projection,
  startChores: (log: NatsLog, stopping: AbortSignal) => Promise<void>[] = () => [],
): Promise<RunningService> {
  const { settings, logger, metrics, readiness } = context;
  return stoppable(async (teardown) => {
    let chores: Promise<void>[] = [];
    // After the log has closed, which is what ends an erasure that is under way.
    teardown.add(() => within(systemClock, CHORES_PATIENCE_MS, Promise.all(chores)));
    const log = await openLog(context, teardown);
    const projector = new Projector(projectionOf(log), log, settings.DATABASE_URL, logger, metrics);
    readiness.require('projector', () => projector.assertWorking());
    return withHealthRoutes(context, log, teardown, () => {
      const stopping = new AbortController();
      chores = startChores(log, stopping.signal);
      projector.start();
      teardown.add(() => {
        stopping.abort();
        return projector.stop();
      });
    });
  });
}
