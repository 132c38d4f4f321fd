import { testAgent } from '@threadlog/testing';

let chat, ran;
afterEach(() => chat.close());

/** `stepAt` gives the calls of each of 12 steps, after which the model answers. */
async function play(stepAt) {
  ran = [];
  const tool = (name, result, options) => ({ ...options, execute: () => (ran.push(name), result()) });
  const tools = {
    mail: tool('mail', () => 'Sent.'),
    check: tool('check', () => 'Not yet.'),
    poll: tool('poll', () => 'Not yet.', { polled: true }),
    next: tool('next', () => `Page ${ran.length}`),
    large: tool('large', () => 'x'.repeat(70_000) + ran.length),
    broken: tool('broken', () => Promise.reject(new Error('It broke.'))),
  };
  const model = [...Array.from({ length: 12 }, (_, step) => ({ calls: stepAt(step) })), 'Done.'];
  chat = await testAgent({ agents: { default: { model: { provider: 'openai', name: 'gpt-5' }, tools } } }, { model });
  await chat.send('Go.').catch(() => {});
  return chat.events.at(-1);
}

const timesRun = (name) => ran.filter((other) => other === name).length;

test('the model is told after the third equal result, and the run fails at the sixth', async () => {
  const { data } = await play(() => [['mail', { to: 'ada' }]]);
  expect(data).toMatchObject({ reason: 'repeated_call', error: expect.stringMatching(/"mail" 6 times.*polled/) });
  expect(timesRun('mail')).toBe(6);
  const told = chat.requests.map(({ messages }) => /same call (\d) times/.exec(messages.at(-1).text)?.[1]);
  expect(told).toEqual([undefined, undefined, undefined, '3', '4', '5']);
  expect(chat.events.findLast(({ type }) => type === 'ActionExecuted').data.output).toBe('Sent.');
});

test.each([
  ['with its keys in another order', 'mail', (step) => [['mail', step % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }]]],
  ['by turns with another', 'mail', (step) => [[step % 2 ? 'check' : 'mail']]],
  ['by turns with one that is polled', 'mail', (step) => [[step % 2 ? 'poll' : 'mail']]],
  ['beside a call that changes', 'mail', (step) => [['mail'], ['check', { step }]]],
  ['that fails', 'broken', () => [['broken']]],
])('a call repeated %s is a loop too', async (_how, tool, stepAt) => {
  expect([(await play(stepAt)).data.reason, timesRun(tool)]).toEqual(['repeated_call', 6]);
});

test('so is a call to a tool that does not exist', async () => {
  expect([(await play(() => [['missing']])).data.reason, chat.requests.length]).toEqual(['repeated_call', 6]);
});

test.each([
  ['a tool that is polled', () => [['poll']]],
  ['a result that changes', () => [['next']]],
  ['a result that changes only past what the event holds', () => [['large']]],
  ['arguments that change', (step) => [['mail', { to: step }]]],
  ['the same check after each new piece of work', (step) => [step % 2 ? ['check'] : ['mail', { to: step }]]],
])('%s is none', async (_what, stepAt) => {
  expect((await play(stepAt)).type).toBe('ThreadCompleted');
  expect(JSON.stringify(chat.requests.at(-1))).not.toContain('same call');
});
