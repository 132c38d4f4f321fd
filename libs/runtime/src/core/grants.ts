import { canonicalToolName } from '@threadlog/events';
import { DEFAULT_MAX_DEPTH } from './rules';
import type { Rules } from './rules';
import type { Run, Thread } from './state';

/** A grant binds every run of its thread alike, so a member never gets more than its parent. */
export function isGranted({ grantedTools }: Thread, toolName: string): boolean {
  const wanted = canonicalToolName(toolName);
  return grantedTools?.some((granted) => canonicalToolName(granted) === wanted) ?? true;
}

export function mayDelegate(run: Run, { maxDepth = DEFAULT_MAX_DEPTH }: Rules): boolean {
  return run.chain.length <= maxDepth;
}
