import type { Envelope } from '@threadlog/events';
import { evolve } from './core/evolve';
import { newConversation } from './core/state';

/** Whether a conversation with these events still waits for a background job, which no open turn shows. */
export const awaitsJob = (conversationId: string, events: readonly Envelope[]): boolean =>
  events.reduce(evolve, newConversation(conversationId)).openJobs.size > 0;
