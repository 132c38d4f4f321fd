// What a run's model was shown, by the engine's own rules, as far back as a span can reach.
import { Map } from 'immutable';
import type { EventData } from '@threadlog/events';
import { contextOf, messagesWithin } from '@threadlog/runtime';
import type { Conversation, Message, Run, Thread } from '@threadlog/runtime';

export const MOST_TURNS = 20;
const MOST_STEPS = 50;

export interface StepContext {
  messages: readonly Message[];
  /** Older turns or steps are left out. */
  isCut: boolean;
}

/** What the run's next step is shown. */
export function contextOfStep(conversation: Conversation, thread: Thread, run: Run): StepContext {
  const latest = withLatestSteps(run);
  const context = contextOf(conversation, thread, latest, true);
  return { messages: messagesWithin(context), isCut: latest !== run || context.released !== undefined };
}

/** What a summary stands for. */
export function contextOfSummary(
  conversation: Conversation,
  thread: Thread,
  run: Run,
  { turns, steps }: EventData<'ContextCompacted'>,
): StepContext {
  if (steps !== undefined) {
    const covered = {
      ...run,
      steps: run.steps.slice(0, steps),
      steers: run.steers.filter(({ iteration }) => iteration <= steps),
    };
    const alone = {
      ...conversation,
      past: conversation.past.clear(),
      summaries: conversation.summaries.clear(),
    };
    return contextOfStep({ ...alone, released: undefined }, thread, covered);
  }
  const context = contextOf({ ...conversation, past: conversation.past.take(turns) }, thread, run, true);
  return { messages: messagesWithin({ ...context, current: [] }), isCut: context.released !== undefined };
}

/** So that a step late in a long run takes no longer than an early one. */
function withLatestSteps(run: Run): Run {
  const { steps, steers, summary } = run;
  const dropped = steps.length - MOST_STEPS;
  if (dropped <= (summary?.steps ?? 0)) return run;
  return {
    ...run,
    steps: steps.slice(dropped),
    steers: steers.map((steer) => ({ ...steer, iteration: steer.iteration - dropped })),
    summary: summary && { ...summary, steps: 0 },
  };
}

/** Older turns keep their places, since summaries and edits count them. */
export function withLatestTurns(conversation: Conversation): Conversation {
  const from = conversation.released?.turns ?? 0;
  const upTo = conversation.past.size - MOST_TURNS;
  if (upTo <= from) return conversation;
  const past = conversation.past.withMutations((turns) => {
    for (let index = from; index < upTo; index++)
      turns.update(index, (turn) => turn && { version: turn.version, messages: [], effects: [] });
  });
  return { ...conversation, past, released: { turns: upTo, kept: Map() } };
}
