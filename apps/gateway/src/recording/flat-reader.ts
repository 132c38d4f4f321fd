import { deriveId } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import { asText, emptyStep, toldArguments } from './facts';
import type { Fact, FactOf, Origin } from './facts';
import type { FlatInput } from './request';

/** Flat events have no steps, so this gathers each run's chunks, calls and usage into them. */
export class FlatReader {
  private readonly steps = new Map<string | undefined, { step: FactOf<'step'>; hasResult?: boolean }>();
  private readonly announced = new Set<string>();

  constructor(private readonly facts: Fact[]) {}

  interrupt(): void {
    this.steps.clear();
  }

  read(event: FlatInput, origin: Origin): void {
    const current = this.steps.get(origin.executionId);
    switch (event.type) {
      case 'chunk':
        return this.readChunk(event, origin);
      case 'usage': {
        const { usage } = event;
        const step = this.stepFor(origin, !current?.step.usage);
        step.costUsd = usage.costUsd;
        step.usage = {
          input_tokens: usage.inputTokens ?? 0,
          output_tokens: usage.outputTokens ?? 0,
          cache_read_tokens: usage.cachedTokens ?? 0,
          cache_write_tokens: usage.cacheWriteTokens ?? 0,
        };
        return;
      }
      case 'tool_start': {
        const call = { ...toldCall(event), name: event.tool.toolName };
        const step = this.stepFor(origin, !current?.hasResult);
        const identity = JSON.stringify([step.key, call.id, call.runId ?? [call.name, call.argumentsDigest]]);
        if (this.announced.has(identity)) return;
        this.announced.add(identity);
        step.calls.push(call);
        return void this.facts.push({ ...origin, kind: 'call', call });
      }
      case 'tool_end':
      case 'tool_error': {
        if (current) current.hasResult = true;
        const { toolResult, toolError } = event.tool;
        const outcome =
          event.type === 'tool_end'
            ? { output: asText(toolResult) ?? '' }
            : { error: errorText(toolError ?? event.error), reason: 'error' as const };
        return void this.facts.push({ ...origin, kind: 'result', call: toldCall(event), outcome });
      }
      case 'pause':
        this.interrupt();
        return void this.facts.push({ ...origin, kind: 'pause' });
      case 'done':
      case 'error': {
        this.steps.delete(origin.executionId);
        const ending =
          event.type === 'done'
            ? { type: 'ThreadCompleted' as const, cutBy: cutOf(event.finishReason) }
            : { type: 'ThreadFailed' as const, error: errorText(event.error) };
        return void this.facts.push({ ...origin, kind: 'end', ...ending });
      }
    }
  }

  private readChunk(event: Extract<FlatInput, { type: 'chunk' }>, origin: Origin): void {
    const { chunk: text, offset } = event;
    const kind = event.reasoning ? 'reasoning' : 'text';
    if (offset !== undefined)
      return void this.facts.push({ ...origin, kind: 'preview', piece: { kind, offset, text } });
    if (text === '') return;
    const current = this.steps.get(origin.executionId);
    const hasStoppedWriting = current?.hasResult || current?.step.usage || current?.step.calls.length;
    const step = this.stepFor(origin, !hasStoppedWriting);
    if (kind === 'reasoning' && step.reasoning.length === 0) step.reasoning.push({ text: '' });
    const [thought = step] = step.reasoning;
    const written = kind === 'text' ? step : thought;
    if (!event.shown) step.pieces.push({ kind, offset: written.text.length, text });
    written.text += text;
  }

  private stepFor(origin: Origin, mayContinue: boolean): FactOf<'step'> {
    let step = mayContinue ? this.steps.get(origin.executionId)?.step : undefined;
    if (!step) {
      step = emptyStep({ ...origin, key: deriveId(origin.key, 'step') });
      this.steps.set(origin.executionId, { step });
      this.facts.push(step);
    }
    return Object.assign(step, {
      provider: origin.provider ?? step.provider,
      model: origin.model ?? step.model,
    });
  }
}

function toldCall({ tool }: Extract<FlatInput, { tool: unknown }>) {
  const { toolCallId: id, toolExecutionId, toolName: name, toolArgs, toolType, serverName } = tool;
  const source = { tool_type: toolType, server_name: serverName };
  return { id, runId: toolExecutionId || undefined, name, source, ...toldArguments(toolArgs ?? undefined) };
}

function errorText(error: unknown): string {
  const { message } = (error ?? {}) as { message?: unknown };
  return asText(message ?? error ?? undefined) || 'No reason was given.';
}
