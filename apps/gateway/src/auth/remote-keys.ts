import { setTimeout as sleep } from 'node:timers/promises';
import { createRemoteJWKSet, errors } from 'jose';
import type { JWTVerifyGetKey } from 'jose';
import { messageOf } from '@threadlog/log';

const FRESH_MS = 10 * 60_000;
/** In an outage. It is bounded, since the provider may have withdrawn a key meanwhile. */
const KEPT_HOURS = 24;
const KEPT_MS = KEPT_HOURS * 3_600_000;
/** Anyone can send tokens that name unknown keys, so fetches are spaced. */
const PAUSE_AFTER_SUCCESS_MS = 1000;
const PAUSE_AFTER_FAILURE_MS = 5000;
/** For so long after a failure, a request that has a key does not wait for the next try. */
const OUTAGE_ASSUMED_MS = 60_000;

const TOKENS_FAULTS = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

/** The token may well be good, so its holder must not be told to sign in again. */
export class KeysUnavailableError extends Error {
  constructor(error: unknown) {
    const { cause } = error as { cause?: unknown };
    super(
      `Cannot get the keys at THREADLOG_JWKS_URL: ${messageOf(error instanceof TypeError ? (cause ?? error) : error)}`,
    );
  }
}

const since = (time: number) => performance.now() - time;

/** A provider's public keys, which outlast an outage of its key server. */
export class RemoteKeys {
  private readonly keys: ReturnType<typeof createRemoteJWKSet>;
  private fetchedAt = -Infinity;
  /** Of the last fetch, if it failed. */
  private failure?: { at: number; error: KeysUnavailableError };
  private fetching?: Promise<void>;

  constructor(
    url: URL,
    private readonly warn: (message: string) => void,
  ) {
    // With these, jose keeps its keys until `reload` succeeds, and never fetches by itself.
    this.keys = createRemoteJWKSet(url, { cacheMaxAge: Infinity, cooldownDuration: Infinity });
  }

  readonly getKey: JWTVerifyGetKey = async (header, token) => {
    const askedAt = performance.now();
    await this.refreshIfOld();
    try {
      return await this.lookUp(header, token);
    } catch (error) {
      const mayBeNewKey = error instanceof errors.JWKSNoMatchingKey && this.fetchedAt < askedAt;
      if (!mayBeNewKey) throw error;
      await this.refresh();
      if (this.failure) throw this.failure.error;
      return this.lookUp(header, token);
    }
  };

  private readonly lookUp: JWTVerifyGetKey = (header, token) =>
    this.keys(header, token).catch((error: unknown) => {
      throw TOKENS_FAULTS.some((fault) => error instanceof fault) ? error : new KeysUnavailableError(error);
    });

  private get hasKeys(): boolean {
    return since(this.fetchedAt) < KEPT_MS;
  }

  private async refreshIfOld(): Promise<void> {
    if (since(this.fetchedAt) < FRESH_MS) return;
    const isInOutage = this.failure !== undefined && since(this.failure.at) < OUTAGE_ASSUMED_MS;
    const refreshed = this.refresh();
    if (isInOutage && this.hasKeys) return;
    await refreshed;
    if (this.failure && !this.hasKeys) throw this.failure.error;
  }

  /** Requests share one fetch. It never rejects: `failure` says how it went. */
  private async refresh(): Promise<void> {
    if (this.failure && since(this.failure.at) < PAUSE_AFTER_FAILURE_MS) return;
    this.fetching ??= this.fetch().finally(() => (this.fetching = undefined));
    await this.fetching;
  }

  private async fetch(): Promise<void> {
    const pause = PAUSE_AFTER_SUCCESS_MS - since(this.fetchedAt);
    if (pause > 0) await sleep(pause);
    try {
      await this.keys.reload();
      this.fetchedAt = performance.now();
      this.failure = undefined;
    } catch (cause) {
      const error = new KeysUnavailableError(cause);
      this.failure = { at: performance.now(), error };
      if (this.hasKeys)
        this.warn(`${error.message}. The last keys serve for ${KEPT_HOURS} hours from their fetch.`);
    }
  }
}
