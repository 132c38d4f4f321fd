import { ModelError } from '@threadlog/runtime';
import { sizeOf } from '../../libs/runtime/src/core/context/size';
import { InMemory } from '../support/in-memory';
import { scriptedAgents } from '../support/scripted-agents';

const resultOf = ({ page, size }) => `Page ${page} `.padEnd(size, 'r');
const charactersOf = (messages) => sizeOf(messages).characters;
const newestResult = (messages) => messages.at(-1).results?.[0].text;

/** A turn that reads a page in each step. It gives the requests that the model took, and those for a summary. */
async function play({ steps, size = 19_999, window = Infinity, before = [], prompt = 'Read.', summary, ...agent }) {
  const [requests, summaries] = [[], []];
  const answer = ({ messages, instructions }) => {
    if (charactersOf(messages) > window) throw new ModelError('The prompt is too long.', 'overflow');
    if (instructions?.startsWith('Write a summary')) {
      summaries.push(messages[0].text);
      return summary ?? `Summary ${summaries.length}.`;
    }
    if (before.includes(messages.at(-1).text)) return 'Noted.';
    if (agent.members && messages[0].text === 'Delegate.')
      return messages.length === 1 ? [{ id: 'a', name: 'reader', args: { task: prompt } }] : 'Done.';
    const page = requests.push(messages);
    return page > steps ? 'Done.' : [{ id: 'a', name: 'read', args: { page, size } }];
  };
  const options = { ...agent, maxSteps: steps + 1, tools: { read: { execute: resultOf } } };
  const world = new InMemory();
  const agents = { default: options, reader: options };
  const engine = world.engine(await scriptedAgents(answer, { agents, isScripted: false }));
  const conversationId = await world.newConversation();
  for (const content of [...before, agent.members ? 'Delegate.' : prompt])
    await world.play(engine, content, { conversationId });
  const events = await world.events({ conversationId });
  expect(events.at(-1).data.response).toBe('Done.');
  expect(requests.slice(1).map(newestResult)).toEqual(
    Array.from({ length: steps }, (_, index) => resultOf({ page: index + 1, size })),
  );
  return { requests, summaries, events, largest: Math.max(...requests.map(charactersOf)) };
}

/** How many requests do not begin with the whole of the one before. */
function brokenPrefixes(requests) {
  const sent = requests.map((messages) => JSON.stringify(messages).slice(0, -1));
  return sent.slice(1).filter((text, index) => !text.startsWith(sent[index])).length;
}

test.each([
  ['a window of 800 kB', { window: 800_000, maxContextCharacters: 10_000_000 }, 800_000, 12],
  ['the default limit', {}, 400_000, 25],
])('in 200 steps within %s the newest results are whole, and the prefix mostly holds', async (_what, options, most, breaks) => {
  const { requests, largest } = await play({ steps: 200, ...options });
  expect(largest).toBeLessThanOrEqual(most);
  expect(brokenPrefixes(requests)).toBeLessThanOrEqual(breaks);
  const lengths = requests.at(-1).flatMap(({ results }) => results?.[0].text.length ?? []);
  expect(lengths.slice(-4)).toEqual(Array(4).fill(19_999));
  expect(lengths[0]).toBeLessThan(1200);
});

test('many small results go too, and the model is told of the calls', async () => {
  const { requests, largest } = await play({ steps: 150, size: 200, maxContextCharacters: 8000 });
  expect(largest).toBeLessThanOrEqual(8000);
  expect(brokenPrefixes(requests)).toBeLessThan(10);
  const [message, ...rest] = requests.at(-1);
  const leftOut = 150 - rest.length / 2;
  expect(message.text).toMatch(new RegExp(`^Read\\.\\n\\n.*first ${leftOut} steps.*\\n.*: ${leftOut} of "read"`));
});

test('a result that takes most of the room is whole, with all before it gone', async () => {
  const { largest } = await play({ steps: 6, size: 9500, maxContextCharacters: 10_000, before: ['Hello.'] });
  expect(largest).toBeLessThanOrEqual(10_000);
});

test('a short turn before a long one stays, since the task may be in it', async () => {
  const { requests } = await play({ steps: 60, before: ['Answer in French.'] });
  expect(requests.filter(([first]) => first.text !== 'Answer in French.')).toEqual([]);
});

test('beside a message that is over the limit by itself, results still have room', async () => {
  const prompt = 'p'.repeat(200_000);
  const { requests } = await play({ steps: 8, prompt, maxContextCharacters: 100_000 });
  expect(requests.at(-1)[0].text).toContain(prompt);
});

describe('compact', () => {
  const compact = { steps: 40, size: 5000, compact: true, maxContextCharacters: 50_000 };

  test.each([
    ['a turn', { before: ['Answer in French.'] }],
    ["a member's run", { members: ['reader'] }],
  ])('summarises each early step of %s once, with the notes before it', async (_what, more) => {
    const { requests, summaries, events, largest } = await play({ ...compact, ...more });
    const ofSteps = events.filter(({ type, data }) => type === 'ContextCompacted' && data.steps);
    const { steps: covered, summary } = ofSteps.at(-1).data;
    const pagesIn = (text) => [...text.matchAll(/Page (\d+) r{4000}/g)].map(([, page]) => Number(page));

    expect(largest).toBeLessThanOrEqual(50_000);
    expect(ofSteps.length).toBeLessThanOrEqual(5);
    expect(pagesIn(summaries.join() + JSON.stringify(requests.at(-1)))).toEqual(
      Array.from({ length: 40 }, (_, index) => index + 1),
    );
    expect(pagesIn(summaries.join())).toHaveLength(covered);
    expect(summaries.at(-1)).toContain(`Summary ${summaries.length - 1}.`);
    expect(JSON.stringify(requests.at(-1))).toContain(summary);
  });

  const ended = (more) => ({ text: 'The user said', reasoning: [], calls: [], bills: [], ...more });
  test.each([
    ['ends with length', ended({ finish_reason: 'length' })],
    ['was filtered', ended({ finish_reason: 'content-filter' })],
    ['is blank', ended({ text: ' \n' })],
    ['leads to a call', ended({ calls: [{ id: 'a', action_name: 'read', arguments_text: '{}' }] })],
  ])('a summary that %s counts as none', async (_what, summary) => {
    const { events, summaries, largest } = await play({ ...compact, steps: 12, before: ['Hello.'], summary });
    expect(summaries.length).toBeGreaterThan(0);
    expect(events.filter(({ type }) => type === 'ContextCompacted')).toEqual([]);
    expect(largest).toBeLessThanOrEqual(50_000);
  });
});
