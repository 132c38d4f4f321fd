// CopilotKit asks what the user could say next in a run on a new thread, which it then forgets.
import { randomUUID } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { Shape } from '@threadlog/api';
import { SUGGESTIONS } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { logText } from '@threadlog/log';
import { eraseConversation, NatsLog, noteErasure } from '@threadlog/log-nats';
import type { Logger } from '@threadlog/service';
import { LOGGER } from '@threadlog/service/host';
import { isObject } from '@threadlog/turn';
import { Conversations, REQUEST_PATIENCE } from '../../conversations/conversations';
import type { OutgoingMessage } from '../../conversations/messages';
import { ConversationFeeds } from '../../feeds/conversation-feeds';
import type { TurnFeed } from '../../feeds/conversation-feeds';
import { spokenIn } from './run-input';

const TOOL = 'copilotkitSuggest';
const CHAT_CHARACTERS = 8000;
/** A round is erased by then, even if its gateway has died. */
const LONGEST_ROUND_MS = 10 * 60_000;

const forcesTool = z.object({ toolChoice: z.object({ function: z.object({ name: z.literal(TOOL) }) }) });

/** No message that a user typed has its thread's id, and forces this tool. */
export function asksForSuggestions({ threadId, messages, forwardedProps }: Shape<'AgUiRunDto'>): boolean {
  const last = messages.at(-1);
  return isObject(last) && last.id === threadId && forcesTool.safeParse(forwardedProps).success;
}

/** The run does not say which thread it is about, so the chat is the client's. As a message's text, it passes `onMessage`. */
function withChat(request: string, messages: unknown[]): string {
  const chat = spokenIn(messages.slice(0, -1))
    .map(({ role, text }) => `${role}: ${text}`)
    .join('\n\n');
  const latest = chat.slice(-CHAT_CHARACTERS).toWellFormed();
  return latest ? `[The chat so far]\n${latest}\n[End of the chat]\n\n${request}` : request;
}

/** Each round has a conversation that no list shows, in which no other tool may run, and which is erased after the run. */
@Injectable()
export class Suggestions {
  constructor(
    private readonly conversations: Conversations,
    private readonly feeds: ConversationFeeds,
    private readonly log: NatsLog,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  async ask(
    caller: Caller,
    sent: OutgoingMessage,
    messages: unknown[],
    stream: AbortController,
  ): Promise<TurnFeed> {
    const { conversationId } = await this.conversations.lasting(caller, () => randomUUID(), SUGGESTIONS);
    await noteErasure(this.log, conversationId, LONGEST_ROUND_MS);
    const message = { ...sent, conversationId, content: withChat(sent.content, messages), tools: [TOOL] };
    try {
      return await this.feeds.send(caller, message, stream);
    } finally {
      const erase = () =>
        void this.erase(conversationId).catch((error: unknown) =>
          this.logger.warn({ conversation_id: conversationId }, logText(error)),
        );
      if (stream.signal.aborted) erase();
      else stream.signal.addEventListener('abort', erase, { once: true });
    }
  }

  /**
   * Hiding would not do, since it has a copy of words that the erasure of their own conversation must reach.
   * Overwriting is dear, so it is left to the projector, which does one at a time however many pages ask.
   */
  private async erase(conversationId: string): Promise<void> {
    const isNoted = await noteErasure(this.log, conversationId);
    if (!isNoted) await eraseConversation(this.log, conversationId, 'gateway', REQUEST_PATIENCE);
  }
}
