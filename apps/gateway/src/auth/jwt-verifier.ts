import { setTimeout as sleep } from 'node:timers/promises';
import { UnauthorizedException } from '@nestjs/common';
import { createRemoteJWKSet, errors, jwtVerify } from 'jose';
import type { JWTPayload, JWTVerifyGetKey, JWTVerifyOptions } from 'jose';
import type { Caller } from '@threadlog/events';
import { messageOf } from '@threadlog/service';
import { readClaims } from './jwt-claims';
import type { JwtSettings } from './jwt-settings';

/** A token that names an unknown key makes the gateway fetch the keys again, but no more often than this. */
const REFETCH_PAUSE_MS = 1000;
/** For `nbf`: a new token may come from a clock that is slightly ahead. */
const CLOCK_TOLERANCE_S = 5;

/** The token may well be good, so its holder must not be told to sign in again. */
export class KeysUnavailableError extends Error {
  constructor(error: unknown) {
    const { cause } = error as { cause?: unknown };
    super(
      `Cannot get the keys at THREADLOG_JWKS_URL: ${messageOf(error instanceof TypeError ? (cause ?? error) : error)}`,
    );
  }
}

export class JwtVerifier {
  private readonly getKey: JWTVerifyGetKey;
  private readonly options: JWTVerifyOptions;

  constructor(private readonly settings: JwtSettings) {
    const { keys, issuer, audience } = settings;
    this.getKey = 'url' in keys ? remoteKeys(keys.url) : () => keys.secret;
    const algorithms = 'secret' in keys ? ['HS256', 'HS384', 'HS512'] : undefined;
    this.options = { issuer, audience, algorithms, clockTolerance: CLOCK_TOLERANCE_S };
  }

  /** `expiresAt` is in milliseconds since 1970. */
  async verify(token: string): Promise<{ caller: Caller; expiresAt: number }> {
    const payload = await this.payloadOf(token, this.getKey).catch((error: unknown) => {
      throw error instanceof KeysUnavailableError ? error : refused(whyInvalid(error));
    });
    const expiresAt = (payload.exp ?? Infinity) * 1000;
    if (expiresAt <= Date.now()) throw refused(EXPIRED);
    const caller = readClaims(payload, this.settings.claims);
    if ('problem' in caller) throw refused(caller.problem);
    return { caller, expiresAt };
  }

  private async payloadOf(token: string, getKey: JWTVerifyGetKey): Promise<JWTPayload> {
    try {
      return (await jwtVerify(token, getKey, this.options)).payload;
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      // The token names no key, and the provider has several, as it does during a rotation.
      for await (const key of error) {
        try {
          return await this.payloadOf(token, () => key);
        } catch (failure) {
          if (!(failure instanceof errors.JWSSignatureVerificationFailed)) throw failure;
        }
      }
      throw error;
    }
  }
}

function remoteKeys(url: URL): JWTVerifyGetKey {
  const keys = createRemoteJWKSet(url, { cooldownDuration: REFETCH_PAUSE_MS });
  return async (header, token) => {
    const couldFetch = !keys.coolingDown;
    try {
      return await keys(header, token).catch(async (error: unknown) => {
        if (couldFetch || !(error instanceof errors.JWKSNoMatchingKey)) throw error;
        // The key may be newer than the last fetch.
        await sleep(REFETCH_PAUSE_MS);
        return keys(header, token);
      });
    } catch (error) {
      const tokensFaults = [
        errors.JWKSNoMatchingKey,
        errors.JWKSMultipleMatchingKeys,
        errors.JOSENotSupported,
      ];
      throw tokensFaults.some((fault) => error instanceof fault) ? error : new KeysUnavailableError(error);
    }
  };
}

const EXPIRED = 'It has expired.';

function whyInvalid(error: unknown): string {
  if (error instanceof errors.JWTExpired) return EXPIRED;
  if (error instanceof errors.JWTClaimValidationFailed) return `Its "${error.claim}" is missing or wrong.`;
  return 'It is malformed, or not signed with a known key.';
}

const refused = (why: string) => new UnauthorizedException(`The token is not accepted. ${why}`);
