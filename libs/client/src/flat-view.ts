import type { ThreadlogEvent } from '@threadlog/events';
import type { FlatEvent, LiveItem, TextDelta } from './stream-types';

type Run = Pick<FlatEvent, 'executionId' | 'nodeId' | 'provider' | 'model'>;

/** Turns one thread's events and deltas, from its start, into the flat view. */
export class FlatView {
  private readonly runs = new Map<string, Run>();
  private readonly shownText = new Map<string, string>();
  private readonly firstAttempts = new Map<string, number>();
  private readonly callArguments = new Map<string, unknown>();

  next(item: LiveItem): FlatEvent[] {
    return 'delta' in item ? this.ofDelta(item.delta) : this.ofEvent(item.event, item.event.toolexecutionid);
  }

  private ofDelta(delta: TextDelta): FlatEvent[] {
    const shown = this.shownText.get(delta.step_id) ?? '';
    // After a gap or a second attempt, the rest comes with the step's event.
    if (delta.kind !== 'text' || delta.offset !== shown.length || this.wasRetried(delta)) return [];
    this.shownText.set(delta.step_id, shown + delta.text);
    return [{ ...this.run(delta), timestamp: Date.now(), type: 'chunk', chunk: delta.text }];
  }

  private wasRetried({ step_id, attempt }: TextDelta): boolean {
    if (!this.firstAttempts.has(step_id)) this.firstAttempts.set(step_id, attempt);
    return this.firstAttempts.get(step_id) !== attempt;
  }

  private ofEvent(event: ThreadlogEvent, toolExecutionId?: string): FlatEvent[] {
    const timestamp = Date.parse(event.time);
    switch (event.type) {
      case 'ThreadStarted':
        this.run(event.data);
        return [];
      case 'StepCompleted': {
        const { step_id, text, usage } = event.data;
        const base = { ...this.run(event.data), timestamp };
        const shown = this.shownText.get(step_id) ?? '';
        const chunk = text.startsWith(shown) ? text.slice(shown.length) : `\n\n${text}`;
        const tokens = {
          inputTokens: usage.input_tokens,
          outputTokens: usage.output_tokens,
          totalTokens: usage.input_tokens + usage.output_tokens,
          cachedTokens: usage.cache_read_tokens,
        };
        const used: FlatEvent = { ...base, type: 'usage', usage: tokens };
        return chunk && !event.data.skip_history ? [{ ...base, type: 'chunk', chunk }, used] : [used];
      }
      case 'ActionStarted':
      case 'ActionExecuted':
      case 'ActionFailed': {
        const { call_id, action_name } = event.data;
        const isRestart = event.type === 'ActionStarted' && this.callArguments.has(call_id);
        if (event.type === 'ActionStarted') this.callArguments.set(call_id, event.data.arguments);
        const base = { ...this.run(event.data), timestamp };
        const toolArgs = this.callArguments.get(call_id);
        const tool = { toolCallId: call_id, toolExecutionId, toolName: action_name, toolArgs };
        if (event.type === 'ActionStarted') return isRestart ? [] : [{ ...base, type: 'tool_start', tool }];
        return event.type === 'ActionExecuted'
          ? [{ ...base, type: 'tool_end', tool: { ...tool, toolResult: event.data.output } }]
          : [{ ...base, type: 'tool_error', tool: { ...tool, toolError: event.data.error } }];
      }
      case 'ThreadCompleted':
        return [{ ...this.firstRun(), timestamp, type: 'done' }];
      case 'ThreadFailed':
        return [{ ...this.firstRun(), timestamp, type: 'error', error: event.data.error }];
      case 'ThreadStopped':
        return [{ ...this.firstRun(), timestamp, type: 'error', error: 'The thread was stopped.' }];
      case 'ConversationErased':
        return [{ ...this.firstRun(), timestamp, type: 'error', error: 'The conversation was erased.' }];
      default:
        return [];
    }
  }

  private run(of: { execution_id: string; agent: string; provider?: string; model?: string }): Run {
    const known = this.runs.get(of.execution_id);
    const run = {
      executionId: of.execution_id,
      nodeId: of.agent,
      provider: of.provider ?? known?.provider ?? '',
      model: of.model ?? known?.model ?? '',
    };
    this.runs.set(of.execution_id, run);
    return run;
  }

  private firstRun(): Run {
    return [...this.runs.values()][0] ?? { executionId: '', nodeId: '', provider: '', model: '' };
  }
}
