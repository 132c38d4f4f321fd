import { addCrowd, allIndexed, rowsReadBy } from '../support/crowd';
import { attachment } from '../support/files';
import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { lookup: {}, refund: { approvers: ['supervisor'] } } } });
const OTHERS = 20_000;
const people = new Map();

async function talk(name, options) {
  const as = stack.actingFor(name, options);
  const attachments = [attachment('order.txt', 'text/plain', 'x')];
  const { thread, turn } = await as.play([[call('lookup')], 'Found your order.'], { attachments });
  await as.send([[call('refund')]], { thread });
  const [gate] = await as.openGates(thread);
  const [execution] = (await as.ok('GET', '/api/tool-executions')).items;
  await until(() => as.ok('GET', '/api/chat/threads'));
  const ids = {
    thread,
    message: turn.user_message_id,
    file: turn.files[0].id,
    gate: gate.request_id,
    call: execution.id,
  };
  people.set(name, { as, ids });
}

beforeAll(async () => {
  await talk('ada', { tenant: 'acme', roles: ['supervisor'] });
  await talk('1', { tenant: 'initech' });
  await talk('loner', {});
  await addCrowd(stack, OTHERS / 2, {
    user: "'user-' || n % 1000",
    tenant: "nullif('tenant-' || n % 100, 'tenant-0')",
  });
  // Each of these tenants has a user "1" of its own.
  await addCrowd(stack, OTHERS / 2, { user: "'1'", tenant: "'tenant-' || n % 100" });
  await allIndexed(stack);
  await stack.projector.stop();
  await stack.sql('VACUUM ANALYZE');
  // The test's own session must not report what it has read in the middle of a count.
  await stack.sql('SELECT pg_stat_force_next_flush()');
});

const ROUTES = [
  '/api/stats',
  '/api/stats?since=2020-01-01T00:00:00Z',
  '/api/gates',
  '/api/gates/:gate',
  '/api/gates?thread_id=:thread',
  '/api/conversations?limit=20',
  '/api/conversations?q=order',
  '/api/conversations?q=refund+nothing',
  '/api/chat/threads',
  '/api/chat/history?thread_id=:thread',
  '/api/conversations/:thread/state',
  '/api/conversations/:thread/files/:file',
  '/api/conversations/:thread/tool-executions',
  '/api/tool-executions?limit=20',
  '/api/tool-executions?tool=nothing&outcome=failed',
  '/api/tool-executions/:call',
  '/api/messages/:message/tool-executions',
];

test.each(ROUTES)(`%s reads none of the rows of ${OTHERS} other conversations`, async (route) => {
  for (const { as, ids } of people.values()) {
    const path = route.replace(/:([a-z]+)/g, (_, part) => ids[part]);
    const rows = await rowsReadBy(stack, () => as.ok('GET', path));
    expect(rows).toBeGreaterThan(0);
    expect(rows).toBeLessThan(80);
  }
});
