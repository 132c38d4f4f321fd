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
  stores = jest.spyOn(log.bodies, 'putOutput');
});
afterEach(() => engine.stop(0));

test('a large result that is supplied again is not stored again', async () => {
  expect([await engine.handle(answer), await engine.handle(answer)]).toEqual([
    { changed: true },
    { changed: false },
  ]);
  expect(stores).toHaveBeenCalledTimes(1);
});

test('a stored command that comes again while it is under way is carried out once', async () => {
  const stored = { type: 'Stored', ref: await log.bodies.put(answer.conversationId, JSON.stringify(answer)) };

  expect(await Promise.all([engine.handle(stored), engine.handle(stored)])).toEqual([
    { changed: true },
    { changed: true },
  ]);
  expect(stores).toHaveBeenCalledTimes(1);
});
