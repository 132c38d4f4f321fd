import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, types } from 'node:util';
import { mapValues } from 'es-toolkit/object';
import { isPlainObject } from 'es-toolkit/predicate';
import { isObject, isSameJson, parseArguments } from '@threadlog/turn';
import type { ParsedArguments } from '@threadlog/turn';
import { keepsValuesOf } from '../core/approved-call';
import type { Tool } from './tool';
import { kindOf, writeJson } from './write-json';

type Arguments = Record<string, unknown>;

/** Long enough for a clock in milliseconds to move on, and then one in seconds. A schema reads the real time, so these are real. */
const PAUSES_MS = [2, 1001];

/**
 * What a tool gets for these arguments. A schema may make values up, such as an id or the time. If the log already
 * has the call's arguments, as `logged`, those values stay as they are there.
 */
export async function readArguments(
  tool: Tool,
  given: Arguments,
  logged?: unknown,
): Promise<ParsedArguments> {
  // The schema gets a copy, so that what it or the tool does to that cannot change the thread's state.
  const read = () => tool.check(structuredClone(given));
  const first = await read();
  const isAsLogged = (value: unknown) => keepsValuesOf(logged, loggedArguments(value, given));
  if ('problem' in first || logged === undefined || isAsLogged(first.value)) return first;
  for (const ms of PAUSES_MS) {
    await sleep(ms);
    const later = await read();
    const value = 'value' in later ? withMadeUpValuesOf(logged, first.value, later.value) : undefined;
    if (isAsLogged(value)) return { value };
  }
  return first;
}

/** A value is made up if two readings of the same arguments differ in it. */
function withMadeUpValuesOf(logged: unknown, first: unknown, later: unknown): unknown {
  if (isDeepStrictEqual(first, later)) return first;
  if (isPlainObject(first) && isObject(later) && isObject(logged))
    return mapValues(first as Arguments, (value, key) => withMadeUpValuesOf(logged[key], value, later[key]));
  if (Array.isArray(first) && Array.isArray(later) && Array.isArray(logged))
    return first.map((value, index) => withMadeUpValuesOf(logged[index], value, later[index]));
  if (types.isDate(first) && typeof logged === 'string') return new Date(logged);
  return typeof first === typeof logged && typeof first !== 'object' ? logged : first;
}

/** What the tool gets, as the log holds it. An argument that JSON cannot hold is shown as it was given. */
export function loggedArguments(input: unknown, given: Arguments): unknown {
  if (isDeepStrictEqual(input, given)) return given;
  const fields = isPlainObject(input)
    ? mapValues(input as Arguments, (value, key) => jsonOr(given[key], value))
    : jsonOr(given, input);
  const parsed = parseArguments(JSON.stringify(fields ?? null));
  if ('problem' in parsed) throw new Error(`its schema gives what cannot be stored. ${parsed.problem}`);
  // The model's order of keys is kept where nothing else differs.
  return isSameJson(parsed.value, given) ? given : parsed.value;
}

function jsonOr(fallback: unknown, value: unknown): unknown {
  let isWhole = true;
  try {
    const json = writeJson(value, () => (isWhole = false));
    if (isWhole) return json === undefined ? undefined : JSON.parse(json);
  } catch {
    // It contains itself.
  }
  return fallback ?? `[${kindOf(value)}]`;
}
