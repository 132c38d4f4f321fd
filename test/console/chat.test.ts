import { readFileSync } from 'node:fs';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';
import {
  button,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  PHONE,
  say,
  useBrowser,
} from './browser';

describeInBrowser('a conversation in the console', () => {
  const stack = useStack({
    apart: ['gateway'],
    config: {
      tools: { lookup: {}, slow: {}, broken: {}, refund: { approval: true } },
      agents: { default: {}, lead: { members: ['researcher'] }, researcher: {} },
    },
  });
  const open = useBrowser(stack);
  const statuses = (page) => page.locator('.call > .summary .status');
  const holdSlow = () => {
    const release = latch();
    stack.world.handlers.slow = () => release.then(() => ({ rows: 3 }));
    return release;
  };

  test('sends, streams Markdown, and names the conversation in the address and the list', async () => {
    const finish = latch();
    const page = await open('/');
    await say(page, stack.world.script([{ text: 'Here is **bold** text', hold: finish }], 'Say it boldly'));
    await page.waitForURL(/\/conversations\/[0-9a-f-]{36}$/);
    await page.getByText('default is working…').waitFor();
    finish.open();
    await completed(page);

    const finishSecond = latch();
    await say(page, stack.world.script([{ text: 'Still *being* written', hold: finishSecond }]));
    await expectTexts(page.locator('.reply em'), ['being']);
    expect(await stack.events(page.url().split('/').at(-1), 'StepCompleted')).toHaveLength(1);
    finishSecond.open();
    await completed(page, 2);
    await expectTexts(page.locator('.reply'), ['Here is bold text', 'Still being written']);
    await expectTexts(page.locator('.sidebar [aria-current] .title'), ['Say it boldly']);
    await expectTexts(
      page.locator('article').getByText(/tokens in/),
      Array(2).fill('10 tokens in · 5 out · cost unknown'),
    );
  });

  test('shows parallel tools as they run, and the same after a reload', async () => {
    const release = holdSlow();
    stack.world.handlers.broken = () => Promise.reject(new Error('no such order'));
    const page = await open('/');
    await say(
      page,
      stack.world.script([[call('slow', { n: 1 }), call('slow', { n: 2 })], [call('broken')], 'Done']),
    );
    await button(page, /2 tool calls/).click();
    await expectTexts(statuses(page), ['Running', 'Running']);
    release.open();
    await completed(page);
    await expectTexts(statuses(page), ['Succeeded', 'Succeeded', 'Failed']);

    const [first, second, third] = await page
      .locator('.call .track > span')
      .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().toJSON()));
    expect(second.left).toBeLessThan(first.right);
    expect(third.left).toBeGreaterThan(Math.max(first.right, second.right) - 4);
    expect(await page.getByRole('img', { name: 'Overlapped 1 other call' }).count()).toBe(2);

    const live = await page.locator('article').innerHTML();
    await page.reload();
    await button(page, /3 tool calls/).click();
    expect(await page.locator('article').innerHTML()).toBe(live);

    await button(page, /^slow Local/)
      .first()
      .click();
    await button(page, /^broken/).click();
    expect(await page.locator('.call pre').allInnerTexts()).toEqual([
      '{\n  "n": 1\n}',
      '{\n  "rows": 3\n}',
      '{}',
      'no such order',
    ]);
    await expectAccessible(page);
  });

  test('approves one call with edited arguments and denies another, at phone width', async () => {
    const { thread } = await stack.send([
      [call('refund', { amount: 90 }), call('refund', { amount: 5 })],
      'Settled',
    ]);
    await stack.openGates(thread, 2);
    const page = await open(`/conversations/${thread}`, PHONE);
    const gates = page.getByRole('group', { name: 'Approval for refund' });
    await button(page, /2 tool calls/).click();
    await expectTexts(statuses(page), ['Needs approval', 'Needs approval']);
    await button(gates.first(), 'Edit arguments').click();
    await gates.getByRole('textbox', { name: 'Arguments' }).fill('{"amount": ');
    await gates.getByText('The arguments must be a JSON object.').waitFor();
    expect(await button(gates, 'Approve with changes').isDisabled()).toBe(true);
    await expectAccessible(page);

    await gates.getByRole('textbox', { name: 'Arguments' }).fill('{"amount": 40}');
    await button(gates, 'Approve with changes').click();
    await expectTexts(statuses(page), ['Succeeded', 'Needs approval']);
    await gates.getByRole('textbox', { name: 'Reason' }).fill('Too small');
    await button(gates, 'Deny').click();
    await page.getByText('Settled').waitFor();
    const reasons = (await stack.events(thread, 'GateResolved')).map(({ data }) => data.reason);
    expect(reasons).toEqual([undefined, 'Too small']);
    await expectTexts(statuses(page), ['Succeeded', 'Denied']);
    expect(stack.world.runsIn(thread).map(({ args }) => args)).toEqual([{ amount: 40 }]);
  });

  test('a reload in mid-thread restores the turn and goes on live', async () => {
    const release = holdSlow();
    const page = await open('/');
    const steps = [
      { text: 'Checking first.', calls: [call('lookup'), call('slow'), call('refund')] },
      'All done',
    ];
    await say(page, stack.world.script(steps));
    await button(page, 'Approve').waitFor();
    await page.reload();

    await button(page, /3 tool calls/).click();
    await expectTexts(statuses(page), ['Succeeded', 'Running', 'Needs approval']);
    await button(page, 'Approve').press('Enter');
    await expectTexts(statuses(page), ['Succeeded', 'Running', 'Succeeded']);
    release.open();
    await completed(page);
    await expectTexts(page.locator('.reply'), ['Checking first.', 'All done']);
  });

  test('Stop keeps the partial text, and a queued message runs next', async () => {
    const page = await open(`/conversations/${await stack.newThread()}`);
    await say(page, stack.world.script([{ text: 'Half a thought', hold: never() }]));
    await page.getByText('Half a thought').waitFor();
    await say(page, stack.world.script(['The next answer']));
    await page.getByText('Queued', { exact: true }).waitFor();
    await button(page, 'Stop').click();
    await expectTexts(page.locator('article [role=status]'), ['Stopped', 'Completed']);
    await expectTexts(page.locator('.reply'), ['Half a thought', 'The next answer']);
    expect(await button(page, 'Stop').count()).toBe(0);
  });

  test('the picked agent runs, and its members show as steps', async () => {
    const finish = latch();
    const task = stack.world.script([{ text: 'Three sources agree', hold: finish }]);
    const page = await open(`/conversations/${await stack.newThread()}`);
    await page.getByLabel('Agent').selectOption('lead');
    await say(page, stack.world.script([[call('researcher', { task })], 'Reported']));
    await page.getByText('researcher is working…').waitFor();
    const steps = page.getByRole('list', { name: 'Agent steps' }).getByRole('button');
    await expectTexts(steps, ['researcher Three sources agree Running']);
    finish.open();
    await completed(page);
    await steps.click();
    await expectTexts(page.locator('.steps .markdown'), ['Three sources agree']);
    await expectTexts(page.locator('.reply'), ['Reported']);
  });

  test('shows reasoning, and why a turn failed', async () => {
    const sse = (delta, finish_reason) =>
      `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
    const think = (_request, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(sse({ reasoning_content: 'Two and two.' }) + sse({ content: 'Four' }, 'stop'));
    };
    const refuse = (_request, response) =>
      void response.writeHead(400).end('{"error":{"message":"No such model"}}');
    const { thread } = await stack.play([think]);
    await stack.play([refuse], { thread });
    const page = await open(`/conversations/${thread}`);
    await button(page, /^Reasoning/).click();
    await expectTexts(page.locator('.prose'), ['Two and two.']);
    await page
      .locator('article')
      .last()
      .getByText(/No such model/)
      .waitFor();
  });

  test('markup from users, models and tools is shown as text', async () => {
    const html = '<img src="/from-html" onerror="document.title=1"><b>loud</b>';
    const image = `${stack.world.url}/pixel.png`;
    const reply = `${html}\n\n[run](javascript:alert(1)) ![pixel](${image}) [home](/overview)`;
    stack.world.handlers.lookup = () => html;
    const { thread } = await stack.play([[call('lookup', { html })], reply], { prompt: html });
    const page = await open(`/conversations/${thread}`);
    await button(page, /1 tool call/).click();
    await button(page, /^lookup/).click();

    await expectTexts(
      page.locator('h1, .said, .sidebar [aria-current] .title, .call figure:last-child pre'),
      Array(4).fill(html),
    );
    await expectTexts(page.locator('.reply'), [`${html} run [image: pixel] home`]);
    expect(await page.locator('main img, main b, .conversations img').count()).toBe(0);
    expect(await page.locator('.reply a').evaluateAll((links) => links.map((link) => link.href))).toEqual([
      image,
    ]);
  });

  test('a large output is cut in the page, and downloads whole', async () => {
    const output = 'line of output\n'.repeat(150_000);
    stack.world.handlers.lookup = () => output;
    const { thread } = await stack.play([[call('lookup')], 'Read']);
    const page = await open(`/conversations/${thread}`);
    await button(page, /1 tool call/).click();
    await button(page, /^lookup/).click();
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Download the whole output').click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8') === output).toBe(true);
  });

  test('while the gateway is away it keeps the page and the unsent message, then catches up', async () => {
    const release = holdSlow();
    const { thread } = await stack.send([[call('slow')], 'Finished meanwhile']);
    const page = await open(`/conversations/${thread}`);
    await button(page, /1 tool call.*running/).click();
    const { port } = new URL(stack.gateway.url);
    await stack.gateway.kill();
    await page.getByText(/^Offline/).waitFor();
    const prompt = stack.world.script(['Back again']);
    await say(page, prompt);
    await page.getByText(/^Not sent/).waitFor();
    await expectTexts(statuses(page), ['Was running']);

    release.open();
    await stack.eventOf(thread, 'ThreadCompleted');
    await stack.run('gateway', { PORT: port });
    await page.getByText(/^Offline/).waitFor({ state: 'detached' });
    await button(page, 'Send').click();
    await expectTexts(page.locator('.reply'), ['Finished meanwhile', 'Back again']);
    await until(async () => (await page.getByRole('textbox', { name: 'Message' }).inputValue()) === '');
  });
});
