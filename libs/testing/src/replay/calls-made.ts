import type { Run, Thread } from '@threadlog/runtime';
import type { JudgedCall } from '../judge';
import { recordedCalls } from './match-calls';
import { askerOf } from './read-calls';
import type { ReadCall } from './read-calls';

export type CallMade = Omit<JudgedCall, 'arguments'> & { argumentsText: string };

/** All that the turn's models asked for. A member's calls follow the call to it. */
export function callsIn(thread: Thread | undefined, read: ReadCall): CallMade[] {
  return thread ? callsOfRun(thread, thread.runs[0], read) : [];
}

function callsOfRun(thread: Thread, run: Run, read: ReadCall): CallMade[] {
  return recordedCalls(thread, run, read).flatMap(({ action, asked }) => {
    const { agent, result, memberExecutionId } = action;
    const call: CallMade = {
      agent,
      name: asked.action_name,
      argumentsText: read(askerOf(run, action), asked).arguments_text,
      ...(result && 'output' in result && { result: result.output }),
      // A replay ends a changed turn by stopping it, which is no failure of the calls that were open.
      ...(result && 'error' in result && result.reason !== 'stopped' && { error: result.error }),
    };
    const member = thread.runs.find(({ executionId }) => executionId === memberExecutionId);
    return [call, ...(member ? callsOfRun(thread, member, read) : [])];
  });
}
