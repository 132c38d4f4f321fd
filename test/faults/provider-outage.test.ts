import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  apart: ['engine'],
  env: { THREADLOG_RATE_LIMIT: '0' },
  config: { concurrency: 16, tools: { pay: {} } },
});

test('300 turns wait out 429s on 16 slots, and outlive their engine, with each payment made once', async () => {
  let isDown = true;
  const afterPaying = (_body, response) => (isDown ? void response.writeHead(429).end() : 'Done.');
  const sent = [];
  for (let count = 0; count < 300; count++) sent.push(await stack.send([[call('pay')], afterPaying]));
  for (const { thread } of sent) await stack.eventOf(thread, 'StepWaiting');

  await stack.engine.kill();
  isDown = false;
  await stack.run('engine');
  const completed = async () => (await stack.sql("SELECT id FROM turns WHERE state = 'completed'")).length;
  await until(async () => (await completed()) === 300);
  expect(sent.map(({ thread }) => stack.world.runsIn(thread).length)).toEqual(Array(300).fill(1));
}, 180_000);
