// It stands in for a model, so that the example needs no key. It onboards acme, and opens the regions that no message skips.
import { randomUUID } from 'node:crypto';

const REGIONS = ['US', 'EU', 'APAC'];

function nextStep(prompt) {
  const partsOf = (wanted) => prompt.flatMap(({ role, content }) => (role === wanted ? content : []));
  const results = partsOf('tool');
  if (results.length === 0) return { calls: [['onboard', { account: 'acme' }]] };
  if (results.length > 1 || results[0].output.type === 'error-text')
    return { text: results.map(({ output }) => output.value.split('\n')[0]).join(' ') };
  const isSkipped = (region) => partsOf('user').some(({ text }) => text?.includes(`Skip the ${region}`));
  return {
    calls: REGIONS.filter((region) => !isSkipped(region)).map((region) => ['open_region', { region }]),
  };
}

export const scriptedModel = {
  specificationVersion: 'v3',
  provider: 'scripted',
  modelId: 'no-real-model',
  async doStream({ prompt }) {
    const { text, calls } = nextStep(prompt);
    const said = calls
      ? calls.map(([toolName, args]) => ({
          type: 'tool-call',
          toolCallId: randomUUID(),
          toolName,
          input: JSON.stringify(args),
        }))
      : [
          { type: 'text-start', id: 'text' },
          { type: 'text-delta', id: 'text', delta: text },
          { type: 'text-end', id: 'text' },
        ];
    const finish = {
      type: 'finish',
      finishReason: { unified: calls ? 'tool-calls' : 'stop' },
      usage: { inputTokens: { total: 0 }, outputTokens: { total: 0 } },
    };
    return { stream: ReadableStream.from([...said, finish]) };
  },
};
