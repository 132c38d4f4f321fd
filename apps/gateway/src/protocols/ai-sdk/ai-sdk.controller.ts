import { randomUUID } from 'node:crypto';
import { BadRequestException, Controller } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { EntityManager } from 'typeorm';
import { filePath } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { placeInState, rowsWhere } from '@threadlog/history';
import { RateLimit } from '../../auth/rate-limit';
import { Chats, noSuchAsk, unlessUnknown } from '../../conversations/chats';
import { Files } from '../../conversations/files';
import { asksToSteer, valuesOfChat } from '../../conversations/message-json';
import { grantIn, offerOf, toolsByName } from '../../conversations/page-tools';
import { Tables } from '../../conversations/tables';
import type { Upload } from '../../conversations/uploads';
import { ConversationFeeds } from '../../feeds/conversation-feeds';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { readId } from '../../http/validation';
import { ChatHistory } from '../../feeds/chat-history';
import { messagesOf, UI_FORMAT } from './ui-history';
import { respond } from './ui-reply';
import { readRequest } from './ui-request';
import type { UiAnswers, UiPart } from './ui-request';

const PROTOCOL_FIELDS = ['id', 'messages', 'trigger', 'messageId', 'agent'];

/** The message whose answer a page waits for. Of a turn that was steered, the page has all before the last steer. */
async function unansweredMessage(db: EntityManager, conversation_id: string): Promise<string | undefined> {
  // A turn that is paused may need the page, and holds up all after it.
  const place =
    (await placeInState(db, conversation_id, ['paused'])) ??
    (await placeInState(db, conversation_id, ['running', 'queued']));
  if (!place) return undefined;
  const row = await rowsWhere(db, 'turns', { conversation_id, id: place.id })
    .select(['r.conversation_id', 'r.id', 'r.steers'])
    .getOne();
  return row?.steers?.at(-1)?.id ?? place.id;
}

/** `useChat`'s requests. A response ends with its turn, or when the turn has a question for the page. */
@Controller()
export class AiSdkController {
  constructor(
    private readonly chats: Chats,
    private readonly feeds: ConversationFeeds,
    private readonly files: Files,
    private readonly history: ChatHistory,
    private readonly tables: Tables,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route(
    'POST /api/ai-sdk/chat',
    "Send useChat's message or answers, and get the AI SDK's UI message stream",
    { takes: 'UiChatDto', streams: 'UiMessageChunk' },
  )
  async post({ caller, fields, trace, stream, takeRoom }: Input<'UiChatDto'>, reply: FastifyReply) {
    const request = readRequest(fields);
    const pageTools = toolsByName(fields.tools);
    const offer = pageTools && offerOf(pageTools);
    if ('decisions' in request)
      return this.goOn(
        caller,
        fields.id,
        { ...request, offer: offer && { tools: offer.tools ?? [] } },
        stream,
      );

    this.rateLimit.take(caller, 'message');
    const { content, fileParts, metadata, page, unsentAnswers } = request;
    const [tools, isSteer] = [grantIn(fields.tools), asksToSteer(fields)];
    const head = await this.chats.findOrStart(caller, fields.id);
    const { conversationId } = head;
    const uploads: Upload[] = [];
    for (const [index, part] of fileParts.entries())
      uploads.push(await this.uploadOf({ caller, takeRoom }, conversationId, part, `File part ${index + 1}`));
    // A page may bring messages that it kept from elsewhere.
    if (unsentAnswers)
      await this.chats.answer(caller, head, { ...unsentAnswers, hasMovedOn: !isSteer }).catch(unlessUnknown);
    const message = {
      conversationId,
      content,
      uploads,
      agent: fields.agent,
      isSteer,
      tools,
      page: offer?.tools ? { id: randomUUID(), intent: 'send' as const, ...page, ...offer } : page,
      ...valuesOfChat(reply.request.body, offer ? [...PROTOCOL_FIELDS, 'tools'] : PROTOCOL_FIELDS, metadata),
      trace,
    };
    return respond(await this.feeds.send(caller, message, stream));
  }

  @Route('GET /api/ai-sdk/chat/:id/stream', "Follow a chat's unfinished turn again; 204 if there is none", {
    streams: 'UiMessageChunk',
    takesAnyId: true,
  })
  async resume({ caller, id: chatId, stream }: Input) {
    const head = await this.chats.findInTables(caller, chatId);
    if (!head) return undefined;
    const { conversationId } = head;
    const messageId = await this.tables.snapshot((db) => unansweredMessage(db, conversationId));
    if (!messageId) return undefined;
    return respond(await this.feeds.replay(caller, conversationId, messageId, stream));
  }

  @Route('GET /api/ai-sdk/chat/:id/messages', "A chat's newest messages, for useChat; none for a new chat", {
    takes: 'PageQuery',
    gives: 'UiMessages',
    takesAnyId: true,
  })
  async messages({ caller, id: chatId, fields }: Input<'PageQuery'>) {
    const head = await this.chats.findInTables(caller, chatId);
    if (!head) return { messages: [] };
    const { shown, urls, next_cursor } = await this.history.turns(caller, head, fields, UI_FORMAT);
    return { messages: shown.flatMap((turn) => messagesOf(turn, urls)), next_cursor };
  }

  private async goOn(caller: Caller, chatId: string, answers: UiAnswers, stream: AbortController) {
    const head = await this.chats.find(caller, chatId);
    if (!head) throw noSuchAsk();
    const { turnId, turn } = await this.chats.answer(caller, head, answers);
    const feed = await this.feeds.replay(caller, head.conversationId, turnId, stream);
    return respond(feed, { knownAsks: answers.knownAsks(turn), held: answers.held });
  }

  /** A reloaded page has an older file by its path. No other address is ever fetched. */
  private async uploadOf(
    { caller, takeRoom }: Pick<Input, 'caller' | 'takeRoom'>,
    conversationId: string,
    part: UiPart,
    field: string,
  ): Promise<Upload> {
    const { url = '', mediaType = '', filename } = part;
    const ownFiles = filePath(conversationId, '');
    if (url.startsWith(ownFiles)) {
      const { bytes } = await this.files.read(
        caller,
        conversationId,
        readId(url.slice(ownFiles.length), field),
        takeRoom,
      );
      return { field, mediaType, filename, data: bytes };
    }
    if (/^data:[^,]*;base64,/i.test(url)) return { field, mediaType, filename, data: url };
    throw new BadRequestException(
      `${field} must be a data URL in base64. Other addresses are not supported.`,
    );
  }
}
