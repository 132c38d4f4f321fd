const AT_THE_END_PX = 2;
const NEAR_THE_END_PX = 64;
const ABOVE_A_TURN_PX = 24;
/** Time to get from one card to the next, or to tap twice. */
const RELEASE_MS = 700;

/** An element, and how far down the content it was. */
interface Mark {
  element: HTMLElement;
  offset: number;
}

/**
 * Follows new content while the reader is at the end, and otherwise holds their place. A card that asks for a
 * decision stays still for as long as the pointer is on it. The viewport has one child.
 */
export class TranscriptScroller {
  private follows = true;
  private lastTop = 0;
  private readonly content: HTMLElement;
  private firstTurn?: Mark & { id?: string };
  private held?: Mark & { followed: boolean };
  private releaseTimer?: ReturnType<typeof setTimeout>;
  private readonly listening = new AbortController();
  private readonly sizes = new ResizeObserver((changes) => this.onResize(changes));

  constructor(
    private readonly view: HTMLElement,
    private readonly onEnd: (isAtEnd: boolean) => void,
  ) {
    this.content = view.firstElementChild as HTMLElement;
    const options = { signal: this.listening.signal, passive: true };
    view.addEventListener('scroll', () => this.noteScroll(), options);
    // A smooth scroll begins a frame later, by when a reply may have pulled the view back.
    view.addEventListener(
      'wheel',
      ({ deltaY }) => deltaY < 0 && view.scrollTop > 0 && this.stopFollowing(),
      options,
    );
    view.addEventListener('pointermove', ({ target }) => this.notePointer(target), options);
    view.addEventListener('pointerdown', ({ target }) => this.notePointer(target), options);
    view.addEventListener('pointerleave', () => this.notePointer(null), options);
    this.sizes.observe(view);
    this.sizes.observe(this.content);
  }

  dispose(): void {
    this.listening.abort();
    this.sizes.disconnect();
    clearTimeout(this.releaseTimer);
  }

  /** Call it after each drawing. Older turns have been put above if `firstTurnId` has changed. */
  afterDrawing(firstTurnId: string | undefined): void {
    this.noteScroll();
    const { firstTurn } = this;
    if (this.held) this.keepHeldStill();
    else if (this.follows) this.scrollTo(this.view.scrollHeight);
    else if (firstTurn && firstTurn.id !== firstTurnId && firstTurn.element.isConnected)
      this.scrollTo(this.view.scrollTop + this.offsetOf(firstTurn.element) - firstTurn.offset);
    const element = this.view.querySelector('article');
    this.firstTurn = element ? { id: firstTurnId, element, offset: this.offsetOf(element) } : undefined;
    this.report();
  }

  goToEnd(): void {
    this.letGo();
    this.follows = true;
    this.scrollTo(this.view.scrollHeight);
    this.report();
  }

  /** Brings a turn to the top, and gives it the focus. */
  goTo(turn: HTMLElement): void {
    this.letGo();
    this.scrollTo(this.offsetOf(turn) - ABOVE_A_TURN_PX);
    this.follows = this.distanceToEnd() <= AT_THE_END_PX;
    turn.focus({ preventScroll: true });
    this.report();
  }

  private onResize(changes: ResizeObserverEntry[]): void {
    if (this.held) this.keepHeldStill();
    else if (this.follows && changes.some(({ target }) => target === this.view))
      this.scrollTo(this.view.scrollHeight);
    // Only the reader makes it grow between drawings, and a panel that they open must not slide away.
    else if (this.distanceToEnd() > AT_THE_END_PX) this.follows = false;
    this.report();
  }

  private noteScroll(): void {
    const top = this.view.scrollTop;
    const isAtEnd = this.distanceToEnd() <= AT_THE_END_PX;
    if (top < this.lastTop && !isAtEnd) this.stopFollowing();
    if (top > this.lastTop && isAtEnd) this.follows = true;
    this.lastTop = top;
    this.report();
  }

  private stopFollowing(): void {
    this.follows = false;
    if (this.held) this.held.followed = false;
  }

  private notePointer(target: EventTarget | null): void {
    const element = target instanceof Element ? target.closest<HTMLElement>('.ask') : null;
    if (!element) {
      if (this.held) this.releaseTimer ??= setTimeout(() => this.release(), RELEASE_MS);
      return;
    }
    clearTimeout(this.releaseTimer);
    this.releaseTimer = undefined;
    if (this.held?.element === element) return;
    this.held = { element, offset: this.offsetOf(element), followed: this.held?.followed ?? this.follows };
    // Content that shrinks at the end would pull the view along.
    this.content.style.minHeight = `${this.content.offsetHeight}px`;
  }

  private keepHeldStill(): void {
    const { held, view, content } = this;
    if (!held?.element.isConnected) return this.letGo();
    const offset = this.offsetOf(held.element);
    const top = view.scrollTop + offset - held.offset;
    held.offset = offset;
    if (top + view.clientHeight > view.scrollHeight) content.style.minHeight = `${top + view.clientHeight}px`;
    this.scrollTo(top);
    this.follows = held.followed && this.distanceToEnd() <= AT_THE_END_PX;
  }

  /** The view catches up only if no other card could then slide under the pointer. */
  private release(): void {
    const catchesUp = this.held?.followed && !this.view.querySelector('.ask.open');
    if (catchesUp) this.goToEnd();
    else this.letGo();
  }

  private letGo(): void {
    clearTimeout(this.releaseTimer);
    this.releaseTimer = undefined;
    this.held = undefined;
    this.content.style.minHeight = '';
  }

  private scrollTo(top: number): void {
    // Setting it, even to the same value, would end a scroll that the reader has begun.
    if (top !== this.view.scrollTop) this.view.scrollTop = top;
    this.lastTop = this.view.scrollTop;
  }

  private offsetOf(element: HTMLElement): number {
    return Math.round(element.getBoundingClientRect().top - this.content.getBoundingClientRect().top);
  }

  private distanceToEnd(): number {
    const { scrollHeight, scrollTop, clientHeight } = this.view;
    return scrollHeight - scrollTop - clientHeight;
  }

  private report(): void {
    this.onEnd(this.follows || this.distanceToEnd() < NEAR_THE_END_PX);
  }
}
