import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { HttpAgent } from '@ag-ui/client';
import { CopilotKitCore } from '@copilotkit/core';
import { CopilotRuntime, InMemoryAgentRunner } from '@copilotkit/runtime/v2';
import { createCopilotNodeListener } from '@copilotkit/runtime/v2/node';
import { agUiAgent } from '@threadlog/api/client';
import { useSignIn } from '../support/identity-provider';
import { LoopbackServer } from '../support/loopback-server';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({ config: { tools: { pay: {}, refund: { approval: true } } } });
const server = new LoopbackServer();
let url;

beforeAll(() => {
  jest.spyOn(console, 'warn').mockImplementation();
  // Without one, CopilotKit takes itself to be rendering on a server, and asks no runtime.
  globalThis.window = { location: { origin: 'http://127.0.0.1' } };
  url = `${stack.gateway.url}/api/ag-ui`;
  // As in docs/front-ends.md.
  class Runner extends InMemoryAgentRunner {
    connect({ threadId, headers }) {
      const input = { threadId, runId: randomUUID(), messages: [], tools: [], context: [] };
      return new HttpAgent({ url, headers }).run(input);
    }
  }
  const runtime = new CopilotRuntime({
    agents: { default: agUiAgent(HttpAgent, { url }) },
    runner: new Runner(),
  });
  server.server = createServer(createCopilotNodeListener({ runtime, basePath: '/copilotkit' }));
  return server.start();
});
afterAll(() => server.stop());

describe.each([
  ['through its runtime', () => ({ runtimeUrl: `${server.url}/copilotkit` })],
  ['in the browser alone', () => ({ agents__unsafe_dev_only: { default: agUiAgent(HttpAgent, { url }) } })],
])('CopilotKit %s', (_name, setUp) => {
  async function openPage(user = stack.signIn(), threadId = randomUUID()) {
    const core = new CopilotKitCore({ ...setUp(), headers: { authorization: `Bearer ${user.token}` } });
    const errors = [];
    core.subscribe({ onError: ({ error }) => void errors.push(error.message) });
    const agent = Object.assign(await until(() => core.getAgent('default')), { threadId });
    await core.connectAgent({ agent });
    const listed = async () => (await user.ok('GET', '/api/conversations')).items;
    return {
      core,
      agent,
      errors,
      listed,
      reload: () => openPage(user, threadId),
      turns: async () => user.settled((await until(async () => (await listed())[0])).id),
      say(steps) {
        agent.addMessage({ id: randomUUID(), role: 'user', content: stack.world.script(steps) });
        return core.runAgent({ agent });
      },
    };
  }
  const outline = ({ messages }) =>
    messages.map(({ role, content, toolCalls = [] }) =>
      role === 'user' ? role : [content, ...toolCalls.map((made) => made.function.arguments)].join(''),
    );
  const lastRequest = () => stack.world.modelRequests.at(-1);

  test('has its chat and its approval after a reload, and shows an edited call once', async () => {
    const before = await openPage();
    await before.say([[call('pay')], 'Paid.']);
    await before.say([[call('refund', { amount: 80 })], 'Refunded.']);
    const { core, agent, errors, reload } = await before.reload();
    expect(outline(agent)).toEqual(['user', '{}', 'pay done', 'Paid.', 'user', '{"amount":80}']);

    const [{ id: interruptId }] = agent.pendingInterrupts;
    const payload = { approved: true, editedArgs: { amount: 50 } };
    await core.runAgent({ agent, resume: [{ interruptId, status: 'resolved', payload }] });
    expect(outline(agent).slice(5)).toEqual(['{"amount":50}', 'refund done', 'Refunded.']);
    expect([outline((await reload()).agent), errors]).toEqual([outline(agent), []]);
  });

  test('gives the model the context and the tools that a front-end tool has led to', async () => {
    const { core, say, errors } = await openPage();
    const home = core.addContext({ description: 'Page', value: '/home' });
    const handler = async () => {
      core.removeContext(home);
      core.addContext({ description: 'Page', value: '/cart' });
      core.removeTool('go');
      core.addTool({ name: 'check_out' });
    };
    core.addTool({ name: 'go', handler });
    await say([[call('go')], 'There.']);
    expect(lastRequest().messages[0].content).toMatch(/Page: \/cart$/);
    expect(lastRequest().tools.map((tool) => tool.function.name)).toEqual(['pay', 'refund', 'check_out']);
    expect(errors).toEqual([]);
  });

  test('stops the turn', async () => {
    const { core, agent, say, turns, errors } = await openPage();
    const hold = latch();
    const running = say([{ text: 'Paying.', hold, calls: [call('pay')] }, 'Paid.']);
    await until(() => outline(agent).at(-1) === 'Paying.');
    core.stopAgent({ agent });
    await running;
    hold.open();
    await say(['Next.']);
    expect(await turns()).toMatchObject([{ state: 'Interrupted', tool_calls: [] }, { response: 'Next.' }]);
    expect([outline(agent), errors]).toEqual([['user', 'Paying.', 'user', 'Next.'], []]);
  });

  test('makes no step after a tool with followUp: false', async () => {
    const { core, say, turns } = await openPage();
    core.addTool({ name: 'chart', followUp: false, handler: async () => 'Drawn' });
    await say([[call('chart')], 'Unseen.']);
    await say(['Next.']);
    expect(await turns()).toMatchObject([{ state: 'Completed', response: '' }, { response: 'Next.' }]);
    expect(lastRequest().messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user']);
    expect(lastRequest().messages[2].content).toBe('Drawn');
  });

  test('gets suggestions about its chat, which leave no conversation', async () => {
    const { core, say, listed } = await openPage();
    const suggestions = [{ title: 'Track', message: 'Where is it?' }];
    const { scripts } = stack.world;
    const scripted = scripts.get.bind(scripts);
    scripts.get = (prompt) => scripted(prompt) ?? [[call('copilotkitSuggest', { suggestions })]];
    core.addSuggestionsConfig({ instructions: 'Be brief.' });
    await say(['It has shipped.']);
    await until(
      () =>
        core.getSuggestions('default').suggestions.length > 0 && !core.getSuggestions('default').isLoading,
    );
    expect(core.getSuggestions('default').suggestions).toMatchObject(suggestions);
    expect(lastRequest().messages.at(-1).content).toContain('assistant: It has shipped.');
    expect(await listed()).toHaveLength(1);
  });
});
