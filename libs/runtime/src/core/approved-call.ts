// A call runs only as it was approved, and runs again only as it was started.
import { mapValues } from 'es-toolkit/object';
import { mayDecide } from '@threadlog/events';
import type { Caller, Owner } from '@threadlog/events';
import { isObject, isSameJson } from '@threadlog/turn';
import type { Screening } from './actions';
import type { Action, Terms } from './state';

export const NEEDS_OTHER_APPROVER = "the tool now needs someone else's approval";

/** What the log has settled about a call: by its start, or else at its gate. */
export function termsOf({ call, gate, start, laterArguments }: Action): Partial<Terms> | undefined {
  if (!start) return gate && { toolVersion: gate.toolVersion, arguments: laterArguments ?? gate.arguments };
  // Up to 0.3, whose calls have no fingerprint, a start held the arguments from before the schema had read them.
  return call.fingerprint === undefined ? { toolVersion: start.toolVersion } : start;
}

/** Why the tool, as it is now, would not keep a call's terms. An end user may be told. */
export function howToolChanged(action: Action, screening: Screening): string | undefined {
  const terms = termsOf(action);
  if (!terms) return undefined;
  if ('reason' in screening) {
    if (screening.reason === 'unknown_tool') return `the tool "${action.call.action_name}" no longer exists`;
    if (screening.reason === 'invalid_arguments') return 'the tool no longer takes these arguments';
    return 'the call can no longer be checked';
  }
  if (screening.version !== terms.toolVersion)
    return `the tool's version has changed from ${terms.toolVersion ?? 'none'} to ${screening.version ?? 'none'}`;
  const isReadAlike = terms.arguments === undefined || isSameJson(screening.arguments, terms.arguments);
  return isReadAlike ? undefined : "the tool's schema now reads these arguments differently";
}

/** A gate names the approvers that its tool had when it opened. */
export function whyNotTheirs(caller: Caller, owner: Owner, screening: Screening): string | undefined {
  const approvers = 'reason' in screening || !screening.needsApproval ? undefined : screening.approvers;
  return approvers && !mayDecide(caller, owner, approvers) ? NEEDS_OTHER_APPROVER : undefined;
}

/**
 * An approver or a hook edits what the schema gave, as `given`, and the schema then reads the edit. Where they left a value alone,
 * it gets the model's own again, from `meant`, or one that it converts would be converted twice.
 */
export function inputOfEdit(edit: unknown, given: unknown, meant: unknown): unknown {
  const restore = (edited: unknown, shown: unknown, asked: unknown): unknown => {
    if (asked !== undefined && isSameJson(edited, shown)) return asked;
    if (Array.isArray(edited) && Array.isArray(shown) && Array.isArray(asked))
      return edited.map((item, index) => restore(item, shown[index], asked[index]));
    if (!isObject(edited) || !isObject(shown) || !isObject(asked)) return edited;
    return mapValues(edited, (value, key) => restore(value, shown[key], asked[key]));
  };
  return restore(edit, given, meant);
}

/** Whether `read` has every value of `written`. It may have more, such as a schema's defaults. */
export function keepsValuesOf(written: unknown, read: unknown): boolean {
  if (Array.isArray(written)) {
    const isAsLong = Array.isArray(read) && read.length === written.length;
    return isAsLong && written.every((item, index) => keepsValuesOf(item, read[index]));
  }
  if (!isObject(written)) return written === read;
  return isObject(read) && Object.entries(written).every(([key, value]) => keepsValuesOf(value, read[key]));
}
