import { join } from 'node:path';
import { button, describeInBrowser, expectTexts, say, useBrowser } from '../console/browser';
import { useSignIn } from '../support/identity-provider';
import { until } from '../support/until';
import { call } from '../support/world';

describeInBrowser('assistant-ui', () => {
  const stack = useSignIn({
    config: {
      tools: { pay: {}, refund: { approval: true } },
      agents: { default: { members: ['guide'] }, guide: {} },
      extra: `config.agents.guide.tools.go = { wait: 'client', description: 'Opens a page' };`,
    },
  });
  const open = useBrowser(stack);

  /** The browser takes the built page to be the gateway's, as it would behind one proxy. */
  async function openPage({ token }) {
    const page = await open('/health', { token: '' });
    await page.route('**/shop/**', (route) => {
      const file = new URL(route.request().url()).pathname.slice('/shop/'.length);
      return route.fulfill({ path: join(__dirname, 'dist', file) });
    });
    await page.goto(`${stack.gateway.url}/shop/index.html?token=${token}`);
    return page;
  }
  const listed = async (user) => (await user.ok('GET', '/api/conversations')).items;

  test("has the model call the page's tool beside the agent's, and goes on with its result", async () => {
    const user = stack.signIn();
    const page = await openPage(user);
    await say(page, stack.world.script([[call('pay')], [call('go', { to: 'cart' })], 'There.'], 'Buy it'));
    await expectTexts(page.locator('h1, .message'), ['cart', 'Buy it', 'There.']);
    const { tools, messages } = stack.world.modelRequests.at(-1);
    expect(tools.map((tool) => tool.function.name)).toEqual(['pay', 'refund', 'guide', 'go']);
    expect(messages.at(-1)).toMatchObject({ role: 'tool', content: 'At cart' });

    await say(page, stack.world.script(['Welcome.'], 'Thanks'));
    await page.getByText('Welcome.').waitFor();
    const [{ id }] = await listed(user);
    expect(await user.settled(id)).toMatchObject([
      { response: 'There.', tool_calls: [{ name: 'pay' }, { name: 'go' }] },
      { response: 'Welcome.' },
    ]);
  });

  test("runs the page's tool beside another call, and for a member that declares it", async () => {
    const page = await openPage(stack.signIn());
    const task = stack.world.script([[call('go', { to: 'help' })], 'Shown.']);
    const steps = [[call('go', { to: 'cart' }), call('pay')], [call('guide', { task })], 'Done.'];
    await say(page, stack.world.script(steps, 'Help me'));
    await expectTexts(page.locator('h1, .message'), ['help', 'Help me', 'Done.']);
    const results = stack.world.modelRequests.at(-1).messages.filter(({ role }) => role === 'tool');
    expect(results.map(({ content }) => content)).toEqual(['At cart', 'pay done', 'Shown.']);
  });

  test("approves a call beside the page's own, and regenerates a later answer", async () => {
    const user = stack.signIn();
    const page = await openPage(user);
    await say(
      page,
      stack.world.script([[call('go', { to: 'orders' }), call('refund')], 'Refunded.'], 'Refund'),
    );
    await button(page, 'Approve').click();
    await expectTexts(page.locator('h1, .message'), ['orders', 'Refund', 'Refunded.']);

    await say(page, stack.world.script(['Monday.'], 'When?'));
    await page.getByText('Monday.').waitFor();
    stack.world.script(['Tuesday.'], 'When?');
    await button(page, 'Regenerate').last().click();
    await expectTexts(page.locator('.message'), ['Refund', 'Refunded.', 'When?', 'Tuesday.']);
    const [{ id }] = await listed(user);
    expect(stack.world.runsIn(id).map(({ name }) => name)).toEqual(['refund']);
  });

  test('begins a new conversation with each new chat', async () => {
    const user = stack.signIn();
    for (const reply of ['One.', 'Two.']) {
      const page = await openPage(user);
      await say(page, stack.world.script([reply]));
      await page.getByText(reply).waitFor();
      expect(stack.world.modelRequests.at(-1).messages).toHaveLength(1);
    }
    await until(async () => (await listed(user)).length === 2);
  });
});
