import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A TCP proxy on loopback to one of the test's own servers, which fails as networks do. */
export class Link {
  /** Added in each direction. */
  delayMs = 0;
  /** Changes what a client sends, as Latin-1 text. */
  rewrite = undefined;
  isCut = false;
  connections = new Set();
  server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => this.join(client));

  /** Its `url` is the server's, with the proxy's port. */
  static async to(serverUrl) {
    const link = new Link();
    link.target = new URL(serverUrl);
    await once(link.server.listen(0, '127.0.0.1'), 'listening');
    link.url = Object.assign(new URL(serverUrl), { port: link.server.address().port }).href;
    return link;
  }

  /** The open connections never carry another byte, nor a close. New ones work. */
  silence() {
    for (const connection of this.connections) connection.isDead = true;
  }

  /** Nothing gets through until `heal`, and then what was sent arrives, as TCP would see to. */
  partition() {
    this.isCut = true;
  }

  heal() {
    this.delayMs = 0;
    this.isCut = false;
    for (const { flushes } of this.connections) for (const flush of flushes) flush();
  }

  close() {
    this.server.close();
    for (const { sockets } of this.connections) for (const socket of sockets) socket.destroy();
    this.silence();
  }

  join(client) {
    const { hostname: host, port } = this.target;
    const server = connect({ host, port: Number(port), allowHalfOpen: true, noDelay: true });
    const connection = { sockets: [client, server], isDead: false };
    const rewritten = (bytes) =>
      this.rewrite ? Buffer.from(this.rewrite(bytes.toString('latin1')), 'latin1') : bytes;
    connection.flushes = [
      this.relay(connection, client, server, rewritten),
      this.relay(connection, server, client, (bytes) => bytes),
    ];
    this.connections.add(connection);
    for (const socket of connection.sockets) {
      socket.on('error', () => {});
      socket.on('close', () => client.destroyed && server.destroyed && this.connections.delete(connection));
    }
  }

  /** Returns the function that delivers whatever is due. */
  relay(connection, from, to, change) {
    const queue = [];
    let timer;
    const flush = () => {
      clearTimeout(timer);
      while (queue.length > 0 && !this.isCut && !connection.isDead) {
        const wait = queue[0].dueAt - performance.now();
        if (wait > 0) return void (timer = setTimeout(flush, wait));
        queue.shift().deliver();
      }
    };
    const send = (deliver) => {
      if (connection.isDead) return;
      queue.push({ dueAt: performance.now() + this.delayMs, deliver });
      flush();
    };
    from.on('data', (bytes) => send(() => to.write(change(bytes))));
    from.on('end', () => send(() => to.end()));
    from.on('close', () => send(() => to.destroySoon()));
    return flush;
  }
}
