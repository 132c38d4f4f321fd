import type { NatsConnection } from 'nats';

interface Protocol {
  sendCommand: (command: string | Uint8Array, ...payloads: Uint8Array[]) => void;
}

/**
 * The client turns each command's line into bytes with a TextEncoder, which allocates outside the heap every time.
 * It takes bytes as well, so this connection's are made from Node's pool first.
 */
export function poolCommands(nats: NatsConnection): void {
  const { protocol } = nats as NatsConnection & { protocol: Protocol };
  const send = protocol.sendCommand.bind(protocol);
  protocol.sendCommand = (command, ...payloads) =>
    send(typeof command === 'string' ? Buffer.from(command) : command, ...payloads);
}
