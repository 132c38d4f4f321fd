import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until';
import { call } from '../support/world';
import { isSteer } from './audit-long-work';

const CLIENTS = 12;
const TURNS_PER_CONVERSATION = 4;
const PATIENCE_MS = 120_000;

/** Clients that do what real ones would: retry with the same key, approve gates, answer questions, edit, steer and wait. */
export class Load {
  /** By conversation, the prompts that were answered 202, in order. */
  accepted = new Map();
  /** By conversation, the steers that were answered 202. */
  steers = new Map();
  /** By conversation, what was said after a person had taken it over: the user's message, and the reply. */
  withPerson = new Map();
  /** The prompts and steers that came at or after the place of an accepted edit. */
  superseded = new Set();
  /** The effects of the waiting calls whose results were answered 202. */
  supplied = new Set();
  jobs = [];
  edits = 0;
  sent = 0;

  constructor(stack, random) {
    this.stack = stack;
    this.random = random;
    // Otherwise an engine wakes from a freeze to closed sockets, and its tools fail for a reason of the World's.
    stack.world.server.keepAliveTimeout = 0;
    const work = () => sleep(random(150), 'done');
    stack.world.handlers = {
      async pay(_args, run) {
        run.beganAt = Date.now();
        await work();
        return Object.assign(run, { endedAt: Date.now(), receipt: randomUUID() }).receipt;
      },
      lookup: work,
      refund: work,
      job: (_args, run) => (this.jobs.push(this.runJob(run)), work()),
    };
  }

  async run(goesOn) {
    await Promise.all(
      Array.from({ length: CLIENTS }, async () => {
        while (goesOn()) await this.converse();
      }),
    );
    await Promise.all(this.jobs);
  }

  /** Some call back before the tool that started them has returned. */
  async runJob(run) {
    await sleep(this.random(400));
    await this.supply(run.args.effect, (result) => this.stack.callBack(run, result));
  }

  async supply(effect, post) {
    const status = await until(async () => {
      const answer = await post({ output: `Result of ${effect}` });
      return answer.status < 500 && answer.status;
    }, PATIENCE_MS);
    if (status === 202) this.supplied.add(effect);
    else if (status !== 409) throw new Error(`The result of ${effect} was answered ${status}.`);
  }

  async converse() {
    const thread = await until(() => this.stack.newThread(), PATIENCE_MS);
    const [prompts, steers, turnIds, said] = [[], [], [], []];
    this.accepted.set(thread, prompts);
    this.steers.set(thread, steers);
    while (prompts.length < TURNS_PER_CONVERSATION) {
      const handsOver = this.random(5) === 0;
      const content = this.script(`turn ${++this.sent}`, handsOver);
      const edited = prompts.length > 0 && this.random(5) === 0 ? this.random(prompts.length) : undefined;
      // An earlier turn may have handed the conversation to the agent that has no handoffs.
      const agent = handsOver ? 'default' : undefined;
      turnIds.push(await this.send(thread, content, { replaces: turnIds[edited], agent }));
      if (edited !== undefined) {
        this.edits++;
        for (const text of said.slice(said.indexOf(prompts[edited]))) this.superseded.add(text);
      }
      prompts.push(content);
      said.push(content);
      // The last message is never a steer, so that its turn is shown them all.
      const isLast = prompts.length === TURNS_PER_CONVERSATION;
      if (!isLast && this.random(3) === 0) {
        steers.push(await this.steer(thread, `steer after ${content}`));
        said.push(steers.at(-1));
      }
      // Otherwise the next message is sent at once, and is queued.
      if (this.random(3) > 0 || isLast) await this.untilAnswered(thread);
    }
    if (this.random(4) === 0) await this.talkToPerson(thread);
  }

  async send(thread, content, fields) {
    const { message_id } = await this.post('/api/chat/send', { thread_id: thread, content, ...fields });
    return message_id;
  }

  post(path, body) {
    const headers = body.content ? { 'idempotency-key': body.content } : {};
    return until(() => this.stack.ok('POST', path, body, { headers }), PATIENCE_MS);
  }

  /** The model goes on with the turn's calls. If the steer came too late, none is left. */
  async steer(thread, content) {
    const { scripts } = this.stack.world;
    scripts.set(content, ({ messages }) => {
      const start = messages.findLastIndex(({ role, content }) => role === 'user' && !isSteer(content));
      const steps = messages.slice(start).filter(({ role }) => role === 'assistant').length;
      const next = scripts.get(messages[start].content)?.[steps];
      return Array.isArray(next) ? next : `Answer to ${content}`;
    });
    await sleep(this.random(800));
    await this.send(thread, content, { mode: 'steer' });
    return content;
  }

  async talkToPerson(thread) {
    const [question, reply] = ['question', 'reply'].map((what) => `${what} in ${thread}`);
    this.stack.world.script(['No model may answer this.'], question);
    await this.post(`/api/conversations/${thread}/assign`, { to: 'human' });
    await this.send(thread, question);
    await this.post(`/api/conversations/${thread}/replies`, { content: reply });
    this.withPerson.set(thread, { question, reply });
    await this.untilAnswered(thread);
  }

  /** Each call names its effect, so that the World can count effects whatever ids the calls get. */
  script(prompt, handsOver) {
    const effect = (tool, place) => call(tool, { effect: `${prompt}/${place}` }, 'call_0');
    const first = [
      effect('pay', 0),
      effect('lookup', 1),
      ...['refund', 'ask', 'job', 'onboard'].flatMap((tool) =>
        this.random(5) === 0 ? effect(tool, tool) : [],
      ),
      ...(handsOver ? [effect('transfer_to_billing', 'transfer')] : []),
    ];
    return this.stack.world.script([first, [effect('pay', 2)], `Answer to ${prompt}`], prompt);
  }

  untilAnswered(thread) {
    return until(async () => {
      await sleep(200);
      const { in_progress, pending_gate } = await this.stack.history(thread).catch((error) => {
        // The audit reports it; waiting longer would not help.
        if (error.message.includes('quarantined')) return {};
        throw error;
      });
      if (pending_gate) await this.stack.resolve(pending_gate, 'approved', { thread_id: thread });
      if (!in_progress) return true;
      const { turns } = await this.stack.ok('GET', `/api/conversations/${thread}/state?limit=1`);
      for (const { wait, call_id, input_params } of turns.flatMap(({ executions }) => executions)) {
        if (wait === 'client')
          await this.supply(input_params.effect, (result) => this.stack.answer(thread, call_id, result));
      }
      return false;
    }, PATIENCE_MS);
  }
}
