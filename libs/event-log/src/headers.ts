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

const WAKE_BYTES = Buffer.from(WAKE_HEADER);

/** Most deliveries have no wake-up, which their bytes show with no parsing. */
export function hasWakeUp(message: Msg): boolean {
  const { buffer, byteOffset, length } = (message as Msg & { _rdata: Uint8Array })._rdata;
  return (
    Buffer.from(buffer, byteOffset, length).includes(WAKE_BYTES) && message.headers?.has(WAKE_HEADER) === true
  );
}
