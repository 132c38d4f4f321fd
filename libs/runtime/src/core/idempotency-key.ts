// A key follows from what was asked, so that it outlives the step that asked: a log that lost its end forgets steps.
import { hash } from 'node:crypto';
import { omitBy } from 'es-toolkit/object';
import { deriveId } from '@threadlog/events';
import type { RequestedCall } from '@threadlog/events';
import { argumentsOf, isObject, isSameJson, sortedJson } from '@threadlog/turn';
import type { Action } from './state';

/** `properties` are those of the tool's schema. An argument at its default is as good as left out. */
export function fingerprintOf(
  agent: string,
  call: Pick<RequestedCall, 'action_name' | 'arguments_text'>,
  properties: Record<string, unknown> = {},
): string {
  const isAtDefault = (value: unknown, name: string) => {
    const property = properties[name];
    return isObject(property) && isSameJson(value, property.default);
  };
  const asked = argumentsOf({ askedText: call.arguments_text });
  const meant = isObject(asked) ? omitBy(asked, isAtDefault) : asked;
  return hash('sha256', sortedJson([agent, call.action_name, meant]), 'base64url').slice(0, 16);
}

export const keyOfToolStep = (callKey: string, step: string) => deriveId(callKey, 'step', step);

/** For a call that has started. One that 0.3 or earlier asked for has no fingerprint, and keeps the key of its id. */
export function idempotencyKeyOf(conversationId: string, turnId: string, { call, start }: Action): string {
  if (call.fingerprint === undefined) return deriveId(conversationId, 'effect', call.call_id);
  return deriveId(conversationId, 'effect', turnId, call.fingerprint, start?.equalCallsBefore ?? 0);
}
