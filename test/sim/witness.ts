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

  /**
   * The model is shown the messages, steers and replies that stand and no others, every job's report once, and every
   * effect of the turns that an edit took back. An engine that has lost the thread may lack its latest `steers`.
   */
  checkContext(chat, turn, messages, steers) {
    const said = messages.filter(({ role }) => role === 'user').map(({ text }) => text);
    const report = (kind) =>
      this.violations.add(kind, chat.id, `${turn.prompt} was shown ${JSON.stringify(said)}`);
    const upToNow = chat.turns.slice(0, turn.place + 1).filter(({ host }) => !host);
    const isTakenBack = ({ supersededBy }) => supersededBy?.place <= turn.place;
    const standing = upToNow.filter((one) => !isTakenBack(one) && one.ending?.type !== 'MessageWithdrawn');
    const steersOf = (one) => (one === turn ? one.steers.slice(0, steers.length) : one.steers);
    const withSteers = standing.flatMap((one) => [...(one.job ? [] : [one]), ...steersOf(one)]);
    const shown = messages.map(({ text }) => text).filter((text) => /^(turn|reply) /.test(text));
    const untold = upToNow
      .filter(isTakenBack)
      .flatMap(({ effects }) => effects)
      .filter(
        (effect) =>
          this.simulation.world.runs.has(effect) && !said.some((text) => text.includes(`"${effect}"`)),
      );
    if (untold.length > 0 || shown.join() !== withSteers.map(({ prompt, reply }) => reply ?? prompt).join())
      report('models misled by an edit or a steer');
    const isShownOnce = ({ prompt }) => said.filter((text) => text === prompt).length === 1;
    if (!upToNow.filter(({ job }) => job).every(isShownOnce)) report("models not shown a job's report once");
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
