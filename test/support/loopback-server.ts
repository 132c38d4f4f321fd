import { once } from 'node:events';

/** Starts and stops the HTTP `server` of the class that extends it. */
export class LoopbackServer {
  url = '';

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }
}
