import { randomUUID } from 'node:crypto';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';
import { evolve, NOTHING_RECORDED, parseRequest, plan, readFacts } from '../../apps/gateway/src/recording';
import { recordTurn } from '@threadlog/sdk';
import { TOKEN, useStack } from '../support/stack';
import { call } from '../support/world';

const stack = useStack();
let id;
beforeEach(() => (id = randomUUID()));

const inputSchema = z.object({ order: z.number() });
const tools = {
  find: tool({ inputSchema, execute: ({ order }) => `found ${order}` }),
  refund: tool({
    inputSchema,
    needsApproval: true,
    execute({ order }) {
      if (order < 0) throw new Error('No such order.');
      return `refunded ${order}`;
    },
  }),
};

const recorder = (message) =>
  recordTurn({ url: stack.gateway.url, token: TOKEN, conversationId: id, message });

/** One `streamText` call, recorded. It adds the reply to `messages`, and gives the requests for approval. */
async function stream(turn, messages, options) {
  const model = createOpenAICompatible({ name: 'world', baseURL: `${stack.world.url}/v1` })('scripted');
  const result = streamText({ model, messages, tools, stopWhen: stepCountIs(5) });
  await turn.recordStream(result.fullStream, options);
  messages.push(...(await result.response).messages);
  return (await result.content).filter(({ type }) => type === 'tool-approval-request');
}

const answer = (requests, isApproved) => ({
  role: 'tool',
  content: requests.map(({ approvalId, toolCall }) => ({
    type: 'tool-approval-response',
    approvalId,
    approved: isApproved(toolCall.input.order),
  })),
});

/** Each result in the log, in the order of its call's id. */
async function results() {
  return (await stack.events(id))
    .filter(({ type }) => /Action(Executed|Failed|ResultLate)/.test(type))
    .map(({ data }) => `${data.call_id}: ${data.reason ?? data.output}`)
    .sort();
}

describe.each([
  ['one recorder', (first) => first],
  ['a recorder for each request', (_, message) => recorder(message)],
  [
    'a recorder that has reached the gateway before its stream begins',
    async () => {
      const turn = recorder('');
      await turn.flush();
      return turn;
    },
  ],
])('with %s', (_, nextRecorder) => {
  test.each([{}, { end: false }])(
    'approved, denied and failing calls each have one result (%j)',
    async (options) => {
      const refund = (order, callId) => call('refund', { order }, callId);
      const prompt = stack.world.script([
        {
          text: 'Let me see.',
          calls: [call('find', { order: 1 }, 'a'), refund(1, 'b'), refund(2, 'c'), refund(-1, 'd')],
        },
        [refund(3, 'e')],
        'All done.',
      ]);
      const messages = [{ role: 'user', content: prompt }];
      const first = recorder(prompt);
      let requests = await stream(first, messages, options);
      expect(await results()).toEqual(['a: found 1']);

      while (requests.length > 0) {
        messages.push(answer(requests, (order) => order !== 2));
        const next = await nextRecorder(first, prompt);
        requests = await stream(next, messages);
        expect(next.turnId).toBe(first.turnId);
      }

      expect(await results()).toEqual([
        'a: found 1',
        'b: refunded 1',
        'c: denied',
        'd: error',
        'e: refunded 3',
      ]);
      expect(await stack.settled(id)).toMatchObject([
        { state: 'Completed', user_input: prompt, response: 'All done.' },
      ]);
      const steps = (await stack.events(id, 'StepCompleted')).map(({ data }) => data);
      expect(steps.flatMap(({ calls, iteration }) => calls.map(() => iteration))).toEqual([1, 1, 1, 1, 2]);
      expect(steps.at(-1).iteration).toBe(3);
      expect((await stack.eventOf(id, 'ThreadCompleted')).data.usage.input_tokens).toBe(30);
    },
  );

  test('a denial alone continues the turn', async () => {
    const prompt = stack.world.script([[call('refund', { order: 1 }, 'a')], 'I may not.']);
    const messages = [{ role: 'user', content: prompt }];
    const first = recorder(prompt);
    messages.push(answer(await stream(first, messages), () => false));
    await stream(await nextRecorder(first, prompt), messages);

    expect(await results()).toEqual(['a: denied']);
    expect(await stack.settled(id)).toMatchObject([{ state: 'Completed', response: 'I may not.' }]);
  });
});

test('a new message in place of an answer stops the turn that waited', async () => {
  const asking = stack.world.script([[call('refund', { order: 1 }, 'a')]]);
  await stream(recorder(asking), [{ role: 'user', content: asking }]);
  const other = stack.world.script(['Something else.']);
  await stream(recorder(other), [{ role: 'user', content: other }]);

  expect(await results()).toEqual(['a: stopped']);
  expect(await stack.settled(id)).toMatchObject([
    { state: 'Interrupted', user_input: asking },
    { state: 'Completed', user_input: other, response: 'Something else.' },
  ]);
});

test('a turn that has gone on after its pause is not stopped by another', async () => {
  const prompt = stack.world.script([[call('refund', { order: 1 }, 'a')], 'Done.']);
  const messages = [{ role: 'user', content: prompt }];
  messages.push(answer(await stream(recorder(prompt), messages), () => true));
  await stream(recorder(prompt), messages, { end: false });

  const other = { turn_id: 'other', message: 'Hi', events: [{ type: 'done' }] };
  expect((await stack.http('POST', `/api/conversations/${id}/events`, other)).status).toBe(409);
});

test('a request that broke off while it stopped a paused turn adds exactly the rest when it is tried again', () => {
  const eventsFor = (stored, turn_id, events) => {
    const request = parseRequest({ turn_id, message: 'Hi', events });
    const facts = readFacts(request, { conversationId: id, requestKey: turn_id, now: 0 });
    return plan(id, stored.reduce(evolve, NOTHING_RECORDED), facts).entries.flatMap(
      ({ event }) => event ?? [],
    );
  };
  const start = (toolCallId) => ({ type: 'tool_start', tool: { toolCallId, toolName: 'refund' } });
  const paused = eventsFor([], 'first', [start('a'), start('b'), { type: 'pause' }]);
  const after = (stored) => eventsFor([...paused, ...stored], 'second', [start('c'), { type: 'done' }]);

  const whole = after([]);
  expect(whole.slice(1, 5).map(({ type }) => type)).toEqual([
    'ActionFailed',
    'ActionFailed',
    'ThreadStopped',
    'ThreadStarted',
  ]);
  for (let cut = 1; cut <= whole.length; cut++) expect(after(whole.slice(0, cut))).toEqual(whole.slice(cut));
});
