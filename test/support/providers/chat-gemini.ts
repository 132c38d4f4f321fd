import { functionsOf } from './chat-common';
import { geminiChatError } from './errors';
import { geminiFaults } from './gemini';

/** Gemini's Chat Completions endpoint translates the request, and then applies the rules of its own API. */
export function* checkGeminiChat(body, issued) {
  const functionDeclarations = functionsOf(body).map(({ name }) => ({ name }));
  const translated = { tools: [{ functionDeclarations }], contents: contentsOf(body.messages) };
  for (const fault of geminiFaults(translated, body.model, issued)) yield geminiChatError(fault);
}

function contentsOf(messages) {
  const contents = [];
  for (const [index, { role, content, tool_calls }] of messages.entries()) {
    if (role === 'system') continue;
    if (role === 'tool') {
      if (messages[index - 1]?.role !== 'tool') contents.push({ role: 'user', parts: [] });
      contents.at(-1).parts.push({ functionResponse: {} });
      continue;
    }
    const calls = (tool_calls ?? []).map((call) => ({
      functionCall: call.function,
      thoughtSignature: call.extra_content?.google?.thought_signature,
    }));
    const texts = content?.length ? [{ text: content }] : [];
    contents.push({ role: role === 'assistant' ? 'model' : 'user', parts: [...texts, ...calls] });
  }
  return contents;
}
