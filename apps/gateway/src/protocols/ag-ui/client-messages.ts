import type { Shape } from '@threadlog/api';
import { isObject } from '@threadlog/turn';

export type AgUiEvent = Shape<'AgUiEvent'>;
export type AgUiMessage = Record<string, unknown>;

const listIn = (value: unknown) => (Array.isArray(value) ? value.filter(isObject) : []);

/** A client's messages, as the events of a run leave them. */
export class ClientMessages {
  private readonly byId = new Map<unknown, AgUiMessage>();
  /** By call, its `function`. */
  private readonly calls = new Map<unknown, Record<string, unknown>>();
  /** By call. */
  private readonly results = new Map<unknown, AgUiMessage>();

  /** It takes the messages over, and changes them. */
  constructor(messages: unknown[] = []) {
    for (const message of listIn(messages)) this.add(message);
  }

  get all(): AgUiMessage[] {
    return [...this.byId.values()];
  }

  snapshot(): AgUiEvent {
    return { type: 'MESSAGES_SNAPSHOT', messages: structuredClone(this.all) };
  }

  apply(event: AgUiEvent): void {
    const { type, messageId: id, role, toolCallId, delta, content } = event;
    if (type === 'TEXT_MESSAGE_START' || type === 'REASONING_MESSAGE_START') this.open(id, role);
    else if (type === 'TEXT_MESSAGE_CONTENT' || type === 'REASONING_MESSAGE_CONTENT') {
      const message = this.open(id, role);
      message.content = (typeof message.content === 'string' ? message.content : '') + String(delta);
    } else if (type === 'TOOL_CALL_START') {
      const message = this.open(event.parentMessageId ?? toolCallId, 'assistant');
      const call = {
        id: toolCallId,
        type: 'function',
        function: { name: event.toolCallName, arguments: '' },
      };
      message.toolCalls = [...listIn(message.toolCalls), call];
      this.calls.set(toolCallId, call.function);
    } else if (type === 'TOOL_CALL_ARGS') this.setArguments(String(toolCallId), String(delta));
    else if (type === 'TOOL_CALL_RESULT') this.add({ id, role, toolCallId, content });
    else if (type === 'ACTIVITY_SNAPSHOT')
      this.add({ id, role: 'activity', activityType: event.activityType, content });
  }

  /** Whether the client has the call, with other arguments. */
  setArguments(callId: string, text: string): boolean {
    const call = this.calls.get(callId);
    if (!call || call.arguments === text) return false;
    call.arguments = text;
    return true;
  }

  /** Whether the client has another result for the call. */
  setResult(callId: string, content: string): boolean {
    const result = this.results.get(callId);
    if (!result || result.content === content) return false;
    Object.assign(result, { content, error: undefined });
    return true;
  }

  private open(id: unknown, role: unknown): AgUiMessage {
    return this.byId.get(id) ?? this.add({ id, role });
  }

  private add(message: AgUiMessage): AgUiMessage {
    this.byId.set(message.id, message);
    if (message.role === 'tool') this.results.set(message.toolCallId, message);
    for (const call of listIn(message.toolCalls))
      if (isObject(call.function)) this.calls.set(call.id, call.function);
    return message;
  }
}
