import { LRUCache } from 'lru-cache';
import { personKey } from '@threadlog/events';
import type { CheckAgent, Refusal, SendMessage } from '@threadlog/events';
import { runHook } from '../agents/hooks';
import { contextIn, identityOf } from '../core/identity';
import { unsupportedFile } from '../core/sending';
import type { MessageVerdict } from '../core/sending';
import { digestOf } from '../core/state';
import type { Conversation } from '../core/state';
import { hookFailed } from './hook-failed';
import type { Ports } from './ports';

const BLOCKED = '[This message was blocked]';

/** What the config says of a message before it is stored. */
export class MessageIntake {
  /** A message with files is checked and then sent, and a slow one is sent again, but the hook is asked once. */
  private readonly recent = new LRUCache<string, Promise<MessageVerdict | Refusal>>({
    maxSize: 64 * 1024 * 1024,
    ttl: 60_000,
  });

  constructor(private readonly ports: Ports) {}

  hasHook(message: Pick<SendMessage, 'agent'>): boolean {
    return this.ports.agents.find(this.agentOf(message))?.hooks.onMessage !== undefined;
  }

  async verdictOn(state: Conversation, message: SendMessage): Promise<MessageVerdict | Refusal> {
    const key = `${state.id} ${message.messageId} ${this.agentOf(message)} ${digestOf(message.content)}`;
    const deciding = this.recent.get(key) ?? this.ask(state, message);
    this.recent.set(key, deciding, { size: message.content.length + 1024 });
    const verdict = await deciding;
    if ('refused' in verdict) this.recent.delete(key);
    return verdict;
  }

  /** For what the rules cannot know: a sender's schema, and which files a chosen model takes. */
  async refusalOf(command: Omit<SendMessage, 'type'> | CheckAgent): Promise<Refusal | undefined> {
    const { agents } = this.ports;
    const { outputSchema, files, caller, conversationId } = command;
    const problem = outputSchema && agents.sendersSchemas.problemWith(outputSchema, personKey(caller));
    if (problem) return { refused: 'invalid_output_schema', message: `output cannot be used: ${problem}.` };
    const agent = agents.find(this.agentOf(command));
    // An admin's message in someone's conversation gets that person's model, which its first step shows.
    if (!agent || agent.model || !files?.length || (caller.admin && !caller.endUser)) return undefined;
    const page = ('pageValues' in command && structuredClone(command.pageValues)) || {};
    const context = { ...identityOf(caller, caller.endUser), conversationId, page };
    const [chosen] = await agent.modelsFor(context).catch(() => []);
    return chosen && unsupportedFile(files, chosen.model.mediaTypes);
  }

  private agentOf({ agent }: { agent?: string }): string {
    return agent ?? this.ports.agents.rules.defaultAgent;
  }

  private async ask(state: Conversation, message: SendMessage): Promise<MessageVerdict | Refusal> {
    const { agents, clock } = this.ports;
    const { content, caller, pageValues } = message;
    const name = this.agentOf(message);
    const files = (message.files ?? []).map(({ filename, media_type, ref }) => ({
      filename,
      mediaType: media_type,
      bytes: ref.bytes,
    }));
    const context = contextIn(state, caller.endUser, pageValues);
    const decided =
      (await runHook(agents.get(name), 'onMessage', { content, files }, { context, clock })) ?? {};
    if ('failure' in decided) return hookFailed(this.ports, name, decided, 'The message was not stored.');
    if (decided.block !== undefined)
      return { on_message: 'blocked', content: decided.content ?? BLOCKED, blocked_reply: decided.block };
    const kept = decided.content ?? content;
    return { on_message: kept === content ? 'passed' : 'changed', content: kept };
  }
}
