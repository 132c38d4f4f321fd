export const ENDINGS = ['ThreadCompleted', 'ThreadFailed', 'ThreadStopped', 'MessageWithdrawn'];

/** One conversation, as its user and a subscriber know it. */
export class Chat {
  turns = [];
  version = 0;
  isOver = false;
  /** By gate id, the decisions that an engine said it had taken. */
  acceptedDecisions = new Map();
  /** The effects of the waiting calls that were given a result, and of those for which an engine took it. */
  offeredResults = new Set();
  acceptedResults = new Set();
  /** By call id, its last start, the resolution of its gate, and its result. */
  starts = new Map();
  resolutions = new Map();
  results = new Map();

  constructor(id, caller, scheduler) {
    Object.assign(this, { id, caller, scheduler, movedAt: scheduler.time });
  }

  /** An edit supersedes the turn that it replaces, and every later one. */
  addTurn(id, prompt, replaced) {
    const turn = { id, prompt, place: this.turns.length, effects: [] };
    for (const earlier of replaced ? this.turns.slice(replaced.place) : []) earlier.supersededBy ??= turn;
    this.turns.push(turn);
    return turn;
  }

  take(event) {
    const { type, data, turnid, version } = event;
    Object.assign(this, { version, movedAt: this.scheduler.time });
    if (type === 'ActionStarted') this.starts.set(data.call_id, data);
    if (type === 'GateResolved') this.resolutions.set(data.call_id, data.resolution);
    if (type === 'ActionExecuted' || type === 'ActionFailed') this.results.set(data.call_id, event);
    if (!ENDINGS.includes(type)) return;
    this.turns.find(({ id }) => id === turnid).ending = event;
    if (this.isAnswered) this.onAnswered?.();
  }

  get isAnswered() {
    return this.turns.every(({ ending }) => ending);
  }

  untilAnswered() {
    return this.isAnswered ? undefined : new Promise((resolve) => (this.onAnswered = resolve));
  }
}
