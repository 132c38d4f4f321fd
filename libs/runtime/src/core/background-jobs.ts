// Jobs whose call has ended, and whose result arrives as a message.
import { pick } from 'es-toolkit/object';
import { deriveId, firstBytes, LIMITS, resultDigest } from '@threadlog/events';
import type { Draft, EventData, Refusal, ThreadlogEvent } from '@threadlog/events';
import { agentOfQueued } from './assignment';
import { noteOfTruncation } from './messages';
import type { StorableResult } from './outside-calls';
import { fullQueue } from './sending';
import type { Action, Conversation, JobOrigin, OutsideCall } from './state';

type Job = NonNullable<EventData<'MessageReceived'>['job']>;
type BackgroundCall = OutsideCall & { origin: JobOrigin };

/** So that a job's turn has no more rights than the one that started it. */
const CARRIED_OVER = ['tools', 'roles', 'context', 'page', 'mission_chain'] as const;

export const JOB_HAS_STARTED =
  'The job has started, and runs in the background. Its result will arrive in a later message. Do not start it again for that.';

/** A job is open from its call's start, since it may report before that has ended. */
export function evolveJobs(conversation: Conversation, { type, data }: ThreadlogEvent): Conversation {
  const { openJobs, jobsInARow, outsideCalls } = conversation;
  switch (type) {
    case 'ActionStarted':
      if (!data.background || outsideCalls.has(data.call_id)) return conversation;
      return { ...conversation, openJobs: openJobs.set(data.call_id, Infinity) };
    case 'ActionExecuted':
      if (data.job_expires_at === undefined || !openJobs.has(data.call_id)) return conversation;
      return { ...conversation, openJobs: openJobs.set(data.call_id, Date.parse(data.job_expires_at)) };
    case 'ActionFailed':
      return { ...conversation, openJobs: openJobs.delete(data.call_id) };
    case 'ConversationHidden':
      return { ...conversation, openJobs: openJobs.clear() };
    case 'MessageReceived':
      if (!data.job) return jobsInARow === 0 ? conversation : { ...conversation, jobsInARow: 0 };
      return { ...conversation, openJobs: openJobs.delete(data.job.call_id), jobsInARow: jobsInARow + 1 };
    default:
      return conversation;
  }
}

export function originOf(
  { thread }: Conversation,
  { data, version }: ThreadlogEvent<'ActionStarted'>,
): JobOrigin {
  const rights = thread?.message && pick(thread.message, CARRIED_OVER);
  return { ...rights, agent: thread?.runs[0].agent ?? data.agent, version, arguments: data.arguments };
}

/** A job's turn may start another job, with nobody there to end that. */
export function whyNoMoreJobs(
  { openJobs, jobsInARow }: Conversation,
  { attempts }: Action,
): string | undefined {
  if (attempts > 0 || openJobs.size + jobsInARow < LIMITS.backgroundJobs) return undefined;
  return `${LIMITS.backgroundJobs} background jobs are under way, or have reported since the user last wrote`;
}

export function isJobAwaited(
  { openJobs, thread }: Conversation,
  call: OutsideCall,
  now: number,
): call is BackgroundCall {
  const expiresAt = openJobs.get(call.fields.call_id);
  const isBeingStopped = expiresAt === Infinity && thread?.stopRequestedBy !== undefined;
  return call.origin !== undefined && expiresAt !== undefined && now < expiresAt && !isBeingStopped;
}

export const firstJobExpiry = ({ openJobs }: Conversation) => openJobs.min() ?? Infinity;

export function jobReport(
  conversation: Conversation,
  call: BackgroundCall,
  result: StorableResult,
): Draft | Refusal {
  const [ending, text] =
    'error' in result
      ? [{ outcome: 'failed' }, firstBytes(result.error, LIMITS.errorBytes)]
      : [
          { outcome: 'succeeded', output_ref: result.output_ref },
          result.output + noteOfTruncation(result.output_ref),
        ];
  const job = { ...ending, result_digest: resultDigest(result), on_result: result.on_result };
  const what = `has ${ending.outcome}. What follows is from the job, and not from the user.`;
  const draft = report(conversation, call, job, what, text);
  return fullQueue(conversation, draft.data) ?? draft;
}

export function overdueJob(conversation: Conversation, now: number): Draft | undefined {
  const callId = conversation.openJobs.findKey((expiresAt) => expiresAt <= now);
  const call = callId === undefined ? undefined : conversation.outsideCalls.get(callId);
  if (!call?.origin) return undefined;
  const ending = 'did not report within waitMs. It may or may not have taken effect.';
  return report(conversation, { ...call, origin: call.origin }, { outcome: 'timeout' }, ending);
}

/** The mark is in the text too, since a v1 row has no other place for it. */
function report(
  conversation: Conversation,
  { fields: { call_id, action_name }, turnId, origin }: BackgroundCall,
  ending: Omit<Job, 'call_id' | 'action_name' | 'turn_id'>,
  what: string,
  text?: string,
): Draft<'MessageReceived'> {
  const mark = `[The background job of "${action_name}" (call ${call_id}) ${what}]`;
  const data = {
    ...pick(origin, CARRIED_OVER),
    content: text === undefined ? mark : `${mark}\n${text}`,
    agent: agentOfQueued(conversation, origin),
    job: { call_id, action_name, turn_id: turnId, ...ending },
  };
  return { type: 'MessageReceived', turnid: deriveId(conversation.id, 'job', call_id), data };
}
