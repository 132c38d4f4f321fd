import { runCli } from '../support/cli';
import { scratchDir } from '../support/stack';

const SHARED = {
  NATS_URL: 'http://secret@nats',
  NATS_CA: '/no/such/file',
  THREADLOG_NAMESPACE: 'Two Words',
  THREADLOG_REPLICAS: '2.5',
  THREADLOG_MAX_BYTES: '10GB',
  THREADLOG_LOG_LEVEL: 'loud',
  PORT: '70000',
};
const OWN = {
  engine: { THREADLOG_CONFIG: 'absent.mjs' },
  projector: { DATABASE_URL: 'mysql://secret@db', THREADLOG_RETENTION: '0d' },
  gateway: {
    DATABASE_URL: 'mysql://secret@db',
    THREADLOG_TOKEN: 'secret with spaces',
    THREADLOG_RATE_LIMIT: '-1',
    THREADLOG_CORS_ORIGINS: 'https://shop.example/page',
    THREADLOG_REDACT: 'no',
    THREADLOG_JWT_AUDIENCE_CLAIM: 'audience',
  },
};

test.each([...Object.entries(OWN), ['up', Object.assign({}, ...Object.values(OWN))]])(
  '%s names every bad variable at once, each once, and quotes no secret',
  async (command, own) => {
    const env = { ...SHARED, ...own };
    const { code, stderr } = await runCli([command], { env, cwd: scratchDir() });
    const [heading, ...problems] = stderr.trim().split('\n');

    expect([code, heading]).toEqual([1, `threadlog: ${Object.keys(env).length} settings are wrong:`]);
    expect(problems.map((line) => /^- (\w+) /.exec(line)[1]).sort()).toEqual(Object.keys(env).sort());
    expect(stderr).not.toMatch(/secret(@| with)/);
  },
);
