// The client's own headers are parsed, checked and copied letter by letter, which is a tenth of an engine's work.
import { MsgHdrsImpl } from 'nats';
import type { Msg } from 'nats';
import { isUuid, wakesEngine } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { TYPE_HEADER, WAKE_HEADER, WRITER_HEADER } from './names';

/** What an append says beside its event. The event has been checked, so no value holds a line break. */
export class AppendHeaders extends MsgHdrsImpl {
  constructor(
    private readonly event: ThreadlogEvent,
    private readonly afterSequence: number,
    private readonly engineId?: string,
  ) {
    super();
  }

  override encode(): Uint8Array {
    const { event, afterSequence, engineId } = this;
    let text = `NATS/1.0\r\n${TYPE_HEADER}: ${event.type}\r\n`;
    if (wakesEngine(event)) {
      text += `${WAKE_HEADER}: true\r\n`;
      if (isUuid(engineId)) text += `${WRITER_HEADER}: ${engineId}\r\n`;
    }
    text += `Nats-Expected-Last-Subject-Sequence: ${afterSequence}\r\n`;
    // On replicas of older servers the expectation alone lets two writers win.
    text += `Nats-Msg-Id: ${event.subject}:${event.version}\r\n\r\n`;
    return Buffer.from(text);
  }
}

const WAKE_LINE = `\r\n${WAKE_HEADER}:`;
const WRITER_LINE = new RegExp(`\r\n${WRITER_HEADER}: *(\\S+)`);
const decoder = new TextDecoder();

/** Undefined for a delivery with no wake-up, as most are. An event's own text cannot match: JSON escapes line breaks. */
export function wakeUpIn(message: Msg): { writer?: string } | undefined {
  const text = decoder.decode((message as Msg & { _rdata: Uint8Array })._rdata);
  return text.includes(WAKE_LINE) ? { writer: WRITER_LINE.exec(text)?.[1] } : undefined;
}
