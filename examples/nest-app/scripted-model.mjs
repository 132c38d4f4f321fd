// It stands in for a model, so that the app needs no key. It looks up the order that a message names.
import { randomUUID } from 'node:crypto';

function nextStep(prompt) {
  const { role, content } = prompt.at(-1);
  if (role === 'tool') return { text: `I looked it up: ${content[0].output.value}` };
  const order = content.at(-1).text?.match(/order (\S*\w)/i)?.[1];
  return order ? { input: JSON.stringify({ order }) } : { text: 'Which order do you mean?' };
}

export const scriptedModel = (modelId) => ({
  specificationVersion: 'v3',
  provider: 'scripted',
  modelId,
  async doStream({ prompt }) {
    const { text, input } = nextStep(prompt);
    const said = input
      ? [{ type: 'tool-call', toolCallId: randomUUID(), toolName: 'find_order', input }]
      : [
          { type: 'text-start', id: 'text' },
          { type: 'text-delta', id: 'text', delta: text },
          { type: 'text-end', id: 'text' },
        ];
    const finish = {
      type: 'finish',
      finishReason: { unified: input ? 'tool-calls' : 'stop' },
      usage: { inputTokens: { total: 0 }, outputTokens: { total: 0 } },
    };
    return { stream: ReadableStream.from([...said, finish]) };
  },
});
