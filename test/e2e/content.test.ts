import { hash } from 'node:crypto';
import { useStack } from '../support/stack';
import { call } from '../support/world';

const extra = `Object.assign(config.agents.default.tools, {
  huge: { execute: () => 'x'.repeat(64 * 2 ** 20 + 1) },
  circular: { execute: () => { const value = {}; return Object.assign(value, { value }); } },
});`;
const stack = useStack({ config: { tools: { echo: {}, gated: { approval: true } }, extra } });

const executions = (thread) =>
  stack.sql('SELECT * FROM tool_executions WHERE conversation_id = $1 ORDER BY call_order', [thread]);

test('fault 12: NUL and half a surrogate pair stay in the log, and are U+FFFD in tables', async () => {
  const odd = 'a\u0000b\ud83dc\\u0000\\\u0000🙂';
  const stored = 'a\ufffdb\ufffdc\\u0000\\\ufffd🙂';
  stack.world.handlers.gated = () => odd;
  // Providers refuse half a pair, so the model gets U+FFFD for it too.
  const sent = stack.world.script([[call('gated', { [odd]: odd }, odd), call(odd)], odd], odd.toWellFormed());
  const { thread } = await stack.send([], { prompt: odd });
  const [gate] = await stack.openGates(thread);
  await stack.resolve(gate, 'approved');
  const [turn] = await stack.settled(thread);

  expect((await stack.events(thread, 'ActionExecuted'))[0].data.output).toBe(odd);
  expect(stack.world.requestsFor(sent)[1].messages.at(-2).content).toBe(sent);
  expect(JSON.parse(gate.parameters)).toEqual({ [stored]: stored });
  expect(turn).toMatchObject({
    user_input: stored,
    response: stored,
    tool_calls: [{ result_preview: stored }, { name: stored }],
  });
  expect((await executions(thread))[0]).toMatchObject({
    input_params: { [stored]: stored },
    output_result: stored,
  });
});

test.each([
  ['text', 'é'.repeat(2.5 * 2 ** 20)],
  ['text with half a surrogate pair', `${'z'.repeat(5 * 2 ** 20)}\udc00`],
])(
  'fault 13: 5 MB of %s can be fetched whole, and the model is told that it has a part',
  async (_, output) => {
    stack.world.handlers.echo = () => output;
    const { thread, prompt } = await stack.play([[call('echo')], 'Read.']);

    const [{ data }] = await stack.events(thread, 'ActionExecuted');
    expect(hash('sha256', await stack.log.bodies.get(data.output_ref), 'hex')).toBe(
      hash('sha256', output, 'hex'),
    );
    expect((await stack.log.bodies.get(data.output_ref)).at(-1)).toBe(output.at(-1));
    expect(Buffer.byteLength(data.output)).toBe(64 * 1024);
    const shown = stack.world.requestsFor(prompt)[1].messages.at(-1).content;
    expect(shown.slice(data.output.length)).toMatch(/^\n\[Truncated: .* \d{7} bytes]$/);
    expect(stack.world.runsIn(thread)).toHaveLength(1);
    expect((await executions(thread))[0].output_ref).toEqual(data.output_ref);
  },
);

test('a message, arguments and a reply of the largest size pass whole, also after a restart', async () => {
  const prompt = '\u0001'.repeat(2 ** 20);
  const args = { text: 'a'.repeat(2 ** 20 - 20) };
  const reply = 'r'.repeat(2 * 2 ** 20);
  const { thread } = await stack.send([[call('gated', args)], reply], { prompt });
  const [gate] = await stack.openGates(thread);
  await Promise.all(['engine', 'projector'].map((name) => stack[name].stop().then(() => stack.run(name))));
  await stack.resolve(gate, 'approved');
  const [turn] = await stack.settled(thread);

  expect([
    turn.user_input === prompt,
    turn.response === reply,
    stack.world.runsIn(thread)[0].args.text === args.text,
  ]).toEqual([true, true, true]);
});

test('a call that is over a limit says which, and fails only if it has not run', async () => {
  const { turn } = await stack.play([
    [call('huge'), call('circular'), call('echo', { text: 'a'.repeat(2 ** 20) })],
    'Refused.',
  ]);

  const missing = (cause) => ({
    result_preview: expect.stringMatching(`The tool ran, but its value is missing.*${cause}`),
  });
  expect(turn.tool_calls).toMatchObject([
    missing('64 MiB'),
    missing('circular'),
    { error: 'The arguments are over the limit of 1048576 bytes.' },
  ]);
});
