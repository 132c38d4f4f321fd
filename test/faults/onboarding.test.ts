import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT, runCli } from '../support/cli';
import { withStack } from '../support/stack';
import { until } from '../support/until';

const EXAMPLE = join(ROOT, 'examples/onboarding');
const CONFIG = join(EXAMPLE, 'threadlog.config.mjs');
const STEER = 'Skip the EU region';
const RESPONSE = 'acme has paid, and has the invoice. US is open. APAC is open.';

/** The example's config, on an engine that hangs between the first two steps. */
const HANGING = `
  import config from ${JSON.stringify(pathToFileURL(CONFIG).href)};
  const { onboard } = config.agents.default.tools;
  const { execute } = onboard;
  onboard.execute = (args, ctx) =>
    execute(args, { ...ctx, step: (name, ...rest) => (name === 'charge' ? new Promise(() => {}) : ctx.step(name, ...rest)) });
  export default config;
`;

const effectsIn = (stdout) => [...stdout.matchAll(/\[effect\] ([^,\n]*)/g)].map(([, effect]) => effect);
const holdIn = (stdout) => /hold-\w+/.exec(stdout)[0];
const effectsOnce = (hold) => [
  `reserved ${hold} for acme`,
  `charged $480 for ${hold}`,
  'mailed acme',
  'opened US',
  'opened APAC',
];

test('examples/onboarding, steered and killed between two steps, does everything once', () =>
  withStack(
    { services: ['projector', 'gateway'], apart: ['engine'], env: { ONBOARDING_WAIT: '1s' } },
    async (stack) => {
      writeFileSync(join(stack.dir, 'hanging.mjs'), HANGING);
      const first = await stack.run('engine', { THREADLOG_CONFIG: join(stack.dir, 'hanging.mjs') });
      const { thread_id } = await stack.ok('POST', '/api/conversations', { content: 'Onboard acme' });
      await stack.eventOf(thread_id, 'ToolStepCompleted');
      await stack.ok('POST', '/api/chat/send', { thread_id, content: STEER, mode: 'steer' });
      await first.kill('SIGKILL');

      const second = await stack.run('engine', { THREADLOG_CONFIG: CONFIG });
      await stack.eventOf(thread_id, 'ThreadCompleted');
      await until(() => second.stdout.includes('opened APAC'));
      const hold = holdIn(first.stdout);
      const [reserved, ...later] = effectsOnce(hold);
      expect([effectsIn(first.stdout), effectsIn(second.stdout)]).toEqual([[reserved], later]);

      const { turns } = await stack.ok('GET', `/api/conversations/${thread_id}/state`);
      expect(turns).toMatchObject([
        {
          user_input: `Onboard acme\n\n${STEER}`,
          steers: [{ content: STEER, iteration: 2 }],
          response: RESPONSE,
        },
      ]);
      expect(await stack.events(thread_id, 'MessageJoined')).toHaveLength(1);
      const [{ steps, files }] = turns[0].executions;
      expect(steps).toMatchObject(
        ['reserve', 'charge', 'sleep#1', 'mail'].map((name) => ({ name, status: 'succeeded', attempts: 1 })),
      );
      expect(files).toMatchObject([{ filename: 'invoice.csv', media_type: 'text/csv' }]);
      expect(await stack.ok('GET', files[0].url)).toBe(`hold,usd\n${hold},480\n`);
    },
  ));

test('its one command shows the steps and the progress, steers, and ends with the download', async () => {
  const { code, stdout, stderr } = await runCli([], { script: join(EXAMPLE, 'main.mjs') });
  expect(code === 0 || stderr).toBe(true);
  const hold = holdIn(stdout);
  expect(effectsIn(stdout)).toEqual(effectsOnce(hold));
  const lines = stdout
    .trim()
    .split('\n')
    .map((line) => line.trim());
  expect(lines).toEqual(
    expect.arrayContaining([
      `joined the turn: ${STEER}`,
      'progress: 2 of 3',
      ...['reserve', 'charge', 'sleep#1', 'mail'].map((name) => `${name}: done`),
    ]),
  );
  expect(lines.slice(-5)).toEqual([RESPONSE, '', 'Downloaded invoice.csv:', 'hold,usd', `${hold},480`]);
});
