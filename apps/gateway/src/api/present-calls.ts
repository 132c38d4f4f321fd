// What the protocols say of a call beside its start and its end.
import type { Shape } from '@threadlog/api';
import { describeFiles } from '@threadlog/history';
import type { ChangeOf, FollowedCall } from '@threadlog/turn';
import { eventTime } from './present';

const named = ({ name, id }: FollowedCall) => ({ name, call_id: id });

export const reportingCall = ({ call, value }: ChangeOf<'call_progress'>) => ({ ...named(call), value });

export const sleepingCall = ({ call, until }: ChangeOf<'call_sleeping'>) => ({
  ...named(call),
  sleeps_until: eventTime(until),
});

export function attachedFile(conversationId: string, { call, file }: ChangeOf<'file_attached'>) {
  const [described] = describeFiles(conversationId, [file]) as [Shape<'File'>];
  return { ...named(call), file: described };
}

/** For useChat and AG-UI, whose names are in camel case. */
export const namedForPage = ({ id, name }: FollowedCall) => ({ toolCallId: id, toolName: name });

export const sleepForPage = ({ call, until }: ChangeOf<'call_sleeping'>) => ({
  ...namedForPage(call),
  until: eventTime(until),
});

export const jobForPage = ({ job }: ChangeOf<'job_reported'>) => ({
  toolCallId: job.call_id,
  toolName: job.action_name,
  outcome: job.outcome,
});
