import { useSignIn } from '../support/identity-provider';
import { ForgetfulStack } from '../support/lost-log';
import { until } from '../support/until';
import { call } from '../support/world';
import {
  banner,
  button,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  PHONE,
  useBrowser,
} from '../console/browser';

const NAP = `config.agents.default.tools.nap = { durable: true, execute: (_, ctx) => ctx.sleep('2d') };`;

const refuse = (_, response) => void response.writeHead(400).end('{"error":{"message":"No such model"}}');
const loseAnswer = (route) => route.fetch().then(() => route.abort());

describeInBrowser('what needs a person, in the console', () => {
  const stack = useSignIn({
    config: {
      release: 'spring',
      operators: ['support'],
      tools: {
        ask: { wait: 'client' },
        render: { wait: 'callback' },
        lookup: {},
        refund: { approval: true },
      },
      agents: { default: { memory: true, handoffs: ['human'] } },
      extra: NAP,
    },
  });
  const open = useBrowser(stack);
  const region = (page, name) => page.getByRole('region', { name, exact: true });
  const link = (page, name) => page.getByRole('link', { name, exact: true });
  const places = (page) => page.locator('.sidebar > ul .place');
  const person = async (name) => stack.as(await stack.user(name));
  const missionsOf = async (user) => (await user.ok('GET', '/api/missions')).items;

  async function failOnce(page, method, fail) {
    let hasFailed = false;
    await page.route('**/api/missions{,/*}', (route) => {
      if (hasFailed || route.request().method() !== method) return route.fallback();
      hasFailed = true;
      return fail(route);
    });
    await button(page, 'Save').click();
    await page.getByText('The server did not confirm that').waitFor();
  }

  async function save(page) {
    await button(page, 'Save').click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  }

  test("a stale form keeps another's goal; the conversation has the mission's name, and warns before it goes", async () => {
    const ada = await person('ada');
    const { id } = await ada.ok('POST', '/api/missions', { name: 'Report', goal: 'Old\r\ngoal\n' });
    const page = await open('/missions', { token: ada.token });
    await expectTexts(page.locator('.conversations .title'), ['Report']);
    await expectTexts(places(page), [
      'New conversation',
      'Approvals',
      'All conversations',
      'Missions',
      'Overview',
    ]);
    await button(page, 'Edit').click();
    await ada.ok('PATCH', `/api/missions/${id}`, { goal: 'New goal', cron: '0 9 1 1 *' });
    await page.getByLabel('Name').fill('Weekly report');
    await save(page);
    expect(await missionsOf(ada)).toMatchObject([
      { name: 'Weekly report', goal: 'New goal', cron: '0 9 1 1 *' },
    ]);

    await link(page, 'Open its conversation').click();
    await expectTexts(page.locator('h1, .conversations .title'), ['Weekly report', 'Weekly report']);
    await button(page, 'Delete').click();
    await page.getByText('The mission is deleted with it').waitFor();
    await expectAccessible(page);
  });

  test.each([
    ['valid', ''],
    ['invalid', 'at nine'],
  ])(
    'after answers were lost, saving again makes one mission, if the first try was %s',
    async (name, cron) => {
      const user = await person(name);
      const page = await open('/missions', { token: user.token });
      await button(page, 'New mission').click();
      await page.getByLabel('Name').fill('Report');
      await page.getByLabel('Goal').fill('First');
      await page.getByLabel('Schedule').fill(cron);
      await failOnce(page, 'POST', loseAnswer);
      await page.getByLabel('Goal').fill('Second');
      await page.getByLabel('Schedule').fill('0 9 1 1 *');
      await save(page);
      expect(await missionsOf(user)).toMatchObject([{ goal: 'Second', cron: '0 9 1 1 *' }]);

      await button(page, 'Edit').click();
      await page.getByLabel('Goal').fill('A mistake');
      await failOnce(page, 'PATCH', loseAnswer);
      await page.getByLabel('Goal').fill('Second');
      await save(page);
      expect(await missionsOf(user)).toMatchObject([{ goal: 'Second' }]);
    },
  );

  test('a mission says that it was run, and that its runs fail, which the overview counts', async () => {
    const bo = await person('bo');
    await bo.ok('POST', '/api/missions', {
      name: 'Doomed',
      goal: stack.world.script(refuse, 'Sum up the day.'),
    });
    const page = await open('/missions', { token: bo.token, ...PHONE });
    const mission = region(page, 'Doomed');
    await expectTexts(mission.locator('.badge'), ['Active']);
    await button(mission, 'Run now').click();
    await mission
      .getByRole('status')
      .getByText(/^Run started at/)
      .waitFor();
    await mission.getByText(/^The last run failed: /).waitFor();
    await expectTexts(mission.locator('.badge'), ['Failing']);
    await expectAccessible(page);

    await bo.play([[call('lookup')], 'Found.']);
    await page.goto(`${stack.gateway.url}/overview`);
    await expectTexts(page.locator('.tiles > :first-child'), ['Failed turns 1']);
    await expectTexts(region(page, 'Per release').locator('tbody tr'), ['spring 1 1 0% 2 30 unknown']);
    await expectTexts(region(page, 'Cost per day').locator('td:nth-child(2)'), ['1']);
    await expectAccessible(page);
  });

  test('a mission whose ticks are skipped says so, and why', async () => {
    const goal = stack.world.script([[call('refund')], 'Done.']);
    const { id } = await stack.ok('POST', '/api/missions', { name: 'Stuck', goal, cron: '* * * * * *' });
    const mission = region(await open('/missions'), 'Stuck');
    await expectTexts(mission.locator('.badge'), ['Skipping runs']);
    await mission.getByText(/^The last scheduled run sent nothing: .*wait/).waitFor();
    await stack.ok('DELETE', `/api/conversations/${id}`);
  });

  test('a conversation that waits says for what, and its question is answered under Approvals', async () => {
    const cy = await person('cy');
    const waitAt = async (tool, prompt) => {
      const { thread } = await cy.send([[call(tool, { question: 'Which order?' })], 'Thanks.'], { prompt });
      return { thread, ...(await cy.waitingCalls(thread))[0] };
    };
    const napping = await cy.send([[call('nap')], 'Awake.'], { prompt: 'Remind me' });
    await stack.eventOf(napping.thread, 'ActionSleeping');
    await waitAt('render', 'Draw it');
    const elsewhere = await waitAt('ask', 'Find my lamp');
    const here = await waitAt('ask', 'Find my vase');
    const page = await open('/approvals', { token: cy.token });
    await link(page, 'Approvals 2').waitFor();
    const signs = page.locator('.conversations .status');
    expect(
      await until(
        async () =>
          (await signs.count()) === 4 && signs.evaluateAll((all) => all.map((sign) => sign.ariaLabel)),
      ),
    ).toEqual(['Needs an answer', 'Needs an answer', 'Waiting for a job', 'Sleeping']);
    const questions = page.locator('.listed-question');
    await expectTexts(questions.getByRole('link'), ['Find my lamp', 'Find my vase']);
    await expectAccessible(page);

    await cy.answer(elsewhere.thread, elsewhere.call_id, { output: 'LAMP-1' });
    await questions.last().getByRole('textbox').fill('VASE-2');
    await button(questions.last(), 'Answer').click();
    await cy.settled(here.thread);
    await link(page, 'Approvals').waitFor();
    await questions.first().getByText('LAMP-1').waitFor();
    await button(page, 'Clear closed cards').click();
    await page.getByText('Nothing is waiting for you').waitFor();
  });

  test('a search shows its match and links to that turn, also on a phone held sideways', async () => {
    const di = await person('di');
    const { thread } = await di.play(['Hello.'], { prompt: 'Kitchen' });
    const { turnId } = await di.play(['Descale the <b>kettle</b> with vinegar.'], { thread });
    const address = `/conversations/${thread}?turn=${turnId}`;
    const page = await open('/conversations?q=kettle', {
      token: di.token,
      viewport: { width: 740, height: 360 },
    });
    const found = page.getByRole('list', { name: 'Conversations' }).getByRole('link');
    await expectTexts(found.locator('.excerpt'), ['Descale the <b>kettle</b> with vinegar.']);
    await expectTexts(found.locator('mark'), ['kettle']);
    expect(await found.getAttribute('href')).toBe(address);

    await button(page, 'Menu').click();
    const menu = page.getByRole('dialog');
    await menu.getByRole('link', { name: /Kitchen/ }).waitFor();
    const heightOf = async (selector) => (await menu.locator(selector).boundingBox()).height;
    expect(await heightOf('.conversations')).toBeGreaterThan(await heightOf('.conversations .place'));
    await menu.getByRole('searchbox').fill('vinegar');
    await expectTexts(menu.locator('mark'), ['vinegar']);
    expect((await menu.locator('mark').boundingBox()).y).toBeLessThan(300);
    await expectAccessible(page);
    expect(await menu.getByRole('link', { name: /Kitchen/ }).getAttribute('href')).toBe(address);
  });

  test("an operator's inbox has the longest unanswered first, and a customer has none", async () => {
    const [kim, sam] = [{ sub: 'kim' }, { sub: 'sam', roles: ['support'] }].map((claims) =>
      stack.signIn({ tenant: 'acme', ...claims }),
    );
    const handOver = (prompt) => kim.play([[call('transfer_to_human')]], { prompt });
    const answered = await handOver('Wrong colour');
    const oldest = await handOver('Broken vase');
    await handOver('Late parcel');
    await sam.ok('POST', `/api/conversations/${answered.thread}/replies`, { content: 'Sorry.' });
    const page = await open('/', { token: sam.token });
    await link(page, 'Inbox 2').click();
    const rows = page.getByRole('list', { name: 'Conversations with a person' }).getByRole('link');
    await expectTexts(
      rows,
      [/^Broken vase Unanswered kim of acme/, /^Late parcel Unanswered/, /^Wrong colour Answered/].map(
        (row) => expect.stringMatching(row),
      ),
    );
    await expectAccessible(page);
    await rows.first().click();
    await page.waitForURL(`**/conversations/${oldest.thread}`);

    const customer = await open('/inbox', { token: kim.token });
    await customer.getByText('This page is for operators').waitFor();
    expect(await link(customer, /^Inbox/).count()).toBe(0);
  });

  test('a person reads and removes their memories', async () => {
    const eve = await person('eve');
    await eve.play([
      [call('remember', { text: 'Likes <b>tea</b>' })],
      [call('remember', { text: 'Lives in Oslo' })],
      'Noted.',
    ]);
    const page = await open('/', { token: eve.token, ...PHONE });
    await button(page, 'Menu').click();
    await link(page, 'Memories').click();
    const notes = page.locator('.memory .verbatim');
    await expectTexts(notes, ['Lives in Oslo', 'Likes <b>tea</b>']);
    await expectAccessible(page);
    await button(page, 'Remove: Lives in Oslo').click();
    await button(page, 'Remove').click();
    await expectTexts(notes, ['Likes <b>tea</b>']);
    await page.locator('main:focus').waitFor();
    expect((await eve.ok('GET', '/api/memories')).items).toMatchObject([{ text: 'Likes <b>tea</b>' }]);
  });

  test('an admin sees what a held thread has run, and releases it', async () => {
    const fay = await person('fay');
    const { thread } = await fay.send([[call('lookup', { order: 7 })], [call('refund')], 'Done.']);
    const [gate] = await fay.openGates(thread);
    const page = await open('/');
    await link(page, 'Missions').waitFor();
    expect(await link(page, /^Held/).count()).toBe(0);
    await stack.log.losses.report(Date.now());
    await link(page, /^Held threads \d/).waitFor();
    await banner(page).getByRole('link').click();
    const card = region(page, `Conversation ${thread.slice(0, 8)}`);
    await card.getByText(/^lookup: succeeded/).waitFor();
    await expectAccessible(page);
    await button(card, 'Release').click();
    await button(page.getByRole('dialog'), 'Release').click();
    await card.waitFor({ state: 'detached' });
    await fay.ok('POST', '/api/chat/gate/resolve', { request_id: gate.request_id, resolution: 'approved' });
    expect((await fay.settled(thread))[0].response).toBe('Done.');
  });
});

describeInBrowser('the console after a restore', () => {
  const stack = new ForgetfulStack();
  beforeAll(() => stack.start({ config: { tools: { refund: { approval: true } } } }));
  afterAll(() => stack.stop());
  const open = useBrowser(stack);

  test('warns of a call that ran and that the log has lost', async () => {
    const { thread } = await stack.send([[call('refund', { usd: 80 })], 'Refunded.']);
    const [gate] = await stack.openGates(thread);
    await stack.backUp();
    await stack.resolve(gate, 'approved');
    await stack.settled(thread);
    await stack.restore();
    await stack.runServices(['gateway']);
    const page = await open('/held');
    await expectTexts(page.locator('.panel .stack > p'), [
      expect.stringMatching(/^refund: succeeded/),
      'Not in the log, so it may run again.',
    ]);
    await expectAccessible(page);
  });
});
