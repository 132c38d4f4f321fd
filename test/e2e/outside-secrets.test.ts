import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '@threadlog/events';
import { TOKEN, useStack } from '../support/stack';

const KEY = `ghp_${'x1'.repeat(18)}`;
const THREADLOG_JWT_SECRET = 'signs-the-tokens-of-every-customer';
const SECRETS = `postgres://app:hunter2@db ${KEY} ${TOKEN} ${THREADLOG_JWT_SECRET} redis://app:\${PASSWORD}@cache`;
const REDACTED =
  'postgres://app:[REDACTED]@db [REDACTED] [REDACTED] [REDACTED] redis://app:${PASSWORD}@cache';

const stack = useStack({ services: ['projector', 'gateway'], env: { THREADLOG_JWT_SECRET } });

const outputsAndErrors = async (id) =>
  (await stack.events(id)).flatMap(({ data }) => data.output ?? data.error ?? []);

describe('recorded turns', () => {
  let id;
  let unredacting;
  beforeAll(async () => {
    unredacting = await stack.spawn(['gateway'], { THREADLOG_REDACT: 'false' }).listening();
  });
  beforeEach(() => (id = randomUUID()));

  const record = (events, options) =>
    stack.ok('POST', `/api/conversations/${id}/events`, { turn_id: 'turn', events }, options);
  const tool = (type, toolCallId, more) => ({ type, tool: { toolCallId, toolName: 'env', ...more } });
  const RESULTS = [
    tool('tool_end', 'a', { toolResult: SECRETS }),
    tool('tool_error', 'b', { toolError: SECRETS }),
    { type: 'ActionExecuted', data: { call_id: 'c', action_name: 'env', output: SECRETS } },
    tool('tool_end', 'd', { toolResult: SECRETS, toolExecutionId: 'run' }),
  ];
  const STARTS = [tool('tool_start', 'd', { toolExecutionId: 'run' })];

  test('outputs, errors and late results are redacted, and their repeats are still repeats', async () => {
    await record([...STARTS, ...RESULTS]);
    for (const key of ['', 'again']) {
      expect(await record(RESULTS, { headers: { 'idempotency-key': key } })).toMatchObject({ appended: 0 });
    }
    await record([
      { type: 'error', error: SECRETS },
      tool('tool_end', 'a', { toolResult: `late ${SECRETS}` }),
    ]);
    expect(await outputsAndErrors(id)).toEqual([...Array(5).fill(REDACTED), `late ${REDACTED}`]);
  });

  test('a stored body is redacted, and so is a key that the limit of an error would cut', async () => {
    const padding = ' '.repeat(LIMITS.errorBytes - 20);
    await record([
      tool('tool_end', 'a', { toolResult: `${SECRETS}\n`.repeat(2000) }),
      tool('tool_error', 'b', { toolError: padding + KEY }),
    ]);
    const { output_ref } = (await stack.eventOf(id, 'ActionExecuted')).data;
    expect(await stack.log.bodies.get(output_ref)).toBe(`${REDACTED}\n`.repeat(2000));
    expect((await stack.eventOf(id, 'ActionFailed')).data.error).toBe(`${padding}[REDACTED]`);
  });

  test('THREADLOG_REDACT=false keeps them, and a gateway that redacts knows their repeats', async () => {
    await record([...STARTS, ...RESULTS], { gateway: unredacting });
    expect(await record([...STARTS, ...RESULTS])).toMatchObject({ appended: 0 });
    expect(await record(RESULTS)).toMatchObject({ appended: 0 });
    expect(await outputsAndErrors(id)).toEqual(Array(4).fill(SECRETS));
  });
});

describe('imported transcripts', () => {
  function transcript() {
    const file = join(stack.dir, `${randomUUID()}.json`);
    const asks = (id) => ({ id, type: 'function', function: { name: 'env', arguments: '{}' } });
    const messages = [
      { role: 'user', content: file },
      { role: 'assistant', content: null, tool_calls: [asks('a'), asks('b')] },
      { role: 'tool', tool_call_id: 'a', content: SECRETS },
      { role: 'tool', tool_call_id: 'b', content: `Error: ${SECRETS}` },
      { role: 'assistant', content: 'Done.' },
    ];
    writeFileSync(file, JSON.stringify(messages));
    return file;
  }
  const runImport = async (args, env) =>
    JSON.parse((await stack.cli(['import', '--json', ...args], env)).stdout);

  test.each([
    ['by default', [], {}, REDACTED],
    ['with --no-redact', ['--no-redact'], {}, SECRETS],
    ['with THREADLOG_REDACT=false', [], { THREADLOG_REDACT: 'false' }, SECRETS],
  ])('%s, and a second import adds nothing', async (_, flags, env, expected) => {
    const file = transcript();
    const { conversations } = await runImport([file, ...flags], env);
    expect(await runImport([file])).toMatchObject({ conversations: [], skipped: 1 });
    expect(await outputsAndErrors(conversations[0])).toEqual([expected, `Error: ${expected}`]);
  });
});
