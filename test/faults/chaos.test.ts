import { runChaos } from '../chaos/chaos';

test('one of each fault on a three-server cluster loses and repeats nothing', async () => {
  const { figures, violations, errors } = await runChaos({ turns: 100, faults: 12, seed: 1 });

  expect(errors).toEqual([]);
  expect(Object.entries(violations).filter(([, count]) => count !== 0)).toEqual([]);
  expect(figures.faults).toBe(12);
  expect(figures['accepted messages']).toBeGreaterThanOrEqual(100);
  expect(figures['effects that must not repeat']).toBeGreaterThan(100);
  expect(figures['results supplied to waiting calls']).toBeGreaterThan(10);
  expect(figures.edits).toBeGreaterThan(5);
  expect(figures['durable calls that slept and went on']).toBeGreaterThan(5);
  expect(figures['steers that joined a turn']).toBeGreaterThan(5);
  expect(figures['handoffs to an agent']).toBeGreaterThan(5);
  expect(figures['replies of a person']).toBeGreaterThan(0);
}, 600_000);
