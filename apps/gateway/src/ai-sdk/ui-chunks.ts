import type { UIMessageChunk } from 'ai';
import type { Delta } from '@threadlog/event-log';
import { parseArguments } from '@threadlog/events';
import type { EventData, ThreadlogEvent } from '@threadlog/events';
import { askedArguments } from '../state/open-calls';
import type { FeedItem } from '../streams/conversation-feeds';
import { ShownText } from '../streams/shown-text';
import { spoken } from '../streams/spoken';

type Kind = Delta['kind'];

/**
 * Turns one thread, from its start, into the AI SDK's UI message chunks. A member is a tool like any other,
 * and of its own calls only those that need approval become parts.
 */
export class UiChunks {
  private readonly shown = { text: new ShownText(), reasoning: new ShownText() };
  private readonly openParts = new Map<Kind, string>();
  private readonly toolParts = new Set<string>();
  private ownRun?: string;
  private step?: string;

  next(item: FeedItem): UIMessageChunk[] {
    if ('event' in item) return this.ofEvent(item.event);
    const { execution_id, step_id, kind } = item.delta;
    return execution_id === this.ownRun ? this.write(step_id, kind, this.shown[kind].add(item.delta)) : [];
  }

  /** Closes the parts and the step that are open. */
  close(): UIMessageChunk[] {
    const chunks = this.closeParts();
    if (this.step !== undefined) chunks.push({ type: 'finish-step' });
    this.step = undefined;
    return chunks;
  }

  private ofEvent(event: ThreadlogEvent): UIMessageChunk[] {
    switch (event.type) {
      case 'ThreadStarted':
        this.ownRun = event.data.execution_id;
        return [];
      case 'StepCompleted':
        return event.data.execution_id === this.ownRun ? this.ofStep(event.data) : [];
      case 'GatePaused': {
        const { call_id, gate_id } = event.data;
        // useChat answers once every call of the last step is settled, which the call that opened a member's run is not.
        const part = this.toolParts.has(call_id)
          ? []
          : [...this.enter('members'), this.toolPart(event.data, event.data.arguments)];
        return [...part, { type: 'tool-approval-request', approvalId: gate_id, toolCallId: call_id }];
      }
      case 'ActionExecuted':
      case 'ActionFailed':
        return this.toolParts.has(event.data.call_id) ? [outcome(event)] : [];
      case 'ThreadCompleted':
        return [...this.close(), { type: 'finish', finishReason: 'stop' }];
      case 'ThreadFailed':
        return [...this.close(), { type: 'error', errorText: event.data.error }];
      case 'ThreadStopped':
        return [...this.close(), { type: 'abort', reason: 'The thread was stopped.' }];
      case 'ConversationErased':
        return [...this.close(), { type: 'error', errorText: 'The conversation was erased.' }];
      default:
        return [];
    }
  }

  private ofStep(step: EventData<'StepCompleted'>): UIMessageChunk[] {
    const { step_id, calls } = step;
    const { reasoning, text } = spoken(step);
    const thought = reasoning.map((block) => block.text).join('');
    return [
      ...this.enter(step_id),
      ...this.write(step_id, 'reasoning', this.shown.reasoning.rest(step_id, thought)),
      ...this.write(step_id, 'text', this.shown.text.rest(step_id, text)),
      ...this.closeParts(),
      ...calls.map((call) => this.toolPart(call, askedArguments(call.arguments_text))),
    ];
  }

  private enter(step: string): UIMessageChunk[] {
    if (this.step === step) return [];
    const chunks = this.close();
    this.step = step;
    return [...chunks, { type: 'start-step' }];
  }

  private write(stepId: string, kind: Kind, delta: string): UIMessageChunk[] {
    if (delta === '') return [];
    const id = `${stepId}-${kind}`;
    const chunks = this.enter(stepId);
    if (!this.openParts.has(kind)) chunks.push({ type: `${kind}-start`, id });
    this.openParts.set(kind, id);
    return [...chunks, { type: `${kind}-delta`, id, delta }];
  }

  private closeParts(): UIMessageChunk[] {
    const chunks = [...this.openParts].map(([kind, id]): UIMessageChunk => ({ type: `${kind}-end`, id }));
    this.openParts.clear();
    return chunks;
  }

  private toolPart(call: { call_id: string; action_name: string }, input: unknown): UIMessageChunk {
    this.toolParts.add(call.call_id);
    // Marked so that the page does not take it for a tool of its own to run.
    return {
      type: 'tool-input-available',
      toolCallId: call.call_id,
      toolName: call.action_name,
      input,
      providerExecuted: true,
    };
  }
}

function outcome(event: ThreadlogEvent<'ActionExecuted' | 'ActionFailed'>): UIMessageChunk {
  const call = { toolCallId: event.data.call_id, providerExecuted: true };
  if (event.type === 'ActionExecuted')
    return { type: 'tool-output-available', ...call, output: asValue(event.data.output) };
  if (event.data.reason === 'denied') return { type: 'tool-output-denied', toolCallId: call.toolCallId };
  return { type: 'tool-output-error', ...call, errorText: event.data.error };
}

/** A page expects the object that a tool returned, which the log holds as JSON text. */
function asValue(output: string): unknown {
  const parsed = /^[[{]/.test(output) ? parseArguments(output) : undefined;
  return parsed && 'value' in parsed ? parsed.value : output;
}
