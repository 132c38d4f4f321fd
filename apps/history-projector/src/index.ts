import { checkDatabaseIfUp } from '@threadlog/history';
import { createApplication, databaseUrl, logSettings, openLog, serve } from '@threadlog/service';
import type { RunningService, ServiceContext } from '@threadlog/service';
import { HistoryProjectorModule } from './history-projector.module';

export async function startProjector(context: ServiceContext): Promise<RunningService> {
  const settings = logSettings(context.env);
  const url = databaseUrl(context.env);
  await checkDatabaseIfUp(url);
  const log = await openLog(settings, context);
  const app = await createApplication(HistoryProjectorModule.register(url), context, log);
  return {
    url: await serve(app, context),
    async stop() {
      await app.close();
      await log.close();
    },
  };
}
