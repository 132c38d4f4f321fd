import { loadAgents, startEngine } from '@threadlog-apps/engine';
import type { ServiceContext } from '@threadlog/host';

export const start = async (context: ServiceContext) => startEngine(context, await loadAgents(context.env));
