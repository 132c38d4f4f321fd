import type { CutCall, Written } from '../core/drafts';
import type { Action } from '../core/state';
import type { StepBill } from './step-bill';
import type { StepRequests } from './step-requests';

export interface ToolRun {
  /** For a line in the service's log. */
  ids: { conversation_id: string; turn_id: string; call_id: string };
  /** On the clock's `elapsed`. */
  timesOutAt: number;
  /** Whether another engine could take it up now with no outcome unknown. */
  isSafeToCut: () => boolean;
  /** Whether its outcome is in the log, or no longer belongs there. */
  isStored?: boolean;
}

/** One step or call that this engine has under way. */
export interface Task {
  kind: 'step' | 'action';
  /** The run that it belongs to. */
  executionId: string;
  controller: AbortController;
  /** Set from when a step calls its model until it is stored. */
  written?: Written;
  /** Set from when a step may call its model until an event has its cost. */
  bill?: StepBill;
  /** Set with `bill`. */
  requests?: StepRequests;
  /** Its engine is stopping, so a durable tool starts no further step here. */
  isDraining?: boolean;
  /** Set from when a tool is started. */
  toolRun?: ToolRun;
  /** Set while an idempotent tool runs. It may finish even if the thread is taken over, since its result counts. */
  idempotentCall?: Action;
}

/** What is known of a step's model call, if the run ends before the step is stored. */
export const cutCallOf = (task?: Task): CutCall | undefined =>
  task?.written && {
    ...task.written,
    reported: task.bill?.reported,
    estimated: task.bill?.estimated,
    failed_requests: task.requests?.failed,
  };
