import type { UIMessageChunk } from 'ai';
import type { ThreadlogEvent } from '@threadlog/events';
import type { V1Turn } from '@threadlog/history';
import { UiChunks } from './ui-chunks';

export interface Part {
  type: string;
  [field: string]: unknown;
}

type Chunk<Type> = Extract<UIMessageChunk, { type: Type }>;

/** The parts that a page makes of a turn's stream, once it has sent its own answers. A steer divides them. */
export class UiParts {
  private readonly ui: UiChunks;
  private readonly parts: Part[] = [];
  /** For each steer that has joined, how many parts came before it. */
  private readonly steerPlaces: number[] = [];
  private lastStepStart = 0;
  /** Of texts and data parts, by their ids. */
  private readonly byId = new Map<string | undefined, Part>();
  /** The latest part of each call. */
  private readonly byCall = new Map<string, Part>();
  private readonly decisions = new Map<string, { id: string; approved: boolean; reason?: string }>();

  constructor(conversationId: string) {
    this.ui = new UiChunks(conversationId);
  }

  get hasEnded(): boolean {
    return this.ui.turn.ending !== undefined;
  }

  add(event: ThreadlogEvent): void {
    if (event.type === 'GateResolved') {
      const { call_id, gate_id: id, resolution } = event.data;
      // What an approver wrote was meant for the model and the record.
      const reason = this.byCall.get(call_id)?.approval ? event.data.reason : undefined;
      this.decisions.set(call_id, { id, approved: resolution.startsWith('approved'), reason });
    }
    for (const chunk of this.ui.next({ event })) this.apply(chunk);
    if (event.type === 'MessageJoined') this.steerPlaces.push(this.parts.length);
  }

  /** Those that follow the turn's first message, and those that follow each steer. */
  result(): Part[][] {
    if (!this.hasEnded) for (const chunk of this.ui.handOver()) this.apply(chunk);
    const parts = this.parts.map((part) => (part.type.startsWith('tool-') ? this.withDecision(part) : part));
    return [0, ...this.steerPlaces].map((from, index) => parts.slice(from, this.steerPlaces[index]));
  }

  private apply(chunk: UIMessageChunk): void {
    if (chunk.type === 'start-step') this.lastStepStart = this.parts.push({ type: 'step-start' });
    else if (chunk.type === 'text-start') this.open(chunk.id, { type: 'text', text: '', state: 'done' });
    else if (chunk.type === 'reasoning-start')
      this.open(chunk.id, { type: 'reasoning', id: chunk.id, text: '', state: 'done' });
    else if (chunk.type === 'text-delta' || chunk.type === 'reasoning-delta') {
      const part = this.byId.get(chunk.id);
      if (part) part.text = String(part.text) + chunk.delta;
    } else if (chunk.type === 'tool-input-available') this.setInput(chunk);
    else if (chunk.type === 'file')
      this.parts.push({ ...chunk, filename: chunk.providerMetadata?.threadlog?.filename });
    else if ('toolCallId' in chunk)
      Object.assign(this.byCall.get(chunk.toolCallId) ?? {}, callFieldsOf(chunk));
    else if ('data' in chunk && !chunk.transient)
      Object.assign(this.byId.get(chunk.id) ?? this.open(chunk.id, { type: chunk.type }), chunk);
  }

  private open(id: string | undefined, part: Part): Part {
    this.parts.push(part);
    this.byId.set(id, part);
    return part;
  }

  /** As in useChat, only a part of the last step is replaced. */
  private setInput({ toolCallId, toolName, input, providerExecuted }: Chunk<'tool-input-available'>): void {
    const part = { type: `tool-${toolName}`, toolCallId, state: 'input-available', input, providerExecuted };
    const earlier = this.byCall.get(toolCallId);
    if (earlier && this.parts.includes(earlier, this.lastStepStart)) return void Object.assign(earlier, part);
    this.parts.push(part);
    this.byCall.set(toolCallId, part);
  }

  /** A valid part has an `approval` that fits its state, or none. */
  private withDecision({ approval, ...part }: Part): Part {
    const decision = this.decisions.get(String(part.toolCallId));
    if (!decision) return { ...part, approval };
    if (part.state === 'output-denied') return { ...part, approval: { ...decision, approved: false } };
    if (part.state === 'approval-requested') return { ...part, state: 'input-available' };
    const showsGrant = approval !== undefined && decision.approved && part.state !== 'input-available';
    return showsGrant ? { ...part, approval: decision } : part;
  }
}

function callFieldsOf(chunk: UIMessageChunk): object {
  switch (chunk.type) {
    case 'tool-approval-request':
      return { state: 'approval-requested', approval: { id: chunk.approvalId } };
    case 'tool-output-denied':
      return { state: 'output-denied' };
    case 'tool-output-available':
      return { state: 'output-available', output: chunk.output, providerExecuted: true };
    case 'tool-output-error':
      return { state: 'output-error', errorText: chunk.errorText, providerExecuted: true };
    default:
      return {};
  }
}

/** v1 kept no arguments, and only the beginning of a result. */
export function importedParts({ tool_calls, response, turn_number }: V1Turn): Part[] {
  const calls = tool_calls.map(({ name, call_id, has_error, error, result, result_preview }, index) => ({
    type: `tool-${name}`,
    toolCallId: call_id || `v1_${turn_number}_${index}`,
    input: {},
    providerExecuted: true,
    ...(has_error
      ? { state: 'output-error', errorText: error ?? '' }
      : { state: 'output-available', output: result ?? result_preview ?? '' }),
  }));
  const reply = response ? [{ type: 'text', text: response, state: 'done' }] : [];
  return [calls, reply].flatMap((step) => (step.length > 0 ? [{ type: 'step-start' }, ...step] : []));
}
