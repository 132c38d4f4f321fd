import { randomUUID } from 'node:crypto';
import { MemoryServer, systemClock } from '@threadlog/log';
import { FileCache } from './file-cache';

afterEach(() => jest.useRealTimers());

test('an erased file is gone ten minutes after its last use', async () => {
  const { log } = new MemoryServer().connect();
  const file = { ref: await log.bodies.putBytes(randomUUID(), Buffer.from('A secret.')) };
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
  jest.advanceTimersByTime(1);
  const cache = new FileCache({ log, clock: systemClock });
  await cache.read(file);
  await log.bodies.remove(file.ref.key);

  jest.advanceTimersByTime(599_000);
  expect(String(await cache.read(file))).toBe('A secret.');
  jest.advanceTimersByTime(601_000);
  expect(await cache.read(file)).toBeUndefined();
});
