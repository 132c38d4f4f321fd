import type { Server } from 'node:http';
import type { Socket } from 'node:net';

const SWEEP_EVERY_MS = 50;

/**
 * A closing server waits for every connection, and Node ends only those that are between two requests just then.
 * Gives a function that ends the others as they fall idle, until `closing` has settled.
 */
export function idleConnectionCloser(server: Server): (closing: Promise<void>) => Promise<void> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  function sweep() {
    if (server.listening) return;
    server.closeIdleConnections();
    // Browsers and proxies connect ahead of need.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  }
  return (closing) => {
    const sweeping = setInterval(sweep, SWEEP_EVERY_MS);
    return closing.finally(() => clearInterval(sweeping));
  };
}
