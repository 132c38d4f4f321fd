import type { ChatFrame } from '@threadlog/client';
import type { Delta } from '@threadlog/event-log';
import { deriveId } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { DeltaOrder } from './delta-order';
import { ShownText } from './shown-text';

/** The `stream_chunk` frames of one conversation on one stream: the text of the thread's own agent, not its members'. */
export class ChatChunks {
  private readonly order = new DeltaOrder();
  private shown = new ShownText(true);
  private ownRun?: string;

  ofDelta(delta: Delta): ChatFrame[] {
    return this.order.admits(delta) ? this.chunk(delta) : [];
  }

  /** What is missing of a text that this stream has begun to show. A stream that replays has begun none. */
  before(event: ThreadlogEvent): ChatFrame[] {
    if (event.type !== 'StepCompleted' || !this.shown.has(event.data.step_id)) return [];
    return frame(event.subject, this.shown.rest(event.data.step_id, event.data.text));
  }

  after(event: ThreadlogEvent): ChatFrame[] {
    if (event.type === 'ThreadStarted') {
      this.ownRun = event.data.execution_id;
      this.shown = new ShownText(true);
    }
    return this.order.afterEvent(event).flatMap((delta) => this.chunk(delta));
  }

  private chunk(delta: Delta): ChatFrame[] {
    // A stream that opened in mid-turn has not seen the run's id, but an engine derives it so.
    const ownRun = this.ownRun ?? deriveId(delta.conversation_id, delta.turn_id, 'run');
    return delta.kind === 'text' && delta.execution_id === ownRun
      ? frame(delta.conversation_id, this.shown.add(delta))
      : [];
  }
}

function frame(thread_id: string, content: string): ChatFrame[] {
  return content ? [{ type: 'stream_chunk', content, thread_id }] : [];
}
