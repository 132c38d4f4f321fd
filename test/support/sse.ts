import { GatewayClient } from '@threadlog/api/client';
import { Tokens } from '@threadlog/service';
import { TOKEN } from './stack';
import { until } from './until';

/** Opens a stream and collects its frames as `{id, event, data}`, reading the wire format by itself. */
export async function openStream(gateway, path, { token = TOKEN, lastId, body } = {}) {
  const controller = new AbortController();
  const response = await fetch(gateway.url + path, {
    method: body ? 'POST' : 'GET',
    body: body && JSON.stringify(body),
    signal: controller.signal,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(lastId !== undefined && { 'last-event-id': lastId }),
      ...(body && { 'content-type': 'application/json' }),
    },
  });
  if (response.status !== 200) throw new Error(`${path}: ${response.status} ${await response.text()}`);
  const frames = [];
  const read = async () => {
    let rest = '';
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const blocks = (rest + text).split('\n\n');
      rest = blocks.pop();
      for (const block of blocks) {
        const fields = Object.fromEntries(block.split('\n').map((line) => line.split(/: (.*)/s, 2)));
        if (fields.data) frames.push({ ...fields, data: JSON.parse(fields.data) });
      }
    }
  };
  return {
    frames,
    headers: response.headers,
    ended: read().catch(() => {}),
    close: () => controller.abort(),
    /** Waits for a frame whose data passes, and gives the frames so far. */
    upTo: (passes) => until(() => frames.some(({ data }) => passes(data)) && [...frames]),
  };
}

export const isDone = ({ message }) => message === 'Done';

export const clientOf = (stack, token = TOKEN) => new GatewayClient({ url: stack.gateway.url, token });

/** A new user's token, and a client that has it. */
export async function newUser(stack, name, admin = false) {
  const { id, token } = await new Tokens(stack.log).create(name, admin);
  return { id, token, client: clientOf(stack, token) };
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
