import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attachment } from '../support/files';
import { useSignIn } from '../support/identity-provider';
import { latch, until } from '../support/until';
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

const LONG = '1234567890123456789';

describeInBrowser('a turn in the console', () => {
  const stack = useSignIn({
    config: {
      tools: {
        lookup: {},
        slow: {},
        mail: { approval: true },
        ask: { wait: 'client', description: 'Ask the user' },
        render: { wait: 'callback' },
      },
      agents: { default: { members: ['clerk'] }, clerk: {} },
    },
  });
  const open = useBrowser(stack);
  const ratings = (page) => page.getByRole('list', { name: 'Ratings' }).getByRole('listitem');
  const pressed = (page) =>
    page.locator('.turn-tools [aria-pressed=true]').evaluateAll((all) => all.map((one) => one.title));

  async function importChat(messages) {
    writeFileSync(join(stack.dir, 'chat.json'), JSON.stringify({ messages }));
    return JSON.parse((await stack.cli(['import', 'chat.json', '--json'])).stdout).conversations[0];
  }

  test('each person has a rating of their own, and can remove it', async () => {
    const ada = stack.signIn({ sub: 'ada' });
    const { thread, turnId } = await ada.play(['It ships on Monday.'], { prompt: 'Where is my order?' });
    const rating = { score: -1, comment: 'Wrong <b>order</b>' };
    await ada.ok('PUT', `/api/conversations/${thread}/turns/${turnId}/feedback`, rating);
    const admin = await open(`/conversations/${thread}`);
    const theirs = 'ada rated it bad: Wrong <b>order</b>';
    await expectTexts(ratings(admin), [theirs]);
    expect(await pressed(admin)).toEqual([]);

    await button(admin, 'Good answer').dblclick();
    await button(admin, 'Comment on the rating').click();
    const comment = admin.getByRole('textbox', { name: 'Comment' });
    expect(await comment.inputValue()).toBe('');
    await comment.fill('It is the right one');
    await button(admin, 'Save').click();
    await expectTexts(ratings(admin), [theirs, 'You rated it good: It is the right one']);
    expect(await pressed(admin)).toEqual(['Good answer']);
    await expectAccessible(admin);

    const own = await open(`/conversations/${thread}`, { token: ada.token });
    await expectTexts(ratings(own), ['You rated it bad: Wrong <b>order</b>']);
    await button(own, 'Good answer').click();
    expect(await own.getByRole('textbox', { name: 'Comment' }).inputValue()).toBe(rating.comment);
    await button(own, 'Cancel').click();
    await button(own, 'Bad answer').click();
    await button(own, 'Remove').click();
    await expectTexts(ratings(admin), ['You rated it good: It is the right one']);
    await expectTexts(ratings(own), []);
    await button(own, 'Good answer').press('Enter');
    await until(async () => (await pressed(own)).length === 1);
    await button(own, 'Good answer').press('Enter');
    await until(async () => (await pressed(own)).length === 0);
    expect(await own.locator(':focus').getAttribute('title')).toBe('Good answer');

    await button(own, 'More').click();
    await expectTexts(own.locator('.extras button'), ['Fork from here']);
  });

  test('long numbers are shown to the digit, in a call and in the log', async () => {
    const asked = { name: 'lookup', arguments: `{"id":${LONG},"ids":[-${LONG}0,0.12345678901234567891]}` };
    const thread = await importChat([
      { role: 'user', content: 'Find it' },
      { role: 'assistant', content: null, tool_calls: [{ id: 'c1', type: 'function', function: asked }] },
      { role: 'tool', tool_call_id: 'c1', content: `{"id":${LONG}}` },
      { role: 'assistant', content: 'Found.' },
    ]);
    const page = await open(`/conversations/${thread}`);
    await button(page, /1 tool call/).click();
    await button(page, /^lookup/).click();
    const input = `{ "id": ${LONG}, "ids": [ -${LONG}0, 0.12345678901234567891 ] }`;
    await expectTexts(page.locator('.call pre'), [input, `{ "id": ${LONG} }`]);

    await page.getByRole('link', { name: 'Log' }).click();
    await button(page, /ActionStarted/).click();
    await expectTexts(page.locator('.disclosed pre'), [expect.stringContaining(`"arguments": ${input}`)]);
    await button(page, /ActionExecuted/).click();
    await button(page, /StepCompleted/)
      .first()
      .click();
    expect(await page.locator('main').innerText()).not.toContain('1234567890123456800');
  });

  test('the log shows a denial as one, and says when rows are on a later page', async () => {
    const lookups = Array.from({ length: 48 }, (_, n) => call('lookup', { n }));
    const { thread } = await stack.send([[call('mail')], lookups, 'Not sent.']);
    const [gate] = await stack.openGates(thread);
    await stack.resolve(gate, 'denied', { reason: 'approved last week, so no' });
    await stack.settled(thread);
    const page = await open(`/conversations/${thread}/log`);
    await expectTexts(page.locator('.summary', { hasText: 'GateResolved' }).locator('.grow'), [
      'mail: denied by admin. Reason: “approved last week, so no”',
    ]);
    const noRows = page.locator('.no-rows:visible');
    await expectTexts(noRows, [expect.stringMatching(/^Not loaded yet/)]);
    await page.getByText('Show more', { exact: true }).click();
    await page.locator('.log-row').nth(2).waitFor();
    await expectTexts(noRows, []);
  });

  test("a member's question and a job show no spinner, and answers stay in the transcript", async () => {
    const [order, colour] = [call('ask', { question: 'Which order?' }), call('ask', { of: ['red', 'blue'] })];
    const task = stack.world.script([[order, colour, call('ask', { question: 'Your age?' })], 'Order 7.']);
    const { thread } = await stack.send([[call('clerk', { task })], [call('render')], 'Done.'], {
      prompt: 'Make the film',
    });
    const waiting = await stack.waitingCalls(thread, 3);
    const page = await open(`/conversations/${thread}`, PHONE);
    const status = page.locator('.turn-foot [role=status]');
    await expectTexts(status, ['Waiting for an answer']);
    await button(page, /4 tool calls/).click();
    expect(await page.locator('article .spin').count()).toBe(0);

    await stack.answer(thread, waiting[0].call_id, { output: 'Number <b>7</b>' });
    await stack.answer(thread, waiting[1].call_id, { output: { colour: 'red' } });
    await stack.answer(thread, waiting[2].call_id, { error: 'Too personal' });
    await expectTexts(status, ['Waiting for a job']);
    await page.reload();
    await expectTexts(page.getByRole('group', { name: 'Question from ask' }), [
      'clerk asked Which order? Number <b>7</b> Answered by admin',
      'clerk asked Question { "of": [ "red", "blue" ] } Answer { "colour": "red" } Answered by admin',
      'clerk asked Your age? Too personal Declined by admin',
    ]);
    expect(await page.locator('article .spin').count()).toBe(0);
    await expectAccessible(page);
  });

  test('an address that names a turn opens at it, however far back', async () => {
    const thread = await importChat(
      Array.from({ length: 90 }, (_, n) => [
        { role: 'user', content: `Question ${n}` },
        { role: 'assistant', content: n === 25 ? `${'A line\n\n'.repeat(30)}The match` : `Answer ${n}` },
      ]).flat(),
    );
    const { turns } = await stack.ok('GET', `/api/conversations/${thread}/state?limit=100`);
    const page = await open(`/conversations/${thread}?turn=${turns[25].id}`);
    const sought = page.locator('article[aria-current]:focus');
    await expectTexts(sought.locator('.bubble'), ['Question 25']);
    await button(sought, 'Fold').waitFor();
    await stack.play(['Later'], { thread });
    await page.getByText('Later').waitFor();
    const { y } = await sought.boundingBox();
    expect(y).toBeGreaterThan(0);
    expect(y).toBeLessThan(150);

    await page.goto(page.url().replace(turns[25].id, thread));
    await page.getByText('The linked turn is not in this conversation.').waitFor();
  });

  test("a superseded turn is folded, and a steer's files are with the steer", async () => {
    const file = (filename) => [attachment(filename, 'text/plain', filename)];
    const prompt = 'Please look up the order that I made last week, and tell me where it is';
    const { thread, turnId } = await stack.play([[call('lookup')], 'An old answer'], { prompt });
    const release = latch();
    stack.world.handlers.slow = () => release;
    await stack.send([[call('slow')]], {
      thread,
      prompt: 'This',
      replaces: turnId,
      attachments: file('a.txt'),
    });
    await until(() => stack.world.runsIn(thread).length === 2);
    await stack.send(['Both read.'], {
      thread,
      prompt: 'And this',
      mode: 'steer',
      attachments: file('b.txt'),
    });
    release.open();
    const page = await open(`/conversations/${thread}`, PHONE);
    await completed(page, 2);
    await expectTexts(page.locator('article :is(.bubble, .file .clip, .summary strong, .reply)'), [
      'This',
      'a.txt',
      '1 tool call',
      'And this',
      'b.txt',
      'Both read.',
    ]);
    const badge = page.getByText('Superseded');
    expect(await badge.evaluate((one) => one.scrollWidth - one.clientWidth)).toBe(0);
    await expectAccessible(page);
    await button(page, /^Superseded Please look/).press('Enter');
    await page.getByText('An old answer').waitFor();
  });
});
