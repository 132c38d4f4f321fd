import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { NatsLog } from '@threadlog/log-nats';

export interface TokenInfo {
  id: string;
  user_id: string;
  admin: boolean;
  created_at: string;
}

export interface StoredToken extends TokenInfo {
  sha256: string;
}

const ID = /^[0-9a-f]{16}$/;
const keyOf = (id: string) => `tokens.${id}`;

/** A token has 256 random bits, so a slow hash would add nothing. */
export const tokenHash = (token: string) => hash('sha256', token);

export function hasHash(token: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(tokenHash(token)), Buffer.from(expected));
}

/** A token begins with its id, which is no secret. */
export function tokenIdOf(token: string): string | undefined {
  return /^tl_([0-9a-f]{16})_/.exec(token)?.[1];
}

/** Users' tokens. Only their hashes are kept. */
export class Tokens {
  constructor(private readonly log: NatsLog) {}

  async create(userId: string, admin: boolean): Promise<{ id: string; token: string }> {
    const id = randomBytes(8).toString('hex');
    const token = `tl_${id}_${randomBytes(32).toString('base64url')}`;
    const stored: StoredToken = {
      id,
      user_id: userId,
      admin,
      created_at: new Date().toISOString(),
      sha256: tokenHash(token),
    };
    await this.log.state.put(keyOf(id), stored);
    return { id, token };
  }

  async find(id: string): Promise<StoredToken | undefined> {
    return ID.test(id) ? (await this.log.state.get<StoredToken>(keyOf(id)))?.value : undefined;
  }

  /** Oldest first. */
  async list(): Promise<TokenInfo[]> {
    return (await this.log.state.values<StoredToken>(keyOf('*')))
      .map(({ id, user_id, admin, created_at }) => ({ id, user_id, admin, created_at }))
      .sort((a, b) => a.created_at.localeCompare(b.created_at));
  }

  /** False if there is no such token. */
  async revoke(id: string): Promise<boolean> {
    if (!(await this.find(id))) return false;
    await this.log.state.delete(keyOf(id));
    this.log.bus.announce('token-revoked', id);
    return true;
  }
}
