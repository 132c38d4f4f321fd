import { hashOfToken, newCallbackToken } from '@threadlog/events';
import type { Ports } from './ports';
import { KEEP_ALL } from '@threadlog/redaction';
import { admit, argumentsToRun, awaitsAttempt } from '../core/actions';
import { termsOf } from '../core/approved-call';
import { threadContext } from '../core/identity';
import type { Action, Thread } from '../core/state';
import { afterOnCall } from './call-hooks';
import { screen } from './screen';
import type { Journal } from './journal';
import { StartedCall } from './started-call';
import type { CallParts } from './started-call';
import type { Task } from './task';

/** Takes one call to its gate, its wait or its result. The tool runs only after its ActionStarted is in the log. */
export class ActionPerformer {
  constructor(
    private readonly ports: Ports,
    private readonly parts: CallParts,
  ) {}

  async perform(journal: Journal, thread: Thread, action: Action, task: Task): Promise<void> {
    const { agents, clock, engineId, ids } = this.ports;
    const { rules } = agents;
    const place = { state: journal.state, thread, action };
    const asked = await screen(agents, place, action, argumentsToRun(action), termsOf(action)?.arguments);
    const { screening, tool, input } = await afterOnCall(this.ports, place, asked);
    const redact = tool?.isVerbatim
      ? KEEP_ALL
      : await agents.redactFor(action.agent, threadContext(place.state, thread));
    if ('error' in screening) screening.error = redact(screening.error);
    const wait = tool?.wait;
    const callbackToken =
      wait?.kind === 'callback'
        ? newCallbackToken(journal.conversationId, (bytes) => ids.secret(bytes))
        : undefined;
    if (wait && 'arguments' in screening)
      screening.outside = { wait: wait.kind, callback_sha256: callbackToken && hashOfToken(callbackToken) };
    const admitted = await journal.commit((state) =>
      admit(state, action, screening, { engineId, now: clock.now(), rules }),
    );
    if (admitted?.type !== 'ActionStarted' || !tool?.execute) return;
    const { start } = journal.state.thread?.actions.get(action.call.call_id) ?? {};
    const started = { ...action, start, attempts: admitted.data.attempt };
    if (task.controller.signal.aborted || !awaitsAttempt(journal.state, started, engineId)) return;

    const call = { journal, thread, started, task, tool, redact, arguments: admitted.data.arguments };
    await new StartedCall(this.ports, this.parts, call).run(tool.execute, input, callbackToken);
  }
}
