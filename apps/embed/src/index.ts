import 'reflect-metadata';
import { launch, loadEngine } from './launch';
import { serveNodeRequest } from './node-request';
import { planOf } from './plan';
import { runTurn } from './run';
import { serveWebRequest } from './serve';
import type { Threadlog, ThreadlogOptions } from './types';

export type { AppLogger, EndUser, FetchOptions, RunOptions, Threadlog, ThreadlogOptions } from './types';

/**
 * Runs the engine, the projector and the gateway in this process. If it rejects, nothing is left running.
 *
 *     const threadlog = await startThreadlog({ config });
 *     const turn = await threadlog.run('Refund order 7', { as: { user: 'ada', tenant: 'acme' } });
 *     await threadlog.close();
 */
export async function startThreadlog(options: ThreadlogOptions = {}): Promise<Threadlog> {
  const plan = planOf(options);
  const engine = plan.services.includes('engine') ? await loadEngine(plan) : undefined;
  const { url, connect = lacksGateway, stop } = await launch(plan, engine);
  return {
    url,
    run: (content, given) => runTurn(connect, content, given),
    fetch: (request, given) => serveWebRequest(connect, request, given),
    handle: (request, response, given) => serveNodeRequest(connect, request, response, given),
    close: stop,
  };
}

function lacksGateway(): never {
  throw new Error('This Threadlog runs no gateway. Add "gateway" to its services.');
}
