import { randomUUID } from 'node:crypto';
import { MemoryServer, START } from '@threadlog/log';
import { createEngine } from '@threadlog/runtime';
import { scriptedAgents } from '../support/scripted-agents';

const OUTPUT = 'x'.repeat(100_000);
let engine, log, answer, stores;

beforeEach(async () => {
  const steps = [[{ id: 'call_0', name: 'ask', args: {} }], 'Done.'];
  const config = { agents: { default: { tools: { ask: { wait: 'client' } } } } };
  const ports = new MemoryServer().connect();
  engine = createEngine({ agents: await scriptedAgents(() => steps.shift(), config), ...ports });
  log = ports.log;
  const on = { conversationId: randomUUID(), caller: { userId: 'ada', admin: false } };
  const draft = { type: 'ConversationStarted', data: { thread_type: 'thread' } };
  await log.append({ ...on, userId: 'ada', after: START, source: 'cli', draft });
  await engine.handle({ ...on, type: 'SendMessage', messageId: randomUUID(), content: 'Ask me.' });
  await engine.runUntilRest(on.conversationId);
  answer = { ...on, type: 'SupplyResult', callId: 'call_0', atVersion: 1, result: { output: OUTPUT } };
  stores = jest.spyOn(log.bodies, 'putOnce');
});
afterEach(() => engine.stop(0));

test('a large result that is supplied again is not stored again', async () => {
  expect([await engine.handle(answer), await engine.handle(answer)]).toEqual([
    { changed: true },
    { changed: false },
  ]);
  expect(stores).toHaveBeenCalledTimes(1);
});

test('another result for the same call is refused before it is stored', async () => {
  await engine.handle(answer);
  expect(await engine.handle({ ...answer, result: { output: `${OUTPUT}y` } })).toMatchObject({
    refused: 'call_not_waiting',
  });
  expect(stores).toHaveBeenCalledTimes(1);
});

test('a command in parts is carried out only when all have come', async () => {
  const json = Buffer.from(JSON.stringify(answer));
  const part = (index) => {
    const base64 = json.toString('base64', index * 40_000, (index + 1) * 40_000);
    const { conversationId } = answer;
    return engine.handle({ type: 'CommandPart', conversationId, id: 'one', index, count: 3, base64 });
  };
  const held = { changed: false, heldBy: engine.id };

  expect([await part(1), await part(2)]).toEqual([held, held]);
  expect([await part(0), await part(1), await part(2)]).toEqual([held, held, { changed: true }]);
});
