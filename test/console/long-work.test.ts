import { readFileSync } from 'node:fs';
import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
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

const DURABLE_TOOL = `
  config.agents.default.tools.onboard = {
    durable: true,
    async execute(args, ctx) {
      await ctx.step('reserve', () => 'STEP VALUE');
      await ctx.step('check credit', () => Promise.reject(new Error('The bureau is closed.'))).catch(() => {});
      ctx.progress({ done: 1, of: 3 });
      await ctx.step('charge', () => tool('slow', {}).execute(args, ctx));
      ctx.progress({ done: 2, of: 3, message: 'Paid' });
      await ctx.attach({ filename: 'invoice.csv', mediaType: 'text/csv', data: 'usd,480' });
      await ctx.sleep('2d');
    },
  };
`;

describeInBrowser('long work in the console', () => {
  const stack = useStack({
    config: {
      tools: { slow: {}, render: { wait: 'callback', background: true } },
      agents: { default: { handoffs: ['billing', 'human'] }, billing: {} },
      extra: DURABLE_TOOL,
    },
  });
  const open = useBrowser(stack);
  const holdSlow = () => {
    const release = latch();
    stack.world.handlers.slow = () => release;
    return release;
  };

  test("shows a durable call's steps, progress, download and sleep", async () => {
    const release = holdSlow();
    const { thread } = await stack.send([[call('onboard')], 'Done.']);
    await until(() => stack.world.runsIn(thread).length === 1);
    const page = await open(`/conversations/${thread}`, PHONE);
    const progress = page.getByRole('group', { name: 'Progress of onboard' });
    await expectTexts(progress, ['onboard 1 of 3']);
    release.open();
    await expectTexts(progress, ['onboard 2 of 3 · Paid']);

    const until2d = (await stack.eventOf(thread, 'ActionSleeping')).data.until;
    const wakesAt = await page.evaluate(
      (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }),
      until2d,
    );
    await page.getByText(`Sleeping until ${wakesAt}`).waitFor();
    const [saved] = await Promise.all([page.waitForEvent('download'), button(page, /invoice.csv/).click()]);
    expect([saved.suggestedFilename(), readFileSync(await saved.path(), 'utf8')]).toEqual([
      'invoice.csv',
      'usd,480',
    ]);

    await button(page, /1 tool call 1 sleeping/).click();
    await button(page, /onboard/).click();
    const steps = page.getByRole('list', { name: 'Steps' }).getByRole('listitem');
    await expectTexts(steps, [
      expect.stringMatching(/^reserve Succeeded .* \d+ ms$/),
      expect.stringMatching(/^check credit Failed .* The bureau is closed\.$/),
      expect.stringMatching(/^charge Succeeded/),
      `sleep#1 Sleeping until ${wakesAt.replace(/\s/g, ' ')}`,
    ]);
    expect(await page.content()).not.toMatch(/STEP VALUE|(Needs|Waiting for) approval/);
    await expectAccessible(page);

    await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
    await expectTexts(steps.last().locator('.status'), ['Cancelled']);
    expect(await progress.count()).toBe(0);

    await page.getByRole('link', { name: 'Log' }).click();
    const gists = page
      .getByRole('button', { name: /ToolStepFailed|FileAttached|ActionSleeping/ })
      .locator('.grow');
    await expectTexts(gists, [
      'onboard: check credit: error',
      'onboard: invoice.csv',
      expect.stringMatching(/^onboard: until .*\d/),
    ]);
  });

  test('shows steers in their places, after calls and after an answer, and not as turns', async () => {
    const release = holdSlow();
    const { thread } = await stack.send([{ text: 'Starting.', calls: [call('slow')] }], {
      prompt: 'Open all regions',
    });
    await until(() => stack.world.runsIn(thread).length === 1);
    const page = await open(`/conversations/${thread}`);
    const steer = (prompt, steps) => stack.send(steps, { thread, prompt, mode: 'steer' });
    const hold = latch();
    await steer('Skip the EU region', [[call('slow')], { text: 'Done.', hold }]);
    await page.getByText('Queued').waitFor();
    release.open();
    await page.getByText('Done.').waitFor();
    await steer('And tell Bob', ['Bob knows.']);
    hold.open();
    await completed(page);

    await expectTexts(page.locator('article :is(.bubble, .reply, .summary strong)'), [
      'Open all regions',
      'Starting.',
      '1 tool call',
      'Skip the EU region',
      '1 tool call',
      'Done.',
      'And tell Bob',
      'Bob knows.',
    ]);
    expect(await page.locator('article').count()).toBe(1);

    await page.getByRole('link', { name: 'Log' }).click();
    await expectTexts(page.locator('.log-turn h2'), ['Conversation', 'Open all regions']);
    await page.getByText('Steer: Skip the EU region').waitFor();
  });

  test("a job's turn is not the user's words, and cannot be sent again as such", async () => {
    const hold = latch();
    const { thread } = await stack.send([[call('render')], { text: 'It has started.', hold }], {
      prompt: 'Render it',
    });
    await stack.eventOf(thread, 'ActionExecuted');
    const page = await open(`/conversations/${thread}`);
    await stack.callBack(stack.world.runsIn(thread)[0], { output: 'film.mp4 is ready' });
    const [, report] = await stack.events(thread, 'MessageReceived');
    stack.world.script(['Your film is ready.'], report.data.content);
    hold.open();
    await completed(page, 2);

    await expectTexts(page.locator('.bubble'), ['Render it']);
    await button(page, 'Background job render Succeeded').click();
    await page.getByRole('figure').getByText('film.mp4 is ready').waitFor();
    expect(await button(page.locator('article').last(), /Edit|Regenerate/).count()).toBe(0);
  });

  test('messages follow a handoff, to an agent and to a person, whose reply has its author', async () => {
    const release = holdSlow();
    const page = await open('/');
    const handing = { text: 'Billing will help.', calls: [call('transfer_to_billing')] };
    await say(page, stack.world.script([[call('slow')], handing, 'Billing here.'], 'My invoice is wrong'));
    await page.getByText('default is working…').waitFor();
    await say(page, stack.world.script(['Noted.'], 'It is number 7'));
    await page.getByText('Queued').waitFor();
    const picker = page.getByRole('combobox', { name: 'Agent' });
    await picker.selectOption('default');
    release.open();
    await completed(page, 2);
    const thread = page.url().split('/').at(-1);
    const started = await stack.events(thread, 'ThreadStarted');
    expect(started.map(({ data }) => data.agent)).toEqual(['default', 'billing']);
    expect(await picker.inputValue()).toBe('billing');

    await stack.ok('POST', `/api/conversations/${thread}/assign`, { to: 'human' });
    await page.getByText('A person has this conversation.').waitFor();
    await say(page, 'Anyone there?');
    await page.getByText('Passed to a person').waitFor();
    await stack.ok('POST', `/api/conversations/${thread}/replies`, { content: 'I am here.' });

    await expectTexts(page.locator('.reply'), [
      'default Billing will help.',
      'Billing here.',
      'Noted.',
      'Reply by admin I am here.',
    ]);
    await expectTexts(page.locator('.bubble, .sender, article .tone-bad'), [
      'My invoice is wrong',
      'It is number 7',
      'Anyone there?',
    ]);
    await expectAccessible(page);
  });
});
