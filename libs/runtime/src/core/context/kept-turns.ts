import type { TurnMessages } from '../messages';
import { shortened } from './shorten';
import { fits, minus, NO_SIZE, plus, sizeOfEnded, times } from './size';
import type { Size } from './size';

/** A block takes none of the latest few turns that fit. They are worth more than a cached prefix so short. */
const LATEST_TURNS = 4;
/** Shortening alone is worth a new prefix if it frees this share of the room. */
const WORTH_SHORTENING = 0.25;

/** What is shown of the turns so far, before room is made for the next. */
export interface Kept {
  turns: readonly KeptTurn[];
  leftOut: number;
  size: Size;
}

interface KeptTurn {
  shown: TurnMessages;
  isShortened: boolean;
}

/**
 * The ended turns that go with a turn of the size `next`. Room is made in large blocks, and at the same points
 * each time that the history is gone through, so most requests begin with the one before and the provider's cache hits.
 */
export function keptTurns(
  past: Iterable<TurnMessages>,
  next: Size,
  room: Size,
  earlier?: Kept,
): { turns: TurnMessages[]; leftOut: number } {
  const kept = keptAfter(past, room, earlier);
  kept.makeRoomFor(next);
  return { turns: kept.turns.map(({ shown }) => shown), leftOut: kept.leftOut };
}

/** `earlier` is what this gave for the turns before `past`, in the same room. */
export function keptAfter(past: Iterable<TurnMessages>, room: Size, earlier?: Kept): KeptTurns {
  const kept = new KeptTurns(room, earlier);
  for (const turn of past) kept.add(turn);
  return kept;
}

class KeptTurns implements Kept {
  turns: KeptTurn[];
  leftOut: number;
  size: Size;

  constructor(
    private readonly room: Size,
    earlier: Kept = { turns: [], leftOut: 0, size: NO_SIZE },
  ) {
    this.turns = [...earlier.turns];
    this.leftOut = earlier.leftOut;
    this.size = earlier.size;
  }

  add(whole: TurnMessages): void {
    const { characters } = this.room;
    const size = sizeOfEnded(whole);
    // One very large turn must not push out all that was said before it.
    const crowdsOthersOut =
      size.characters > characters / 2 && this.size.characters + size.characters > characters;
    const shown = crowdsOthersOut ? shortened(whole, characters) : whole;
    this.makeRoomFor(sizeOfEnded(shown));
    this.turns.push({ shown, isShortened: crowdsOthersOut });
    this.size = plus(this.size, sizeOfEnded(shown));
  }

  makeRoomFor(next: Size): void {
    const { room } = this;
    while (this.turns.length > 0 && !fits(plus(this.size, next), room)) {
      const before = this.size.characters;
      if (before + next.characters > room.characters) this.shortenAll();
      const freed = before - this.size.characters;
      const isEnough =
        freed >= room.characters * WORTH_SHORTENING || (freed > 0 && this.turns.length <= LATEST_TURNS);
      if (!isEnough) this.dropBlock();
    }
  }

  private shortenAll(): void {
    this.turns = this.turns.map((turn) =>
      turn.isShortened ? turn : { shown: shortened(turn.shown, this.room.characters), isShortened: true },
    );
    this.size = this.turns.reduce((sum, { shown }) => plus(sum, sizeOfEnded(shown)), NO_SIZE);
  }

  private dropBlock(): void {
    const half = times(this.room, 0.5);
    do {
      const oldest = this.turns.shift()?.shown ?? [];
      this.size = minus(this.size, sizeOfEnded(oldest));
      this.leftOut++;
    } while (this.turns.length > LATEST_TURNS && !fits(this.size, half));
  }
}
