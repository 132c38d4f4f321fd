/** Longer than any wait, fault and takeover together. */
const STALL_MS = 150_000;
/** An engine trusts a finding of silence for a few seconds, and may then wait a moment for a slot and the log. */
const SILENCE_COUNTS_FOR_MS = 10_000;

/** The invariants that hold at every moment. `audit` has those that hold at the end. */
export class Witness {
  constructor(simulation) {
    this.simulation = simulation;
    this.violations = simulation.violations;
  }

  checkMayRun(name, { conversationId, callId }) {
    const chat = this.simulation.people.chats.get(conversationId);
    if (!chat.starts.has(callId))
      this.violations.add('tools run before their start was stored', chat.id, callId);
    if (name === 'refund' && chat.resolutions.get(callId) !== 'approved')
      this.violations.add('tools run without approval', chat.id, callId);
  }

  checkResultsAreStored(chat, replies) {
    for (const { call_id } of replies.flatMap(({ calls }) => calls))
      if (!chat.results.has(call_id))
        this.violations.add('models shown a result that was not stored', chat.id, call_id);
  }

  /** The model is shown the messages that stand and no others, and every effect of those that an edit took back. */
  checkContext(chat, turn, messages) {
    const said = messages.filter(({ role }) => role === 'user').map(({ text }) => text);
    const upToNow = chat.turns.slice(0, turn.place + 1);
    const isTakenBack = ({ supersededBy }) => supersededBy?.place <= turn.place;
    const standing = upToNow.filter((one) => !isTakenBack(one) && one.ending?.type !== 'MessageWithdrawn');
    const shown = said.filter((text) => text.startsWith('turn '));
    const untold = upToNow
      .filter(isTakenBack)
      .flatMap(({ effects }) => effects)
      .filter(
        (effect) =>
          this.simulation.world.runs.has(effect) && !said.some((text) => text.includes(`"${effect}"`)),
      );
    if (untold.length > 0 || shown.join() !== standing.map(({ prompt }) => prompt).join())
      this.violations.add(
        'models misled by an edit',
        chat.id,
        `${turn.prompt} was shown ${JSON.stringify(said)}`,
      );
  }

  /** A takeover fails the calls under way, so it needs an owner that really was in trouble. */
  checkTakeover({ subject, data }) {
    const { processes } = this.simulation.fleet;
    const [taker, owner] = [processes.get(data.engine_id), processes.get(data.taken_over_from)];
    const wellSince = Math.max(0, ...owner.troubles.map(([, to]) => to));
    const isWell = wellSince < this.simulation.scheduler.time;
    if (owner.troubles.length === 0 || (isWell && taker.healthyMsSince(wellSince) > SILENCE_COUNTS_FOR_MS))
      this.violations.add('threads taken from a healthy engine', subject, data.taken_over_from);
  }

  watchForStalls() {
    const { scheduler, people } = this.simulation;
    for (const { id, isOver, movedAt } of people.chats.values())
      if (!isOver && scheduler.time - movedAt > STALL_MS) this.violations.add('threads stalled', id);
    scheduler.clock.after(10_000, () => this.watchForStalls());
  }
}
