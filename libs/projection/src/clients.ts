import { Socket } from 'node:net';
import { Client } from 'pg';
import type { ClientConfig } from 'pg';

const TICK_MS = 500;
const GOODBYE_MS = 2000;

/** A client that notices when a query gets no answer. A firewall or a failover can leave a connection open and dead. */
abstract class WatchedClient extends Client {
  /** From a query until the client says that it has none left. */
  private hasQueries = false;
  private isEnding = false;
  /** For how long a query has been out with not a byte in return. It counts ticks, so a frozen process adds nothing. */
  protected silentMs = 0;

  constructor(config?: ClientConfig) {
    super({ keepAlive: true, ...config });
    // A lost connection also fails the next query, which is where it is handled. Its error event would end the
    // process if nothing listened, and nothing does while a pool hands the connection from one user to the next.
    this.on('error', () => {});
    this.on('drain', () => (this.hasQueries = false));
    this.once('connect', () => this.watch());
  }

  override query = ((...args: Parameters<Client['query']>) => {
    this.hasQueries = true;
    return super.query(...args);
  }) as Client['query'];

  override end = ((...args: Parameters<Client['end']>) => {
    this.isEnding = true;
    return super.end(...args);
  }) as Client['end'];

  /** Called at each tick of a silence. */
  protected abstract onSilence(): void;

  /** Fails the query that is waiting, and every later one. */
  protected abandon(): void {
    const seconds = Math.round(this.silentMs / 1000);
    this.connection.stream.destroy(new Error(`PostgreSQL gave no answer for ${seconds} s`));
  }

  private watch(): void {
    const { stream } = this.connection;
    const received = () => (stream instanceof Socket ? stream.bytesRead : 0);
    let lastReceived = received();
    const timer = setInterval(() => {
      const isWaiting = this.hasQueries || this.isEnding;
      this.silentMs = isWaiting && received() === lastReceived ? this.silentMs + TICK_MS : 0;
      lastReceived = received();
      // `end` waits for the server to close its side.
      if (this.isEnding && this.silentMs >= GOODBYE_MS) this.abandon();
      else if (this.silentMs > 0) this.onSilence();
    }, TICK_MS).unref();
    stream.once('close', () => clearInterval(timer));
  }
}

const READ_TIMEOUT_MS = 10_000;

/** For a pool of short reads. It closes a silent connection, so that the pool opens another. */
export class ReadingClient extends WatchedClient {
  protected onSilence(): void {
    if (this.silentMs >= READ_TIMEOUT_MS) this.abandon();
  }
}

const ASK_EVERY_MS = 2000;
/** Long enough for a large statement to reach the server. */
const ABANDON_AFTER_MS = 8000;

interface Session {
  pid: number;
  /** Tells it from a later session with the same pid. */
  started: string;
}

/** It comes before the session has its settings, and must leave none in a session that a pooler shares. */
const OWN_SESSION = `SET LOCAL statement_timeout = 0;
  SELECT pid, extract(epoch FROM backend_start)::text AS started FROM pg_stat_activity WHERE pid = pg_backend_pid()`;
const THE_SESSION = 'FROM pg_stat_activity WHERE pid = $1 AND extract(epoch FROM backend_start)::text = $2';

/**
 * For work whose queries may take any time. During a silence it asks the server, over another connection,
 * whether its session is at work. If not it ends that session, which frees its locks, and gives up.
 */
export class WorkingClient extends WatchedClient {
  private session?: Session;
  /** What the last question in this silence found. */
  private finding: 'working' | 'idle' | 'unknown' = 'unknown';

  constructor(private readonly config?: ClientConfig) {
    super(config);
  }

  /** True while a query is unanswered, and the server does not say that it is working on it. */
  get isSilent(): boolean {
    return this.silentMs >= ASK_EVERY_MS + TICK_MS && this.finding !== 'working';
  }

  /** Call it once connected. A pooler makes up the process id that it gives at the start, so this asks. */
  async identify(): Promise<Session> {
    // Two statements give two results, which the types of `pg` do not say.
    const [, { rows }] = (await this.query(OWN_SESSION)) as unknown as [unknown, { rows: [Session] }];
    [this.session] = rows;
    return rows[0];
  }

  protected onSilence(): void {
    if (this.silentMs < ASK_EVERY_MS) this.finding = 'unknown';
    if (this.silentMs % ASK_EVERY_MS !== 0) return;
    if (this.session) void this.askAbout(this.session);
    else if (this.silentMs >= ABANDON_AFTER_MS) this.abandon();
  }

  private async askAbout({ pid, started }: Session): Promise<void> {
    const silentMs = this.silentMs;
    const other = new ReadingClient({ ...this.config, application_name: 'threadlog check' });
    try {
      await other.connect();
      const { rows } = await other.query<{ waits: boolean | null }>(
        `SELECT state LIKE 'idle%' OR wait_event_type = 'Client' AS waits ${THE_SESSION}`,
        [pid, started],
      );
      const [found] = rows;
      const earlier = this.finding;
      this.finding = found && !found.waits ? 'working' : 'idle';
      // One finding is not enough: the query may just have ended, with its answer on the way.
      const isDead = earlier === 'idle' && this.finding === 'idle' && this.silentMs >= silentMs;
      if (!isDead || silentMs < ABANDON_AFTER_MS) return;
      this.abandon();
      await other.query(`SELECT pg_terminate_backend(pid) ${THE_SESSION}`, [pid, started]);
    } catch {
      // Nothing is known, and a new connection would fare no better. The next question may get through.
      this.finding = 'unknown';
    } finally {
      await other.end();
    }
  }
}
