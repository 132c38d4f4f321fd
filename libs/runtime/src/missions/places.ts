import { filterAsync, partition } from 'es-toolkit/array';
import { personKey, RefusalError } from '@threadlog/events';
import type { Person, PersonLimits } from '@threadlog/events';
import { userToken } from '@threadlog/log';
import type { Clock, Log } from '@threadlog/log';
import { oldestFirst } from './mission';
import type { MissionStore } from './mission-store';

/** A mission that is being created, and may not be in the store yet. */
interface Claim {
  id: string;
  until: number;
}

/** Longer than a creation can take, so only the claim of one that failed runs out. */
const CLAIM_MS = 60_000;
const AT_ONCE = { concurrency: 16 };

const keyOf = (person: Person) => `creating.${userToken(personKey(person))}`;

/** Bounds the number of a person's missions. Creators that race, in any service, claim their places under one revision. */
export class Places {
  constructor(
    private readonly ports: { log: Log; clock: Clock; limits: PersonLimits },
    private readonly store: MissionStore,
    /** It deletes a mission that is gone. */
    private readonly remains: (person: Person, id: string) => Promise<boolean>,
  ) {}

  /** Throws the refusal if the person has no place left. It also drops their oldest completed missions. */
  async claim(person: Person, id: string): Promise<void> {
    const { log, clock, limits } = this.ports;
    for (;;) {
      // The claims are read first, since one is dropped only once its mission is in the store.
      const { value: claims = [], revision = 0 } = (await log.state.get<Claim[]>(keyOf(person))) ?? {};
      const stored = await this.store.outlines(person);
      const storedIds = new Set(stored.map((outline) => outline.id));
      const open = claims.filter(
        (claim) => claim.id !== id && !storedIds.has(claim.id) && claim.until > clock.now(),
      );
      const [completed, live] = partition(stored, ({ status }) => status === 'completed');
      const otherIds = [...live, ...open].map((other) => other.id).filter((other) => other !== id);
      await this.refuseIfFull(person, otherIds);
      if (
        !(await log.state.update(keyOf(person), [...open, { id, until: clock.now() + CLAIM_MS }], revision))
      )
        continue;
      for (const old of completed.sort(oldestFirst).slice(0, -limits.missions))
        await this.store.delete(person, old.id);
      return;
    }
  }

  private async refuseIfFull(person: Person, ids: string[]): Promise<void> {
    const most = this.ports.limits.missions;
    if (ids.length < most) return;
    if ((await filterAsync(ids, (id) => this.remains(person, id), AT_ONCE)).length < most) return;
    throw new RefusalError(
      'conflict',
      `A user may have ${most} active missions (THREADLOG_USER_MISSIONS). Complete one first.`,
    );
  }
}
