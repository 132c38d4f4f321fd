export const ENDINGS = ['ThreadCompleted', 'ThreadFailed', 'ThreadStopped', 'MessageWithdrawn'];

/** One conversation, as its user and a subscriber know it. */
export class Chat {
  /** By id, the messages and replies that people have sent, whether or not they are stored. */
  offered = new Map();
  /** The user's messages that an engine said it had taken, in order. */
  accepted = [];
  /** Every stored message, reply and report of a job, in the log's order. */
  turns = [];
  /** The turn whose thread is open. */
  open = undefined;
  isWithPerson = false;
  /** The agent that it was last handed or assigned to. */
  agent = undefined;
  version = 0;
  isOver = false;
  /** By gate id, the decisions that an engine said it had taken. */
  acceptedDecisions = new Map();
  /** The effects of the waiting calls that were given a result, and of those for which an engine took it. */
  offeredResults = new Set();
  acceptedResults = new Set();
  /** By call id, its last start, the resolution of its gate, its result, and its background job's report. */
  starts = new Map();
  resolutions = new Map();
  results = new Map();
  reports = new Map();
  /** The calls whose background jobs have yet to report. */
  openJobs = new Set();

  constructor(id, caller, scheduler) {
    Object.assign(this, { id, caller, scheduler, movedAt: scheduler.time });
  }

  offer(id, fields) {
    const turn = { id, effects: [], steers: [], ...fields };
    this.offered.set(id, turn);
    return turn;
  }

  turnOf(id) {
    return this.turns.find((turn) => turn.id === id);
  }

  take(event) {
    const { type, data, turnid, version } = event;
    Object.assign(this, { version, movedAt: this.scheduler.time });
    if (type === 'MessageReceived') this.receive(event);
    if (type === 'MessageJoined') this.join(this.turnOf(data.message_id), this.turnOf(turnid));
    if (type === 'ConversationAssigned') this.assign(data);
    if (type === 'ThreadStarted') this.begin(this.turnOf(turnid), data);
    if (type === 'ThreadStopRequested') this.turnOf(turnid).isStopping = true;
    if (type === 'ActionStarted') this.starts.set(data.call_id, data);
    if (type === 'GateResolved') this.resolutions.set(data.call_id, data.resolution);
    if (type === 'ActionExecuted' || type === 'ActionFailed') this.results.set(data.call_id, event);
    if (data.job_expires_at && !this.reports.has(data.call_id)) this.openJobs.add(data.call_id);
    if (ENDINGS.includes(type)) this.turnOf(turnid).ending = event;
    if (this.open?.ending) this.open = undefined;
    if (this.awaited?.holds()) this.awaited.resolve();
  }

  /** An edit supersedes the turn that it replaces, and every later one. A steer that has joined goes with its host. */
  receive({ turnid: id, data: { content, replaces, steers, job } }) {
    const turn = this.offered.get(id) ?? this.offer(id, { prompt: content, job });
    Object.assign(turn, { place: this.turns.length, isMeantFor: steers });
    for (const earlier of replaces ? this.turns.slice(this.turnOf(replaces).place) : [])
      if (!earlier.host)
        Object.assign(earlier, { supersededBy: earlier.supersededBy ?? turn, isStopping: true });
    this.turns.push(turn);
    if (!job) return;
    this.reports.set(job.call_id, turn);
    this.openJobs.delete(job.call_id);
  }

  join(steer, host) {
    steer.host = host;
    host.steers.push(steer);
  }

  begin(turn, { agent, execution_id: runId }) {
    this.open = Object.assign(turn, { agent, runId, isWithPerson: this.isWithPerson || 'reply' in turn });
  }

  assign({ to, call_id: callId }) {
    const { open } = this;
    this.isWithPerson = to === 'human';
    if (!this.isWithPerson) this.agent = to;
    if (callId) Object.assign(open, this.isWithPerson ? { isWithPerson: true } : { agent: to });
    else if (open && this.isWithPerson && !open.isWithPerson)
      Object.assign(open, { isTakenByPerson: true, isStopping: true });
  }

  get isAnswered() {
    return this.turns.every(({ ending, host }) => ending ?? host);
  }

  untilAnswered() {
    return this.until(() => this.isAnswered);
  }

  untilJobsAreAnswered() {
    return this.until(() => this.openJobs.size === 0 && this.isAnswered);
  }

  until(holds) {
    return holds() ? undefined : new Promise((resolve) => (this.awaited = { holds, resolve }));
  }
}
