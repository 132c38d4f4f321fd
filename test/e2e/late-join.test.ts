import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { GatewayClient } from '@threadlog/api/client';
import { Link } from '../support/link';
import { clientOf, isDone, newUser, openStream } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { chatOn } from '../support/use-chat';

const stack = useStack();

// Long enough to come in pieces, one of which ends inside a surrogate pair.
const BEGUN = `${'x'.repeat(8191)}😀 \`\`\`js\nlet a `;
const REST = '= 1;\n```';
const joined = (texts) => texts.filter(Boolean).join('');

/** Starts a step, and waits until an earlier client has had all of BEGUN, so that no later one gets it live. */
async function midStep(send, { token = TOKEN, reasoning } = {}) {
  const thread = await stack.newThread({ token });
  const early = await openStream(stack.gateway, `/api/conversations/${thread}/events?live=true`);
  const hold = latch();
  const prompt = stack.world.script([{ reasoning, text: BEGUN, hold, more: REST }]);
  const sent = send(thread, prompt);
  await early.upTo(({ text }) => text?.endsWith('a '));
  early.close();
  return { thread, prompt, sent, finish: hold.open };
}

const plainly = (thread, content) => stack.ok('POST', '/api/chat/send', { thread_id: thread, content });

async function expectWhole(textSoFar, finish) {
  await until(() => textSoFar() === BEGUN);
  finish();
  await until(() => textSoFar().endsWith(REST));
  expect(textSoFar()).toBe(BEGUN + REST);
}

describe('a client that joins in mid-step gets the text so far, and then the rest', () => {
  test.each(['events?live=true', 'state/stream'])('on %s, with the reasoning', async (path) => {
    const { thread, finish } = await midStep(plainly, { reasoning: 'Hm.' });
    const late = await openStream(stack.gateway, `/api/conversations/${thread}/${path}`);
    const written = (kind) => joined(late.frames.map(({ data }) => data.kind === kind && data.text));
    await expectWhole(() => written('text'), finish);
    expect(written('reasoning')).toBe('Hm.');
    late.close();
  });

  test("on v1's stream, where neither an earlier stream nor another user's gets it again", async () => {
    const [ada, bob] = [await newUser(stack, 'ada'), await newUser(stack, 'bob')];
    const open = (user) => openStream(stack.gateway, '/api/chat/events', user);
    const early = await open(ada);
    const { finish } = await midStep((threadId, text) => ada.client.send(text, { threadId }), ada);
    const [other, late] = [await open(bob), await open(ada)];
    const chunks = ({ frames }) =>
      joined(frames.map(({ data }) => data.type === 'stream_chunk' && data.content));
    await expectWhole(() => chunks(late), finish);
    await early.upTo(isDone);
    expect([chunks(early), chunks(other)]).toEqual([BEGUN + REST, '']);
    for (const stream of [early, late, other]) stream.close();
  });

  test('on the agent-step protocol, when it sends the message again', async () => {
    const send = (thread, prompt) => clientOf(stack).sendAndStream(thread, prompt, { idempotencyKey: 'k' });
    const read = async (frames, into) => {
      for await (const { type, data } of frames) if (type === 'content') into.push(data.content);
    };
    const [first, again] = [[], []];
    const { thread, prompt, sent, finish } = await midStep((...args) => read(send(...args), first));
    const reading = read(send(thread, prompt), again);
    await expectWhole(() => joined(again), finish);
    await Promise.all([sent, reading]);
    expect([joined(first), joined(again)]).toEqual([BEGUN + REST, BEGUN + REST]);
  });

  test('in useChat', async () => {
    let chat;
    const { thread, sent, finish } = await midStep((id, text) =>
      (chat = chatOn(stack.gateway, id)).sendMessage({ text }),
    );
    const reloaded = chatOn(stack.gateway, thread, { messages: chat.messages.slice(0, 1) });
    const resuming = reloaded.resumeStream();
    await expectWhole(() => joined(reloaded.messages[1].parts.map(({ text }) => text)), finish);
    await Promise.all([sent, resuming]);
  });

  test('in an AG-UI client', async () => {
    const id = randomUUID();
    const agentFor = (threadId, content) =>
      new HttpAgent({
        url: `${stack.gateway.url}/api/ag-ui`,
        threadId,
        headers: { authorization: `Bearer ${TOKEN}` },
        initialMessages: [{ id, role: 'user', content }],
      });
    const { thread, prompt, sent, finish } = await midStep((...args) => agentFor(...args).runAgent());
    const late = agentFor(thread, prompt);
    const running = late.runAgent();
    await expectWhole(() => late.messages[1].content, finish);
    await Promise.all([sent, running]);
  });

  test('in the flat view, which repeats nothing when it reconnects', async () => {
    const { thread, sent, finish } = await midStep(plainly);
    const link = await Link.to(stack.gateway.url);
    const chunks = [];
    const reading = (async () => {
      const client = new GatewayClient({ url: link.url, token: TOKEN });
      for await (const { chunk } of client.flat(thread, (await sent).message_id)) chunks.push(chunk);
    })();
    try {
      await until(() => joined(chunks) === BEGUN);
      const [lost] = link.connections;
      for (const socket of lost.sockets) socket.destroy();
      await until(() =>
        [...link.connections].some(
          ({ sockets }) => sockets[1].bytesRead > BEGUN.length && sockets !== lost.sockets,
        ),
      );
      await expectWhole(() => joined(chunks), finish);
      await reading;
      expect(joined(chunks)).toBe(BEGUN + REST);
    } finally {
      link.close();
    }
  });
});
