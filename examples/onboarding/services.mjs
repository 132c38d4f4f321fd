// They stand in for your own systems. Each prints what it does, so that you can see that nothing happens twice.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

const SLOW_MS = 1500;

const effect = (what) => console.log(`    [effect] ${what}`);

export async function reserve(account) {
  await sleep(SLOW_MS);
  const hold = { id: `hold-${randomUUID().slice(0, 8)}`, usd: 480 };
  effect(`reserved ${hold.id} for ${account}`);
  return hold;
}

/** A payment provider takes a second charge with the same key for a repeat, which is why the step is `idempotent`. */
export async function charge(hold, idempotencyKey) {
  await sleep(SLOW_MS);
  effect(`charged $${hold.usd} for ${hold.id}, with the key ${idempotencyKey}`);
}

export function mail(account) {
  effect(`mailed ${account}`);
  return `${account} has paid, and has the invoice.`;
}

export function openRegion(region) {
  effect(`opened ${region}`);
  return `${region} is open.`;
}
