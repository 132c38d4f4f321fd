import { flatten } from 'es-toolkit/array';
import { isSteer } from '../messages';
import type { Message, TurnMessages } from '../messages';
import { fitted, noteOfCalls, shortenedStep } from './shorten';
import { sizeOf } from './size';

/** The latest steps of which a block takes none that fit. The model is most likely to be working with them. */
const LATEST_STEPS = 4;
/** Shortening is worth a new prefix if it frees this share of the room. */
const WORTH_SHORTENING = 0.25;

interface KeptStep {
  shown: TurnMessages;
  characters: number;
  isShortened?: boolean;
}

/** A turn's opening messages, and each step after them: a reply with its results. */
export function stepsIn(turn: TurnMessages): { opening: Message[]; steps: Message[][] } {
  const opening: Message[] = [];
  const steps: Message[][] = [];
  for (const message of turn) {
    if (message.role === 'assistant') steps.push([]);
    (steps.at(-1) ?? opening).push(message);
  }
  return { opening, steps };
}

/**
 * A turn within `room`. The oldest steps give way, in blocks and at the same points each time that the turn is gone
 * through, so most requests begin with the one before. The newest step is cut only to keep within `most`.
 */
export function keptSteps(turn: TurnMessages, room: number, most = room): TurnMessages {
  if (sizeOf(turn).characters <= room) return turn;
  const { opening, steps } = stepsIn(turn);
  const openingSize = sizeOf(opening).characters;
  const kept = new KeptSteps(room - openingSize, most - openingSize);
  for (const step of steps) kept.add(step);
  const leftOut = flatten(steps.slice(0, kept.leftOut));
  const note = noteOfCalls(leftOut);
  const head = withNote(
    opening,
    note && `[Your first ${kept.leftOut} steps for this message are done.]\n${note}`,
  );
  const shown = [...head, ...leftOut.filter(isSteer), ...kept.steps.flatMap((step) => step.shown)];
  return fitted(shown, most);
}

/** A message of its own would make some providers take the steps after it for a new turn's. */
function withNote(opening: Message[], note: string): Message[] {
  const last = opening.at(-1);
  return note && last?.role === 'user'
    ? opening.with(-1, { ...last, text: `${last.text}\n\n${note}` })
    : opening;
}

/** Set aside for the note on the steps that are left out. */
const NOTE_SIZE = 256;

class KeptSteps {
  readonly steps: KeptStep[] = [];
  leftOut = 0;
  private size = NOTE_SIZE;

  constructor(
    private readonly room: number,
    private readonly most: number,
  ) {}

  add(shown: TurnMessages): void {
    const { room, steps } = this;
    const { characters } = sizeOf(shown);
    steps.push({ shown, characters });
    this.size += characters;
    if (this.size <= room) return;
    this.shortenOldest(room / 2, LATEST_STEPS);
    this.shortenOldest(room, 1);
    // Beside a large newest step, those before it keep a quarter of the room. Dropping more would free little.
    const isCrowded = this.size > room * (1 - WORTH_SHORTENING);
    if (isCrowded) this.dropOldest(Math.max(room / 2, characters + room / 4), LATEST_STEPS);
    // If the newest step must be cut whatever goes, the few before it may as well stay.
    if (characters < this.most) this.dropOldest(room, 1);
  }

  private shortenOldest(size: number, spared: number): void {
    for (const step of this.steps.slice(0, -spared)) {
      if (this.size <= size) return;
      if (step.isShortened) continue;
      const shown = shortenedStep(step.shown, this.room);
      const { characters } = sizeOf(shown);
      this.size += characters - step.characters;
      Object.assign(step, { shown, characters, isShortened: true });
    }
  }

  private dropOldest(size: number, spared: number): void {
    while (this.size > size && this.steps.length > spared) {
      this.size -= this.steps.shift()?.characters ?? 0;
      this.leftOut++;
    }
  }
}
