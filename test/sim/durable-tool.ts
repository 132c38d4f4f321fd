import { sleep } from '@threadlog/log';

const STAGES = ['step', 'step', 'step', 'parallel', 'sleep', 'sleep', 'race', 'branches', 'attach'];
/** Two engines' clocks are at most this far apart. */
const SKEW_MS = 601;

/** A durable tool whose stages are drawn for each call. It checks what it is given on each entry. */
export class DurableTool {
  /** By a call's effect. */
  plans = new Map();
  /** By `<effect> <step>`, how often it ran, and how many of its starts are stored. */
  runs = new Map();
  storedStarts = new Map();
  /** What the tool was first given, by `<effect> <what>`. */
  firstSeen = new Map();
  /** When each sleep was first asked for. */
  sleepsBegan = new Map();

  constructor(simulation) {
    this.simulation = simulation;
  }

  plan(effect) {
    const { chance } = this.simulation;
    const stepNamed = (name) => ({
      name,
      idempotent: chance.oneIn(3),
      fails: chance.oneIn(12),
      isCaught: chance.oneIn(2),
      attaches: chance.oneIn(10),
    });
    const stageAt = (_, place) => ({
      kind: chance.pick(STAGES),
      name: `stage ${place}`,
      steps: ['a', 'b', 'c'].map((letter) => stepNamed(`${place}${letter}`)),
      sleepMs: chance.between(0, chance.pick([100, 1000, 1000, 10_000])),
    });
    this.plans.set(effect, Array.from({ length: chance.between(1, 4) }, stageAt));
  }

  async execute(clock, effect, context) {
    const entry = { clock, effect, context };
    for (const stage of this.plans.get(effect)) await this.runStage(entry, stage);
    return `Result of ${effect}`;
  }

  async runStage(entry, { kind, name, steps, sleepMs }) {
    const [first, second, third] = steps.map((step) => () => this.step(entry, step));
    const nap = () => this.sleep(entry, name, sleepMs);
    const stages = {
      step: first,
      parallel: () => Promise.all([first(), second(), third()]),
      sleep: nap,
      race: async () => {
        const winner = await Promise.race([first().then(() => 'step'), nap().then(() => 'sleep')]);
        this.checkSame(entry, `the winner of ${name}`, winner);
      },
      branches: () => Promise.all([first().then(second), nap().then(third)]),
      attach: async () => this.checkSame(entry, `the file of ${name}`, await this.attach(entry, name)),
    };
    await stages[kind]();
  }

  async step(entry, step) {
    const { name, idempotent, isCaught } = step;
    try {
      const value = await entry.context.step(name, (given) => this.takeEffect(entry, step, given), {
        idempotent,
      });
      this.checkSame(entry, name, value);
    } catch (error) {
      this.checkSame(entry, name, [error.code, error.message]);
      if (idempotent && error.code === 'outcome_unknown')
        this.report(entry, 'idempotent steps given up', name);
      if (!isCaught) throw error;
    }
  }

  /** Each run has a value of its own, so that a second run would show. It ignores its signal. */
  async takeEffect(entry, { name, idempotent, fails, attaches }, { idempotencyKey }) {
    const { world, chance } = this.simulation;
    const key = `${entry.effect} ${name}`;
    const run = (this.runs.get(key) ?? 0) + 1;
    this.runs.set(key, run);
    if (run > 1 && !idempotent) this.report(entry, 'effects of steps repeated', name);
    if (run > (this.storedStarts.get(key) ?? 0))
      this.report(entry, 'steps run before their start was stored', name);
    this.checkSame(entry, `the key of ${name}`, idempotencyKey);
    // Longer than a plain tool, so that faults more often strike within a step.
    await sleep(entry.clock, Math.max(world.duration(), world.duration()));
    if (chance.oneIn(20)) await this.stopAsStepEnds(entry);
    if (attaches) await this.attach(entry, name);
    if (!fails) return { run, at: new Date(run) };
    world.broken.add(entry.effect);
    throw Object.assign(new Error(`Run ${run} broke.`), { code: 'broken' });
  }

  /** A stop at a random moment would seldom fall between one step's end and the next one's start. */
  async stopAsStepEnds({ clock, effect, context }) {
    const { people, chance } = this.simulation;
    const chat = people.chats.get(context.conversationId);
    const turn = chat.accepted.find(({ effects }) => effects.includes(effect));
    if (turn) void people.stop(chat, turn, 0);
    await sleep(clock, chance.between(0, 8));
  }

  async sleep(entry, name, ms) {
    const { scheduler } = this.simulation;
    const key = `${entry.effect} ${name}`;
    if (!this.sleepsBegan.has(key)) this.sleepsBegan.set(key, scheduler.time);
    await entry.context.sleep(ms);
    if (scheduler.time < this.sleepsBegan.get(key) + ms - SKEW_MS)
      this.report(entry, 'sleeps ended early', name);
  }

  attach({ effect, context }, name) {
    return context.attach({ filename: `${name}.txt`, mediaType: 'text/plain', data: `${effect} ${name}` });
  }

  noteStoredStart(chat, { call_id, step }) {
    const key = `${chat.starts.get(call_id).arguments.effect} ${step}`;
    this.storedStarts.set(key, (this.storedStarts.get(key) ?? 0) + 1);
  }

  /** The files that a call which succeeded must have given. */
  filesOf(effect) {
    return this.plans.get(effect).flatMap(({ kind, name }) => (kind === 'attach' ? `${name}.txt` : []));
  }

  checkSame(entry, what, value) {
    const [key, seen] = [`${entry.effect} ${what}`, JSON.stringify(value)];
    if (!this.firstSeen.has(key)) this.firstSeen.set(key, seen);
    const first = this.firstSeen.get(key);
    if (seen !== first)
      this.report(entry, 'entries given different values', `${what}: ${first}, then ${seen}`);
  }

  report({ effect, context }, kind, detail) {
    this.simulation.violations.add(kind, context.conversationId, `${effect} ${detail}`);
  }
}
