import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { CliProcess, ROOT } from '../support/cli';
import { useEmbedding } from '../support/embedded';
import { scratchDir } from '../support/stack';
import { until } from '../support/until';
import { chatOn, outline } from '../support/use-chat';
import { call } from '../support/world';

const { world, newPlace } = useEmbedding();
const cwd = scratchDir();
const apps = [];

afterAll(async () => {
  await Promise.all(apps.map((app) => app.stop()));
  rmSync(cwd, { recursive: true, force: true });
});

async function startApp({ natsUrl, databaseUrl, namespace }) {
  const env = {
    NATS_URL: natsUrl,
    DATABASE_URL: databaseUrl,
    THREADLOG_NAMESPACE: namespace,
    PORT: 0,
    NO_COLOR: 1,
    ACME_MODEL: 'acme-model',
    ACME_MODEL_URL: `${world.url}/v1`,
    ACME_API_KEY: 'key-of-acme-0123456789',
  };
  const app = new CliProcess([], { cwd, env, script: join(ROOT, 'examples/nest-app/main.mjs') });
  apps.push(app);
  await until(() => app.stdout.includes('curl') || app.child.exitCode !== null, 80_000);
  expect(app.child.exitCode === null || app.stderr).toBe(true);
  app.url = /http:\/\/127\.0\.0\.1:\d+/.exec(app.stdout)[0];
  return app;
}

const chatOf = (user, app, options) =>
  chatOn(app, 'orders', { path: '/api/chat', headers: { 'x-user': user }, ...options });

const workOf = (app) => [...app.stdout.matchAll(/\[(?:Hooks|Orders)\] (.*)/g)].map(([, line]) => line);

test('examples/nest-app, killed in mid-turn, completes the turn with each verdict made once', async () => {
  const place = await newPlace();
  const first = await startApp(place);
  let hasRestarted = false;
  let onResumed;
  const resumed = new Promise((resolve) => (onResumed = resolve));
  const prompt = world.script(
    [
      { text: 'One moment.', calls: [call('find_order', { order: '7' })] },
      () => ({ text: 'It is shipped to 078-05-1120.', hold: hasRestarted ? resumed : new Promise(() => {}) }),
    ],
    'I am [ID]. Where is order 7?',
  );
  const sent = chatOf('ada', first).sendMessage({ text: 'I am 078-05-1120. Where is order 7?' });
  await until(() => world.requestsFor(prompt).length === 2);
  await first.kill('SIGKILL');
  await sent;

  hasRestarted = true;
  const second = await startApp(place);
  const reloaded = chatOf('ada', second);
  const followed = reloaded.resumeStream();
  await until(() => reloaded.status === 'streaming');
  onResumed();
  await followed;

  expect([reloaded.status, ...outline(reloaded)]).toEqual([
    'ready',
    'step-start',
    'One moment.',
    'tool-find_order output-available',
    'step-start',
    'It is shipped to [ID].',
  ]);
  await until(() => workOf(second).length > 0);
  expect(workOf(first)).toEqual([
    'onMessage: 1 masked',
    'onReply: 0 masked',
    'onCall: allowed',
    'Looking for order "7" of acme',
    'onResult: 1 masked',
  ]);
  expect(workOf(second)).toEqual(['onReply: 1 masked']);
  expect(world.modelRequests.map(({ model }) => model)).toEqual(Array(3).fill('acme-model'));
  expect(JSON.stringify(world.modelRequests)).not.toContain('078-05-1120');

  const ofOtherTenant = chatOf('bob', second);
  await ofOtherTenant.sendMessage({ text: 'Where is order 7?' });
  expect(outline(ofOtherTenant).at(-1)).toContain('"status":"being packed","receiver":"Bob, ID [ID]"');
  expect(world.modelRequests).toHaveLength(3);
  expect((await fetch(`${second.url}/api/chat/orders/messages`)).status).toBe(401);
}, 180_000);
