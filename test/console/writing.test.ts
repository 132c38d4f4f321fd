import { readFileSync } from 'node:fs';
import { png } from '../support/files';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';
import {
  button,
  cards,
  centreOf,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  messageField,
  PHONE,
  say,
  useBrowser,
} from './browser';

describeInBrowser('writing in the console', () => {
  const stack = useStack({
    config: {
      tools: { pay: {}, wire: { approval: true }, ask: { wait: 'client' } },
      agents: { default: {}, lead: {} },
    },
  });
  const open = useBrowser(stack);
  const threadOf = (page) => page.url().split('/').at(-1);
  const sent = async (thread) =>
    (await stack.events(thread, 'MessageReceived')).map(({ data }) => data.content);
  const progress = (page) => page.locator('.turn-foot > [role=status]');
  const attachTo = (page, ...files) => page.locator('input[type=file]').setInputFiles(files);
  const hasFocus = (field) => until(() => field.evaluate((element) => element === document.activeElement));
  const shelvedFiles = async (page) =>
    (await page.context().storageState({ indexedDB: true })).origins[0].indexedDB[0]?.stores[0].records;
  const SENDS = /api\/(conversations|chat\/send)$/;
  const holds = (page, text, agent) =>
    until(
      async () =>
        (await messageField(page).inputValue()) === text &&
        (await page.getByLabel('Agent').inputValue()) === agent,
    );

  test('each conversation keeps its draft and agent through a reload, a switch and another page', async () => {
    const { thread } = await stack.play(['One'], { prompt: 'The first' });
    const page = await open('/');
    const go = (name) => page.getByRole('link', { name }).click();
    await page.getByLabel('Agent').selectOption('lead');
    await messageField(page).fill('For a new one');
    await go(/^The first/);
    await holds(page, '', 'default');
    await messageField(page).fill('For the first');
    await page.reload();
    await holds(page, 'For the first', 'default');
    await go('Overview');
    await go('New conversation');
    await holds(page, 'For a new one', 'lead');
    await page.goto(`${stack.gateway.url}/conversations/${thread}`);
    await holds(page, 'For the first', 'default');
  });

  test('keys typed just after a first message all arrive, and a second message follows it', async () => {
    const page = await open('/');
    const [first, second] = [stack.world.script(['One']), stack.world.script(['Two'], 'and then')];
    const through = latch();
    await page.route('**/api/conversations', (route) => through.then(() => route.continue()));
    await say(page, first);
    await page.keyboard.type(`${second}\n`);
    const typed = 'and a third that is typed while the page moves on to the new conversation';
    await page.keyboard.type(typed.slice(0, 5));
    through.open();
    await page.keyboard.type(typed.slice(5), { delay: 15 });
    await completed(page, 2);
    expect([await messageField(page).inputValue(), await sent(threadOf(page))]).toEqual([
      typed,
      [first, second],
    ]);
  });

  test('a first message that is refused comes back, and leaves no conversation', async () => {
    const before = (await stack.log.info()).conversations;
    const page = await open('/');
    await attachTo(page, { name: 'film.mp4', mimeType: 'video/mp4', buffer: Buffer.from([0, 1, 2, 255]) });
    await say(page, 'Watch this');
    await page
      .getByRole('alert')
      .getByText(/^Not sent\. .*film\.mp4/)
      .waitFor();
    expect([await messageField(page).inputValue(), (await stack.log.info()).conversations]).toEqual([
      'Watch this',
      before,
    ]);
    expect(await page.getByRole('alert').innerText()).not.toContain('attachments[');
    await button(page, 'Remove film.mp4').click();
    await expectTexts(page.getByRole('alert'), []);
  });

  test.each(['first', 'later'])(
    'a %s message whose answer is lost runs once, and is not called unsent',
    async (which) => {
      const page = await open(which === 'first' ? '/' : `/conversations/${await stack.newThread()}`);
      const before = (await stack.log.info()).conversations;
      await page.route(SENDS, (route) => route.fetch().then(() => route.abort()), { times: 2 });
      const prompt = stack.world.script([[call('pay')], 'Paid']);
      await say(page, prompt);
      await completed(page);
      await expectTexts(page.locator('.said'), [prompt]);
      expect([
        await page.getByText(/Not sent|Not confirmed/).count(),
        await messageField(page).inputValue(),
      ]).toEqual([0, '']);

      await say(page, stack.world.script(['Next']));
      await completed(page, 2);
      expect(
        [await sent(threadOf(page)), stack.world.runsIn(threadOf(page))].map(({ length }) => length),
      ).toEqual([2, 1]);
      expect((await stack.log.info()).conversations - before).toBe(which === 'first' ? 1 : 0);
    },
  );

  test('a double click on Stop spares the queued message, which has its own way out', async () => {
    const { thread } = await stack.send([{ text: 'First', hold: never() }]);
    const finish = latch();
    await stack.send([{ text: 'Second', hold: finish }], { thread });
    const { prompt } = await stack.send(['Third'], { thread });
    const page = await open(`/conversations/${thread}`);
    const place = await centreOf(button(page, 'Stop'));
    await page.mouse.move(...place);
    await page.mouse.click(...place);
    await page.getByText('Second', { exact: true }).waitFor();
    // However slow the double click, the browser counts it.
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });

    await button(page, 'Withdraw the message').click();
    await expectTexts(progress(page), ['Stopped', 'default is working…', 'Withdrawn']);
    await hasFocus(messageField(page));
    finish.open();
    await expectTexts(progress(page), ['Stopped', 'Completed', 'Withdrawn']);

    await button(page, 'Regenerate').click();
    await completed(page, 2);
    await hasFocus(messageField(page));
    const [, second, , again] = await stack.events(thread, 'MessageReceived');
    expect([again.data.replaces, stack.world.requestsFor(prompt)]).toEqual([second.turnid, []]);
  });

  test('"Stop trying" gives the message back, and sending it again makes no second one', async () => {
    const page = await open('/');
    const before = (await stack.log.info()).conversations;
    await page.route(SENDS, (route) => route.fetch().then(() => route.abort()));
    const prompt = stack.world.script(['Once']);
    await attachTo(page, { name: 'vase.png', mimeType: 'image/png', buffer: png() });
    await say(page, prompt);
    await button(page, 'Stop trying').click();
    await holds(page, prompt, 'default');
    await button(page, 'Remove vase.png').waitFor();
    await hasFocus(messageField(page));
    await page.unrouteAll({ behavior: 'wait' });
    await page.keyboard.press('Enter');
    await completed(page);
    expect([await sent(threadOf(page)), (await stack.log.info()).conversations]).toEqual([
      [prompt],
      before + 1,
    ]);
  });

  test.each([
    ['has arrived', (route) => route.fetch()],
    ['has not arrived', () => {}],
  ])('a file that %s at a reload is sent once, and is not kept in the browser', async (_, carry) => {
    const page = await open('/');
    const before = (await stack.log.info()).conversations;
    const underWay = latch();
    await page.route(SENDS, async (route) => underWay.open(await carry(route)), { times: 1 });
    await attachTo(page, { name: 'vase.png', mimeType: 'image/png', buffer: png() });
    await say(page, stack.world.script(['Seen']));
    await underWay;
    await page.reload();
    await completed(page);
    await holds(page, '', 'default');
    const messages = await stack.events(threadOf(page), 'MessageReceived');
    expect(messages.map(({ data }) => data.files[0].filename)).toEqual(['vase.png']);
    expect((await stack.log.info()).conversations).toBe(before + 1);
    await until(async () => (await shelvedFiles(page)).length === 0);
  });

  test('the files of a message that waits behind an undelivered one outlast a reload', async () => {
    const { thread } = await stack.play(['Hello']);
    const page = await open(`/conversations/${thread}`);
    await completed(page);
    await page.route(SENDS, (route) => route.abort());
    await say(page, stack.world.script(['First']));
    await button(page, 'Stop trying').waitFor();
    await attachTo(page, { name: 'vase.png', mimeType: 'image/png', buffer: png() });
    await say(page, stack.world.script(['Second']));
    await until(async () => (await shelvedFiles(page))?.length === 1);
    await page.reload();
    await page.unrouteAll({ behavior: 'wait' });
    await completed(page, 3);
    const messages = await stack.events(thread, 'MessageReceived');
    expect(messages.map(({ data }) => data.files?.[0].filename)).toEqual([undefined, undefined, 'vase.png']);
    await until(async () => (await shelvedFiles(page)).length === 0);
  });

  test("an edit outlasts a second press of the pencil, another turn's edit and a reload", async () => {
    const { thread } = await stack.play(['One'], { prompt: 'Order 1' });
    await stack.play(['Two'], { thread, prompt: 'Order 2' });
    const page = await open(`/conversations/${thread}`);
    const edit = (index) => button(page, 'Edit the message').nth(index).click();
    await messageField(page).fill('A draft');
    await edit(0);
    await messageField(page).fill('Order 10');
    await edit(0);
    await holds(page, 'Order 10', 'default');
    await hasFocus(messageField(page));
    await edit(1);
    await messageField(page).fill('Order 20');
    await page.reload();
    await holds(page, 'Order 20', 'default');
    await edit(0);
    await holds(page, 'Order 10', 'default');
    await button(page, 'Cancel the edit').click();
    await holds(page, 'A draft', 'default');
  });

  test('files are shown and downloaded, and go with an edit and a regeneration', async () => {
    const page = await open('/', PHONE);
    const photo = png();
    await attachTo(
      page,
      { name: 'vase.png', mimeType: 'image/png', buffer: photo },
      { name: 'notes.html', mimeType: 'text/html', buffer: Buffer.from('<b>é</b>') },
    );
    await expectAccessible(page);
    await say(page, stack.world.script([[call('pay')], 'Paid'], 'Order 500'));
    await completed(page);
    await until(() => page.getByAltText('vase.png').evaluate((image) => image.naturalWidth === 1));
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      button(page, /^Download notes\.html /).click(),
    ]);
    expect(readFileSync(await download.path(), 'utf8')).toBe('<b>é</b>');

    await messageField(page).fill('Half a thought');
    await button(page, 'Edit the message').click();
    expect(await messageField(page).inputValue()).toBe('Order 500');
    await button(page, 'Remove notes.html').click();
    await expectAccessible(page);
    await say(page, stack.world.script([[call('pay')], 'Paid less'], 'Order 5'));
    await completed(page, 2);
    expect(await messageField(page).inputValue()).toBe('Half a thought');
    await button(page, 'Regenerate').click();
    await page.getByRole('dialog').getByText('may run again').waitFor();
    await button(page, 'Run again').click();
    await completed(page, 3);
    await hasFocus(messageField(page));

    await expectTexts(page.locator('.superseded .said'), ['Order 500', 'Order 5']);
    const [first, second, third] = await stack.events(threadOf(page), 'MessageReceived');
    expect([second.data.replaces, third.data.replaces]).toEqual([first.turnid, second.turnid]);
    expect(third.data.files.map(({ filename, ref }) => [filename, ref.sha256])).toEqual([
      ['vase.png', first.data.files[0].ref.sha256],
    ]);
  });

  test('files past the limits, or lost in a reload, are named before anything is sent', async () => {
    const page = await open('/');
    await attachTo(page, {
      name: 'big.pdf',
      mimeType: 'application/pdf',
      buffer: Buffer.alloc(10 * 2 ** 20 + 1),
    });
    await page.getByText('at most 10 MiB, and big.pdf has more').waitFor();
    await page.reload();
    await page.getByText('A reload has lost big.pdf.').waitFor();
    expect(await button(page, 'Send').isDisabled()).toBe(true);
  });

  test('an answer is rated and commented on, in every tab', async () => {
    const { thread } = await stack.play(['First']);
    await stack.play(['Second'], { thread });
    await stack.play(['Third'], { thread });
    const [page, other] = [await open(`/conversations/${thread}`), await open(`/conversations/${thread}`)];
    await completed(other, 3);
    await button(page, 'Bad answer').first().click();
    await button(page, 'Comment on the rating').click();
    await page.getByRole('textbox', { name: 'Comment' }).fill('Wrong order');
    await expectAccessible(page);
    await button(page, 'Save').click();
    await expectTexts(other.locator('article q'), ['Wrong order']);
    expect(await button(other, 'Bad answer').first().getAttribute('aria-pressed')).toBe('true');
    expect((await stack.history(thread)).turns[0].feedback).toEqual({ score: -1, comment: 'Wrong order' });
  });

  test('a call that waits is answered to the digit, and one that was answered elsewhere says so', async () => {
    const [mine, theirs] = [
      call('ask', { question: 'Which order?' }),
      call('ask', { question: 'Which colour?' }),
    ];
    const { thread } = await stack.send([[mine, theirs], 'Thanks']);
    const page = await open(`/conversations/${thread}`, PHONE);
    const questions = page.getByRole('group', { name: 'Question from ask' });
    await questions.first().getByRole('textbox').fill('{"id": 1234567890123456789}');
    await questions.last().getByRole('textbox').fill('Red');
    await page.reload();
    await expectAccessible(page);
    await button(questions.first(), 'Answer').click();
    await page.route(`**/${theirs.id}/result`, (route) =>
      stack.answer(thread, theirs.id, { output: 'Blue' }).then(() => route.continue()),
    );
    await button(questions.last(), 'Answer').click();
    await completed(page);

    await expectTexts(questions.getByRole('alert'), ['Your answer came too late, and did not count.']);
    await expectTexts(questions.last().locator('figure'), [
      expect.anything(),
      'Result Blue',
      'Your answer Red',
    ]);
    expect((await stack.events(thread, 'ActionExecuted')).map(({ data }) => data.output)).toEqual([
      '{"id": 1234567890123456789}',
      'Blue',
    ]);
  });

  test("a gate's half-edited arguments and reason outlast a reload", async () => {
    const { thread } = await stack.send([[call('wire', { usd: 80 })], 'Wired']);
    const page = await open(`/conversations/${thread}`);
    const fields = cards(page).getByRole('textbox');
    await button(page, 'Edit arguments').click();
    await fields.first().fill('{"usd": 5');
    await fields.last().fill('Too much');
    await page.reload();
    expect([await fields.first().inputValue(), await fields.last().inputValue()]).toEqual([
      '{"usd": 5',
      'Too much',
    ]);
    await button(page, 'Deny').click();
    await completed(page);
    expect(await page.evaluate(() => JSON.stringify({ ...sessionStorage }))).not.toContain('Too much');
  });

  test('signing out signs out the other tabs, and takes their drafts', async () => {
    const page = await open('/');
    const other = await open('/', { beside: page });
    await messageField(other).fill('Private');
    await button(page, 'Sign out').click();
    await other.getByLabel('Token').waitFor();
    expect(await other.evaluate(() => JSON.stringify({ ...sessionStorage, ...localStorage }))).toBe('{}');
  });
});
