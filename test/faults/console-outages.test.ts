import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { startNats, startPostgres } from '../support/own-servers';
import { Link } from '../support/link';
import { scratchDir, Stack } from '../support/stack';
import { never, until } from '../support/until';
import { call } from '../support/world';
import {
  banner,
  button,
  cards,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  messageField,
  PHONE,
  say,
  useBrowser,
} from '../console/browser';

describeInBrowser('the console during outages', () => {
  const stack = new Stack();
  let dir, nats, postgres;
  beforeAll(async () => {
    dir = scratchDir();
    [nats, postgres] = await Promise.all([
      startNats({ dataDir: join(dir, 'nats') }),
      startPostgres({ dataDir: join(dir, 'postgres') }),
    ]);
    const servers = { natsUrl: nats.url, databaseUrl: postgres.url };
    await stack.start({ config: { tools: { refund: { approval: true }, lookup: {} } }, servers });
  });
  afterAll(async () => {
    await stack.stop().finally(() => Promise.all([nats.stop(), postgres.stop()]));
    rmSync(dir, { recursive: true, force: true });
  });
  const open = useBrowser(stack);

  const says = (page, words) => expectTexts(banner(page), [expect.stringContaining(words)]);
  const isWell = async (...pages) => {
    for (const page of pages) {
      await expectTexts(banner(page), ['']);
      await expectTexts(page.getByRole('alert'), []);
    }
  };
  const count = (page, text) => page.getByText(text).count();
  async function ask() {
    const { thread } = await stack.send([[call('refund')], 'Refunded']);
    return { thread, gate: (await stack.openGates(thread))[0] };
  }

  test('without a projector, Approvals claims nothing, no decided gate is offered, and a sent message shows', async () => {
    const [decidedHere, decidedElsewhere] = [await ask(), await ask()];
    const inbox = await open('/approvals');
    const chat = await open(`/conversations/${decidedElsewhere.thread}`);
    await Promise.all([cards(inbox).nth(1).waitFor(), button(chat, 'Approve').waitFor()]);
    await stack.projector.kill();
    const unseen = await stack.send([[call('refund', { unseen: true })], 'Refunded']);
    await stack.eventOf(unseen.thread, 'GatePaused');
    await says(inbox, 'History is behind.');

    await button(cards(inbox).first(), 'Approve').click();
    await stack.resolve(decidedElsewhere.gate, 'denied');
    await expectTexts(cards(inbox).getByRole('status'), ['Approved by admin', 'Denied by admin']);
    await expectTexts(cards(chat).getByRole('status'), ['Denied by admin']);
    await inbox.reload();
    await inbox.locator('main').getByText('Not known right now.').waitFor();
    expect([await cards(inbox).count(), await count(inbox, 'Nothing is waiting')]).toEqual([0, 0]);

    await say(chat, stack.world.script(['Heard you'], 'Anyone there?'));
    await expectTexts(chat.locator('.outgoing'), ['Anyone there? Sent']);
    await chat.getByText('when last seen').waitFor();
    await expectAccessible(chat);
    await chat.reload();
    await expectTexts(chat.locator('.outgoing'), ['Anyone there? Sent']);

    await stack.run('projector');
    await expectTexts(chat.locator('.reply'), ['Refunded', 'Heard you']);
    await expectTexts(chat.locator('.outgoing'), []);
    await cards(inbox).getByText('"unseen"').waitFor();
    await isWell(inbox, chat);
    expect(stack.world.runsIn(decidedHere.thread)).toHaveLength(1);
    await button(inbox, 'Deny').click();
    await stack.settled(unseen.thread);
  });

  test('a frozen projector counts as behind', async () => {
    const page = await open('/missions');
    stack.projector.signal('SIGSTOP');
    try {
      await stack.newThread();
      await says(page, 'History is behind.');
    } finally {
      stack.projector.signal('SIGCONT');
    }
    await isWell(page);
  });

  test('without an engine, no turn is said to be working, System says so, and no conversation is left empty', async () => {
    let tries = 0;
    const { thread } = await stack.send([() => (tries++ === 0 ? { text: 'Half', hold: never() } : 'Whole')]);
    const [chat, overview, fresh] = [
      await open(`/conversations/${thread}`),
      await open('/overview'),
      await open('/', PHONE),
    ];
    await chat.getByText('default is working…').waitFor();
    await overview.getByText('1 running').waitFor();
    await stack.engine.kill();
    await chat.getByText('Standing still.').waitFor();
    await overview.getByText('None running').waitFor();
    for (const page of [chat, overview, fresh]) await says(page, 'No engine is running.');
    const { conversations } = await stack.log.info();
    await say(fresh, stack.world.script(['Hello']));
    await expectTexts(fresh.getByRole('alert'), ['Not sent. No engine is running.']);
    await expectAccessible(fresh);
    expect((await stack.log.info()).conversations).toBe(conversations);

    await stack.run('engine');
    await expectTexts(chat.locator('.reply'), ['Whole']);
    await isWell(chat, overview, fresh);
    await button(fresh, 'Send').click();
    await completed(fresh);
  });

  test('without NATS every user gets the banner, and Approve does not blame the engine', async () => {
    const { thread, gate } = await ask();
    const user = await stack.user('ada');
    const [inbox, missions] = [await open('/approvals'), await open('/missions', user)];
    await Promise.all([cards(inbox).waitFor(), missions.getByText('You have no missions').waitFor()]);
    await nats.kill();
    try {
      const late = await open('/', user);
      for (const page of [inbox, missions, late]) await says(page, 'The event log is out of reach.');
      expect([await count(inbox, 'Check NATS.'), await count(missions, 'NATS')]).toEqual([1, 0]);
      await button(inbox, 'Approve').click();
      await expectTexts(inbox.getByRole('alert'), ['Not decided. The event log is out of reach.']);
      await expectAccessible(inbox);
      const answer = await stack.resolve(gate, 'denied', {
        thread_id: '00000000-0000-4000-8000-000000000000',
      });
      expect([answer.status, answer.body]).toEqual([
        503,
        expect.stringMatching(/^The event log is unavailable/),
      ]);
    } finally {
      await nats.start();
    }
    await isWell(inbox, missions);
    await button(inbox, 'Approve').click();
    await expectTexts(cards(inbox).getByRole('status'), ['Approved by admin']);
    await stack.settled(thread);
    expect(stack.world.runsIn(thread)).toHaveLength(1);
  });

  test('when PostgreSQL returns, the executions, the figures and the log load by themselves', async () => {
    const { thread } = await stack.play([[call('lookup')], 'Found']);
    await postgres.kill();
    let pages;
    try {
      pages = [
        await open('/overview?tool=lookup'),
        await open(`/conversations/${thread}/log`),
        await open('/conversations'),
      ];
      for (const page of pages) {
        await says(page, 'The history database is out of reach.');
        await page.locator('main').getByText('Not known right now.').first().waitFor();
      }
      await expectAccessible(pages[0]);
    } finally {
      await postgres.start();
    }
    const [overview, log, list] = pages;
    await expectTexts(overview.locator('.execution .summary .mono'), ['lookup']);
    await overview.locator('.tiles').waitFor();
    await log.getByText('ThreadCompleted').waitFor();
    await list.getByRole('list', { name: 'Conversations' }).waitFor();
    await isWell(...pages);
  });

  async function sendsThroughSilence(page, thread, silence, heal) {
    await completed(page);
    silence();
    try {
      await say(page, stack.world.script(['Got it'], `Still there, ${thread}?`));
      await says(page, 'Offline');
      await page.getByText('Not confirmed').waitFor();
      await messageField(page).fill('More');
      expect([await button(page, 'Send').isEnabled(), await count(page, 'Idempotency')]).toEqual([true, 0]);
    } finally {
      heal();
    }
    await expectTexts(page.locator('.reply'), ['Hello', 'Got it']);
    await isWell(page);
    await expectTexts(page.locator('.outgoing'), []);
    await until(() =>
      page.evaluate(() => sessionStorage.getItem('threadlog.outbox.["admin",null]') === '[]'),
    );
    expect(await stack.events(thread, 'MessageReceived')).toHaveLength(2);
  }

  test('a frozen gateway gets the banner, and a message sent into it arrives once', async () => {
    const { thread } = await stack.play(['Hello']);
    const { gateway } = stack;
    await sendsThroughSilence(
      await open(`/conversations/${thread}`),
      thread,
      () => gateway.signal('SIGSTOP'),
      () => gateway.signal('SIGCONT'),
    );
  });

  test('so does a silent network, whose old connections never speak again', async () => {
    const { thread } = await stack.play(['Hello']);
    const link = await Link.to(stack.gateway.url);
    try {
      const page = await open(`/conversations/${thread}`, { url: new URL(link.url).origin });
      await sendsThroughSilence(
        page,
        thread,
        () => link.partition(),
        () => (link.silence(), link.heal()),
      );
    } finally {
      link.close();
    }
  });

  test('a stream that dies alone, without a word, is noticed and replaced', async () => {
    const { thread } = await stack.play(['Hello']);
    const page = await open('/missions');
    await page.getByText('You have no missions').waitFor();
    // The first stream never answers.
    await page.route('**/state/stream*', () => {}, { times: 1 });
    await page.goto(`${stack.gateway.url}/conversations/${thread}`);
    await completed(page);
    await stack.send([{ text: 'Being written', hold: never() }], { thread });
    await expectTexts(page.locator('.reply'), ['Hello', 'Being written']);
  });
});
