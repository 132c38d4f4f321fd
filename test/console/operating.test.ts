import { randomUUID } from 'node:crypto';
import { holdTurnsIn } from '@threadlog/log-nats';
import { useSignIn } from '../support/identity-provider';
import { latch, never } from '../support/until';
import { call } from '../support/world';
import {
  button,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  messageField,
  PHONE,
  say,
  useBrowser,
} from './browser';

describeInBrowser('steering, taking over and releasing in the console', () => {
  const stack = useSignIn({
    config: {
      tools: { slow: {}, ask: { wait: 'client' } },
      agents: { default: {}, billing: { access: ['customer'] } },
      operators: ['support'],
    },
    env: { THREADLOG_JWT_TENANT_CLAIM: 'tenant' },
  });
  const open = useBrowser(stack);
  const replyField = (page) => page.getByRole('textbox', { name: 'Reply' });
  function company() {
    const tenant = randomUUID();
    const person = (sub, role) => stack.signIn({ sub, tenant, roles: [role] });
    return { ada: person('ada', 'customer'), olga: person('olga', 'support') };
  }

  test('a message steers the turn that runs, by button or by key, or else waits behind it', async () => {
    const finish = latch();
    stack.world.handlers.slow = () => finish.then(() => 'done');
    const { thread } = await stack.send([[call('slow')], 'Booked'], { prompt: 'Book a table' });
    const page = await open(`/conversations/${thread}`, PHONE);
    await button(page, 'Stop').waitFor();
    expect(await button(page, 'Steer').count()).toBe(0);
    await messageField(page).fill('For four');
    await expectAccessible(page);
    await button(page, 'Steer').click();
    await messageField(page).fill(stack.world.script(['Booked', 'Booked'], 'Outside'));
    await page.keyboard.press('Control+Enter');
    await say(page, stack.world.script(['Called'], 'Then call a cab'));
    await expectTexts(page.locator('.outgoing'), []);
    finish.open();
    await completed(page, 2);

    const { turns } = await stack.ok('GET', `/api/conversations/${thread}/state`);
    expect(turns.map(({ steers }) => steers?.map(({ content }) => content))).toEqual([
      ['For four', 'Outside'],
      undefined,
    ]);
    await expectTexts(page.locator('.said'), ['Book a table', 'For four', 'Outside', 'Then call a cab']);
  });

  test('an operator takes over, replies once though the answer is lost, and hands back', async () => {
    const { ada, olga } = company();
    const { thread } = await ada.play(['I cannot help.'], { prompt: 'My bill is wrong' });
    const customer = await open(`/conversations/${thread}`, { token: ada.token });
    const page = await open(`/conversations/${thread}`, { token: olga.token, ...PHONE });
    await button(page, 'Take over').click();
    await button(page, 'Take it over').click();
    await page.getByText('I cannot help.').waitFor();
    await customer.getByText('A person has this conversation.').waitFor();
    await say(customer, 'Hello?');
    await page.getByText('Hello?').waitFor();

    await page.route('**/replies', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await replyField(page).fill('I have mended it.');
    await page.reload();
    await replyField(page).press('Enter');
    const replies = ['I cannot help.', 'Reply by olga I have mended it.'];
    await page.waitForResponse('**/replies');
    for (const reader of [page, customer]) await expectTexts(reader.locator('.reply'), replies);
    await expectTexts(page.getByRole('main').locator('button:visible'), ['', 'Hand back', 'Reply']);
    expect(await button(customer, /Hand back|Take over|Reply/).count()).toBe(0);
    await expectAccessible(page);

    await button(page, 'Hand back').click();
    await page.getByLabel('To the agent').selectOption('Another agent…');
    await page.getByLabel('Its name').fill('billing');
    await expectAccessible(page);
    await button(page, 'Hand it back').click();
    await page.waitForURL('**/inbox');
    await say(customer, stack.world.script(['Billing here.']));
    await expectTexts(customer.locator('.reply'), [...replies, 'Billing here.']);
    expect((await stack.events(thread, 'ThreadStarted')).at(-1).data.agent).toBe('billing');
  });

  test("an admin takes over a customer's turn, and can be both sides of their own", async () => {
    const { thread } = await company().ada.send([{ text: 'Thinking', hold: never() }]);
    const page = await open(`/conversations/${thread}`);
    await page.getByText('Thinking', { exact: true }).waitFor();
    await button(page, 'Take over').click();
    await button(page, 'Take it over').click();
    await page.getByText('Stopped', { exact: true }).waitFor();
    await replyField(page).waitFor();
    await page.keyboard.type('Here I am.\n');
    await page.getByText('Reply by admin').waitFor();

    const own = (await stack.play(['Hello'])).thread;
    await page.goto(`${stack.gateway.url}/conversations/${own}`);
    await completed(page);
    expect(await button(page, 'Take over').count()).toBe(0);
    await stack.ok('POST', `/api/conversations/${own}/assign`, { to: 'human' });
    await messageField(page).fill('To myself');
    await button(page, 'Reply as a person').click();
    await expectTexts(page.locator('.reply'), ['Hello', 'Reply by admin To myself']);
  });

  test('a held conversation says so, and an admin releases it there', async () => {
    const { ada } = company();
    const question = call('ask');
    const { thread } = await ada.send([[question], 'Thanks']);
    await ada.waitingCalls(thread);
    const { cursor } = await stack.log.head(thread);
    await holdTurnsIn(stack.log, thread, { id: randomUUID(), lastSequence: cursor });
    const customer = await open(`/conversations/${thread}`, { token: ada.token });
    const page = await open(`/conversations/${thread}`, PHONE);
    await customer.getByText('This conversation is on hold.').waitFor();
    expect(await button(customer, 'Release').count()).toBe(0);
    await button(page, 'Release').waitFor();
    await expectAccessible(page);
    await button(page, 'Release').click();
    await button(page, 'Release it').click();
    for (const reader of [page, customer]) await expectTexts(reader.getByText('is on hold'), []);
    await ada.answer(thread, question.id, { output: 'Yes' });
    await completed(customer);
  });
});
