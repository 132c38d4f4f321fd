import { z } from 'zod';
import { eventDefinitions } from './definitions';

export const textDelta = eventDefinitions.StepCompleted.pick({
  execution_id: true,
  step_id: true,
  agent: true,
  provider: true,
  model: true,
}).extend({
  turn_id: z.guid(),
  kind: z.enum(['text', 'reasoning']),
  attempt: z
    .int()
    .describe('A step that is tried again starts over at offset 0, and replaces what came before.'),
  offset: z.int().describe("Where it goes in the step's text of this kind, in UTF-16 code units."),
  text: z.string(),
});

/** A piece of a reply while the model writes it. It is not stored: the step's `StepCompleted` has the whole. */
export type TextDelta = z.infer<typeof textDelta>;

/** As it travels over NATS. */
export interface Delta extends TextDelta {
  conversation_id: string;
  /** The conversation's version when the step began, which places the delta among the events. */
  after_version: number;
  /** Its engine gives the step's text up to here to anyone who asks. */
  can_catch_up?: boolean;
  /** It is part of such an answer, so its stream may have had some of it. */
  is_catch_up?: boolean;
}

export const callProgress = eventDefinitions.ActionStarted.pick({
  call_id: true,
  action_name: true,
  execution_id: true,
  agent: true,
}).extend({ turn_id: z.guid(), value: z.unknown().describe('A JSON value. It replaces the one before.') });

/** What a running tool says of its work. It is not stored. */
export type CallProgress = z.infer<typeof callProgress>;

/** As it travels over NATS. */
export interface ProgressReport extends CallProgress {
  conversation_id: string;
  /** The conversation's version when it was first sent, which places it among the events. */
  after_version: number;
}
