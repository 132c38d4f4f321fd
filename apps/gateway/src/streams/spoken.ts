import type { EventData } from '@threadlog/events';

type Step = EventData<'StepCompleted'>;

/** What a chat stream may show of a step: nothing, for an agent marked `skipHistory`. */
export function spoken(step: Step): Pick<Step, 'text' | 'reasoning'> {
  return step.skip_history ? { text: '', reasoning: [] } : step;
}
