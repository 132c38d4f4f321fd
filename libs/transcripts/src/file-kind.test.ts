import { jsonLines, readFiles, step, user } from '../../../test/support/transcripts';

const reply = { role: 'assistant', content: 'High.' };
const good = { messages: [user, reply] };
const many = (count, record) => Array.from({ length: count }, () => record);
const order = { order: 7, note: 'secret' };

test.each([
  ['another schema', jsonLines(many(1019, order)), /1019 records.*"order", "note"/],
  ['a list of other things', JSON.stringify(many(30, order), null, 2), /30 records/],
  ['a list of numbers', '[1, 2]', /a list with a number/],
  ['CSV', 'order,note\n7,secret\n8,secret\n', /not JSON/],
  ['a log', '[12:00] secret\n{"level":"info"}\n'.repeat(9), /18 records/],
  ['strays, first and last', jsonLines([good, ...many(9, order), good]), /Only 2 can be/],
  [
    'ShareGPT',
    jsonLines(many(2, { conversations: [{ from: 'human', value: 'secret' }] })),
    /"conversations"/,
  ],
  ['Cohere', jsonLines([[{ role: 'USER', message: 'secret' }]]), /"role", "message"/],
  [
    'replies of another type',
    jsonLines([{ messages: [user, { type: 'bot', text: 'secret' }] }]),
    /None of the replies/,
  ],
  [
    'replies in another field',
    jsonLines([[user, { ...reply, content: null, text: 'secret' }]]),
    /None of the replies/,
  ],
  [
    'replies in other parts',
    jsonLines([[user, { ...reply, content: [{ type: 'say' }] }]]),
    /None of the replies/,
  ],
  ['replies beside the list', jsonLines([{ messages: [user], response: 'secret' }]), /None of the replies/],
  ['questions of another type', jsonLines([[{ type: 'ask', text: 'secret' }, reply]]), /None of the user's/],
  [
    'replies of another role',
    jsonLines([[user], ...many(3, [user, { ...reply, role: 'bot' }])]),
    /"role" must be/,
  ],
])('a file of an unknown kind gives one problem and nothing else: %s', async (_name, text, found) => {
  const records = await readFiles({ input: text });
  expect(records).toEqual([expect.objectContaining({ problem: expect.stringMatching(found) })]);
  expect(records[0].problem).toMatch(/unknown kind.*\n.*\n.*Gemini contents.*$/);
  expect(records[0].problem).not.toContain('secret');
});

test.each([
  ['a few records of another kind', [order, order, order, good], 1, 3],
  ['many faulty conversations', [...many(50, [user, { role: 'tool', content: '' }]), good], 1, 50],
  ['more problems than are held', [...many(1100, order), ...many(60, good)], 60, 1001],
  [
    'a picture in a result, and no question',
    [
      [
        { ...reply, content: [{ toolUse: { name: 't' } }] },
        { ...user, content: [{ toolResult: { content: [{ image: {} }] } }] },
      ],
    ],
    1,
    0,
  ],
  ['requests that got no reply', many(3, { body: { messages: [user] } }), 3, 0],
])('a good file is read despite %s', async (_name, lines, conversations, problems) => {
  const records = await readFiles({ input: jsonLines(lines) });
  expect(records.filter((record) => record.transcript)).toHaveLength(conversations);
  expect(records.filter((record) => record.problem)).toHaveLength(problems);
});

test('a path that is given vouches for the few records that have it', async () => {
  const records = await readFiles(
    { input: jsonLines([good, ...many(9, order)]) },
    { messagesPath: 'messages' },
  );
  expect(records[0].transcript.turns).toHaveLength(1);
});

test('indented documents are told apart wherever a chunk ends', async () => {
  const sized = (padding) => JSON.stringify({ ...good, id: 'x'.repeat(padding) }, null, 1);
  for (let shift = 0; shift < 6; shift++) {
    const first = sized(64 * 1024 - sized(0).length - shift + 1);
    const records = await readFiles({ input: `${first}\r\n${sized(0)}` });
    expect(records.map(({ line, problem }) => problem ?? line)).toEqual([1, 14]);
  }
});

describe('a Strands session', () => {
  const saved = Array.from({ length: 12 }, (_, message_id) => ({
    message: { role: message_id % 2 ? 'assistant' : 'user', content: [{ text: `M${message_id}` }] },
    message_id,
    redact_message: message_id === 0 ? { role: 'user', content: [{ text: 'Hidden' }] } : null,
  }));
  const asFiles = (records) =>
    Object.fromEntries(
      records.map((each) => [`message_${each.message_id}.json`, JSON.stringify(each, null, 2)]).sort(),
    );

  test.each([
    ['its files', asFiles(saved)],
    ['a list', { input: JSON.stringify(saved) }],
    ['an object', { input: JSON.stringify({ messages: saved }) }],
  ])('is one conversation, from %s', async (_name, files) => {
    const turns = [0, 2, 4, 6, 8, 10].map((at) => ({
      user: at ? `M${at}` : 'Hidden',
      steps: [step(`M${at + 1}`)],
    }));
    expect((await readFiles(files)).map(({ transcript }) => transcript)).toEqual([{ turns }]);
  });

  test('is refused if a file is missing', async () => {
    const records = await readFiles(asFiles(saved.toSpliced(4, 1)));
    expect(records.map(({ problem }) => problem)).toEqual([expect.stringContaining('missing')]);
  });
});
