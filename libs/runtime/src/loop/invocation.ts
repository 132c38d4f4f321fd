import type { ToolContext } from '@threadlog/sdk';
import { contextOf, messagesWithin } from '../core/context/context';
import { threadCaller, threadContext, traceOfCall } from '../core/identity';
import { runOf } from '../core/state';
import type { DurableEntry } from '../tools/durable-entry';
import type { Invocation } from '../tools/tool';
import type { Attachments } from './call-files';
import type { CallPlace } from './call-hooks';

export interface Means
  extends
    Pick<ToolContext, 'signal' | 'idempotencyKey' | 'callbackToken' | 'files' | 'progress'>,
    Pick<Invocation, 'onPreliminary' | 'missions' | 'notes'> {
  attachments: Attachments;
  durable?: DurableEntry;
}

/** All that a tool is given for one start. */
export function invocationOf({ state, thread, action }: CallPlace, means: Means): Invocation {
  const { call_id: callId } = action.call;
  const { durable, attachments, callbackToken, idempotencyKey, files, progress } = means;
  const needDurable = (what: string) => {
    if (durable) return durable;
    throw new Error(`${what} needs \`durable: true\` on the tool.`);
  };
  const context: ToolContext = {
    signal: durable?.signal ?? means.signal,
    callId,
    executionId: action.executionId,
    idempotencyKey,
    ...(callbackToken && { callbackToken }),
    ...threadContext(state, thread),
    ...traceOfCall(state, thread, callId),
    files,
    progress,
    step: ((name, run, options) => needDurable('ctx.step').step(name, run, options)) as ToolContext['step'],
    sleep: async (duration) => needDurable('ctx.sleep').sleep(duration),
    attach: (file) =>
      durable ? durable.during(attachments.attach(file, durable.currentStep)) : attachments.attach(file),
  };
  return {
    context,
    caller: threadCaller(state, thread),
    agent: action.agent,
    grantedTools: thread.grantedTools,
    missionChain: thread.missionChain,
    missions: means.missions,
    notes: means.notes,
    messages: () => messagesWithin(contextOf(state, thread, runOf(thread, action))),
    onPreliminary: means.onPreliminary,
  };
}
