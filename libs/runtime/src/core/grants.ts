import { canonicalToolName } from '@threadlog/events';
import { DEFAULT_MAX_DEPTH } from './rules';
import type { Rules } from './rules';
import { runOf } from './state';
import type { Action, Run, Thread } from './state';

/** Whether a list of names has this one. `*` stands for any characters. */
export function isListed(patterns: readonly string[], toolName: string): boolean {
  const name = canonicalToolName(toolName);
  return patterns.some((pattern) => matches(canonicalToolName(pattern).split('*'), name));
}

/** Not by a regular expression, which a sender's many stars could make slow. */
function matches([first = '', ...rest]: string[], name: string): boolean {
  const last = rest.pop();
  if (last === undefined) return name === first;
  let from = first.length;
  for (const piece of rest) {
    const at = name.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return name.startsWith(first) && name.endsWith(last) && from <= name.length - last.length;
}

/**
 * A grant binds every run of its thread alike, so a member never gets more than its parent.
 * `activeTools` are those of one agent for one step.
 */
export function isGranted(
  { grantedTools }: Thread,
  toolName: string,
  activeTools?: readonly string[],
): boolean {
  return [grantedTools, activeTools].every((patterns) => !patterns || isListed(patterns, toolName));
}

/** By the step that asked for the call. */
export function mayRun(thread: Thread, action: Action): boolean {
  const step = runOf(thread, action).steps[action.iteration - 1];
  return (
    action.call.searches_tools === true || isGranted(thread, action.call.action_name, step?.active_tools)
  );
}

export function mayDelegate(run: Run, { maxDepth = DEFAULT_MAX_DEPTH }: Rules): boolean {
  return run.chain.length <= maxDepth;
}
