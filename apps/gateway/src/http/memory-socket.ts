import { Duplex } from 'node:stream';

/** One end of a connection inside the process. A write is done when the other end has room, as over a network. */
export class MemorySocket extends Duplex {
  private peer?: MemorySocket;
  /** Completes this end's write that waits for room. */
  private finishWrite?: () => void;
  private waitsForRoom = true;

  /** A client that goes takes the server's end with it. A server that goes leaves what it wrote to be read. */
  static pair(): { client: MemorySocket; server: MemorySocket } {
    const [client, server] = [new MemorySocket(), new MemorySocket()];
    [client.peer, server.peer] = [server, client];
    client.once('close', () => server.destroy());
    server.once('finish', () => server.destroy());
    server.once('close', () => client.push(null));
    return { client, server };
  }

  /** Lets an answer be written whole, whether or not anyone reads it. */
  stopWaitingForRoom(): void {
    this.waitsForRoom = false;
    this.release();
  }

  override _read(): void {
    this.peer?.release();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    // Pushing nothing would not be followed by a read.
    if (chunk.length === 0) return done();
    // The reader must not run inside the writer's call, where an HTTP parser may be in the middle of its input.
    process.nextTick(() => {
      if (this.destroyed || !this.peer || this.peer.destroyed) return;
      this.finishWrite = done;
      if (this.peer.push(chunk) || !this.waitsForRoom) this.release();
    });
  }

  private release(): void {
    const { finishWrite } = this;
    this.finishWrite = undefined;
    finishWrite?.();
  }
}
