// Whether a file holds transcripts. Its entries are held back until that is known, so that a file of another kind
// gives one problem and no conversation, even when it is a pipe that cannot be read twice.
import type { Entry, Problem } from './entries';
import { hasReply } from './to-recorded';
import type { Place } from './types';

const CONVERSATIONS_THAT_SETTLE_IT = 20;
const MOST_BYTES_HELD = 16 * 1024 * 1024;
const MOST_PROBLEMS_HELD = 1000;
/** A file with no more faulty records than this, and nothing else, is more likely damaged than of another kind. */
const FEW_PROBLEMS = 5;
const KINDS_READ =
  'Kinds that are read, as JSON or JSON Lines: OpenAI chat and Responses, Anthropic Messages, Gemini contents, ' +
  'Bedrock Converse, OpenTelemetry GenAI, AI SDK and LangChain.';

export class FileKind {
  private isReleased = false;
  private held: Entry[] = [];
  private heldBytes = 0;
  private readonly count = { readable: 0, answered: 0, problems: 0, foreign: 0, spans: 0, otherSpans: 0 };
  private firstProblem?: Place & Problem;
  private firstNotHeld?: Place;

  /** Whoever names the path of the messages vouches for the records that have it, however few. */
  constructor(
    private readonly file: string,
    private readonly isPathGiven: boolean,
  ) {}

  /** Takes the entries of one frame, and gives those that need wait no longer. */
  *admit(entries: Iterable<Entry>, bytes: number): Generator<Entry> {
    let all = 0;
    let large = 0;
    for (const entry of entries) {
      this.tally(entry);
      all++;
      if (this.isReleased) {
        yield entry;
        continue;
      }
      const isHeld = this.hold(entry);
      if (isHeld && !('problem' in entry)) large++;
      if (this.count.readable >= CONVERSATIONS_THAT_SETTLE_IT && !this.areStrays()) yield* this.release();
    }
    if (large > 0) this.heldBytes += (bytes * large) / all;
    if (!this.isReleased && this.heldBytes > MOST_BYTES_HELD) yield* this.release();
  }

  finish(): Entry[] {
    const { readable, problems, foreign, otherSpans } = this.count;
    const { file, firstProblem } = this;
    if (readable + problems + otherSpans === 0) {
      return [{ file, line: 1, problem: 'The file is empty. Check that it was saved completely.' }];
    }
    if (this.isReleased && readable > 0) return [];
    const isDamaged = foreign === 0 && problems > 0 && problems <= FEW_PROBLEMS;
    if (readable > 0 ? !this.areStrays() : isDamaged) return this.release();
    return [{ file, line: firstProblem?.line ?? 1, problem: this.refusal() }];
  }

  private tally(entry: Entry): void {
    const { count } = this;
    if ('problem' in entry) {
      count.problems++;
      if (entry.foreign) count.foreign++;
      const isFirstForeign = entry.foreign !== undefined && count.foreign === 1;
      if (count.problems === 1 || isFirstForeign) this.firstProblem = entry;
    } else if ('span' in entry && entry.span.kind !== 'messages') {
      count.otherSpans++;
    } else {
      count.readable++;
      if ('span' in entry) count.spans++;
      if (!('transcript' in entry) || hasReply(entry.transcript)) count.answered++;
    }
  }

  /** False if the entry is only counted. */
  private hold(entry: Entry): boolean {
    if ('problem' in entry && this.count.problems > MOST_PROBLEMS_HELD) {
      this.firstNotHeld ??= { file: entry.file, line: entry.line };
      return false;
    }
    if ('span' in entry && entry.span.kind === 'other' && entry.span.conversation === undefined) return false;
    this.held.push(entry);
    return true;
  }

  private release(): Entry[] {
    const { held, firstNotHeld } = this;
    this.isReleased = true;
    this.held = [];
    if (!firstNotHeld) return held;
    const problem = `From here on, ${this.count.problems - MOST_PROBLEMS_HELD} more records cannot be read.`;
    return [...held, { ...firstNotHeld, problem }];
  }

  private areStrays(): boolean {
    const { readable, answered, problems, foreign, spans, otherSpans } = this.count;
    // In a form whose replies cannot be read, the conversations that got no reply are the only ones that pass.
    if (answered === 0) return problems > 2 * readable;
    const others = spans > 0 ? foreign : foreign + otherSpans;
    return !this.isPathGiven && others > readable * (readable <= 2 ? 4 : 20);
  }

  private refusal(): string {
    const { readable, answered, problems, otherSpans } = this.count;
    const { firstProblem } = this;
    const opening = 'Nothing of this file is read, since it is of an unknown kind.';
    if (!firstProblem) {
      const found = `None of its spans (${otherSpans}) has gen_ai.input.messages or gen_ai.output.messages.`;
      return [`${opening} ${found}`, "Turn on the instrumentation's capture of content.", KINDS_READ].join(
        '\n  ',
      );
    }
    const { foreign: example = 'this one', problem } = firstProblem;
    const found = problems === 1 ? example : `${problems} records that cannot be read, such as ${example}`;
    const strays = readable > 0 ? ` Only ${readable} can be.` : '';
    const advice = answered > 0 ? ' To read those, put them in a file of their own.' : '';
    return [`${opening} Found ${found}.${strays}${advice}`, problem, KINDS_READ].join('\n  ');
  }
}
