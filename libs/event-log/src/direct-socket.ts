// The client passes each read through an async generator, and gives each write a promise, a callback and memory
// outside the heap. That is about a twentieth of a lone turn's time, so our own connection goes round them.
// These are the client's private fields, which is why package.json names its exact version.
import type { Socket } from 'node:net';
import { Events } from 'nats';
import type { NatsConnection } from 'nats';

interface Protocol {
  connected: boolean;
  infoReceived: boolean;
  /** The bytes that may wait to be written with others. */
  pendingLimit: number;
  outbound: { buffers: Uint8Array[]; size(): number; fill(...parts: Uint8Array[]): void; reset(): void };
  /** Each reconnection brings a new parser and a new transport. A closed transport has no socket. */
  parser: { parse(bytes: Uint8Array): void };
  transport: { socket?: Socket };
  sendCommand(command: string | Uint8Array, ...payloads: Uint8Array[]): void;
  flushPending(): void;
}

export function useSocketDirectly(nats: NatsConnection, warn: (message: string) => void): void {
  const { protocol } = nats as NatsConnection & { protocol: Protocol };
  writeDirectly(protocol);
  readDirectly(protocol, warn);
  void (async () => {
    for await (const { type } of nats.status()) if (type === Events.Reconnect) readDirectly(protocol, warn);
  })();
}

/** As in the client, the commands of one moment leave in one write, from a microtask that the first of them queues. */
function writeDirectly(protocol: Protocol): void {
  const { outbound } = protocol;
  const flush = () => {
    if (!protocol.infoReceived || !protocol.connected || outbound.size() === 0) return;
    const bytes = Buffer.concat(outbound.buffers);
    outbound.reset();
    protocol.transport.socket?.write(bytes);
  };
  protocol.flushPending = flush;
  protocol.sendCommand = (command, ...payloads) => {
    const isFirst = outbound.size() === 0;
    outbound.fill(typeof command === 'string' ? Buffer.from(command) : command, ...payloads);
    if (isFirst) void Promise.resolve().then(flush);
    else if (outbound.size() >= protocol.pendingLimit) flush();
  };
}

/** What the client has already read, it parses in microtasks, and so before the socket gives any more. */
function readDirectly({ parser, transport: { socket } }: Protocol, warn: (message: string) => void): void {
  socket?.removeAllListeners('data').on('data', (bytes: Buffer) => {
    try {
      parser.parse(bytes);
    } catch (error) {
      // A subscriber threw, which leaves the parser in mid-message. Only a new connection mends that.
      // The error's own message is left out, since it may quote a user's text.
      warn(
        `A message from NATS could not be handled (${error instanceof Error ? error.name : typeof error}).`,
      );
      socket.destroy();
    }
  });
}
