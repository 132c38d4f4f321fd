import { json } from '../support/operations';
import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';
import {
  afterReads,
  banner,
  button,
  cards,
  describeInBrowser,
  expectAccessible,
  useBrowser,
} from './browser';

describeInBrowser('gates that need care, in the console', () => {
  const extra = 'config.agents.default.tools.refund.version = process.env.REFUND_VERSION;';
  const stack = useStack({ config: { tools: { refund: { approval: true } }, extra } });
  const open = useBrowser(stack);

  async function ask(options) {
    const sent = await stack.send([[call('refund', { amount: 500 })], 'Done.'], options);
    return { ...sent, gate: (await stack.openGates(sent.thread))[0] };
  }

  test('one whose call already ran says so', async () => {
    const { thread, turnId, gate } = await ask();
    await stack.resolve(gate, 'approved');
    await stack.settled(thread);
    await ask({ thread, replaces: turnId });

    const page = await open('/approvals');
    await cards(page)
      .getByText(/already ran/)
      .waitFor();
    await expectAccessible(page);
    await button(cards(page), 'Approve').click();
    await stack.settled(thread);
  });

  test('one whose tool has changed says why the approval did not count', async () => {
    const { thread } = await ask();
    await stack.engine.stop();
    await stack.run('engine', { REFUND_VERSION: 'dollars' });

    const page = await open('/approvals');
    await button(cards(page), 'Approve').click();
    await cards(page)
      .getByText(/Your approval did not count: .*version/)
      .waitFor();
    await stack.settled(thread);
    expect(stack.world.runsIn(thread)).toEqual([]);
  });

  test('one that is held refuses an approval, stays open, and takes one after its release', async () => {
    const { thread } = await ask();
    await stack.log.losses.report(Date.now());

    const page = await open('/approvals');
    await banner(page).getByText('Threads are held in 1 conversation').waitFor();
    await button(cards(page), 'Approve').click();
    await cards(page).getByText(/held/).waitFor();
    await afterReads(page, '/api/gates');
    await expectAccessible(page);
    expect(stack.world.runsIn(thread)).toEqual([]);

    await json(stack, ['held', 'release', '--all']);
    await until(async () => (await banner(page).getByText('Threads are held').count()) === 0);
    await button(cards(page), 'Approve').click();
    await cards(page).getByText('Approved by admin').waitFor();
    await stack.settled(thread);
    expect(stack.world.runsIn(thread)).toHaveLength(1);
  });
});
