import { Injectable } from '@nestjs/common';
import type { Caller, ThreadlogEvent } from '@threadlog/events';
import type { V1Turn } from '@threadlog/history';
import type { StoredEvent } from '@threadlog/log';
import { KnownAsks } from '@threadlog/turn';
import { ChatHistory, usersMessageOf } from '../../feeds/chat-history';
import type { ChatFormat, TurnView } from '../../feeds/chat-history';
import { ClientMessages } from './client-messages';
import type { AgUiMessage } from './client-messages';
import { RunEvents } from './run-events';
import { heldInThread } from './run-input';

/** The messages that a client would have made of a turn's runs. */
class TurnMessages implements TurnView<AgUiMessage> {
  private readonly messages = new ClientMessages();
  private readonly run: RunEvents;
  /** For each steer that has joined, how many messages came before it. */
  private readonly steerPlaces: number[] = [];

  constructor(conversationId: string) {
    const ids = { threadId: conversationId, runId: '' };
    this.run = new RunEvents(ids, conversationId, heldInThread([]), new KnownAsks(), this.messages);
  }

  get hasEnded(): boolean {
    return this.run.hasEnded;
  }

  add(event: ThreadlogEvent): void {
    this.run.next({ event }, false);
    if (event.type === 'MessageJoined') this.steerPlaces.push(this.messages.all.length);
  }

  result(): AgUiMessage[][] {
    const { all } = this.messages;
    return [0, ...this.steerPlaces].map((from, index) => all.slice(from, this.steerPlaces[index]));
  }
}

/** v1 kept no arguments, and only the beginning of a result. */
function importedMessages({ tool_calls, response }: V1Turn, turnId: string): AgUiMessage[] {
  const calls = tool_calls.flatMap(({ name, error, result, result_preview }, index) => {
    const id = `${turnId}-${index}`;
    return [
      { id, role: 'assistant', toolCalls: [{ id, type: 'function', function: { name, arguments: '{}' } }] },
      { id: `${id}-result`, role: 'tool', toolCallId: id, content: error ?? result ?? result_preview ?? '' },
    ];
  });
  return response ? [...calls, { id: turnId, role: 'assistant', content: response }] : calls;
}

const FORMAT: ChatFormat<AgUiMessage> = { newView: (id) => new TurnMessages(id), imported: importedMessages };

type UsersMessage = ReturnType<typeof usersMessageOf>[number];

function toUsersMessage({ parts, ...message }: UsersMessage): AgUiMessage {
  const [first] = parts;
  return { ...message, content: first?.type === 'text' ? first.text : parts.map(toContentPart) };
}

function toContentPart(part: UsersMessage['parts'][number]) {
  if (part.type === 'text') return part;
  const { mediaType: mimeType, filename, url = '' } = part;
  const type = ['image', 'audio', 'video'].find((kind) => mimeType.startsWith(`${kind}/`)) ?? 'document';
  const source = url.startsWith('data:')
    ? { type: 'data', value: url.slice(url.indexOf(',') + 1), mimeType }
    : { type: 'url', value: url, mimeType };
  return { type, source, metadata: filename === undefined ? undefined : { filename } };
}

/** A conversation's newest turns, as AG-UI's messages. */
@Injectable()
export class ThreadHistory {
  constructor(private readonly history: ChatHistory) {}

  async read(
    caller: Caller,
    head: StoredEvent,
  ): Promise<{ thread?: AgUiMessage[]; unfinishedTurnId?: string }> {
    const { shown, urls } = await this.history.turns(caller, head, {}, FORMAT);
    const thread = shown
      .flatMap(({ exchanges }) => exchanges)
      .flatMap((exchange) => [...usersMessageOf(exchange, urls).map(toUsersMessage), ...exchange.parts]);
    return { thread, unfinishedTurnId: shown.find(({ isUnfinished }) => isUnfinished)?.exchanges[0]?.turnId };
  }
}
