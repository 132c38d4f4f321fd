import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { EventSchema } from '@ag-ui/core/schemas';
import { TOKEN, useStack } from './stack';
import { latch } from './until';
import { chatOn } from './use-chat';

const extra = `
  const hold = (name, { signal }) => tool('hold', {}).execute({ name }, { signal });
  const fail = () => { throw new Error('db-7 is down'); };
  const own = {
    async *count({ held }, ctx) {
      yield { done: 1 };
      await hold(held, ctx);
      yield 'Counted.';
    },
    async onboard({ sleep }, ctx) {
      await ctx.step('reserve', () => 'card-4242');
      await ctx.step('notify', fail).catch(() => {});
      await ctx.attach({ filename: 'invoice.csv', mediaType: 'text/csv', data: 'a,b' });
      ctx.progress({ done: 2, of: 3 });
      if (sleep) await ctx.sleep(sleep);
      return 'Onboarded.';
    },
    async export(_args, ctx) {
      ctx.progress('Started.');
      await tool('export', {}).execute({}, { signal: ctx.signal, callbackToken: ctx.callbackToken });
    },
  };
  for (const { tools } of Object.values(config.agents)) {
    tools.count = { description: 'Counts', execute: own.count };
    tools.onboard = { description: 'Onboards', durable: true, execute: own.onboard };
    tools.enrol = { ...tools.onboard, approval: true };
    tools.export = { description: 'Exports', wait: 'callback', execute: own.export };
  }
`;

/** A stack whose tools report, sleep and attach, with the real clients of the pages' protocols. */
export function useLongWork() {
  const tools = {
    pick: { wait: 'client', description: 'Picks' },
    refund: { approval: true },
    render: { wait: 'callback', background: true },
  };
  const agents = { default: { members: ['clerk'], handoffs: ['billing', 'human'] }, clerk: {}, billing: {} };
  const stack = useStack({ config: { tools, agents, extra } });
  const holds = new Map();
  beforeAll(() => void (stack.world.handlers.hold = ({ name }) => holds.get(name)));
  return {
    stack,
    /** The arguments of a call to `count`, which goes on once `open` is called. */
    newHold() {
      const [held, mayEnd] = [randomUUID(), latch()];
      holds.set(held, mayEnd);
      return { args: { held }, open: mayEnd.open };
    },
    stored: async (id, as = stack) => (await as.ok('GET', `/api/ai-sdk/chat/${id}/messages`)).messages,
    useChat: (id, options) => chatOn(stack.gateway, id, options),
    agentOn: (threadId, initialMessages) =>
      new HttpAgent({
        url: `${stack.gateway.url}/api/ag-ui`,
        threadId,
        initialMessages,
        headers: { authorization: `Bearer ${TOKEN}` },
      }),
  };
}

/** Gives an AG-UI run's events, each of which the protocol's own schema accepts. */
export async function runOf(agent, content, parameters, events = []) {
  if (content) agent.addMessage({ id: randomUUID(), role: 'user', content });
  await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(EventSchema.parse(event)) });
  return events;
}

/** Collects in the background. `ended` gives all of it. */
export function watch(stream, items = []) {
  const read = async () => {
    for await (const item of stream) items.push(item);
    return items;
  };
  return { items, ended: read() };
}

/** A line for each of useChat's messages. */
export const linesOf = (messages) =>
  messages.map(({ role, parts }) => {
    const shown = parts.filter(({ type }) => type !== 'step-start');
    return `${role}: ${shown.map(({ type, text, state }) => text ?? [type, state].join(' ').trim()).join(' | ')}`;
  });
