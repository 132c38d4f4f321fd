import { NotFoundException } from '@nestjs/common';
import type { EventData, ThreadlogEvent } from '@threadlog/events';
import { modelStepId } from '@threadlog/history';
import { sharedInstructions } from '@threadlog/log';
import type { StateStore } from '@threadlog/log';

type Events = AsyncIterable<ThreadlogEvent>;
type Step = ThreadlogEvent<'StepCompleted'>;
type Parts = NonNullable<EventData<'StepCompleted'>['instructions']>;

export const noSuchStep = () =>
  new NotFoundException("stepId names none of this conversation's model_steps.");

/** `events` begin at or before the step. Throws unless the log says which instructions it had. */
export async function stepNamed(stepId: string, events: Events): Promise<Step> {
  for await (const event of events) {
    if (modelStepId(event.subject, event.version) !== stepId) continue;
    if (event.type !== 'StepCompleted')
      throw new NotFoundException(
        'This model call made a summary, or failed, so no instructions are kept for it.',
      );
    // An agent may have no instructions, but an engine that keeps them always names its release.
    if (event.data.instructions === undefined && event.data.release === undefined)
      throw new NotFoundException(
        'The instructions of this step were not kept: it was imported, recorded, or made by an earlier version of Threadlog.',
      );
    return event;
  }
  throw noSuchStep();
}

/** `fromStart` reads the conversation. It is called only for a part that an earlier step holds. */
export async function instructionsOf(
  parts: Parts,
  state: StateStore,
  fromStart: () => Events,
): Promise<string> {
  const texts: string[] = [];
  for (const { sha256, text } of parts)
    texts.push(text ?? (await sharedInstructions(state, sha256)) ?? (await textIn(fromStart(), sha256)));
  return texts.join('\n\n');
}

async function textIn(events: Events, sha256: string): Promise<string> {
  for await (const event of events) {
    const parts = event.type === 'StepCompleted' ? event.data.instructions : undefined;
    const text = parts?.find((part) => part.sha256 === sha256)?.text;
    if (text !== undefined) return text;
  }
  throw new NotFoundException(`The log has lost the instructions with the SHA-256 ${sha256}.`);
}
