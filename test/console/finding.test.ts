import { addCrowd } from '../support/crowd';
import { useSignIn } from '../support/identity-provider';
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

describeInBrowser('finding and counting in the console', () => {
  const stack = useSignIn({
    config: {
      tools: { lookup: {}, broken: {}, slow: {}, refund: { approval: true } },
      agents: { default: { price: { input: 1000, output: 2000 } }, unpriced: { access: ['staff'] } },
      extra: `config.agents.unpriced.model = { ...model, name: 'homemade' };`,
    },
  });
  const open = useBrowser(stack);
  const panel = (page, name) => page.getByRole('region', { name, exact: true });
  const rows = (page) => page.getByRole('list', { name: 'Conversations' }).getByRole('listitem');
  const titles = (page) => rows(page).locator('strong');

  test('a search finds words inside conversations, in any order and without accents', async () => {
    const user = await stack.user('searcher');
    await stack.as(user).play(['Try the crème brûlée at the Café.'], { prompt: 'Dessert?' });
    await stack.as(user).play(['It is 100%41 sure.'], { prompt: 'Certain?' });
    const page = await open('/conversations', user);
    await expectTexts(
      page.locator('.conversations .place'),
      [/^Certain\? \d+:\d\d/, /^Dessert\? \d+:\d\d/].map((line) => expect.stringMatching(line)),
    );
    await page.getByLabel('Search your conversations').fill('cafe CREME');
    await expectTexts(page.locator('.conversations .title'), ['Dessert?']);

    await page.getByLabel('Words').fill('100%41');
    await page.keyboard.press('Enter');
    await page.reload();
    await expectTexts(titles(page), ['Certain?']);
    expect([await page.getByLabel('Words').inputValue(), await page.getByLabel('User').count()]).toEqual([
      '100%41',
      0,
    ]);
    await page.goBack();
    await expectTexts(titles(page), ['Certain?', 'Dessert?']);
  });

  test('an admin lists and searches everyone’s by user, and renames and erases one', async () => {
    const mine = await stack
      .signIn({ sub: 'kim', tenant: 'acme' })
      .play(['Noted'], { prompt: 'Kettle leaks' });
    await stack.signIn({ sub: 'lee', tenant: 'acme' }).play(['Noted'], { prompt: 'Kettle whistles' });
    const page = await open('/conversations?q=kettle', PHONE);
    await expectTexts(
      rows(page),
      [/^Kettle whistles lee of acme · 1 turn · \d/, /^Kettle leaks kim of acme/].map((row) =>
        expect.stringMatching(row),
      ),
    );
    await expectAccessible(page);
    await page.getByLabel('User').fill('kim');
    await button(page, 'Search').click();
    await expectTexts(titles(page), ['Kettle leaks']);

    await button(page, 'Rename').click();
    await page.getByLabel('Title').fill('Kettle <b>7</b>');
    await page.keyboard.press('Enter');
    await expectTexts(titles(page), ['Kettle <b>7</b>']);
    await button(page, 'Delete').click();
    await expectAccessible(page);
    await button(page, 'Erase for good').click();
    await page.getByText('No conversation matches').waitFor();
    expect((await stack.events(mine.thread)).map(({ type }) => type)).toEqual(['ConversationErased']);
  });

  test('the overview has each model, user and tenant, says "at least", and keeps called-off calls apart', async () => {
    stack.world.handlers.broken = () => Promise.reject(new Error('out of order'));
    stack.world.handlers.slow = never;
    const ada = stack.signIn({ sub: 'ada', tenant: 'counted', roles: ['staff'] });
    const { thread } = await ada.send([[call('lookup'), call('broken'), call('refund'), call('slow')]]);
    await ada.resolve((await ada.openGates(thread))[0], 'denied');
    await until(async () => (await stack.events(thread, 'ActionFailed')).length === 2);
    await stack.eventOf(thread, 'ActionExecuted');
    await ada.ok('POST', '/api/chat/stop', { thread_id: thread });
    await ada.play(['Free?'], { thread, agent: 'unpriced' });
    await stack.signIn({ sub: 'bob', tenant: 'counted' }).play(['Hello']);

    const page = await open('/overview');
    await page.getByLabel('Tenant', { exact: true }).fill('counted');
    await button(page, 'Apply').click();
    await button(page, '7 days').click();
    await page.getByLabel('Outcome').selectOption('Denied');
    await button(page, 'Search').click();
    expect(new URL(page.url()).search).toBe('?tenant=counted&days=7&outcome=denied');
    await page.reload();

    await expectTexts(page.locator('.tiles > *'), [
      'Failed turns 0',
      'Tool calls 4',
      'Error rate 25% 1 failed',
      'Called off 2 1 denied · 1 stopped',
      'Tokens 45',
      'Cost At least $0.040 Some model calls have no price',
    ]);
    const table = (name) => panel(page, name).locator('tbody tr');
    await expectTexts(table('Per model'), [
      'scripted openai-compatible 2 30 $0.040',
      'homemade openai-compatible 1 15 unknown',
    ]);
    await expectTexts(table('Per user'), [
      'ada of counted 2 30 at least $0.020',
      'bob of counted 1 15 $0.020',
    ]);
    await expectTexts(table('Per tenant'), ['counted 3 45 at least $0.040']);
    await expectTexts(table('Cost per day'), [
      expect.stringMatching(/^\d{4}-\d\d-\d\d 3 45 at least \$0\.040$/),
    ]);
    await expectTexts(page.locator('.execution .summary .mono'), ['refund']);
    expect(await page.getByLabel('Outcome').inputValue()).toBe('denied');
    await expectAccessible(page);
    await page.setViewportSize(PHONE.viewport);
    await expectAccessible(page);
  });

  test('the overview has the dearest users first, whole totals, and more users on request', async () => {
    await addCrowd(stack, 120, { user: "'user-' || n", tenant: "'crowded'" });
    const page = await open('/overview?tenant=crowded');
    await expectTexts(page.locator('.tiles .value'), ['0', '120', '0%', '0', '3.6K', '$358.00']);
    await button(page, 'Show all 100 users').click();
    const users = panel(page, 'Per user').locator('tbody tr');
    expect(await users.first().innerText()).toContain('$6.00');
    await button(page, 'Show more').first().click();
    await until(async () => (await users.count()) === 120);
  });

  test('a mission is made, run once by a double click, paused, edited and ended', async () => {
    const user = await stack.user('planner');
    const page = await open('/missions', { ...user, ...PHONE });
    await button(page, 'New mission').click();
    await page.getByLabel('Name').fill('Morning report');
    await page.getByLabel('Goal').fill(stack.world.script(['Nothing new']));
    await page.getByLabel('Schedule').fill('at nine');
    await button(page, 'Save').click();
    await page
      .getByRole('alert')
      .getByText(/^Not saved\. cron/)
      .waitFor();
    await expectAccessible(page);
    await page.getByLabel('Schedule').fill('0 9 1 1 *');
    await button(page, 'Save').click();

    const mission = panel(page, 'Morning report');
    await mission.getByText('Next run').waitFor();
    await button(mission, 'Run now').dblclick();
    await mission.getByText('Never').waitFor({ state: 'detached' });
    await button(mission, 'Pause').click();
    await mission.getByText('Paused').waitFor();
    await button(mission, 'Edit').click();
    await page.getByLabel('Schedule').fill('');
    await button(page, 'Save').click();
    await mission.getByText('Only by hand').waitFor();
    await expectAccessible(page);
    await button(mission, 'End').click();
    await button(page, 'End for good').click();
    await mission.getByText('Ended').waitFor();
    await mission.getByRole('link').click();
    await expectTexts(page.locator('.reply'), ['Nothing new']);
  });

  test("an admin finds another user's mission, and can only pause it", async () => {
    const owner = stack.as(await stack.user('scheduler'));
    const { id } = await owner.ok('POST', '/api/missions', { name: 'Too often', goal: 'Look.' });
    const page = await open('/missions', PHONE);
    await button(page, 'Everyone’s').click();
    await page.getByLabel('User').fill('scheduler');
    await button(page, 'Search').click();
    await expectTexts(page.locator('.mission .person'), ['scheduler']);
    const mission = panel(page, 'Too often');
    await expectTexts(mission.getByRole('button'), ['Pause']);
    await expectAccessible(page);
    await button(mission, 'Pause').click();
    await mission.getByText('Paused').waitFor();
    expect((await owner.ok('GET', `/api/missions/${id}`)).status).toBe('paused');
  });

  test('an end user chats live, is offered only what they may do, and sees nothing internal', async () => {
    stack.world.handlers.broken = () => Promise.reject(new Error('INTERNAL host'));
    const page = await open('/', { token: stack.signIn({ sub: 'eve', tenant: 'acme' }).token });
    const [answers, finish] = [[], latch()];
    page.on('response', (response) => answers.push(response.status()));
    await say(
      page,
      stack.world.script([
        [call('broken')],
        { reasoning: 'INTERNAL musing', text: 'So sorry', hold: finish },
      ]),
    );
    await page.waitForURL(/conversations/);
    await expectTexts(page.locator('.reply'), ['So sorry']);
    await button(page, 'Stop').click();
    await page.getByText('Stopped', { exact: true }).waitFor();
    finish.open();
    await say(page, stack.world.script(['Better']));
    await completed(page);
    await button(page, /1 tool call/).click();
    await button(page, /^broken/).click();
    await page.getByText('The call failed.').waitFor();
    await expectTexts(page.getByLabel('Agent').locator('option'), ['default']);
    expect(await page.getByRole('link', { name: /^(Log|Events|Everyone.*)$/ }).count()).toBe(0);
    expect(await page.content()).not.toContain('INTERNAL');
    await expectAccessible(page);

    const thread = page.url().split('/').at(-1);
    await page.goto(`${page.url()}/log`);
    await completed(page);
    await page.getByRole('link', { name: 'Overview' }).click();
    await panel(page, 'Per model').waitFor();
    expect(await page.getByRole('region', { name: /System|Per user|Per tenant/ }).count()).toBe(0);
    await page.getByRole('link', { name: 'All conversations' }).click();
    await button(page, 'Delete').click();
    await button(page.getByRole('dialog'), 'Delete').click();
    await expectTexts(rows(page), []);
    await stack.eventOf(thread, 'ConversationHidden');
    expect(answers.filter((status) => status >= 400)).toEqual([]);
  });
});
