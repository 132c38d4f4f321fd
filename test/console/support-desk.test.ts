import { join } from 'node:path';
import { CliProcess, ROOT } from '../support/cli';
import { png } from '../support/files';
import { until } from '../support/until';
import {
  button,
  centreOf,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  launchBrowser,
  say,
} from './browser';

describeInBrowser('examples/support-desk', () => {
  let desk, browser, url;
  const faults = [];
  beforeAll(async () => {
    desk = new CliProcess([], { script: join(ROOT, 'examples/support-desk/start.mjs') });
    browser = await launchBrowser();
    await until(() => desk.stdout.includes('The desk is at') || desk.child.exitCode !== null, 150_000);
    url = /http:[\d./:]+\d/.exec(desk.stdout)?.[0];
    if (!url) throw new Error(desk.stderr);
  }, 180_000);
  afterAll(() => Promise.all([browser?.close(), desk.kill('SIGINT')]));

  async function signIn(user) {
    const page = await browser.newPage();
    page.on('pageerror', (error) => faults.push(error.message));
    await page.goto(url);
    await button(page, `Sign in as the ${user}`).click();
    return page;
  }

  async function killEngine() {
    const pids = () => [...desk.stdout.matchAll(/engine is process (\d+)/g)].map(([, pid]) => Number(pid));
    const before = pids();
    process.kill(before.at(-1), 'SIGKILL');
    await until(() => pids().length > before.length);
  }

  /** Until the new engine is up, the page says that there is none, and its user clicks again. */
  const clickUntilGone = (target) =>
    until(async () => (await target.count()) === 0 || void (await target.click({ timeout: 2000 })));

  test('a question, a photo, an approval and a job get through a lost connection, reloads and the death of the engine', async () => {
    const [customer, supervisor] = [await signIn('customer'), await signIn('supervisor')];
    const lines = customer.locator('article p');
    const photo = png();
    await customer
      .getByLabel('Photo')
      .setInputFiles({ name: 'vase.png', mimeType: 'image/png', buffer: photo });
    const loseAnswer = (route) => route.fetch().then(() => route.abort());
    await customer.route('**/api/ai-sdk/chat', loseAnswer, { times: 1 });
    await say(customer, 'My <b>vase</b> arrived broken.');
    await button(customer, 'Try again').click();
    const shown = [
      'My <b>vase</b> arrived broken.',
      `Thank you for the photo (${photo.length} bytes).`,
      'I have filed it.',
    ];
    const question = customer.getByLabel('Which order is it from?');
    await question.waitFor();

    await question.fill('ZX-4471');
    const resumed = customer.waitForResponse((response) => response.url().endsWith('/stream'));
    await customer.reload();
    await resumed;
    await expectTexts(lines, shown);
    expect(await customer.getByAltText('vase.png').evaluate((image) => image.naturalWidth)).toBe(1);
    await expectAccessible(customer);
    // The resumed stream draws the question anew.
    await until(async () => {
      await question.press('Enter', { timeout: 2000 }).catch(() => {});
      return (await customer.getByText('I will ask for a refund.').count()) > 0;
    });
    shown.push('Which order is it from? ZX-4471', 'I will ask for a refund.');
    await expectTexts(lines, [...shown, 'Refund: under way', 'Waiting for a supervisor']);

    await killEngine();
    await customer.reload();
    await expectTexts(lines, [...shown, 'Refund: under way', 'Waiting for a supervisor']);
    await supervisor.getByText('customer asks for $80.00 for ZX-4471').waitFor();
    await until(() =>
      supervisor.getByAltText('The photo from customer').evaluate((image) => image.naturalWidth === 1),
    );
    await supervisor.getByLabel('Amount').fill('49.5');
    await expectAccessible(supervisor);
    await until(async () => {
      await button(supervisor, 'Approve')
        .click({ timeout: 2000 })
        .catch(() => {});
      return (await customer.getByText('Waiting for a supervisor').count()) === 0;
    });
    shown.push('Refund: $49.50 paid', 'It is refunded. I am booking a pickup.');
    await expectTexts(lines, [...shown, 'Pickup: under way']);

    await button(supervisor, 'Book the courier').waitFor();
    await killEngine();
    await clickUntilGone(button(supervisor, 'Book the courier'));
    shown.push('Pickup: done', 'All done. A courier will collect order ZX-4471 tomorrow.');
    await expectTexts(lines, shown);
    await customer.reload();
    await expectTexts(lines, shown);
    await expectTexts(supervisor.getByLabel('Refunds paid').getByRole('listitem'), [
      '$49.50 to customer for ZX-4471',
    ]);
    expect([faults, await customer.getByRole('alert').count()]).toEqual([[], 0]);
  }, 180_000);

  test("a double click approves one customer's refund, however slow it is", async () => {
    const supervisor = await signIn('supervisor');
    const waiting = [];
    for (const user of ['customer', 'neighbour']) {
      const page = await signIn(user);
      await page
        .getByLabel('Photo', { exact: true })
        .setInputFiles({ name: 'cup.png', mimeType: 'image/png', buffer: png() });
      await say(page, 'My cup is cracked.');
      await page.getByLabel('Which order is it from?').fill(`${user}-1`);
      await page.keyboard.press('Enter');
      await supervisor.getByText(`for ${user}-1`).waitFor();
      waiting.push(page);
    }
    const place = await centreOf(button(supervisor, 'Approve').first());
    await supervisor.mouse.click(...place);
    await supervisor.getByText('$80.00 to customer for customer-1').waitFor();
    await supervisor.mouse.click(...place);
    await button(supervisor, 'Deny').last().click();
    await waiting[1].getByText('Refund: declined').waitFor();
    await expectTexts(supervisor.getByRole('status'), ['Approved $80.00.', 'Denied.']);
    expect(faults).toEqual([]);
  }, 60_000);
});
