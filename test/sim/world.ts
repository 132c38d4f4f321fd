import { mapValues } from 'es-toolkit/object';
import { sleep } from '@threadlog/log';
import { currentTurn, ModelError } from '@threadlog/runtime';
import { scriptedAgents } from '../support/scripted-agents';

const WAIT_MS = 30_000;
/** Well under the time for which a step waits, so no turn may fail for it. */
const LONGEST_OUTAGE_MS = 60_000;
const BETWEEN_OUTAGES_MS = 90_000;
/** Longer than any answer takes. */
const IDLE_MS = 30_000;
/** By release, its agents. Each has an agent that the other lacks, and hands conversations to it. */
const TEAMS = {
  old: {
    default: { members: ['clerk'], handoffs: ['human', 'billing', 'dropped'] },
    billing: { members: ['clerk'], handoffs: ['human', 'default'] },
    clerk: {},
    dropped: { members: ['clerk'], handoffs: ['human', 'default'] },
  },
  new: {
    default: { members: ['clerk', 'intern'], handoffs: ['human', 'billing', 'added'] },
    billing: { members: ['clerk'], handoffs: ['human', 'default'] },
    clerk: {},
    intern: {},
    added: { members: ['clerk'], handoffs: ['human', 'default'] },
  },
};
const TOOLS = {
  pay: {},
  lookup: { idempotent: true },
  refund: { approval: true },
  ask: { wait: 'client', waitMs: WAIT_MS },
  job: { wait: 'callback', waitMs: WAIT_MS },
  export: { wait: 'callback', background: true, waitMs: WAIT_MS },
  onboard: { durable: true, timeoutMs: 600_000 },
};
const CALLS = [
  'pay',
  'pay',
  'pay',
  'lookup',
  'lookup',
  'refund',
  'ask',
  'job',
  'export',
  'onboard',
  'onboard',
];
const CALLS_OF_OWN_RUN = [...CALLS, 'clerk', 'transfer'];

/** It names the steers that the model was shown, so that a turn's reply proves which it has read. */
export const answerTo = (task, steers = []) => `Answer to ${[task, ...steers].join(' and ')}`;

/** The model and the tools. It checks the log whenever either is used, and counts the tools' effects. */
export class World {
  /** By a message or a member's task: its conversation, its turn, and the calls of each step. */
  scripts = new Map();
  /** By effect, how often its tool ran. */
  runs = new Map();
  /** The effects whose tools threw. */
  broken = new Set();
  outage = { until: -Infinity };

  constructor(simulation) {
    this.simulation = simulation;
    const { chance } = simulation;
    this.settings = {
      concurrency: chance.pick([4, 128, 128]),
      gateExpiryMs: WAIT_MS,
      drainMs: chance.pick([0, 5000, undefined]),
    };
    this.maxParallel = chance.pick([1, 2, 16]);
  }

  agentsIn({ clock }, release) {
    const toolOf = ([name, options]) => [
      name,
      name === 'ask'
        ? options
        : { ...options, execute: ({ effect }, context) => this.run(clock, name, effect, context) },
    ];
    const agent = {
      tools: Object.fromEntries(Object.entries(TOOLS).map(toolOf)),
      maxParallel: this.maxParallel,
      modelIdleMs: IDLE_MS,
    };
    const agents = mapValues(TEAMS[release], (team) => ({ ...agent, ...team }));
    return scriptedAgents((request) => this.answer(clock, request), { agents, release, ...this.settings });
  }

  /** Each call names its effect, so that effects can be counted whatever ids the calls get. */
  script(chat, turn, task = turn.prompt, label = task) {
    const { chance, durableTool } = this.simulation;
    const callAt = (place) => {
      const [name, effect] = [
        chance.pick(task === turn.prompt ? CALLS_OF_OWN_RUN : CALLS),
        `${label}/${place}`,
      ];
      if (name === 'clerk') this.script(chat, turn, effect);
      else turn.effects.push(effect);
      if (name === 'onboard') durableTool.plan(effect);
      // A job's report is known by its text, which for a timeout has nothing of the call but its id.
      const id = name === 'export' ? chance.secret(8) : 'call_0';
      return { id, name, args: name === 'clerk' ? { task: effect } : { effect } };
    };
    const steps = Array.from({ length: chance.pick([0, 1, 1, 1, 2]) }, (_, step) =>
      Array.from({ length: chance.pick([1, 1, 2, 3]) }, (_, index) => callAt(`${step}.${index}`)),
    );
    this.scripts.set(task, { chat, turn, steps });
  }

  scriptReport(chat, turn) {
    this.script(chat, turn, turn.prompt, `report on ${chat.starts.get(turn.job.call_id).arguments.effect}`);
  }

  async answer(clock, { messages, tools, signal, onDelta, onProgress }) {
    const { chance, witness } = this.simulation;
    const [{ text: task }, ...rest] = currentTurn(messages);
    const steers = rest.filter(({ role }) => role === 'user').map(({ text }) => text);
    const { chat, turn, steps } = this.scripts.get(task);
    const replies = rest.filter(({ role }) => role === 'assistant');
    witness.checkResultsAreStored(chat, replies);
    if (task === turn.prompt) witness.checkContext(chat, turn, messages, steers);
    await this.failIfDown(clock, signal, ['refuses', 'names a wait', 'is silent']);
    onProgress('Well');
    onDelta('text', 'Well');
    await sleep(clock, this.duration(), signal);
    await this.failIfDown(clock, signal, ['breaks off']);
    if (chance.oneIn(50)) throw new ModelError('It is overloaded.', 'passing');
    const calls = steps[replies.length]?.map((call) => ({ ...call, name: this.offered(call.name, tools) }));
    return calls ?? answerTo(task, steers);
  }

  /** Members and handoffs differ by agent and release, so a script names only their kind. */
  offered(name, tools) {
    const names = tools.map((tool) => tool.name);
    if (name === 'clerk') return names.includes('intern') ? 'intern' : 'clerk';
    if (name !== 'transfer') return name;
    return this.simulation.chance.pick(names.filter((other) => other.startsWith('transfer_to_')));
  }

  beginOutage() {
    const { chance, scheduler } = this.simulation;
    if (scheduler.time < this.outage.until + BETWEEN_OUTAGES_MS) return false;
    const kind = chance.pick(['refuses', 'refuses', 'names a wait', 'is silent', 'breaks off']);
    this.outage = {
      kind,
      until: scheduler.time + chance.between(500, chance.pick([5000, LONGEST_OUTAGE_MS])),
    };
    return true;
  }

  async failIfDown(clock, signal, kinds) {
    const { chance, scheduler } = this.simulation;
    const { kind, until } = this.outage;
    if (scheduler.time >= until || !kinds.includes(kind)) return;
    await sleep(clock, kind === 'is silent' ? 2 * IDLE_MS : chance.between(1, 100), signal);
    throw new ModelError(
      `It ${kind}.`,
      'passing',
      kind === 'names a wait' ? chance.between(1, 20_000) : undefined,
    );
  }

  /** It ignores its signal, as many tools do. */
  async run(clock, name, effect, context) {
    const { chance, witness, people, durableTool } = this.simulation;
    witness.checkMayRun(name, context);
    this.runs.set(effect, (this.runs.get(effect) ?? 0) + 1);
    if (name === 'onboard') return durableTool.execute(clock, effect, context);
    const startsJob = TOOLS[name].wait === 'callback';
    if (startsJob) void people.runJob(effect, context);
    await sleep(clock, this.duration());
    if (startsJob || !chance.oneIn(30)) return `Result of ${effect}`;
    this.broken.add(effect);
    throw new Error('It broke.');
  }

  duration() {
    const { chance } = this.simulation;
    return chance.between(1, chance.oneIn(8) ? chance.pick([4000, 8000, 25_000]) : 200);
  }
}
