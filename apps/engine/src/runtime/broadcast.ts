import type { ConversationLog } from '@threadlog/event-log';
import { personKey } from '@threadlog/events';
import { MOST_RETRIES } from '../config/schema';
import { ownerIn } from '../core/identity';
import type { Conversation, Run, Thread } from '../core/state';
import { stepIdOf } from '../core/steps';
import type { Model, ModelRequest } from '../models/model';
import type { Task } from './task';

const ATTEMPTS_PER_CLAIM = MOST_RETRIES + 1;

/** Gives, for each try at a step, the function that publishes its text from offset 0. */
export function broadcaster(
  log: ConversationLog,
  { state, thread, run }: { state: Conversation; thread: Thread; run: Run },
  task: Task,
): (model: Model) => ModelRequest['onDelta'] {
  const owner = personKey(ownerIn(state));
  let tries = 0;
  return (model) => {
    const place = {
      conversation_id: state.id,
      turn_id: thread.turnId,
      execution_id: run.executionId,
      step_id: stepIdOf(run),
      agent: run.agent,
      provider: model.provider,
      model: model.name,
      after_version: state.version,
      // Higher for each try, and higher still for an engine that takes the step over.
      attempt: (thread.claims - 1) * ATTEMPTS_PER_CLAIM + Math.min(++tries, ATTEMPTS_PER_CLAIM),
    };
    const offsets = { text: 0, reasoning: 0 };
    return (kind, text) => {
      if (task.controller.signal.aborted || text === '') return;
      const offset = offsets[kind];
      offsets[kind] += text.length;
      log.signals.publishDelta(owner, { ...place, kind, offset, text });
      if (kind === 'text') task.partialText = offset === 0 ? text : task.partialText + text;
    };
  };
}
