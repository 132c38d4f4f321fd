import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../support/until';
import { call } from '../support/world';

export const TOOLS = { pay: {}, lookup: { idempotent: true }, refund: { approval: true } };

const CLIENTS = 12;
const TURNS_PER_CONVERSATION = 4;
const PATIENCE_MS = 120_000;

/** Clients that do what real ones would: retry with the same key, approve gates and wait for their turns. */
export class Load {
  /** By conversation, the prompts that were answered 202, in order. */
  accepted = new Map();
  sent = 0;

  constructor(stack, random) {
    this.stack = stack;
    this.random = random;
    // Otherwise an engine wakes from a freeze to closed sockets, and its tools fail for a reason of the World's.
    stack.world.server.keepAliveTimeout = 0;
    const work = () => sleep(random(150), 'done');
    stack.world.handlers = { pay: work, lookup: work, refund: work };
  }

  run(goesOn) {
    return Promise.all(
      Array.from({ length: CLIENTS }, async () => {
        while (goesOn()) await this.converse();
      }),
    );
  }

  async converse() {
    const { stack } = this;
    const thread = await until(() => stack.newThread(), PATIENCE_MS);
    const prompts = [];
    this.accepted.set(thread, prompts);
    while (prompts.length < TURNS_PER_CONVERSATION) {
      const content = this.script(`turn ${++this.sent}`);
      const headers = { 'idempotency-key': content };
      await until(
        () => stack.ok('POST', '/api/chat/send', { thread_id: thread, content }, { headers }),
        PATIENCE_MS,
      );
      prompts.push(content);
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
      ...(this.random(5) === 0 ? [effect('refund', 2)] : []),
    ];
    return this.stack.world.script([first, [effect('pay', first.length)], `Answer to ${prompt}`], prompt);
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
      return !in_progress;
    }, PATIENCE_MS);
  }
}
