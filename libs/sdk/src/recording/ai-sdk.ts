import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { LoopEvent } from './turn-writer';
import type { RecordedTool } from './types';

interface CallPart {
  toolCallId: string;
  toolName: string;
  input?: unknown;
}

/** What is read of the AI SDK's TextStreamPart. It is spelled out so that users need not install `ai`. */
type Part =
  | { type: 'start-step' | 'abort' | 'tool-approval-request' }
  | { type: 'text-delta' | 'reasoning-delta'; text: string }
  | ({ type: 'tool-call' | 'tool-output-denied' } & CallPart)
  | ({ type: 'tool-result'; output: unknown; preliminary?: boolean } & CallPart)
  | ({ type: 'tool-error'; error: unknown } & CallPart)
  | { type: 'error'; error: unknown }
  | { type: 'finish'; finishReason: string }
  | {
      type: 'finish-step';
      usage: {
        inputTokens?: number;
        outputTokens?: number;
        inputTokenDetails?: { cacheReadTokens?: number; cacheWriteTokens?: number };
      };
    };

/** Turns the streams of one turn's `streamText` calls into flat events. */
export class AiSdkAdapter {
  private readonly running: RecordedTool[] = [];
  private iteration = 0;
  /** The turn began in another recorder, so only the gateway can number its model calls. */
  private hasJoined = false;

  constructor(private readonly write: (event: LoopEvent) => void) {}

  /** Gives the event that ends the turn as the stream ended, or that pauses it if a call waits for approval. */
  async read(fullStream: AsyncIterable<{ type: string }>): Promise<LoopEvent> {
    let ending: LoopEvent = { type: 'done' };
    let asksForApproval = false;
    try {
      for await (const part of fullStream as AsyncIterable<Part>) {
        if (part.type === 'start-step') this.iteration++;
        else if (part.type === 'finish' && ending.type === 'done') ending.finishReason = part.finishReason;
        else if (part.type === 'abort') ending = { type: 'ThreadStopped' };
        else if (part.type === 'error') ending = { type: 'error', error: part.error };
        else if (part.type === 'tool-approval-request') asksForApproval = true;
        const event = this.toEvent(part);
        // Only the outcome of an approval comes before a recorder's first step.
        if (event && this.iteration === 0) this.hasJoined = true;
        if (event) this.write({ ...event, iteration: this.hasJoined ? undefined : this.iteration });
      }
    } catch (error) {
      return { type: 'error', error };
    }
    return ending.type === 'done' && asksForApproval ? { type: 'pause' } : ending;
  }

  private toEvent(part: Part): LoopEvent | undefined {
    switch (part.type) {
      case 'text-delta':
      case 'reasoning-delta':
        return { type: 'chunk', chunk: part.text, reasoning: part.type === 'reasoning-delta' };
      case 'tool-call': {
        const tool = toolOf(part);
        this.running.push(tool);
        return { type: 'tool_start', tool };
      }
      case 'tool-result':
        if (part.preliminary) return undefined;
        return { type: 'tool_end', tool: { ...this.takeRunning(part), toolResult: part.output } };
      case 'tool-error':
        return { type: 'tool_error', tool: { ...this.takeRunning(part), toolError: part.error } };
      case 'tool-output-denied': {
        // A flat event has no place for the reason.
        const { toolCallId: call_id, toolName: action_name } = this.takeRunning(part);
        return {
          type: 'ActionFailed',
          data: { call_id, action_name, reason: 'denied', error: 'Approval was denied.' },
        };
      }
      case 'finish-step': {
        const { inputTokens, outputTokens, inputTokenDetails: details } = part.usage;
        const cache = { cachedTokens: details?.cacheReadTokens, cacheWriteTokens: details?.cacheWriteTokens };
        return { type: 'usage', usage: { inputTokens, outputTokens, ...cache } };
      }
      default:
        return undefined;
    }
  }

  /** Two calls of one step may share an id, and then only their input tells them apart. */
  private takeRunning(part: CallPart): RecordedTool {
    const named = this.running.filter(
      ({ toolCallId, toolName }) => toolCallId === part.toolCallId && toolName === part.toolName,
    );
    const tool = named.find(({ toolArgs }) => isDeepStrictEqual(toolArgs, part.input)) ?? named[0];
    if (tool) this.running.splice(this.running.indexOf(tool), 1);
    return tool ?? toolOf(part);
  }
}

function toolOf({ toolCallId, toolName, input }: CallPart): RecordedTool {
  return { toolCallId, toolExecutionId: randomUUID(), toolName, toolArgs: input };
}
