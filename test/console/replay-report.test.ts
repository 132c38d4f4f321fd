import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { useReplay } from '../support/replay';
import { useStack } from '../support/stack';
import { call } from '../support/world';
import { describeInBrowser, launchBrowser } from './browser';

const HOSTILE = `</p></pre></details><script>document.title='ran'</script><img src="http://127.0.0.1:9/x" onerror="alert(1)"> &amp; "q"`;

describeInBrowser("replay's report", () => {
  const config = { tools: { pay: {} } };
  const stack = useStack({ config });
  const replay = useReplay(stack, config);

  test('has old and new side by side, changed turns first, and keeps text as text', async () => {
    stack.world.handlers.pay = () => HOSTILE;
    const turns = {
      'Stays the same': [['Hello.'], ['Hello.']],
      [HOSTILE]: [
        [[call('pay')], `It costs ten euros. ${HOSTILE}`],
        [[call('pay')], `It costs twelve euros. ${HOSTILE}`],
      ],
      'Pays another': [[[call('pay', { order: 7 })], 'Paid.'], [[call('pay', { order: 8 }), call(HOSTILE)]]],
    };
    for (const [prompt, [before, after]] of Object.entries(turns)) {
      await stack.play(before, { prompt });
      replay.world.script(after, prompt);
    }
    expect((await replay.spawn(['--report', 'report.html']).exited).code).toBe(0);

    const browser = await launchBrowser();
    try {
      const page = await browser.newPage({ viewport: { width: 1200, height: 1400 } });
      const requested = [];
      page.on('request', (request) => requested.push(request.url()));
      const url = pathToFileURL(join(stack.dir, 'report.html')).href;
      await page.goto(url);
      const texts = (selector) => page.locator(selector).allTextContents();

      expect(await texts('.turn > summary')).toEqual(['Pays another', HOSTILE, 'Stays the same']);
      expect(await texts('.counts a')).toEqual(['1 calls changed', '0 failed', '1 text changed', '1 same']);
      expect([await texts('del'), await texts('ins')]).toEqual([
        ['7', 'ten'],
        ['8', 'twelve'],
      ]);
      expect(await texts('.text_changed .call details pre')).toEqual([HOSTILE, HOSTILE]);
      expect([await page.locator('script, img, link').count(), requested]).toEqual([0, [url]]);
      const [before, after] = await Promise.all(
        [0, 1].map((index) => page.locator('.side').nth(index).boundingBox()),
      );
      expect([after.y, after.x >= before.x + before.width]).toEqual([before.y, true]);

      await page.evaluate(axe.source);
      for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({ colorScheme });
        const { violations } = await page.evaluate('axe.run()');
        expect(violations.map(({ id, nodes }) => [id, nodes[0].html])).toEqual([]);
      }
      await page.setViewportSize({ width: 360, height: 800 });
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    } finally {
      await browser.close();
    }
  });
});
