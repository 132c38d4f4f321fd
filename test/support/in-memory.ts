import { randomUUID } from 'node:crypto';
import { MemoryServer, START } from '@threadlog/log';
import { createEngine } from '@threadlog/runtime';

/** Engines on an in-memory log, and what a gateway would do with them. */
export class InMemory {
  server = new MemoryServer();
  log = this.server.connect().log;
  errors = [];

  /** The engine's own `log` is on it, for a test that counts what it reads. */
  engine(agents, options) {
    const { log, bus } = this.server.connect();
    const logger = { warn() {}, error: (...line) => this.errors.push(line) };
    return Object.assign(createEngine({ agents, log, bus, logger, ...options }), { log });
  }

  async newConversation(userId = 'ada') {
    const draft = { type: 'ConversationStarted', data: { thread_type: 'thread' } };
    const conversationId = randomUUID();
    await this.log.append({ conversationId, after: START, userId, source: 'cli', draft });
    return conversationId;
  }

  /** Into a new conversation, unless one is named. */
  async send(engine, content, { userId = 'ada', isEndUser, conversationId, ...fields } = {}) {
    conversationId ??= await this.newConversation(userId);
    const caller = { userId, endUser: isEndUser ? { roles: [], context: {} } : undefined };
    const message = { conversationId, caller, content, messageId: randomUUID(), ...fields };
    const reply = await engine.handle({ type: 'SendMessage', ...message });
    if (reply.refused) throw new Error(reply.message);
    return message;
  }

  /** Sends, and waits until the conversation rests. */
  async play(engine, content, options) {
    const message = await this.send(engine, content, options);
    await engine.runUntilRest(message.conversationId);
    return message;
  }

  async events({ conversationId }) {
    return (await this.log.read(conversationId)).map(({ event }) => event);
  }
}
