// It stands in for a model, so that the desk needs no key. It follows one script, and cannot see what a photo shows.
import { randomUUID } from 'node:crypto';

function nextStep(prompt) {
  const turn = prompt.slice(prompt.findLastIndex(({ role }) => role === 'user'));
  const photo = turn[0].content.find(({ type }) => type === 'file');
  if (!photo) return { text: 'I am sorry to hear that. Please send me a photo of the damage.' };

  const results = turn.flatMap(({ role, content }) => (role === 'tool' ? content : []));
  const [filed, order, refund, pickup] = results.map(({ output }) => output.value);
  if (results.some(({ output }) => output.type === 'error-text'))
    return { text: 'I could not finish that. A colleague will get in touch.' };
  if (filed === undefined)
    return { text: `Thank you for the photo (${photo.data.length} bytes).`, call: ['file_photo', {}] };
  if (order === undefined)
    return { text: 'I have filed it.', call: ['ask_customer', { question: 'Which order is it from?' }] };
  if (refund === undefined) return { text: 'I will ask for a refund.', call: ['refund', { order, usd: 80 }] };
  if (pickup === undefined)
    return { text: 'It is refunded. I am booking a pickup.', call: ['book_pickup', { order }] };
  return { text: `All done. ${pickup}` };
}

export const scriptedModel = {
  specificationVersion: 'v3',
  provider: 'scripted',
  modelId: 'no-real-model',
  async doStream({ prompt }) {
    const { text, call } = nextStep(prompt);
    const parts = [
      { type: 'text-start', id: 'text' },
      ...text.split(/(?<= )/).map((delta) => ({ type: 'text-delta', id: 'text', delta })),
      { type: 'text-end', id: 'text' },
      ...(call
        ? [{ type: 'tool-call', toolCallId: randomUUID(), toolName: call[0], input: JSON.stringify(call[1]) }]
        : []),
      {
        type: 'finish',
        finishReason: { unified: call ? 'tool-calls' : 'stop' },
        usage: { inputTokens: { total: 0 }, outputTokens: { total: 0 } },
      },
    ];
    return { stream: ReadableStream.from(parts) };
  },
};
