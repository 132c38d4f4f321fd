import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { useStack } from '../support/stack';
import { latch, never } from '../support/until';
import { call } from '../support/world';
import {
  button,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  PHONE,
  useBrowser,
} from './browser';

describeInBrowser('reading in the console', () => {
  const price = { input: 1000, output: 2000 };
  const stack = useStack({
    config: {
      tools: { lookup: {}, pay: {} },
      agents: { default: { members: ['clerk'], price }, clerk: { price } },
    },
  });
  const open = useBrowser(stack);

  test('a reload or a switch in mid-reply has the text so far, with its code block whole', async () => {
    const goOn = latch();
    const text = 'Try **this**:\n\n```\nconst a = **b**;\n';
    const { thread } = await stack.send(
      [{ reasoning: 'Code, then.', text, hold: goOn, more: '```\n\nAnd *that*' }],
      { prompt: 'Some code' },
    );
    const page = await open(`/conversations/${thread}`);
    const isWhole = async () => {
      await expectTexts(page.locator('.reply :is(strong, pre)'), ['this', 'const a = **b**;']);
      await button(page, 'Reasoning Code, then.').waitFor();
    };
    await isWhole();
    await page.reload();
    await isWhole();
    await page.getByRole('link', { name: 'Missions' }).click();
    await page.getByRole('link', { name: /^Some code/ }).click();
    await isWhole();
    expect(await stack.events(thread, 'StepCompleted')).toEqual([]);
    goOn.open();
    await expectTexts(page.locator('.reply'), ['Try this: const a = **b**; And that']);
  });

  test('after Stop a member reads "Stopped", reasoning stays, and the totals say what they lack', async () => {
    const task = stack.world.script([{ reasoning: 'Looking hard.', text: 'So far', hold: never() }]);
    const { thread } = await stack.send([[call('clerk', { task })]]);
    const page = await open(`/conversations/${thread}`);
    const member = page.getByRole('list', { name: 'Agent steps' }).getByRole('button');
    await expectTexts(member, ['clerk So far Running']);
    await button(page, 'Stop').click();
    await expectTexts(member, ['clerk So far Stopped']);
    await page.locator('.turn-foot').getByText('Stopped').waitFor();
    await stack.send([{ reasoning: 'Thinking it over.', hold: never() }], { thread });
    await button(page, 'Reasoning Thinking it over.').waitFor();
    // A pointer that has rested on Stop since the last turn would be ignored.
    await page.mouse.move(0, 0);
    await button(page, 'Stop').click();
    await stack.settled(thread);

    await page.reload();
    await expectTexts(button(page, /^Reasoning/), ['Reasoning Looking hard.', 'Reasoning Thinking it over.']);
    const lacking = '10 tokens in · 5 out · at least $0.020 · without a model call that was cut short';
    await expectTexts(page.getByText(/cut short/), [
      lacking,
      lacking,
      'Tokens and cost unknown: the model call was cut short',
    ]);
  });

  test('remarks stand among the calls in the order in which they were made, members’ too', async () => {
    const task = stack.world.script([{ text: 'Let me file it.', calls: [call('lookup')] }, 'Filed']);
    const { thread } = await stack.play([
      { text: 'First I look.', calls: [call('lookup'), call('lookup')] },
      { text: 'Now the clerk.', calls: [call('clerk', { task })] },
      { text: 'Last, I pay.', calls: [call('pay')] },
      'Done',
    ]);
    const page = await open(`/conversations/${thread}`, PHONE);
    await expectTexts(page.locator('article > :is(.reply, .disclosure)'), [
      'First I look.',
      '2 tool calls',
      'Now the clerk.',
      '1 tool call',
      'clerk Let me file it.',
      '1 tool call',
      'Last, I pay.',
      '1 tool call',
      'Done',
    ]);
    await expectAccessible(page);
  });

  test('an imported transcript has no timings, and nobody stopped it', async () => {
    const file = join(stack.dir, 'chat.json');
    const tool_calls = [
      { id: 'c1', type: 'function', function: { name: 'from_file', arguments: '{"id":7}' } },
    ];
    writeFileSync(
      file,
      JSON.stringify([
        { role: 'user', content: 'An old question' },
        { role: 'assistant', content: null, tool_calls },
        { role: 'tool', tool_call_id: 'c1', content: 'Found' },
      ]),
    );
    expect((await stack.cli(['import', file])).code).toBe(0);
    const page = await open('/');
    await page.getByRole('link', { name: /^An old question/ }).click();
    await button(page, /1 tool call/).click();
    await expectTexts(page.locator('.call'), ['from_file Succeeded']);
    await expectTexts(page.locator('.turn-foot'), [
      expect.stringMatching(/^The transcript has no reply here Imported [\d:]+ [AP]M Events$/),
    ]);

    await page.goto(`${stack.gateway.url}/overview?tool=from_file`);
    await expectTexts(page.locator('.execution .duration'), ['']);
    await page.getByRole('region', { name: 'p95 duration per tool' }).getByText('not timed').waitFor();
  });

  test('a small scroll up is kept while a reply streams, and scrolling back down follows again', async () => {
    const more = new PassThrough({ objectMode: true });
    const { thread } = await stack.send([{ text: 'Start\n\n'.repeat(40), more }]);
    const page = await open(`/conversations/${thread}`);
    const turns = page.getByRole('region', { name: 'Turns' });
    const gap = () =>
      turns.evaluate((view) => Math.round(view.scrollHeight - view.scrollTop - view.clientHeight));
    const write = async (word) => {
      more.write(`${word}\n\n`);
      await page.getByText(word).waitFor();
    };
    await write('followed');
    expect(await gap()).toBe(0);

    const top = await turns.evaluate((view) => (view.scrollTop -= 10));
    await write('unseen');
    await write('also-missed');
    expect(await turns.evaluate((view) => view.scrollTop)).toBe(top);
    await turns.evaluate((view) => (view.scrollTop = view.scrollHeight));
    await write('caught-up');
    expect(await gap()).toBe(0);
    more.end();
    await completed(page);
  });

  test('a message or a reply of 3,000 lines is folded, and opens and folds again', async () => {
    const lines = (word) => Array.from({ length: 3000 }, (_, index) => `${word} ${index}`).join('\n');
    const { thread } = await stack.play([`\`\`\`\n${lines('out')}\n\`\`\``], { prompt: lines('in') });
    const page = await open(`/conversations/${thread}`);
    const height = async () => (await page.locator('article').boundingBox()).height;
    await expectTexts(button(page, /^Show all/), ['Show all 3,000 lines', 'Show all 3,002 lines']);
    const folded = await height();
    expect(folded).toBeLessThan(900);
    await button(page, 'Show all 3,000 lines').click();
    expect(await height()).toBeGreaterThan(50_000);
    // The button is within reach from the top of the text too.
    expect((await button(page, 'Fold').boundingBox()).y).toBeLessThan(page.viewportSize().height);
    await button(page, 'Fold').click();
    expect(await height()).toBe(folded);
    await expectAccessible(page);
  });
});
