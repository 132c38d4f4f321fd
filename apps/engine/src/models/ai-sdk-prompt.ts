import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { parseArguments } from '@threadlog/events';
import type { Message } from '../core/messages';

export function toPrompt(
  instructions: string | undefined,
  messages: readonly Message[],
): LanguageModelV3Message[] {
  const system: LanguageModelV3Message[] = instructions ? [{ role: 'system', content: instructions }] : [];
  // Providers refuse a message with nothing in it.
  return [...system, ...messages.map(toMessage).filter(({ content }) => content.length > 0)];
}

const options = (metadata: object | undefined) => metadata as SharedV3ProviderOptions | undefined;

function toMessage(message: Message): LanguageModelV3Message {
  switch (message.role) {
    case 'user':
      return { role: 'user', content: message.text ? [{ type: 'text', text: message.text }] : [] };
    case 'tool':
      return {
        role: 'tool',
        content: message.results.map(({ callId, name, text, isError }) => ({
          type: 'tool-result',
          toolCallId: callId,
          toolName: name,
          output: { type: isError ? 'error-text' : 'text', value: text },
        })),
      };
    case 'assistant': {
      const reasoning = message.reasoning.map(
        ({ text, provider_metadata }) =>
          ({ type: 'reasoning', text, providerOptions: options(provider_metadata) }) as const,
      );
      const text = {
        type: 'text',
        text: message.text,
        providerOptions: options(message.provider_metadata),
      } as const;
      const calls = message.calls.map((call) => {
        const args = parseArguments(call.arguments_text);
        return {
          type: 'tool-call',
          toolCallId: call.call_id,
          toolName: call.action_name,
          input: 'value' in args ? args.value : {},
          providerOptions: options(call.provider_metadata),
        } as const;
      });
      return { role: 'assistant', content: [...reasoning, ...(message.text ? [text] : []), ...calls] };
    }
  }
}
