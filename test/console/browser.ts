import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { TOKEN } from '../support/stack';
import { until } from '../support/until';

/** The first is the same browser without its windows, which costs far less. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
const MISSING =
  'The browser tests need Chromium. Install it with "sudo apt-get install chromium", ' +
  'or set CHROMIUM_PATH to a Chromium or Chrome program.';
const PATIENCE_MS = 30_000;

const executablePath =
  process.env.CHROMIUM_PATH ||
  NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => join(dir, name))).find(existsSync);

export const launchBrowser = () =>
  chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });

export function describeInBrowser(name, suite) {
  if (executablePath) return describe(name, suite);
  if (process.env.CI) throw new Error(MISSING);
  process.stderr.write(`\n*** SKIPPED: ${name}. ${MISSING} ***\n\n`);
  return describe.skip(name, suite);
}

/**
 * Gives `open(path, options)`, which makes a signed-in page, as another tab if it is `beside` one. A test fails
 * if one of its pages throws, breaks the content security policy or asks another host for anything.
 */
export function useBrowser(stack) {
  let browser;
  let faults = [];
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    const seen = faults;
    faults = [];
    expect(seen).toEqual([]);
  });

  return async (path, { token = TOKEN, url = stack.gateway.url, beside, ...options } = {}) => {
    const context = beside?.context() ?? (await browser.newContext({ reducedMotion: 'reduce', ...options }));
    const page = await context.newPage();
    page.setDefaultTimeout(PATIENCE_MS);
    page.requested = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
    page.on('request', (request) => {
      page.requested.push(request);
      if (new URL(request.url()).origin !== url) faults.push(`A request for ${request.url()}`);
    });
    const address = new URL(path, url);
    if (token) address.searchParams.set('token', token);
    await page.goto(address.href);
    return page;
  };
}

export const button = (within, name) => within.getByRole('button', { name, exact: typeof name === 'string' });

export const PHONE = { viewport: { width: 360, height: 700 } };

export const messageField = (page) => page.getByRole('textbox', { name: 'Message' });
export const cards = (page) => page.getByRole('group', { name: /^Approval for/ });
export const banner = (page) => page.getByRole('status', { name: 'Service health' });

export const completed = (page, count = 1) =>
  page
    .getByText('Completed', { exact: true })
    .nth(count - 1)
    .waitFor({ state: 'attached' });

export async function centreOf(locator) {
  await locator.hover();
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Waits until the page has read a route so many more times, by when it has acted on the first answer. */
export async function afterReads(page, path, count = 2) {
  for (let read = 0; read < count; read++)
    await page.waitForResponse((response) => new URL(response.url()).pathname === path);
}

export async function say(page, text) {
  await messageField(page).fill(text);
  await page.keyboard.press('Enter');
}

/** Waits until the elements' texts are these, with white space collapsed. */
export function expectTexts(locator, expected) {
  return until(async () => {
    expect((await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim())).toEqual(expected);
    return true;
  }, PATIENCE_MS);
}

const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');

/** In both themes: axe finds nothing serious, and nothing is wider than the window. On a phone, targets are large. */
export async function expectAccessible(page) {
  await page.evaluate(AXE);
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(`axe.run({ resultTypes: ['violations'], preload: false })`);
    const serious = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme}: ${id}: ${html}`));
    expect(serious).toEqual([]);
  }
  const overflowing = await page.evaluate(() =>
    [...document.querySelectorAll('html, .page, .page-head')]
      .filter((element) => element.scrollWidth > element.clientWidth)
      .map((element) => element.className),
  );
  expect(overflowing).toEqual([]);
  if (page.viewportSize().width < 800) expect(await page.evaluate(smallTargets)).toEqual([]);
}

function smallTargets() {
  return [
    ...document.querySelectorAll('.shell :is(button, input, select, textarea, a:not(p a, .markdown a))'),
  ]
    .filter((target) => target.checkVisibility())
    .filter((target) => Math.min(target.offsetWidth, target.offsetHeight) < 44)
    .map((target) => target.outerHTML.slice(0, 120));
}
