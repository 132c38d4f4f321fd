import { Inject, Injectable } from '@nestjs/common';
import type { OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { NatsLog } from '@threadlog/log-nats';
import { ADMIN_USER } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { LOGGER } from '@threadlog/service/host';
import { sparingWarnings } from '@threadlog/log';
import { hasHash, tokenHash, tokenIdOf, Tokens } from '@threadlog/service';
import type { Logger, StoredToken } from '@threadlog/service';
import { GatewaySettings } from '../settings';
import { jwtSettings } from './jwt-settings';
import { JwtVerifier } from './jwt-verifier';

/** Whose token it is. */
export interface Holder {
  caller: Caller;
  /** In milliseconds since 1970. */
  expiresAt?: number;
}

export const ADMIN: Holder = { caller: { userId: ADMIN_USER, admin: true } };

/** A revocation is announced, and takes effect at once. This bounds the delay for a gateway that missed the word. */
const RECHECK_MS = 5000;

@Injectable()
export class Authenticator implements OnModuleDestroy {
  private readonly tokens: Tokens;
  private readonly adminHash: string;
  private readonly jwts?: JwtVerifier;
  private readonly lookups = new LRUCache<string, Promise<StoredToken | undefined>>({
    max: 10_000,
    ttl: RECHECK_MS,
  });
  /** By token id, what to do when it is revoked. */
  private readonly watchers = new Map<string, Set<() => void>>();
  private readonly recheck = setInterval(
    () => [...this.watchers.keys()].forEach((id) => this.check(id)),
    RECHECK_MS,
  ).unref();

  constructor(log: NatsLog, settings: GatewaySettings, @Inject(LOGGER) logger: Logger) {
    this.tokens = new Tokens(log);
    this.adminHash = tokenHash(settings.THREADLOG_TOKEN);
    const jwt = jwtSettings(settings);
    this.jwts = jwt && new JwtVerifier(jwt, settings.tenancy, sparingWarnings(logger));
    log.bus.onAnnouncement('token-revoked', (id) => this.check(id));
  }

  async identify(token: string): Promise<Holder | undefined> {
    if (hasHash(token, this.adminHash)) return ADMIN;
    const id = tokenIdOf(token);
    if (id === undefined) return this.jwts?.verify(token);
    const stored = await this.lookUp(id);
    return stored && hasHash(token, stored.sha256)
      ? { caller: { userId: stored.user_id, admin: stored.admin } }
      : undefined;
  }

  /** Returns the function that stops watching. */
  whenRevoked(token: string, act: () => void): () => void {
    const id = tokenIdOf(token);
    if (id === undefined || hasHash(token, this.adminHash)) return () => {};
    const acts = (this.watchers.get(id) ?? new Set<() => void>()).add(act);
    this.watchers.set(id, acts);
    return () => {
      if (acts.delete(act) && acts.size === 0) this.watchers.delete(id);
    };
  }

  onModuleDestroy(): void {
    clearInterval(this.recheck);
  }

  private lookUp(id: string): Promise<StoredToken | undefined> {
    const cached = this.lookups.get(id);
    if (cached) return cached;
    const lookup = this.tokens.find(id);
    this.lookups.set(id, lookup);
    // Neither an outage nor a made-up id should stay in the cache.
    const forget = () => this.lookups.delete(id);
    lookup.then((stored) => stored ?? forget(), forget);
    return lookup;
  }

  private check(id: string): void {
    this.lookups.delete(id);
    if (!this.watchers.has(id)) return;
    this.lookUp(id).then(
      (stored) => stored ?? this.watchers.get(id)?.forEach((act) => act()),
      // An outage revokes nothing, and nothing flows during one.
      () => {},
    );
  }
}
