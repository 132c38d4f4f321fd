// A steer is queued like any message, and leaves the queue only to join its turn. So whatever ends that turn, it is not lost.
import { isDeepStrictEqual } from 'node:util';
import { sumBy } from 'es-toolkit/math';
import { LIMITS } from '@threadlog/events';
import type { Draft, SendMessage } from '@threadlog/events';
import { isThreadPaused } from './pause';
import type { Rules } from './rules';
import type { Conversation, Run, Steer, Thread } from './state';

/** A turn keeps its rights and its form of answer, so a message that would have others cannot join it. */
export function steerableThread({ thread }: Conversation, message: SendMessage): Thread | undefined {
  const { isSteer, caller, tools, outputSchema } = message;
  if (!isSteer || !thread || thread.external || thread.isWithPerson) return undefined;
  if (thread.stopRequestedBy !== undefined) return undefined;
  const isUnlike = (own: unknown, ofThread: unknown) =>
    own !== undefined && !isDeepStrictEqual(own, ofThread);
  const differs =
    isUnlike(caller.endUser, thread.endUser) ||
    isUnlike(tools, thread.grantedTools) ||
    isUnlike(outputSchema, thread.message?.output_schema);
  return differs ? undefined : thread;
}

/** `agent` is the one whose `access` and `onMessage` the message has passed. */
export function turnToSteer(conversation: Conversation, message: SendMessage, agent: string, rules: Rules) {
  const thread = steerableThread(conversation, message);
  return thread?.runs[0].agent === agent && !isThreadPaused(thread, rules) ? thread.turnId : undefined;
}

/** The event for the oldest steer that waits, while the turn has room for it. */
export function joining({ queue }: Conversation, thread: Thread): Draft<'MessageJoined'> | undefined {
  const steer = queue.find(({ steers }) => steers === thread.turnId);
  const { steers, steps } = thread.runs[0];
  if (!steer || steers.length >= LIMITS.steers) return undefined;
  if (sumBy([...steers, steer], ({ content }) => Buffer.byteLength(content)) > LIMITS.messageBytes)
    return undefined;
  const { turnId: message_id, content, sent_by, files } = steer;
  const data = { message_id, content, sent_by, files, iteration: steps.length + 1 };
  return { type: 'MessageJoined', turnid: thread.turnId, data };
}

export const withSteerJoined = (run: Run, steer: Steer): Run => ({ ...run, steers: [...run.steers, steer] });
