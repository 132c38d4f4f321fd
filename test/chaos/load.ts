import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until';
import { call } from '../support/world';

export const TOOLS = {
  pay: {},
  lookup: { idempotent: true },
  refund: { approval: true },
  ask: { wait: 'client' },
  job: { wait: 'callback' },
};

const CLIENTS = 12;
const TURNS_PER_CONVERSATION = 4;
const PATIENCE_MS = 120_000;

/** Clients that do what real ones would: retry with the same key, approve gates, answer questions, edit and wait. */
export class Load {
  /** By conversation, the prompts that were answered 202, in order. */
  accepted = new Map();
  /** The prompts that an accepted edit has superseded. */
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
      pay: work,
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
    const { stack } = this;
    const thread = await until(() => stack.newThread(), PATIENCE_MS);
    const prompts = [];
    const turnIds = [];
    this.accepted.set(thread, prompts);
    while (prompts.length < TURNS_PER_CONVERSATION) {
      const content = this.script(`turn ${++this.sent}`);
      const headers = { 'idempotency-key': content };
      const edited = prompts.length > 0 && this.random(5) === 0 ? this.random(prompts.length) : undefined;
      const body = { thread_id: thread, content, replaces: turnIds[edited] };
      const { message_id } = await until(
        () => stack.ok('POST', '/api/chat/send', body, { headers }),
        PATIENCE_MS,
      );
      if (edited !== undefined) {
        this.edits++;
        for (const prompt of prompts.slice(edited)) this.superseded.add(prompt);
      }
      prompts.push(content);
      turnIds.push(message_id);
      // Otherwise the next message is sent at once, and is queued.
      if (this.random(3) > 0 || prompts.length === TURNS_PER_CONVERSATION) await this.untilAnswered(thread);
    }
  }

  /** Each call names its effect, so that the World can count effects whatever ids the calls get. */
  script(prompt) {
    const effect = (tool, place) => call(tool, { effect: `${prompt}/${place}` }, 'call_0');
    const first = [
      effect('pay', 0),
      effect('lookup', 1),
      ...['refund', 'ask', 'job'].flatMap((tool) => (this.random(5) === 0 ? effect(tool, tool) : [])),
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
