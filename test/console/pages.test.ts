import { randomUUID } from 'node:crypto';
import { NO_TOTALS } from '@threadlog/events';
import { TOKEN, useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';
import { button, describeInBrowser, expectAccessible, expectTexts, useBrowser } from './browser';

const stack = useStack({
  config: {
    tools: { lookup: {}, broken: {}, refund: { approval: true } },
    agents: { default: { price: { input: 1000, output: 2000 } } },
  },
});

async function append(thread, drafts) {
  let head = await stack.log.head(thread);
  for (const draft of drafts) {
    const after = { version: head.event.version, cursor: head.cursor };
    head = await stack.log.append({
      conversationId: thread,
      userId: 'admin',
      source: 'recorder',
      after,
      draft,
    });
  }
}

describe('the console’s files', () => {
  const get = (path) => stack.http('GET', path, undefined, { token: '' });

  test('need no token, at each of its addresses, under a strict policy', async () => {
    for (const path of [
      '/',
      '/approvals',
      '/conversations',
      '/missions',
      '/overview',
      '/inbox',
      '/memories',
      '/held',
      `/conversations/${randomUUID()}/log`,
    ]) {
      const { status, headers, body } = await get(path);
      expect([status, headers.get('cache-control')]).toEqual([200, 'no-store']);
      expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self'; /);
      expect(headers.get('content-security-policy')).not.toMatch(/unsafe|data:|https?:|\*/);
      const script = await get(/src="(\/assets\/[^"]+\.js)"/.exec(body)[1]);
      expect([script.status, script.headers.get('cache-control')]).toEqual([
        200,
        'public, max-age=31536000, immutable',
      ]);
    }
  });

  test.each(['/api/nothing', '/nothing', '/assets/nothing.js'])('leave %s a 404', async (path) => {
    expect((await stack.http('GET', path)).status).toBe(404);
  });
});

describeInBrowser('the console’s pages', () => {
  const open = useBrowser(stack);

  test('a link signs in and loses its token; signing out forgets it; a wrong token is refused', async () => {
    const page = await open('/approvals');
    await page.getByText('Nothing is waiting for you').waitFor();
    expect(page.url()).toBe(`${stack.gateway.url}/approvals`);
    await button(page, 'Use the dark theme').click();
    await page.reload();
    await button(page, 'Use the light theme').click();
    await button(page, 'Sign out').click();
    await page.evaluate(() => localStorage.removeItem('threadlog.theme'));
    await page.reload();

    await page.getByLabel('Token').fill('wrong');
    await page.keyboard.press('Enter');
    await page.getByText('The gateway does not accept that token.').waitFor();
    await expectAccessible(page);
    await page.getByLabel('Token').fill(TOKEN);
    await page.keyboard.press('Enter');
    await page.getByText('Nothing is waiting for you').waitFor();
  });

  test('the overview charts each tool and day, and searches executions', async () => {
    stack.world.handlers.broken = () => Promise.reject(new Error('out of order'));
    await stack.play([[call('lookup'), call('lookup'), call('broken')], 'Done']);
    const page = await open('/overview');
    const panel = (name) => page.getByRole('region', { name, exact: true });
    await expectTexts(panel('Calls per tool').getByRole('listitem'), ['lookup 2', 'broken 1']);
    await expectTexts(panel('Error rate per tool').getByRole('listitem'), ['lookup 0%', 'broken 100%']);
    await expectTexts(panel('p95 duration per tool').getByRole('listitem'), [
      expect.stringMatching(/^lookup \d/),
      expect.stringMatching(/^broken \d/),
    ]);
    await expectTexts(page.locator('.tiles .value'), ['0', '3', '33.3%', '0', '30', '$0.040']);
    await panel('Cost per day').locator('.column').first().waitFor();
    await panel('System').getByText('1 active, 0 standing by').waitFor();
    await panel('System').getByText('0 of 1,000 running, 0 waiting').waitFor();

    await page.getByLabel('Outcome').selectOption('Failed');
    await button(page, 'Search').click();
    await expectTexts(panel('Executions').locator('.summary .mono'), ['broken']);
    await button(page, /^broken/).click();
    await page.getByText('out of order').waitFor();
    await expectAccessible(page);
  });

  test('the inbox lists the gates of every conversation, and is reached from a phone’s menu', async () => {
    const page = await open('/', { viewport: { width: 360, height: 700 } });
    const first = await stack.send([[call('refund', { order: 1 })], 'Done'], { prompt: 'Refund the first' });
    await stack.openGates(first.thread);
    const second = await stack.send([[call('refund', { order: 2 })], 'Done'], {
      prompt: 'Refund the second',
    });
    await stack.openGates(second.thread);
    await button(page, 'Menu').click();
    await page.getByRole('link', { name: 'Approvals 2' }).click();
    const gates = page.getByRole('group', { name: 'Approval for refund' });
    await expectTexts(gates.getByRole('link'), ['Refund the first', 'Refund the second']);
    await expectAccessible(page);

    await button(gates.last(), 'Approve').click();
    await gates.last().getByText('Approved by admin').waitFor();
    await button(page, 'Clear closed cards').click();
    await expectTexts(gates.getByRole('link'), ['Refund the first']);
    await stack.settled(second.thread);
    expect([first, second].map(({ thread }) => stack.world.runsIn(thread).length)).toEqual([0, 1]);
  });

  test('the log shows events beside their rows, which appear when the thread completes', async () => {
    const { thread } = await stack.send([[call('refund')], 'Refunded'], { prompt: 'Refund it' });
    const [gate] = await stack.openGates(thread);
    const page = await open(`/conversations/${thread}/log`);
    await page.getByText('GatePaused').waitFor();
    expect(await page.locator('.log-row').count()).toBe(0);

    await stack.resolve(gate, 'approved');
    const { version } = await stack.eventOf(thread, 'ThreadCompleted');
    await expectTexts(
      page.locator('.log-row figcaption'),
      ['user', 'tool_calls', 'assistant'].map((role) => `${role} · from event ${version}`),
    );
    await expectTexts(
      page.locator('.log-turn .badge'),
      (await stack.events(thread)).map(({ type }) => type),
    );
    await button(page, /GateResolved/).click();
    await page.getByText('"resolved_by"').waitFor();
    await expectAccessible(page);
  });

  test('names an MCP call’s server and an unknown outcome, and empties the page on erasure', async () => {
    const thread = await stack.newThread();
    const run = { agent: 'default', execution_id: randomUUID() };
    const ofCall = {
      ...run,
      iteration: 1,
      call_id: 'c1',
      action_name: 'pay',
      tool_type: 'mcp',
      server_name: 'bank',
    };
    const turnid = randomUUID();
    await append(thread, [
      { type: 'MessageReceived', turnid, data: { content: 'Pay it', external: true } },
      { type: 'ThreadStarted', turnid, data: run },
      { type: 'ActionStarted', turnid, data: { ...ofCall, arguments: {}, attempt: 1 } },
      {
        type: 'ActionFailed',
        turnid,
        data: { ...ofCall, reason: 'outcome_unknown', error: 'Lost', duration_ms: 1500 },
      },
      { type: 'ThreadCompleted', turnid, data: { response: 'Check the bank', ...NO_TOTALS } },
    ]);
    const page = await open(`/conversations/${thread}`);
    await button(page, /1 tool call/).click();
    await expectTexts(page.locator('.call'), ['pay MCP · bank Outcome unknown 1.5 s']);

    await stack.ok('DELETE', `/api/conversations/${thread}/tool-executions`);
    await expectTexts(page.locator('.call'), []);
    await stack.ok('DELETE', `/api/conversations/${thread}`);
    await page.getByText('There is no such conversation').waitFor();
  });

  test('a user who is no admin sees no system panel, and is signed out when their token is revoked', async () => {
    const { id, token } = JSON.parse((await stack.cli(['token', 'create', 'ada', '--json'])).stdout);
    const page = await open('/overview', { token });
    await page.getByText('No execution in this period matches.').waitFor();
    expect(await page.getByRole('region', { name: 'System' }).count()).toBe(0);
    await stack.cli(['token', 'revoke', id]);
    await page.getByText('The gateway does not accept that token.').waitFor();
  });

  test('a conversation of 1,000 turns opens with its newest 20, and loads older ones on scroll', async () => {
    const thread = await stack.newThread();
    const drafts = Array.from({ length: 1000 }, (_, index) => {
      const turnid = randomUUID();
      return [
        { type: 'MessageReceived', turnid, data: { content: `Question ${index + 1}`, external: true } },
        { type: 'ThreadStarted', turnid, data: { agent: 'default', execution_id: randomUUID() } },
        { type: 'ThreadCompleted', turnid, data: { response: `Answer ${index + 1}`, ...NO_TOTALS } },
      ];
    }).flat();
    await append(thread, drafts);
    await until(async () => (await stack.rows(thread)).length === 2000);

    const page = await open(`/conversations/${thread}`);
    const questions = (from) => Array.from({ length: 1001 - from }, (_, index) => `Question ${from + index}`);
    const asked = () =>
      page.requested.filter((request) => request.url().includes(`/api/conversations/${thread}`));
    await expectTexts(page.locator('.said'), questions(981));
    const [state, stream, ...others] = await until(() => asked().length >= 2 && asked());
    expect((await (await state.response()).json()).turns).toHaveLength(20);
    expect(new URL(stream.url()).searchParams.get('after')).toBe('3001');
    expect(others).toEqual([]);
    expect((await page.getByText('Answer 1000').boundingBox()).y).toBeLessThan(page.viewportSize().height);

    const place = await page.getByRole('region', { name: 'Turns' }).evaluate((turns) => {
      turns.scrollTop = 0;
      return turns.querySelector('.said').getBoundingClientRect().y;
    });
    await expectTexts(page.locator('.said'), questions(961));
    expect(Math.abs((await page.getByText('Question 981').boundingBox()).y - place)).toBeLessThan(2);

    const { prompt } = await stack.send(['One more'], { thread });
    await expectTexts(page.locator('.said'), [...questions(961), prompt]);
  });
});
