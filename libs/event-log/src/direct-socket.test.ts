import { randomBytes, randomUUID } from 'node:crypto';
import { connect } from 'nats';
import { sharedServers } from '../../../test/support/storage';
import { until } from '../../../test/support/until';
import { connectionOptions } from './connection';
import { useSocketDirectly } from './direct-socket';

let nats, warnings;
beforeEach(async () => {
  warnings = [];
  nats = await connect(connectionOptions(sharedServers().natsUrl));
  useSocketDirectly(nats, (warning) => warnings.push(warning));
});
afterEach(() => nats.close());

function subscribed(take) {
  const subject = `direct.${randomUUID()}`;
  const received = [];
  nats.subscribe(subject, { callback: (_error, message) => received.push(take(message)) });
  return { subject, received };
}

test('messages of every size arrive whole and in order, also those that span reads and writes', async () => {
  const { subject, received } = subscribed(({ data }) => Buffer.from(data).toString('base64'));
  const sent = [0, 1, 100, 40_000, 0, 700_000, 3, 70_000, 5].map((size) => randomBytes(size));
  for (const bytes of sent) nats.publish(subject, bytes);
  await nats.flush();

  expect(received).toEqual(sent.map((bytes) => bytes.toString('base64')));
});

test('the commands of one moment leave in one write', async () => {
  const { subject, received } = subscribed((message) => message.string());
  await nats.flush();
  const write = jest.spyOn(nats.protocol.transport.socket, 'write');
  for (const text of ['one', 'two', 'three']) nats.publish(subject, text);
  await until(() => received.length === 3);

  expect(write.mock.calls.filter(([bytes]) => bytes.includes(subject))).toHaveLength(1);
});

test('a subscriber that throws costs one connection each time, and its message is not quoted', async () => {
  const { subject, received } = subscribed((message) => message.json());
  const statuses = [];
  void (async () => {
    for await (const { type } of nats.status()) statuses.push(type);
  })();

  for (const round of [1, 2]) {
    nats.publish(subject, 'A secret, and not JSON.');
    await until(() => statuses.filter((type) => type === 'reconnect').length === round);
    nats.publish(subject, JSON.stringify({ round }));
    await nats.flush();
  }

  expect(received).toEqual([{ round: 1 }, { round: 2 }]);
  expect(warnings).toEqual(Array(2).fill('A message from NATS could not be handled (NatsError).'));
});
