import type { Duplex } from 'node:stream';
import { attempt } from 'es-toolkit/util';
import type { FastifyInstance } from 'fastify';
import type { Caller } from '@threadlog/events';
import { systemClock, within } from '@threadlog/log';
import { actingAs } from '../auth/acting-for';
import { ADMIN } from '../auth/authenticator';
import type { Tenancy } from '../auth/tenancy';
import { MemorySocket } from './memory-socket';

/** Who asks: whomever the request's own token names, the admin, or the end user that the app gives, unchecked. */
export type SignIn = 'by-token' | 'admin' | { as: unknown };

/** Opens a connection for one HTTP request. It gives none once the gateway is stopping. */
export type Connect = (signIn: SignIn) => Duplex | undefined;

/** How long a stopping gateway waits for the requests under way. A body may never come whole. */
const STOP_PATIENCE_MS = 10_000;

/** It goes with the connection and not in a header, so nothing that a browser sends can forge or change it. */
const callers = new WeakMap<object, Caller | Error>();

/** Who the app has said asks on this connection, or why that is refused. */
export const callerOfSocket = (socket: object) => callers.get(socket);

/** Hands the HTTP server connections that need no port, so that their requests go the way of all others. */
export class InProcessConnections {
  private readonly open = new Map<MemorySocket, Promise<unknown>>();
  private isStopping = false;

  constructor(
    private readonly fastify: FastifyInstance,
    private readonly tenancy: Tenancy,
  ) {
    fastify.addHook('onClose', () => this.close());
  }

  readonly connect: Connect = (signIn) => {
    if (this.isStopping) return undefined;
    const { client, server } = MemorySocket.pair();
    if (signIn !== 'by-token') callers.set(server, this.callerOf(signIn));
    const closed = new Promise((resolve) => server.once('close', resolve));
    this.open.set(
      server,
      closed.then(() => this.open.delete(server)),
    );
    this.fastify.server.emit('connection', server);
    return client;
  };

  private callerOf(signIn: Exclude<SignIn, 'by-token'>): Caller | Error {
    if (signIn === 'admin') return ADMIN.caller;
    const [refusal, caller] = attempt<Caller, Error>(() => actingAs(signIn.as, this.tenancy));
    return caller ?? refusal;
  }

  private async close(): Promise<void> {
    this.isStopping = true;
    for (const socket of this.open.keys()) socket.stopWaitingForRoom();
    await within(systemClock, STOP_PATIENCE_MS, Promise.all(this.open.values()));
    for (const socket of this.open.keys()) socket.destroy();
  }
}
