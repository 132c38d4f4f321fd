import type { UIMessageChunk } from 'ai';
import { HUMAN } from '@threadlog/events';
import {
  alreadyRanWarning,
  argumentsOf,
  argumentsTextOf,
  callsWaitingFor,
  KnownAsks,
  ownersGates,
  textToAppend,
  TurnFollower,
} from '@threadlog/turn';
import type {
  FollowedCall,
  CallResult,
  Change,
  ChangeOf,
  Ending,
  GateChange,
  TextChange,
  TextKind,
  FollowedTurn,
  TurnItem,
} from '@threadlog/turn';
import { modelWaitState } from '../../api/present';
import { attachedFile, jobForPage, namedForPage, sleepForPage } from '../../api/present-calls';
import { exactValueOf } from './exact-value';

/** It stands in for a request for approval that the chat's owner may not answer. Its id is the gate's. */
export const APPROVER_PART = 'data-approver';

/** What the message has that a response goes on with. */
export interface HeldParts {
  calls: ReadonlySet<string>;
  fileUrls: ReadonlySet<string>;
}

type Gate = Pick<GateChange, 'type' | 'gateId' | 'call' | 'approvers'>;

/**
 * Turns one thread, from its start, into the AI SDK's UI message chunks. A member is a tool like any other,
 * and of its own calls only those that need approval or the page's answer become parts.
 */
export class UiChunks {
  private readonly follower = new TurnFollower();
  private readonly openParts = new Map<TextKind, string>();
  /** By call, the number of the step that has its part. */
  private readonly toolParts = new Map<string, number>();
  /**
   * The page's own calls get their parts only when they are handed over, or end without that.
   * assistant-ui never runs a call that it has once seen as `providerExecuted`.
   */
  private readonly heldBack = new Set<string>();
  private stepsStarted = 0;
  private openStep?: string;

  private readonly askedForApproval = new Set<string>();
  /** The calls whose parts have a preliminary result. */
  private readonly reporting = new Set<string>();

  constructor(
    private readonly conversationId: string,
    private readonly known = new KnownAsks(),
    private readonly held?: HeldParts,
  ) {}

  get turn(): FollowedTurn {
    return this.follower.turn;
  }

  next(item: TurnItem): UIMessageChunk[] {
    return this.follower.next(item).flatMap((change) => {
      const chunks = this.chunksOf(change);
      if (!this.known.covers(change)) return chunks;
      // The response that the page already has ended by closing its step.
      if (this.known.arePassed) this.keepOnly(this.held?.calls);
      return [];
    });
  }

  /** Whether a turn that is paused needs its response to end, so that the page can send something. */
  get hasQuestion(): boolean {
    const { turn } = this;
    if (callsWaitingFor(turn, 'client').length > 0) return true;
    // useChat sends an approval only once every call of the last step is settled, so it would never send this one.
    const sleeping = turn.calls.valueSeq().filter(({ sleep }) => sleep !== undefined);
    const waitsBesideJob = [...callsWaitingFor(turn, 'callback'), ...sleeping].some((call) =>
      this.isInLastStep(call),
    );
    if (ownersGates(turn).length > 0) return !waitsBesideJob;
    // A page that knows that its turn waits for someone else, and asks again, is asking to wait with it.
    return turn.gates.some((_gate, id) => !this.known.has(id));
  }

  /**
   * Makes the calls that wait for the page its own, at which useChat calls `onToolCall`. It is left until
   * the response ends, or a replay would have the page run again what it has answered long ago.
   */
  handOver(): UIMessageChunk[] {
    const calls = callsWaitingFor(this.turn, 'client').filter(({ id }) => !this.known.has(id));
    return calls.map((call) => this.toolPart(call, false));
  }

  /** Goes on in a message that has parts for these calls only. useChat fails at a chunk about any other. */
  keepOnly(calls?: ReadonlySet<string>): void {
    this.close();
    for (const id of this.toolParts.keys()) if (!calls?.has(id)) this.toolParts.delete(id);
    for (const id of this.heldBack) {
      if (calls?.has(id)) this.notePart(id);
      else if (!calls) this.heldBack.delete(id);
    }
  }

  /** For a message that has nothing yet: a step with the gates that are open, which `handOver` may add to. */
  askAnew(): UIMessageChunk[] {
    const { gates, calls } = this.turn;
    const start = this.enter('questions');
    const asks = [...gates].flatMap(([gateId, { data }]) => {
      const call = calls.get(data.call_id);
      return call
        ? [this.toolPart(call), ...this.ask({ type: 'gate_opened', gateId, call, approvers: data.approvers })]
        : [];
    });
    return [...start, ...asks];
  }

  private isInLastStep({ id }: FollowedCall): boolean {
    return this.toolParts.get(id) === this.stepsStarted;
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
        if (isOwn && change.call.isForClient) this.heldBack.add(change.call.id);
        return isOwn && !change.call.isForClient ? [this.toolPart(change.call)] : [];
      case 'call_edited':
        return this.edit(change.call);
      case 'gate_opened':
        return [...this.partToAskIn(change.call), ...this.ask(change)];
      case 'gate_closed':
        if (!change.approvers) this.askedForApproval.add(change.call.id);
        return change.approvers ? [approverPart(change)] : [];
      case 'call_waiting': {
        const { call, wait } = change;
        return [...this.pastApproval(call), ...(wait.wait === 'client' ? this.holdBack(call) : [])];
      }
      case 'call_sleeping': {
        const data = sleepForPage(change);
        return [...this.pastApproval(change.call), { type: 'data-sleeping', data, transient: true }];
      }
      case 'call_progress':
        return [this.progress(change)];
      case 'file_attached':
        return this.download(change);
      case 'job_reported':
        return [{ type: 'data-job', id: change.job.call_id, data: jobForPage(change) }];
      case 'left_to_person':
        return [{ type: 'data-assigned', id: 'assigned', data: { to: HUMAN } }];
      // It reaches `onData`, and is no part of the message, which a reload would give without it.
      case 'step_waiting':
      case 'step_resumed':
        return [{ type: 'data-model-wait', data: modelWaitState(change), transient: true }];
      case 'steered':
      case 'paused':
        return this.close();
      case 'call_ended': {
        const { call, result } = change;
        if (this.heldBack.has(call.id)) return [this.toolPart(call), outcome(result)];
        return this.toolParts.has(call.id) ? [outcome(result)] : [];
      }
      case 'ended':
        return [...this.close(), finish(change.ending)];
      default:
        return [];
    }
  }

  private ask(gate: Gate): UIMessageChunk[] {
    const { call, gateId, approvers } = gate;
    const request: UIMessageChunk = {
      type: 'tool-approval-request',
      approvalId: gateId,
      toolCallId: call.id,
    };
    return [...this.alreadyRanPart(gate), approvers ? approverPart(gate) : request];
  }

  /** Its part would otherwise ask for approval, or offer its answer again, for as long as the call waits. */
  private pastApproval(call: FollowedCall): UIMessageChunk[] {
    const showsApproval = this.askedForApproval.has(call.id) && !this.reporting.has(call.id);
    return showsApproval && this.isInLastStep(call) ? [this.toolPart(call)] : [];
  }

  /** A member's call has no part to show it in, so its progress only reaches `onData`. */
  private progress({ call, value }: ChangeOf<'call_progress'>): UIMessageChunk {
    if (!this.toolParts.has(call.id))
      return { type: 'data-progress', data: { ...namedForPage(call), value }, transient: true };
    this.reporting.add(call.id);
    const part = { toolCallId: call.id, output: value, providerExecuted: true };
    return { type: 'tool-output-available', ...part, preliminary: true };
  }

  /** A file's chunk has no field for its name. */
  private download(change: ChangeOf<'file_attached'>): UIMessageChunk[] {
    const { url, media_type: mediaType, filename, bytes } = attachedFile(this.conversationId, change).file;
    const providerMetadata = { threadlog: { toolCallId: change.call.id, filename, bytes } };
    return this.held?.fileUrls.has(url) ? [] : [{ type: 'file', url, mediaType, providerMetadata }];
  }

  /** useChat answers once every call of the last step is settled, which the call that opened a member's run is not. */
  private stepToAskIn(call: FollowedCall): UIMessageChunk[] {
    return this.heldBack.has(call.id) ? [] : this.enter('members');
  }

  private partToAskIn(call: FollowedCall): UIMessageChunk[] {
    return this.toolParts.has(call.id) ? [] : [...this.stepToAskIn(call), this.toolPart(call)];
  }

  private holdBack(call: FollowedCall): UIMessageChunk[] {
    if (this.toolParts.has(call.id)) return [];
    const step = this.stepToAskIn(call);
    this.heldBack.add(call.id);
    return step;
  }

  private notePart(callId: string): void {
    this.heldBack.delete(callId);
    this.toolParts.set(callId, this.stepsStarted);
  }

  /** useChat's request for approval has no place for a warning. */
  private alreadyRanPart({ gateId, call }: Gate): UIMessageChunk[] {
    const outcome = this.turn.gates.get(gateId)?.data.already_ran;
    if (!outcome) return [];
    const data = { toolCallId: call.id, outcome, message: alreadyRanWarning(outcome) };
    return [{ type: 'data-already-ran', id: `${gateId}-already-ran`, data }];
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

  /** `providerExecuted` keeps the page from taking it for a tool of its own to run. */
  private toolPart(call: FollowedCall, providerExecuted = true): UIMessageChunk {
    this.notePart(call.id);
    const input = exactValueOf(argumentsTextOf(call)) ?? argumentsOf(call);
    const part = { toolCallId: call.id, toolName: call.name, input, providerExecuted };
    return { type: 'tool-input-available', ...part };
  }

  /** useChat replaces the input of a part in its last step only. An earlier part is closed, and a new one follows. */
  private edit(call: FollowedCall): UIMessageChunk[] {
    if (!this.toolParts.has(call.id)) return [];
    if (this.isInLastStep(call)) return [this.toolPart(call)];
    return [{ type: 'tool-output-denied', toolCallId: call.id }, this.toolPart(call)];
  }
}

function approverPart({ type, gateId, call, approvers }: Gate): UIMessageChunk {
  return {
    type: APPROVER_PART,
    id: gateId,
    data: { toolCallId: call.id, approvers, waiting: type === 'gate_opened' },
  };
}

function outcome({ type, data }: CallResult): UIMessageChunk {
  const call = { toolCallId: data.call_id, providerExecuted: true };
  if (type === 'ActionExecuted') {
    return { type: 'tool-output-available', ...call, output: exactValueOf(data.output) ?? data.output };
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
