import { APICallError } from '@ai-sdk/provider';
import { redactCredentials, SHORTEST_SECRET } from '@threadlog/redaction';
import { soundsSecret } from './credentials';
import type { Variables } from './http-client';
import { ModelError, toModelError } from './model-error';
import { SentCredentials } from './sent-credentials';

/** Keeps a model's keys out of its errors, which may quote them. */
export interface KeyGuard {
  during<T>(call: () => T): T;
  errorFrom(thrown: unknown): ModelError;
}

/** For a model whose keys the config gives. */
export function guardOfKeys(keys: readonly string[]): KeyGuard {
  return { during: (call) => call(), errorFrom: (thrown) => withoutKeys(thrown, keys) };
}

/** `keys` are those that the config gives beside it. */
export function guardOfModelObject(variables: Variables, keys: readonly string[]): KeyGuard {
  const sent = new SentCredentials();
  const inEnvironment = Object.entries(variables)
    .filter(([name]) => soundsSecret(name))
    .map(([, value]) => value)
    .filter((value) => value.length >= SHORTEST_SECRET);
  return {
    during: (call) => sent.during(call),
    errorFrom(thrown) {
      const error = withoutKeys(thrown, [...keys, ...sent.values, ...inEnvironment]);
      if (sent.hasSeenRequest || !refusesCredentials(thrown)) return error;
      return new ModelError(
        `its server refused the credentials (HTTP ${thrown.statusCode}), in words that may quote them. Check the key.`,
        error.kind,
      );
    },
  };
}

function refusesCredentials(thrown: unknown): thrown is APICallError {
  return APICallError.isInstance(thrown) && (thrown.statusCode === 401 || thrown.statusCode === 403);
}

function withoutKeys(thrown: unknown, keys: readonly string[]): ModelError {
  const error = toModelError(thrown, redactCredentials(keys));
  // `fetch` quotes such a value before any request is made, so the key may not be among those that are known.
  if (!error.message.includes('is an invalid header value')) return error;
  return new ModelError('its key or one of its headers has a line break or a NUL in it. Correct that value.');
}
