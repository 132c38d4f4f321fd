import { argumentsOf, BETWEEN_ANSWERS, textToAppend } from '@threadlog/turn';
import type { FollowedCall, TurnFollower } from '@threadlog/turn';
import type { FlatEvent, LiveItem } from './types';

export function flatEvents(follower: TurnFollower, item: LiveItem): FlatEvent[] {
  const event = 'event' in item ? item.event : undefined;
  const toolOf = (call: FollowedCall) => ({
    toolCallId: call.id,
    toolExecutionId: event?.toolexecutionid,
    toolName: call.name,
    toolType: call.toolType,
    serverName: call.serverName,
    toolArgs: argumentsOf(call),
  });
  return follower.next(item).flatMap((change): FlatEvent | [] => {
    const run = 'run' in change ? change.run : follower.turn.runs.get(follower.turn.ownRunId ?? '');
    const { id: executionId = '', agent: nodeId = '', provider = '', model = '' } = run ?? {};
    const base = {
      executionId,
      nodeId,
      provider,
      model,
      timestamp: event ? Date.parse(event.time) : Date.now(),
    };
    switch (change.type) {
      case 'text':
        return change.kind === 'text' ? { ...base, type: 'chunk', chunk: textToAppend(change) } : [];
      case 'steered':
        return change.followsAnswer ? { ...base, type: 'chunk', chunk: BETWEEN_ANSWERS } : [];
      case 'step_completed': {
        const {
          input_tokens: inputTokens,
          output_tokens: outputTokens,
          cache_read_tokens: cachedTokens,
        } = change.step.usage;
        const usage = { inputTokens, outputTokens, totalTokens: inputTokens + outputTokens, cachedTokens };
        return { ...base, type: 'usage', usage };
      }
      case 'call_started':
        return { ...base, type: 'tool_start', tool: toolOf(change.call) };
      case 'call_ended': {
        const { call, result } = change;
        return result.type === 'ActionExecuted'
          ? { ...base, type: 'tool_end', tool: { ...toolOf(call), toolResult: result.data.output } }
          : { ...base, type: 'tool_error', tool: { ...toolOf(call), toolError: result.data.error } };
      }
      case 'ended':
        return change.ending.outcome === 'completed'
          ? { ...base, type: 'done', finishReason: change.ending.cutBy }
          : { ...base, type: 'error', error: change.ending.error };
      default:
        return [];
    }
  });
}
