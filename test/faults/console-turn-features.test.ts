import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { appendAsNeeded, HELD_POINTERS } from '@threadlog/log';
import {
  button,
  completed,
  describeInBrowser,
  expectAccessible,
  expectTexts,
  PHONE,
  useBrowser,
} from '../console/browser';
import { useStack } from '../support/stack';
import { call } from '../support/world';

const HOOKS = `
  config.agents.guarded.hooks = {
    onMessage: ({ content }) => (content === 'Rude' ? { block: 'Not here.' } : { content: content.replace('4111', '[CARD]') }),
    onCall: ({ name }) => (name === 'mail' ? { deny: 'Not on this plan.' } : undefined),
    onResult: ({ name }) => (name === 'lookup' ? { output: '[hidden]' } : undefined),
    onReply: ({ text }) => (text.includes('secret') ? { text: 'All is well.' } : undefined),
  };
`;

describeInBrowser('what lies behind a turn, in the console', () => {
  const stack = useStack({
    config: {
      release: 'r41',
      tools: { lookup: {}, mail: {} },
      agents: { default: { instructions: 'Be <b>brief</b>.' }, guarded: {} },
      extra: HOOKS,
    },
  });
  const open = useBrowser(stack);

  test('a turn that waits for its provider, or is held, says so', async () => {
    const busy = (_body, response) => void response.writeHead(429).end('{"error":{"message":"Busy"}}');
    const { thread, turnId } = await stack.send([busy]);
    const page = await open(`/conversations/${thread}`, PHONE);
    await expectTexts(page.locator('.turn-foot'), [
      expect.stringMatching(/^Waiting for the provider of scripted: .*Busy.* Next try .*\d.* gives up .*\d/),
    ]);
    expect(await page.locator('article .spin').count()).toBe(0);
    await expectAccessible(page);

    await appendAsNeeded(stack.log, { conversationId: thread, source: 'cli' }, (events) =>
      events.some(({ event }) => event.type === 'TurnsHeld')
        ? undefined
        : { type: 'TurnsHeld', data: { turn_ids: [turnId], loss_id: randomUUID() } },
    );
    await stack.log.state.put(HELD_POINTERS + thread, true);
    await page.reload();
    await expectTexts(page.locator('.turn-foot [role=status]'), ['Held until an admin releases it']);
  });

  test('what a hook did is said where it did it', async () => {
    stack.world.script([[call('mail'), call('lookup')], 'The secret is 4.'], 'My card is [CARD]');
    const { thread } = await stack.play([], { agent: 'guarded', prompt: 'My card is 4111' });
    await stack.play([], { thread, agent: 'guarded', prompt: 'Rude' });
    await stack.play(['Hello.'], { thread, agent: 'guarded', prompt: 'Hi' });
    const page = await open(`/conversations/${thread}`);
    await button(page, /2 tool calls.*2 with a hook’s verdict/).click();
    await button(page, /^mail.* Hook/).click();
    await button(page, /^lookup.* Hook/).click();
    await expectTexts(page.locator('.verdict'), [
      'The onMessage hook changed this message',
      'The onCall hook denied the call',
      'The onResult hook changed the result',
      'The onReply hook changed what the model wrote',
      'The onMessage hook blocked this message',
    ]);
    await expectAccessible(page);
  });

  test('"More" has the instructions behind each step, a case and a fork', async () => {
    const { thread } = await stack.play([[call('lookup')], 'One'], { prompt: 'First' });
    await stack.play(['Two'], { thread, prompt: 'Second' });
    const page = await open(`/conversations/${thread}`, PHONE);
    await completed(page, 2);
    expect(await page.getByText(/Fork|case|Step/).count()).toBe(0);
    await button(page, 'More').last().click();
    const view = await page.getByRole('region', { name: 'Turns' }).boundingBox();
    const { y, height } = await page.getByRole('group', { name: 'More about this turn' }).boundingBox();
    expect(y + height).toBeLessThan(view.y + view.height + 1);
    await button(page, 'More').last().click();
    await button(page, 'More').first().click();
    const steps = page.getByRole('list', { name: 'Model steps' }).getByRole('button');
    await expectTexts(
      steps,
      [1, 2].map((n) => `Step ${n} default · scripted Release r41`),
    );
    await steps.last().click();
    await page.getByRole('figure').getByText('Be <b>brief</b>.').waitFor();
    await expectAccessible(page);

    await page.getByText(/It holds the user’s words/).waitFor();
    const [saved] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Save as a case').click(),
    ]);
    expect(JSON.parse(readFileSync(await saved.path(), 'utf8'))).toMatchObject({ input: 'First' });

    await button(page, 'Fork from here').press('Enter');
    await page.waitForURL(({ pathname }) => !pathname.includes(thread));
    await expectTexts(page.locator('.bubble, .reply'), ['First', 'One']);
    expect(await page.evaluate(() => document.activeElement === document.body)).toBe(false);
  });
});
