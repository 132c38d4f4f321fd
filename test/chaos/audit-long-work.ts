import { SLEEP_MS } from './config';

export const isSteer = (text) => text.startsWith('steer ');

const textsOf = ({ messages }) => messages.flatMap(({ role, content }) => (role === 'user' ? content : []));
const timesIn = (texts, wanted) => texts.filter((text) => text === wanted).length;

/** The last step of a durable call comes after its sleep, on another entry, and must have the first step's value. */
export function auditSleeps({ toolRuns }) {
  const runsOf = (step) => toolRuns.filter(({ args }) => args.step === step);
  const reserved = new Map(runsOf('reserve').map((run) => [run.args.effect, run]));
  const pairs = runsOf('mail').map((mail) => [reserved.get(mail.args.effect), mail]);
  return {
    slept: pairs.length,
    early: pairs.filter(([reserve, mail]) => !(mail.beganAt - reserve?.endedAt >= SLEEP_MS)).length,
    changed: pairs.filter(([reserve, mail]) => mail.args.receipt !== reserve?.receipt).length,
  };
}

/**
 * `stored` are the messages in a conversation's `user` rows, and `lastRequest` is that of its last turn. Each has a
 * steer once, whether it joined a turn or had its own. One that an edit took back may be missing.
 */
export function auditSteers(steers, superseded, stored, lastRequest) {
  const shown = lastRequest ? textsOf(lastRequest) : [];
  const counts = steers.map((steer) => ({ steer, times: [timesIn(stored, steer), timesIn(shown, steer)] }));
  return {
    lost: counts.filter(({ steer, times }) => !superseded.has(steer) && times.includes(0)).length,
    repeated: counts.filter(({ times }) => Math.max(...times) > 1).length,
  };
}

/** Follows the log, and counts what breaks the order of steps, steers and handoffs. */
export class LongWorkCount {
  joined = 0;
  handoffs = 0;
  unknownSteps = 0;
  startsAfterStop = 0;
  unreadSteers = 0;
  wrongAnswerers = 0;
  /** By turn: the agent whose step is next, and whether a stop was asked for. */
  turns = new Map();
  /** By the id of each steer that waits, the turn that it is to join. */
  waitingSteers = new Map();
  withPerson = new Set();

  add({ type, subject, turnid, data }) {
    if (type === 'ThreadStarted') this.turns.set(turnid, { agent: data.agent });
    const turn = this.turns.get(turnid);
    switch (type) {
      case 'MessageReceived':
        if (data.steers) this.waitingSteers.set(turnid, data.steers);
        break;
      case 'MessageJoined':
        this.joined++;
        this.waitingSteers.delete(data.message_id);
        break;
      case 'MessageWithdrawn':
      case 'ThreadStarted':
        this.waitingSteers.delete(turnid);
        break;
      case 'ThreadStopRequested':
        turn.isStopping = true;
        break;
      case 'ToolStepStarted':
        if (turn.isStopping) this.startsAfterStop++;
        break;
      case 'ToolStepFailed':
        if (data.reason === 'outcome_unknown') this.unknownSteps++;
        break;
      case 'ActionExecuted':
        if (data.action_name === 'transfer_to_billing') turn.agent = 'billing';
        break;
      case 'ConversationAssigned':
        if (data.to === 'human') this.withPerson.add(subject);
        else this.handoffs++;
        break;
      case 'StepCompleted':
        if (data.agent !== turn.agent || this.withPerson.has(subject)) this.wrongAnswerers++;
        break;
      case 'ThreadCompleted':
        if ([...this.waitingSteers.values()].includes(turnid)) this.unreadSteers++;
    }
  }
}
