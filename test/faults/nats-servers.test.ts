import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { NatsError, nkeys } from 'nats';
import { eraseConversation, NatsLog, readAccess } from '@threadlog/log-nats';
import { subscribe } from '@threadlog/sdk';
import { certificate } from '../support/certificates';
import { runCli } from '../support/cli';
import { hostedAccount, seedOf } from '../support/nats-accounts';
import { json, startOwnNats, withOwnNats } from '../support/operations';
import { scratchDir } from '../support/stack';
import { Storage } from '../support/storage';
import { appendTo, conversationIn } from '../support/subscribers';
import { until } from '../support/until';
import { call } from '../support/world';

const MIB = 1024 * 1024;
const dir = scratchDir();
afterAll(() => rmSync(dir, { recursive: true, force: true }));
afterEach(() => jest.restoreAllMocks());

function file(name, content) {
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

const accessOf = (env) => readAccess(env);
const listTokens = ({ servers }, env) =>
  runCli(['token', 'list'], { cwd: dir, env: { NATS_URL: servers.natsUrl, ...env } });
const refusal = (text) => ({ code: 1, stderr: expect.stringMatching(text) });

async function withServer(extras, work) {
  const nats = await startOwnNats(extras);
  await work(nats).finally(() => nats.stop());
}

/** Takes a turn with a large output through every service, and to a subscriber that has only `env` to go by. */
async function playToSubscriber(stack, env = {}) {
  jest.replaceProperty(process, 'env', { ...process.env, ...env });
  const output = 'large '.repeat(50_000);
  const seen = [];
  const { natsUrl, namespace } = stack.storage.settings;
  const subscription = await subscribe(
    { name: 'audit', types: ['ActionExecuted'], natsUrl, namespace, onError() {} },
    async (event, { readOutput }) => seen.push(await readOutput(event)),
  );
  try {
    stack.world.handlers.fetch = () => output;
    const played = await stack.play([[call('fetch')], 'Done.'], { prompt: 'long '.repeat(150_000) });
    expect(played.turn.response).toBe('Done.');
    await until(() => seen.includes(output));
    return played;
  } finally {
    await subscription.close();
  }
}

const config = { tools: { fetch: {} } };

/** The JSON fields of NATS 2.9.10's requests. Later servers know all that are listed here. */
const KNOWN = {
  stream: `name description subjects retention max_consumers max_msgs max_bytes max_age max_msgs_per_subject
    max_msg_size discard storage num_replicas no_ack duplicate_window placement mirror sources republish allow_direct
    mirror_direct discard_new_per_subject sealed deny_delete deny_purge allow_rollup_hdrs`,
  consumer: `durable_name name description deliver_policy opt_start_seq opt_start_time ack_policy ack_wait max_deliver
    backoff filter_subject replay_policy rate_limit_bps sample_freq max_waiting max_ack_pending idle_heartbeat
    flow_control headers_only max_batch max_expires max_bytes deliver_subject deliver_group inactive_threshold
    num_replicas mem_storage direct`,
  'STREAM.INFO': 'offset deleted_details subjects_filter',
  'STREAM.PURGE': 'seq filter keep',
  'STREAM.MSG.GET': 'seq last_by_subj next_by_subj',
  'STREAM.MSG.DELETE': 'seq no_erase',
  'STREAM.SNAPSHOT': 'deliver_subject no_consumers chunk_size jsck',
  'CONSUMER.LIST': 'offset',
  'CONSUMER.MSG.NEXT': 'expires batch max_bytes no_wait idle_heartbeat',
};

function fieldsOf(subject, body) {
  if (subject.startsWith('$JS.API.STREAM.CREATE')) return ['stream', body];
  if (subject.startsWith('$JS.API.STREAM.RESTORE')) return ['stream', body.config];
  if (/^\$JS.API.CONSUMER.(DURABLE.)?CREATE/.test(subject)) return ['consumer', body.config];
  return [Object.keys(KNOWN).find((kind) => subject.startsWith(`$JS.API.${kind}.`)) ?? subject, body];
}

test('every field that is sent to JetStream is one that NATS 2.9 and all later servers know', () =>
  withOwnNats({}, { config, services: [] }, async (stack) => {
    const { nats, manager, names } = stack.log.broker;
    const dropStreams = () =>
      Promise.all(Object.values(names.streams).map((name) => manager.streams.delete(name)));
    await dropStreams();
    const sent = new Map();
    nats.subscribe('$JS.API.>', {
      callback(_error, message) {
        const [kind, fields] = fieldsOf(message.subject, message.data.length > 0 ? message.json() : {});
        for (const field of Object.keys(fields)) sent.set(kind, (sent.get(kind) ?? new Set()).add(field));
      },
    });
    await nats.flush();

    const services = await Promise.all(['engine', 'projector', 'gateway'].map((name) => stack.run(name)));
    const { thread } = await playToSubscriber(stack);
    await stack.ok('POST', '/api/missions', { name: 'Watch', goal: 'Look.' });
    await stack.ok('DELETE', `/api/conversations/${thread}`);
    await stack.log.state.put(`erasing.${thread}`, { at: 0 });
    await until(() => sent.has('STREAM.PURGE'));
    await json(stack, ['backup', join(stack.dir, 'backup')]);
    await Promise.all(services.map((service) => service.kill()));
    await dropStreams();
    await json(stack, ['restore', join(stack.dir, 'backup')]);

    expect([...sent.keys()].sort()).toEqual(Object.keys(KNOWN).sort());
    const unknown = [...sent].flatMap(([kind, fields]) =>
      [...fields]
        .filter((field) => !KNOWN[kind].split(/\s+/).includes(field))
        .map((field) => `${kind} ${field}`),
    );
    expect(unknown).toEqual([]);
  }));

test.each([10071, 10164])('a race in KV that is lost with error %i is a lost race', async (err_code) => {
  const storage = await Storage.create();
  try {
    const { state, broker } = storage.log;
    const lose = () =>
      jest.spyOn(broker.jetstream, 'publish').mockImplementationOnce(() => {
        const api_error = { code: 400, err_code, description: 'wrong last sequence' };
        return Promise.reject(Object.assign(new NatsError('lost', '400'), { api_error }));
      });
    await state.put('key', 'first');
    lose();
    expect(await state.update('key', 'second', (await state.get('key')).revision)).toBe(false);
    lose();
    expect(await state.putIfAbsent('key', 'second')).toBe('first');
    await state.delete('key');
    lose();
    expect(await state.putIfAbsent('key', 'third')).toBe('third');
    expect((await state.get('key')).value).toBe('third');
  } finally {
    await storage.destroy();
  }
});

describe('a hosted account, with a .creds file and a required size', () => {
  const limits = {
    disk_storage: 100 * MIB,
    streams: 3,
    consumer: 40,
    max_ack_pending: 50,
    max_bytes_required: true,
  };
  const { config: accounts, creds } = hostedAccount({ ...limits, disk_max_stream_bytes: 40 * MIB });
  const extras = { config: `${accounts}\nmax_payload: 256KB`, jetstream: 'limits { max_request_batch: 20 }' };
  const NATS_CREDS = file('user.creds', creds);

  test('runs the services and a subscriber, within its small messages and batches', () => {
    const env = { NATS_CREDS, THREADLOG_MAX_BYTES: String(20 * MIB) };
    const logSettings = { access: accessOf(env), maxBytes: 20 * MIB };
    return withOwnNats(extras, { config, env, logSettings }, async (stack) => {
      await playToSubscriber(stack, env);
      await json(stack, ['verify']);

      const { manager, names } = stack.log.broker;
      const sizes = () =>
        Promise.all(
          Object.values(names.streams).map(
            async (name) => (await manager.streams.info(name)).config.max_bytes,
          ),
        );
      await json(stack, ['status'], { env: { THREADLOG_MAX_BYTES: '1000' } });
      expect(await sizes()).toEqual([20 * MIB, 20 * MIB, 20 * MIB]);
      await json(stack, ['status'], { env: { THREADLOG_MAX_BYTES: String(30 * MIB) } });
      expect(await sizes()).toEqual([30 * MIB, 30 * MIB, 30 * MIB]);
    });
  });

  test('names each limit that it refuses, with the remedy', () =>
    withServer(extras, async (nats) => {
      const sized = (mib, env) =>
        listTokens(nats, { NATS_CREDS, THREADLOG_MAX_BYTES: String(mib * MIB), ...env });
      expect(await listTokens(nats)).toMatchObject(refusal(/refused the credentials.*NATS_CREDS/));
      expect(await listTokens(nats, { NATS_CREDS })).toMatchObject(
        refusal(/max bytes set.*Set THREADLOG_MAX_BYTES/),
      );
      expect(await sized(50)).toMatchObject(refusal(/exceeds account limit.*Lower THREADLOG_MAX_BYTES/));
      expect(await sized(10)).toMatchObject({ code: 0 });
      expect(await sized(1, { THREADLOG_NAMESPACE: 'second' })).toMatchObject(
        refusal(/number of streams.*max_streams/),
      );
      expect(await sized(40)).toMatchObject(refusal(/insufficient storage.*Lower it/));

      jest.replaceProperty(process, 'env', { ...process.env, NATS_CREDS });
      const open = (name) =>
        subscribe({ name, natsUrl: nats.servers.natsUrl, namespace: 'threadlog', onError() {} }, () => {});
      const subscriptions = [await open('one'), await open('two')];
      await expect(open('three')).rejects.toThrow(/consumers limit.*Raise the account's max_consumers/);
      await Promise.all(subscriptions.map(({ close }) => close()));
    }));

  test('takes the file as Windows saves it, without its last line feed, or as the variable itself', () =>
    withServer(extras, async ({ servers: { natsUrl } }) => {
      const windows = file('windows.creds', `\uFEFF${creds.replaceAll('\n', '\r\n')}`);
      for (const given of [windows, file('trimmed.creds', creds.trim()), creds.trim()]) {
        const access = accessOf({ NATS_CREDS: given });
        const log = await NatsLog.open({ natsUrl, namespace: 'saved', replicas: 1, maxBytes: MIB, access });
        expect(await log.info().finally(() => log.close())).toMatchObject({ events: 0 });
      }
    }));
});

describe('an nkey and mutual TLS', () => {
  const ca = certificate(dir, 'ca');
  const server = certificate(dir, 'server', { issuer: ca, host: 'IP:127.0.0.1,DNS:localhost' });
  const client = certificate(dir, 'client', { issuer: ca });
  const user = nkeys.createUser();
  const extras = {
    config: `tls { cert_file: "${server.cert}", key_file: "${server.key}", ca_file: "${ca.cert}", verify: true }
             authorization { users: [{ nkey: ${user.getPublicKey()} }] }`,
  };
  const env = {
    NATS_NKEY: file('user.nk', `${seedOf(user)}\r\n`),
    NATS_CA: ca.cert,
    NATS_CERT: client.cert,
    NATS_KEY: client.key,
  };

  test('run the services and a subscriber, and a missing part is named', () =>
    withOwnNats(extras, { config, env, logSettings: { access: accessOf(env) } }, async (stack, nats) => {
      await playToSubscriber(stack, env);

      const changed = (changes) => listTokens(nats, { ...env, ...changes });
      expect(
        await changed({ NATS_NKEY: seedOf(user), NATS_CA: readFileSync(ca.cert, 'utf8') }),
      ).toMatchObject({ code: 0 });
      expect(await changed({ NATS_CA: '' })).toMatchObject(refusal(/not trusted.*NATS_CA/));
      expect(await changed({ NATS_CERT: '', NATS_KEY: '' })).toMatchObject(refusal(/NATS_CERT and NATS_KEY/));
      expect(await changed({ NATS_NKEY: seedOf(nkeys.createUser()) })).toMatchObject(
        refusal(/refused the credentials/),
      );
    }));

  test.each([
    [{ NATS_CREDS: 'missing.creds' }, 'NATS_CREDS names a file that cannot be read (ENOENT)'],
    [{ NATS_CREDS: ca.cert }, 'NATS_CREDS is not a .creds file'],
    [{ NATS_NKEY: file('public.nk', user.getPublicKey()) }, 'NATS_NKEY has no valid user seed'],
    [{ NATS_NKEY: seedOf(user).slice(0, -1) }, 'NATS_NKEY names a file that cannot be read'],
    [{ NATS_NKEY: env.NATS_NKEY, NATS_CREDS: ca.cert }, 'Set only one'],
    [{ NATS_CA: ca.key }, 'NATS_CA is not a certificate'],
    [{ NATS_CERT: client.cert }, 'needs both'],
    [{ NATS_CERT: client.cert, NATS_KEY: server.key }, 'not a certificate and its key'],
  ])('a wrong setting is named, and its value is not shown (%#)', (wrong, message) => {
    expect(() => accessOf(wrong)).toThrow(message);
    for (const value of Object.values(wrong)) expect(() => accessOf(wrong)).not.toThrow(value);
  });
});

test('slow secure deletes leave the stream to other writers for most of the time', async () => {
  const storage = await Storage.create();
  try {
    const { streams } = storage.log.broker.manager;
    const remove = streams.deleteMessage.bind(streams);
    const spans = [];
    // As on a newer server with full blocks.
    jest.spyOn(streams, 'deleteMessage').mockImplementation(async (...args) => {
      const began = performance.now();
      await Promise.all([remove(...args), sleep(50)]);
      spans.push({ began, ended: performance.now() });
    });
    const ids = [conversationIn('a'), conversationIn('b')];
    for (const id of ids) await appendTo(storage.log, id, ...Array(10).fill('Hello.'));
    await Promise.all(ids.map((id) => eraseConversation(storage.log, id, 'cli')));

    // A busy machine only makes the pauses longer.
    const busy = spans.slice(0, -1).reduce((sum, { began, ended }) => sum + ended - began, 0);
    expect(spans).toHaveLength(20);
    expect(busy / (spans.at(-1).began - spans[0].began)).toBeLessThan(1 / 3);
  } finally {
    await storage.destroy();
  }
});
