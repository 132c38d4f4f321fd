import type { LiveItem, TextDelta } from '@threadlog/client';
import type { ThreadlogEvent } from '@threadlog/events';
import { brief } from '../render';

/** A piece of the reply, or with a tone, a line of its own. */
export interface Piece {
  text: string;
  tone?: 'dim' | 'green' | 'red';
}

/** Turns a thread's events and deltas, from its start, into what the terminal shows. */
export class TurnView {
  private ownRun?: string;
  /** Of the step that is being written. */
  private shown = '';
  private attempt?: number;
  private received = '';

  next(item: LiveItem): Piece[] {
    return 'delta' in item ? this.ofDelta(item.delta) : this.ofEvent(item.event);
  }

  private ofDelta({ execution_id, kind, attempt, offset, text }: TextDelta): Piece[] {
    if (execution_id !== this.ownRun || kind !== 'text') return [];
    // After a gap or a second attempt, the rest comes with the step's event.
    if ((this.attempt ??= attempt) !== attempt || offset !== this.received.length) return [];
    this.received += text;
    // A provider may split a character between two deltas.
    const held = /[\ud800-\udbff]$/.test(text) ? 1 : 0;
    const fresh = this.received.slice(this.shown.length, this.received.length - held);
    this.shown += fresh;
    return [{ text: fresh }];
  }

  private ofEvent(event: ThreadlogEvent): Piece[] {
    const tool = ({
      execution_id,
      agent,
      action_name,
    }: {
      execution_id: string;
      agent: string;
      action_name: string;
    }) => brief(execution_id === this.ownRun ? action_name : `${agent} › ${action_name}`);
    switch (event.type) {
      case 'ThreadStarted':
        this.ownRun = event.data.execution_id;
        return [];
      case 'StepCompleted': {
        const { execution_id, skip_history, calls, text } = event.data;
        const isHidden = execution_id !== this.ownRun || (skip_history && calls.length > 0);
        return isHidden ? [] : this.endStep(text);
      }
      case 'ActionStarted':
        return [
          {
            tone: 'dim',
            text: `  → ${tool(event.data)} ${brief(JSON.stringify(event.data.arguments) ?? '')}`,
          },
        ];
      case 'ActionExecuted':
        return [{ tone: 'green', text: `  ✓ ${tool(event.data)}: ${brief(event.data.output)}` }];
      case 'ActionFailed':
        return [{ tone: 'red', text: `  ✗ ${tool(event.data)}: ${brief(event.data.error)}` }];
      case 'ThreadStopped':
        return [
          ...this.endStep(event.data.partial_text ?? this.shown),
          { tone: 'dim', text: '[Interrupted]' },
        ];
      case 'ThreadFailed':
        return this.endStep(event.data.partial_text ?? this.shown);
      default:
        return [];
    }
  }

  private endStep(text: string): Piece[] {
    const { shown } = this;
    [this.shown, this.received, this.attempt] = ['', '', undefined];
    const end = text === '' || text.endsWith('\n') ? '' : '\n';
    if (text.startsWith(shown)) return [{ text: text.slice(shown.length) + end }];
    return [{ tone: 'dim', text: '[The model started again.]' }, { text: text + end }];
  }
}
