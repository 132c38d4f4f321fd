import { useSignIn } from '../support/identity-provider';
import { clockAhead } from '../support/cli';
import { withStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';
import {
  afterReads,
  button,
  cards,
  centreOf,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  PHONE,
  say,
  useBrowser,
} from './browser';

describeInBrowser('approvals in the console', () => {
  const config = { tools: { refund: { approval: true }, lookup: {}, payout: { approvers: ['supervisor'] } } };
  const stack = useSignIn({ config });
  const open = useBrowser(stack);
  afterEach(async () => {
    for (const { thread_id } of (await stack.ok('GET', '/api/gates')).items) {
      await stack.ok('POST', '/api/chat/stop', { thread_id });
      await stack.settled(thread_id);
    }
  });

  async function ask(asker = stack, { tool = 'refund', ...options } = {}) {
    const { thread } = await asker.send([[call(tool, { amount: 500 })], 'Done'], options);
    return { thread, gate: (await asker.openGates(thread))[0] };
  }
  const ranWith = (thread) => stack.world.runsIn(thread).map(({ args }) => args);
  const boxes = (page) =>
    cards(page).evaluateAll((all) => all.map((card) => card.getBoundingClientRect().toJSON()));
  const field = (within, name) => within.getByRole('textbox', { name });
  const decisionsSent = (page) =>
    page.requested.filter((request) => request.url().endsWith('/gate/resolve')).length;

  /** The page's answer is held back until `meanwhile` has closed the gate. */
  async function raced(page, click, meanwhile) {
    const [sent, lost] = [latch(), latch()];
    await page.route('**/gate/resolve', (route) => (sent.open(), lost.then(() => route.continue())));
    await click();
    await sent;
    await meanwhile();
    lost.open();
  }

  test('a double click approves one call, and its card stays in place with the outcome', async () => {
    const [first, second] = [await ask(), await ask(stack.signIn({ sub: 'bob' }))];
    const page = await open('/approvals');
    const place = await centreOf(button(cards(page).first(), 'Approve'));
    const before = await boxes(page);
    await page.mouse.dblclick(...place);
    await cards(page).first().getByText('Approved by admin').waitFor();
    await afterReads(page, '/api/gates');
    await page.mouse.click(...place);

    expect(await boxes(page)).toEqual(before);
    expect([decisionsSent(page), ranWith(first.thread), ranWith(second.thread)]).toEqual([
      1,
      [{ amount: 500 }],
      [],
    ]);
    await expectAccessible(page);
  });

  test.each([
    ['a desktop', {}],
    ['a phone', PHONE],
  ])('on %s, a card that closes elsewhere moves nothing, however much it has to say', async (_, screen) => {
    const [first] = [await ask(), await ask(), await ask()];
    const page = await open('/approvals', screen);
    await cards(page).nth(2).waitFor();
    await centreOf(button(cards(page).nth(1), 'Approve'));
    const before = await boxes(page);
    const reason = 'A long story. '.repeat(140).trim();
    await stack.resolve(first.gate, 'approved', {
      reason,
      arguments: { amount: 5, lines: Array(40).fill('x') },
    });
    await ask();
    await cards(page).first().getByText('Approved with changes by admin').waitFor();
    await cards(page).nth(3).waitFor();

    expect((await boxes(page)).slice(0, 3)).toEqual(before);
    expect(await cards(page).first().innerText()).toContain(reason);
    await expectTexts(cards(page).first().locator('figcaption'), ['Changed to', 'Asked for']);
    await expectAccessible(page);
    await button(page, 'Show the whole card').click();
    expect((await boxes(page))[0].height).toBeGreaterThan(before[0].height);
  });

  test('in a conversation, the next gate does not slide under the pointer', async () => {
    const { thread } = await stack.play(['Line\n\n'.repeat(19)]);
    const steps = [
      [call('refund', { n: 1 })],
      { text: 'One more.', calls: [call('refund', { n: 2 })] },
      'Done',
    ];
    await stack.send(steps, { thread });
    const [gate] = await stack.openGates(thread);
    const page = await open(`/conversations/${thread}`);
    const place = await centreOf(button(cards(page), 'Approve'));
    const [before] = await boxes(page);
    await stack.resolve(gate, 'denied');
    await cards(page).nth(1).waitFor();
    await cards(page).first().getByText('Denied by admin').waitFor();
    await page.mouse.click(...place);

    expect([(await boxes(page))[0], decisionsSent(page)]).toEqual([before, 0]);
    await button(page, 'Approval needed').click();
    await button(cards(page).last(), 'Approve').click();
    await completed(page, 2);
    expect(ranWith(thread)).toEqual([{ n: 2 }]);
  });

  test.each([
    [
      'Approve',
      'denied',
      { reason: 'Too much' },
      'Your approval came too late, and did not count.',
      'Denied by ops. Reason: Too much',
      [],
    ],
    [
      'Approve',
      'approved',
      { arguments: { amount: 5 } },
      /did not count: other arguments were approved/,
      'Approved with changes by ops',
      [{ amount: 5 }],
    ],
    [
      'Deny',
      'approved',
      {},
      'Your denial came too late, and did not count.',
      'Approved by ops',
      [{ amount: 500 }],
    ],
    [
      'Always allow in this conversation',
      'approved',
      {},
      /“Always allow” came too late, and was not recorded/,
      'Approved by ops',
      [{ amount: 500 }],
    ],
  ])(
    '"%s" that loses to %s %j is told so, lastingly',
    async (label, resolution, fields, told, outcome, ran) => {
      const ops = stack.as(await stack.user('ops'));
      const { thread, gate } = await ask(ops);
      const page = await open(`/conversations/${thread}`);
      await raced(
        page,
        () => button(page, label).click(),
        () => ops.resolve(gate, resolution, fields),
      );
      await cards(page).getByRole('alert').getByText(told).waitFor();
      await completed(page);
      await afterReads(page, '/api/gates');
      await expectTexts(cards(page).getByRole('status'), [outcome]);
      expect(await cards(page).getByRole('alert').getByText(told).isVisible()).toBe(true);
      expect(await page.getByRole('list', { name: 'Always allowed' }).count()).toBe(0);
      expect(ranWith(thread)).toEqual(ran);
    },
  );

  test('a decision whose answer is lost shows what really happened', async () => {
    const { thread } = await ask();
    const page = await open('/approvals');
    await page.route('**/gate/resolve', (route) => route.fetch().then(() => route.abort()));
    await button(page, 'Approve').click();
    await expectTexts(cards(page).getByRole('status'), ['Approved by admin']);
    expect(await page.getByRole('alert').count()).toBe(0);
    await stack.settled(thread);
    expect(ranWith(thread)).toHaveLength(1);
  });

  test('an expired card stays, with what was typed in it', () =>
    withStack({ config }, async (own) => {
      await own.send([[call('refund', { amount: 500 })], 'Done']);
      const page = await open('/approvals', { url: own.gateway.url });
      await button(page, 'Edit arguments').click();
      await field(page, 'Arguments').fill('{"amount": 7}');
      await field(page, 'Reason').fill('Only the lid');
      // An engine that lives a month later finds the gate overdue, once something makes it look.
      await own.engine.stop();
      await own.run('engine', clockAhead(30));
      const [gate] = (await own.ok('GET', '/api/gates')).items;
      await own.resolve(gate, 'approved');

      await expectTexts(cards(page).getByRole('status'), ['Expired before anyone decided']);
      await expectTexts(cards(page).locator('figure'), [
        'Your edit { "amount": 7 }',
        'Your reason Only the lid',
        'Arguments { "amount": 500 }',
      ]);
      expect(await cards(page).evaluate((card) => card === document.activeElement)).toBe(true);
    }));

  test('"Always allow" is shown where it holds, and can be withdrawn', async () => {
    const { thread } = await ask();
    const page = await open(`/conversations/${thread}`, PHONE);
    await button(page, 'Always allow in this conversation').click();
    await completed(page);
    await page.reload();
    const always = page.getByRole('list', { name: 'Always allowed' }).getByRole('listitem');
    await expectTexts(always, ['default may run refund here without asking, as admin allowed. Withdraw']);
    await expectAccessible(page);
    await stack.play([[call('refund', { amount: 1 })], 'Again'], { thread });

    await button(always, 'Withdraw').click();
    await expectTexts(always, []);
    await ask(stack, { thread });
    await button(page, 'Approve').waitFor();
    expect(ranWith(thread)).toEqual([{ amount: 500 }, { amount: 1 }]);
  });

  test('cards and execution rows name the user, the tenant and the conversation', async () => {
    const asked = [];
    for (const tenant of ['acme', 'globex'])
      asked.push(await ask(stack.signIn({ sub: 'ada', tenant }), { prompt: 'Refund me' }));
    const names = ['acme', 'globex'].map(
      (tenant, index) => `ada of ${tenant} Refund me ${asked[index].thread.slice(0, 8)}`,
    );
    const page = await open('/approvals');
    await expectTexts(
      cards(page).locator('.ask-head > .fine'),
      names.map((name) => expect.stringContaining(`For ${name}`)),
    );

    for (const { gate, thread } of asked)
      await stack.resolve(gate, 'approved').then(() => stack.settled(thread));
    await page.goto(`${stack.gateway.url}/overview?user=ada`);
    await expectTexts(
      page.locator('.execution .fine'),
      names.toReversed().map((name) => expect.stringContaining(name)),
    );
  });

  test('a turn shows who decided and who edited, and an admin’s message as the admin’s', async () => {
    const ada = stack.signIn({ tenant: 'acme' });
    const { thread, gate } = await ask(ada, { tool: 'payout' });
    const sam = stack.signIn({ sub: 'sam', tenant: 'acme', roles: ['supervisor'] });
    await sam.resolve(gate, 'approved', { arguments: { amount: 50 }, reason: 'A known cheat' });
    await stack.settled(thread);
    const admin = await open(`/conversations/${thread}`);
    await expectTexts(admin.locator('.decision'), [
      'payout: Approved with changes by sam. Reason: A known cheat',
    ]);
    await button(admin, /1 tool call/).click();
    await button(admin, /^payout/).click();
    await expectTexts(admin.locator('.call figure'), [
      'Asked for { "amount": 500 }',
      'Changed to { "amount": 50 }',
      'Output payout done',
    ]);
    await say(admin, stack.world.script(['Noted']));
    await completed(admin, 2);

    const customer = await open(`/conversations/${thread}`, { token: ada.token });
    for (const page of [admin, customer]) {
      await expectTexts(page.locator('.sender'), ['Sent by the admin admin']);
      expect(await page.locator('article').last().locator('.sender').count()).toBe(1);
    }
    await expectTexts(customer.locator('.decision'), ['payout: Approved with changes by sam']);
    expect((await stack.events(thread, 'MessageReceived')).map(({ data }) => data.sent_by)).toEqual([
      undefined,
      'admin',
    ]);
  });

  test.each(['1234567890123456789', '-9007199254740993', '0.1234567890123456789012', '1e400'])(
    'an edit never rounds %s',
    async (number) => {
      const { thread } = await ask();
      const page = await open('/approvals');
      await button(page, 'Edit arguments').click();
      await field(page, 'Arguments').fill(`{"order": [${number}]}`);
      await page.getByText(`The number ${number} would be rounded`).waitFor();
      expect(await button(page, 'Approve with changes').isDisabled()).toBe(true);
      await field(page, 'Arguments').fill(`{"order": "${number}"}`);
      await button(page, 'Approve with changes').click();
      await until(() => ranWith(thread).length > 0);
      expect(ranWith(thread)).toEqual([{ order: number }]);
    },
  );

  test('after a denial with a reason, focus stays on the card, and Tab leads on to the next', async () => {
    const [first] = [await ask(), await ask()];
    const page = await open('/approvals');
    await field(cards(page).first(), 'Reason').fill('Not covered');
    await button(cards(page).first(), 'Deny').press('Enter');
    await page.keyboard.press('Enter');
    await expectTexts(cards(page).getByRole('status'), ['Denied by admin. Reason: Not covered']);
    const focusedCard = () =>
      cards(page).evaluateAll((all) => all.findIndex((card) => card.contains(document.activeElement)));
    const visited = [await focusedCard()];
    while (visited.at(-1) === 0 && visited.length < 12)
      visited.push(await page.keyboard.press('Tab').then(focusedCard));
    expect([visited[0], visited.at(-1), decisionsSent(page)]).toEqual([0, 1, 1]);
    expect((await stack.eventOf(first.thread, 'GateResolved')).data.reason).toBe('Not covered');
  });

  test('an approver’s inbox has what was said and no way into the conversation, and its owner cannot decide', async () => {
    const ada = stack.signIn({ sub: 'ada', tenant: 'initech', roles: ['supervisor'] });
    const { thread } = await ada.play(['Sorry to hear.'], { prompt: 'The kettle leaks' });
    await ask(ada, { tool: 'payout', thread, prompt: 'Pay me back' });
    await ask(stack.signIn({ tenant: 'globex' }), { tool: 'payout' });
    const owner = await open(`/conversations/${thread}`, { token: ada.token });
    await cards(owner).getByText('Waits for someone with the role supervisor.').waitFor();
    expect(await button(owner, /Approve|Deny|Always/).count()).toBe(0);

    const page = await open('/approvals', {
      token: stack.signIn({ sub: 'sam', tenant: 'initech', roles: ['supervisor'] }).token,
      ...PHONE,
    });
    await button(page, /^What was said/).click();
    await expectTexts(cards(page).locator('dd'), ['The kettle leaks', 'Sorry to hear.', 'Pay me back']);
    expect([await cards(page).getByRole('link').count(), await button(page, /Always/).count()]).toEqual([
      0, 0,
    ]);
    await expectAccessible(page);
    await button(page, 'Approve').click();
    for (const each of [page, owner]) await expectTexts(cards(each).getByRole('status'), ['Approved by sam']);
  });
});
