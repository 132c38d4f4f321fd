import { HttpAgent } from '@ag-ui/client';
import { DefaultChatTransport } from 'ai';
import { useSignIn } from '../support/identity-provider';
import { collect, isDone, openStream } from '../support/sse';
import { TOKEN } from '../support/stack';
import { until } from '../support/until';

const stack = useSignIn({ config: {} });

test('every stream, and the state, show that a turn waits for its provider, and no customer sees why', async () => {
  let isDown = true;
  const step = (_body, response) =>
    isDown ? void response.writeHead(429).end('{"error":{"message":"INTERNAL org-7 is busy"}}') : 'Done.';
  const prompt = () => stack.world.script([step]);
  const customer = stack.signIn();
  const thread = await customer.newThread();
  const { token } = customer;
  const headers = { authorization: `Bearer ${token}` };

  const v1 = await openStream(stack.gateway, `/api/chat/events?thread_id=${thread}`, { token });
  const steps = await openStream(stack.gateway, `/api/conversations/${thread}/messages`, {
    token,
    body: { content: prompt() },
  });
  const chunks = new DefaultChatTransport({ api: `${stack.gateway.url}/api/ai-sdk/chat`, headers })
    .sendMessages({
      chatId: 'page',
      messages: [{ id: 'a', role: 'user', parts: [{ type: 'text', text: prompt() }] }],
    })
    .then(collect);
  const custom = [];
  const initialMessages = [{ id: 'a', role: 'user', content: prompt() }];
  const run = new HttpAgent({ url: `${stack.gateway.url}/api/ag-ui`, headers, initialMessages }).runAgent(
    {},
    { onCustomEvent: ({ event }) => void custom.push(event) },
  );
  const sent = stack.cli(['send', '--new', prompt()], { THREADLOG_TOKEN: TOKEN });

  const waitsSeenBy = (caller) =>
    until(async () => (await caller.ok('GET', `/api/conversations/${thread}/state`)).turns[0]?.model_waits);
  const wait = { agent: 'default', model: 'scripted', retry_at: expect.any(String) };
  expect(await waitsSeenBy(stack)).toMatchObject([{ ...wait, error: expect.stringContaining('INTERNAL') }]);
  const masked = { ...wait, error: 'The model is busy or cannot be reached.' };
  expect(await waitsSeenBy(customer)).toMatchObject([masked]);
  await until(async () => {
    const waiting = await stack.sql("SELECT id FROM turns WHERE state = 'running'");
    const conversations = await stack.sql('SELECT id FROM conversations');
    const waits = await Promise.all(conversations.map(({ id }) => stack.events(id, 'StepWaiting')));
    return waiting.length === 4 && waits.every(({ length }) => length > 0);
  });
  isDown = false;

  await Promise.all([steps.ended, run, v1.upTo(isDone)]);
  v1.close();
  const shown = {
    steps: steps.frames.filter(({ data }) => data.type === 'model_wait').map(({ data }) => data.data),
    aiSdk: (await chunks).filter(({ type }) => type === 'data-model-wait').map(({ data }) => data),
    agUi: custom.filter(({ name }) => name === 'model_wait').map(({ value }) => value),
  };
  for (const frames of Object.values(shown))
    expect(frames.slice(-2)).toMatchObject([
      { ...masked, waiting: true },
      { ...masked, waiting: false },
    ]);
  expect(v1.frames.map(({ data }) => data.message)).toContain("Waiting for the model's provider...");
  expect(JSON.stringify([shown, v1.frames])).not.toContain('INTERNAL');
  expect((await sent).stdout).toMatch(/waiting for the provider of scripted: INTERNAL.*Done\./s);

  await customer.settled(thread);
  const [turn] = (await customer.ok('GET', `/api/conversations/${thread}/state`)).turns;
  expect([turn.response, turn.model_waits, turn.model_steps.length]).toEqual(['Done.', undefined, 1]);
});
