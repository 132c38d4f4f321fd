import { call, Desk } from '../support/long-work';
import { latch, until } from '../support/until';

const CUSTOMER = { roles: ['customer'], context: { plan: 'pro' } };
let desk, tokens;
afterEach(() => desk.current.stop(0));

const exportOnce = ({ messages }) =>
  messages.at(-1).text === 'Export.' ? [call('export', { year: 2026 })] : 'Noted.';
async function open({ start = () => {}, model = exportOnce, ...agent } = {}) {
  tokens = [];
  const execute = (_, { callbackToken }) => (tokens.push(callbackToken), start());
  const tools = {
    export: { wait: 'callback', background: true, waitMs: 60_000, execute },
    other: { execute },
  };
  desk = await Desk.open(model, { agents: { default: { tools, ...agent } } }, CUSTOMER);
}
const reports = () => desk.all('MessageReceived').filter(({ job }) => job);

test('the chat goes on, and the result arrives once, as a turn with the rights of the one that began it', async () => {
  await open();
  await desk.ask('Export.', { tools: ['export'] });
  expect(await desk.ask('Meanwhile?')).toBe('Noted.');
  await desk.deploy();
  const replies = [];
  for (const output of ['a.csv', 'a.csv', 'b.csv']) replies.push(await desk.callBack(tokens[0], { output }));
  await desk.rest(120_000);

  expect(replies).toMatchObject([{ changed: true }, { changed: false }, { refused: 'call_not_waiting' }]);
  expect(reports()).toMatchObject([
    { ...CUSTOMER, tools: ['export'], job: { action_name: 'export', outcome: 'succeeded' } },
  ]);
  expect(desk.shown.at(-1)).toMatch(
    /^user: \[The background job of "export" .* not from the user\.\]\na\.csv$/,
  );
  expect([desk.all('ThreadCompleted').length, desk.all('ActionExecuted').length]).toEqual([3, 1]);
});

test('one that reports before its call has ended is queued', async () => {
  const started = latch();
  await open({ start: () => started });
  await desk.say('Export.');
  await until(() => tokens[0]);
  await desk.callBack(tokens[0], { error: 'Disk full.' });
  started.open();
  await desk.rest(0);
  await desk.rest(120_000);

  expect([reports().map(({ job }) => job.outcome), desk.all('ThreadCompleted').length]).toEqual([
    ['failed'],
    2,
  ]);
});

test('one that stays silent is reported as that, and its result is then only kept', async () => {
  await open();
  await desk.ask('Export.');
  await desk.rest(60_000);

  expect(await desk.callBack(tokens[0], { output: 'a.csv' })).toMatchObject({
    refused: 'call_not_waiting',
    isKept: true,
  });
  expect(reports()).toMatchObject([{ job: { outcome: 'timeout' } }]);
});

test('one whose call was stopped starts no turn', async () => {
  await open({ start: latch });
  await desk.say('Export.');
  await until(() => tokens[0]);
  await desk.stop();
  await desk.rest();

  expect([(await desk.callBack(tokens[0], { output: 'a.csv' })).isKept, reports()]).toEqual([true, []]);
});

test('its result passes onResult, with the call and its user, and not onMessage', async () => {
  const seen = [];
  const onResult = (input, { context }) => (seen.push({ ...input, context }), { output: 'Masked.' });
  await open({ hooks: { onResult, onMessage: ({ content }) => void seen.push(content) } });
  await desk.ask('Export.');
  await desk.callBack(tokens[0], { output: 'Card 4242.' });
  await desk.rest();

  expect(seen).toEqual([
    'Export.',
    {
      name: 'export',
      arguments: { year: 2026 },
      output: 'Card 4242.',
      isError: false,
      context: CUSTOMER.context,
    },
  ]);
  expect(JSON.stringify(desk.logged)).not.toContain('4242');
});

test('an edit does not take its result from the model', async () => {
  const thought = latch();
  await open({
    model: (request) => (request.messages.at(-1).text === 'Think.' ? thought : exportOnce(request)),
  });
  await desk.ask('Export.');
  const replaces = await desk.say('Think.');
  await desk.callBack(tokens[0], { output: 'a.csv' });
  await desk.ask('Never mind.', { replaces });

  expect(desk.shown.filter((line) => line.endsWith('a.csv'))).toHaveLength(1);
});

test('jobs that start jobs come to an end', async () => {
  await open({ model: ({ messages }) => (messages.at(-1).role === 'user' ? [call('export')] : 'Noted.') });
  await desk.ask('Export.');
  for (const token of tokens) {
    await desk.callBack(token, { output: 'More.' });
    await desk.rest();
  }
  expect([tokens.length, desk.all('ActionFailed').map(({ reason }) => reason)]).toEqual([
    100,
    ['not_permitted'],
  ]);
});
