import { Markers } from './markers';
import { CALL_OPENINGS, JSON_CALL_OPENINGS } from './written-call';

const CALL_ANYWHERE = new Markers(CALL_OPENINGS);
const CALL_AT_START = new Markers([...CALL_OPENINGS, ...JSON_CALL_OPENINGS]);

interface Doubts {
  /** The model may begin in its reasoning, with no tag to say so. */
  mayBeReasoning: boolean;
  mayHaveCalls: boolean;
  /** Nobody gains from seeing its text before it is judged. */
  isUnstreamed: boolean;
}

/** Hands on a reply's text as it comes, except for what may turn out to be no part of the reply. */
export class ShownText {
  private held = '';
  private hasShown = false;
  private waitsForEnd: boolean;
  /** What was shown is not how the reply begins. Clients get the reply whole when the step ends. */
  private isMuted = false;

  constructor(
    private readonly show: (text: string) => void,
    private readonly doubts: Doubts,
  ) {
    this.waitsForEnd = doubts.isUnstreamed;
  }

  get mayBeReasoning(): boolean {
    return this.doubts.mayBeReasoning;
  }

  add(text: string): void {
    this.held += text;
    if (this.waitsForEnd || this.mayBeReasoning) return;
    if (!this.doubts.mayHaveCalls) return this.release();
    const opensJson = !this.hasShown && /^[[{]/.test(this.held);
    const { at, marker } = (opensJson ? CALL_AT_START : CALL_ANYWHERE).firstIn(this.held);
    this.waitsForEnd = marker !== undefined;
    this.release(at);
  }

  /** So the text is the reply. */
  reasoningCameApart(): void {
    this.doubts.mayBeReasoning = false;
  }

  /** The text so far was reasoning. */
  takeBack(): void {
    this.held = '';
    this.isMuted = this.hasShown;
    this.waitsForEnd = this.doubts.isUnstreamed;
    this.reasoningCameApart();
  }

  release(length = this.held.length): void {
    const text = this.held.slice(0, length);
    this.held = this.held.slice(length);
    if (text === '' || this.isMuted) return;
    this.hasShown = true;
    this.show(text);
  }
}
