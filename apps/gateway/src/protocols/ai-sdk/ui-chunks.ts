import type { UIMessageChunk } from 'ai';
import { argumentsOf, parseOutput, textToAppend, TurnFollower } from '@threadlog/turn';
import type {
  Call,
  CallResult,
  Change,
  Ending,
  GateChange,
  TextChange,
  TextKind,
  Turn,
  TurnItem,
} from '@threadlog/turn';

/** It stands in for a request for approval that the chat's owner may not answer. Its id is the gate's. */
export const APPROVER_PART = 'data-approver';

/**
 * Turns one thread, from its start, into the AI SDK's UI message chunks. A member is a tool like any other,
 * and of its own calls only those that need approval become parts.
 */
export class UiChunks {
  private readonly follower = new TurnFollower();
  private readonly gatesToPass: Set<string>;
  private readonly openParts = new Map<TextKind, string>();
  /** By call, the number of the step that has its part. */
  private readonly toolParts = new Map<string, number>();
  private stepsStarted = 0;
  private openStep?: string;

  /** A page that knows gates has the turn up to the last of them, and is given only what follows. */
  constructor(knownGates?: string[]) {
    this.gatesToPass = new Set(knownGates);
  }

  get turn(): Turn {
    return this.follower.turn;
  }

  next(item: TurnItem): UIMessageChunk[] {
    return this.follower.next(item).flatMap((change) => {
      const chunks = this.chunksOf(change);
      if (this.gatesToPass.size === 0) return chunks;
      if (change.type === 'gate_opened') this.gatesToPass.delete(change.gateId);
      // The response that the page already has ended by closing its step.
      if (this.gatesToPass.size === 0) this.close();
      return [];
    });
  }

  /** Closes the parts and the step that are open. */
  close(): UIMessageChunk[] {
    const chunks = this.closeParts();
    if (this.openStep !== undefined) chunks.push({ type: 'finish-step' });
    this.openStep = undefined;
    return chunks;
  }

  private chunksOf(change: Change): UIMessageChunk[] {
    const isOwn = 'run' in change && this.follower.isOwn(change.run);
    switch (change.type) {
      case 'text':
        return isOwn ? this.write(change) : [];
      case 'step_completed':
        return isOwn ? [...this.enter(change.step.step_id), ...this.closeParts()] : [];
      case 'call_asked':
        return isOwn ? [this.toolPart(change.call)] : [];
      case 'call_edited':
        return this.edit(change.call);
      case 'gate_opened': {
        const { call, gateId, approvers } = change;
        // useChat answers once every call of the last step is settled, which the call that opened a member's run is not.
        const part = this.toolParts.has(call.id) ? [] : [...this.enter('members'), this.toolPart(call)];
        if (approvers) return [...part, approverPart(change)];
        return [...part, { type: 'tool-approval-request', approvalId: gateId, toolCallId: call.id }];
      }
      case 'gate_closed':
        return change.approvers ? [approverPart(change)] : [];
      case 'call_ended':
        return this.toolParts.has(change.call.id) ? [outcome(change.result)] : [];
      case 'ended':
        return [...this.close(), finish(change.ending)];
      default:
        return [];
    }
  }

  private enter(step: string): UIMessageChunk[] {
    if (this.openStep === step) return [];
    const chunks = this.close();
    this.openStep = step;
    this.stepsStarted++;
    return [...chunks, { type: 'start-step' }];
  }

  private write(change: TextChange): UIMessageChunk[] {
    const { stepId, kind } = change;
    const id = `${stepId}-${kind}`;
    const chunks = this.enter(stepId);
    if (!this.openParts.has(kind)) chunks.push({ type: `${kind}-start`, id });
    this.openParts.set(kind, id);
    return [...chunks, { type: `${kind}-delta`, id, delta: textToAppend(change) }];
  }

  private closeParts(): UIMessageChunk[] {
    const chunks = [...this.openParts].map(([kind, id]): UIMessageChunk => ({ type: `${kind}-end`, id }));
    this.openParts.clear();
    return chunks;
  }

  private toolPart(call: Call): UIMessageChunk {
    this.toolParts.set(call.id, this.stepsStarted);
    // Marked so that the page does not take it for a tool of its own to run.
    const part = {
      toolCallId: call.id,
      toolName: call.name,
      input: argumentsOf(call),
      providerExecuted: true,
    };
    return { type: 'tool-input-available', ...part };
  }

  /** useChat replaces the input of a part in its last step only. An earlier part is closed, and a new one follows. */
  private edit(call: Call): UIMessageChunk[] {
    const step = this.toolParts.get(call.id);
    if (step === undefined) return [];
    if (step === this.stepsStarted) return [this.toolPart(call)];
    return [{ type: 'tool-output-denied', toolCallId: call.id }, this.toolPart(call)];
  }
}

function approverPart({ type, gateId, call, approvers }: GateChange): UIMessageChunk {
  return {
    type: APPROVER_PART,
    id: gateId,
    data: { toolCallId: call.id, approvers, waiting: type === 'gate_opened' },
  };
}

function outcome({ type, data }: CallResult): UIMessageChunk {
  const call = { toolCallId: data.call_id, providerExecuted: true };
  if (type === 'ActionExecuted') {
    // A page expects the object that a tool returned. A text such as "42" stays a text.
    const parsed = /^[[{]/.test(data.output) ? parseOutput(data.output) : undefined;
    return { type: 'tool-output-available', ...call, output: parsed ?? data.output };
  }
  if (data.reason === 'denied') return { type: 'tool-output-denied', toolCallId: call.toolCallId };
  return { type: 'tool-output-error', ...call, errorText: data.error };
}

function finish(ending: Ending): UIMessageChunk {
  if (ending.outcome === 'completed') return { type: 'finish', finishReason: ending.cutBy ?? 'stop' };
  return ending.outcome === 'stopped'
    ? { type: 'abort', reason: ending.error }
    : { type: 'error', errorText: ending.error };
}
