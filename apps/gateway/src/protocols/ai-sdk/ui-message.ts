import type { UIMessageChunk } from 'ai';
import type { ThreadlogEvent } from '@threadlog/events';
import type { V1Turn } from '@threadlog/history';
import { UiChunks } from './ui-chunks';

export interface Part {
  type: string;
  [field: string]: unknown;
}

/** The parts that a page makes of a turn's stream, once it has sent its own answers. */
export class UiParts {
  private readonly ui = new UiChunks();
  private readonly parts: Part[] = [];
  /** Texts by their ids, and the latest part of each call. */
  private readonly named = new Map<string, Part>();
  private readonly gates = new Map<string, { id: string; approved?: boolean; reason?: string }>();

  get hasEnded(): boolean {
    return this.ui.turn.ending !== undefined;
  }

  add(event: ThreadlogEvent): void {
    if (event.type === 'GateResolved') {
      const { call_id, gate_id: id, resolution, reason } = event.data;
      const isAsked = this.named.get(`call ${call_id}`)?.approval !== undefined;
      // What an approver wrote was meant for the model and the record.
      this.gates.set(call_id, {
        id,
        approved: resolution.startsWith('approved'),
        reason: isAsked ? reason : undefined,
      });
    }
    for (const chunk of this.ui.next({ event })) this.apply(chunk);
  }

  result(): Part[] {
    if (!this.hasEnded) for (const chunk of this.ui.handOver()) this.apply(chunk);
    return this.parts.map((part) => (part.type.startsWith('tool-') ? this.withDecision(part) : part));
  }

  private apply(chunk: UIMessageChunk): void {
    const change = (key: string, fields: object) => Object.assign(this.named.get(key) ?? {}, fields);
    const push = (key: string, part: Part) =>
      this.named.set(key, this.parts[this.parts.push(part) - 1] ?? part);
    switch (chunk.type) {
      case 'start-step':
        return void this.parts.push({ type: 'step-start' });
      case 'text-start':
        return void push(chunk.id, { type: 'text', text: '', state: 'done' });
      case 'reasoning-start':
        return void push(chunk.id, { type: 'reasoning', id: chunk.id, text: '', state: 'done' });
      case 'text-delta':
      case 'reasoning-delta':
        return void change(chunk.id, { text: String(this.named.get(chunk.id)?.text) + chunk.delta });
      case 'tool-input-available': {
        const { toolCallId, toolName, input, providerExecuted } = chunk;
        const key = `call ${toolCallId}`;
        const fields = {
          type: `tool-${toolName}`,
          toolCallId,
          state: 'input-available',
          input,
          providerExecuted,
        };
        const lastStep = this.parts.slice(this.parts.findLastIndex(({ type }) => type === 'step-start'));
        return void (lastStep.some((part) => part === this.named.get(key))
          ? change(key, fields)
          : push(key, fields));
      }
      case 'tool-approval-request':
        return void change(`call ${chunk.toolCallId}`, {
          state: 'approval-requested',
          approval: { id: chunk.approvalId },
        });
      case 'tool-output-denied':
        return void change(`call ${chunk.toolCallId}`, { state: 'output-denied' });
      case 'tool-output-available':
        return void change(`call ${chunk.toolCallId}`, {
          state: 'output-available',
          output: chunk.output,
          providerExecuted: true,
        });
      case 'tool-output-error':
        return void change(`call ${chunk.toolCallId}`, {
          state: 'output-error',
          errorText: chunk.errorText,
          providerExecuted: true,
        });
      default:
        if (!('data' in chunk)) return;
        if (this.named.has(`data ${chunk.id}`)) change(`data ${chunk.id}`, chunk);
        else push(`data ${chunk.id}`, { ...chunk });
    }
  }

  /** A valid part has an `approval` that fits its state, or none. */
  private withDecision({ approval, ...part }: Part): Part {
    const decision = this.gates.get(String(part.toolCallId));
    if (!decision) return { ...part, approval };
    if (part.state === 'output-denied') return { ...part, approval: { ...decision, approved: false } };
    if (part.state === 'approval-requested') return { ...part, state: 'input-available' };
    const showsGrant = approval !== undefined && decision.approved && part.state !== 'input-available';
    return showsGrant ? { ...part, approval: decision } : part;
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
