import { join } from 'node:path';
import { attachment, image, pdf, png } from '../support/files';
import { everyServer, useModels } from '../support/models';
import { answerIn, refusal } from '../support/provider-streams';

const EVERYTHING = require.resolve('@modelcontextprotocol/server-everything/dist/index.js');
const ODD = join(__dirname, '../support/odd-mcp-server.mjs');

const { provider, stack } = useModels((url) => {
  const { anthropic, responses, google, generic, mistral } = everyServer(url);
  const models = { anthropic, responses, google, generic, mistral, blind: { ...generic, mediaTypes: [] } };
  return `
    import { createAnthropic } from ${JSON.stringify(require.resolve('ai-sdk-7-anthropic'))};
    const models = { ...${JSON.stringify(models)}, v4: createAnthropic({ baseURL: '${url}', apiKey: 'a-key' })('claude-sonnet-4-6') };
    const mcpServers = { everything: { command: process.execPath, args: [${JSON.stringify(EVERYTHING)}], include: ['get-tiny-image'] } };
    mcpServers.odd = { command: process.execPath, args: [${JSON.stringify(ODD)}] };
    const agents = Object.entries(models).map(([name, model]) => [name, { model, mcpServers, maxRetries: 0 }]);
    export default { agents: { ...Object.fromEntries(agents), default: { model: models.generic, maxRetries: 0 } } };`;
});

const says = (text) => (request) => answerIn(request.api, { blocks: [{ text }] });
const objectsIn = (value) =>
  typeof value === 'object' && value !== null ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
const lastSent = () => objectsIn(provider.requests.at(-1).body);
const hasImage = ({ body }) => JSON.stringify(body).includes('"image_url"');

const asUrl = (type, data) => `data:${type};base64,${data}`;
const ANTHROPIC = {
  image: (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }),
  pdf: (data) => ({ type: 'document', source: { type: 'base64', media_type: 'application/pdf', data } }),
};
const CHAT = {
  image: (data) => ({ type: 'image_url', image_url: { url: asUrl('image/png', data) } }),
  audio: (data) => ({ type: 'input_audio', input_audio: { data, format: 'wav' } }),
  pdf: (data, filename = 'bill.pdf') => ({
    type: 'file',
    file: { filename, file_data: asUrl('application/pdf', data) },
  }),
};
const FORMS = {
  anthropic: ANTHROPIC,
  v4: ANTHROPIC,
  responses: {
    image: (data) => ({ type: 'input_image', image_url: asUrl('image/png', data) }),
    pdf: (data, filename = 'bill.pdf') => ({
      type: 'input_file',
      filename,
      file_data: asUrl('application/pdf', data),
    }),
  },
  google: {
    image: (data) => ({ inlineData: { mimeType: 'image/png', data } }),
    audio: (data) => ({ inlineData: { mimeType: 'audio/wav', data } }),
    pdf: (data) => ({ inlineData: { mimeType: 'application/pdf', data } }),
  },
  generic: CHAT,
  mistral: CHAT,
};

function callsForImage(request) {
  if (provider.requests.length > 1) return says('A logo.')(request);
  return answerIn(request.api, { blocks: [{ thinking: 'Fetch it.' }, { call: { name: 'get-tiny-image' } }] });
}

/** The model calls a tool whose result has these blocks. Gives what was stored of the call. */
async function playResult(agent, ...content) {
  const call = { name: 'reply', args: { reply: JSON.stringify({ content }) } };
  provider.respond = (request) =>
    provider.requests.length > 1
      ? says('Read.')(request)
      : answerIn(request.api, { blocks: [{ thinking: 'Fetch it.' }, { call }] });
  const { thread, turn } = await stack.play([], { agent });
  expect([turn.response, provider.refusals, provider.requests.length]).toEqual(['Read.', [], 2]);
  return (await stack.eventOf(thread, 'ActionExecuted')).data;
}
const blob = (mimeType, bytes) => ({
  type: 'resource',
  resource: { uri: 'file:///a', mimeType, blob: Buffer.from(bytes).toString('base64') },
});
const WAV = Buffer.from('RIFF\0\0\0\0WAVE').toString('base64');

describe.each(Object.entries(FORMS))('%s', (agent, form) => {
  test("gets a message's files in its own form, in that turn and the next", async () => {
    provider.respond = says('Seen.');
    const [photo, bill] = [png(), pdf()];
    const files = { images: [image(photo)], attachments: [attachment('bill.pdf', 'application/pdf', bill)] };
    const { thread } = await stack.play([], { agent, ...files });
    const { turn } = await stack.play([], { agent, thread });

    expect([turn.response, provider.refusals, provider.requests.length]).toEqual(['Seen.', [], 2]);
    for (const { body } of provider.requests) {
      expect(objectsIn(body)).toContainEqual(expect.objectContaining(form.image(photo.toString('base64'))));
      expect(objectsIn(body)).toContainEqual(expect.objectContaining(form.pdf(bill.toString('base64'))));
    }
  });

  test("gets an MCP tool's PDF, and its audio or a note", async () => {
    const bill = pdf();
    await playResult(agent, blob('application/pdf', bill), {
      type: 'audio',
      mimeType: 'audio/x-wav',
      data: WAV,
    });
    expect(lastSent()).toContainEqual(
      expect.objectContaining(form.pdf(bill.toString('base64'), 'document.pdf')),
    );
    if (!form.audio) {
      expect(JSON.stringify(lastSent()[0])).toContain('audio/wav is left out: this model does not take it');
      return;
    }
    const { messages, contents } = provider.requests.at(-1).body;
    const last = (messages ?? contents).at(-1);
    expect(last.content ?? last.parts).toContainEqual(form.audio(WAV));
  });

  test("gets an MCP tool's image", async () => {
    provider.respond = callsForImage;
    const { thread, turn } = await stack.play([], { agent });
    expect([turn.response, provider.refusals]).toEqual(['A logo.', []]);
    const [{ files }] = (await stack.ok('GET', `/api/conversations/${thread}/tool-executions`)).items;
    const response = await fetch(stack.gateway.url + files[0].url, {
      headers: { authorization: `Bearer ${stack.env.THREADLOG_TOKEN}` },
    });
    const data = Buffer.from(await response.arrayBuffer()).toString('base64');
    expect(data).toMatch(/^iVBOR/);
    expect(lastSent()).toContainEqual(expect.objectContaining(form.image(data)));
  });
});

test("a model that is known to take no images is sent none: a message's is refused, and a tool's left out", async () => {
  const answer = await stack.http('POST', '/api/chat/send', {
    agent: 'blind',
    content: 'Look.',
    images: [image(png())],
  });
  expect(answer).toMatchObject({ status: 400, body: expect.stringContaining('It takes text files.') });
  provider.respond = callsForImage;
  expect((await stack.play([], { agent: 'blind' })).turn.response).toBe('A logo.');
  expect(provider.requests.map(hasImage)).toEqual([false, false]);
  expect(provider.requests[1].body.messages.at(-1).content).toContain('this model does not take it');
});

test("a tool's blobs are read as text if they are text, and else kept as files, of which a model gets those that it takes", async () => {
  const { output, files } = await playResult(
    'blind',
    blob('text/csv', 'sku,price'),
    blob('text/plain; charset=utf-16le', Buffer.from('Zürich', 'utf16le')),
    blob(undefined, '{"a":1}'),
    blob('application/octet-stream', pdf()),
    blob('Application/PDF; version=1.4', pdf()),
    blob('application/zip', 'PK\x03\x04\0\0'),
    blob('application/pdf', ''),
  );
  expect(output.split('\n')).toEqual([
    'sku,price',
    'Zürich',
    '{"a":1}',
    '[application/pdf content of file:///a, kept as file 1]',
    '[application/pdf content of file:///a, kept as file 2]',
    '[application/zip content of file:///a, kept as file 3]',
    '[application/pdf content of file:///a, not kept]',
  ]);
  expect(files.map(({ media_type }) => media_type)).toEqual([
    'application/pdf',
    'application/pdf',
    'application/zip',
  ]);
  const { role, content } = provider.requests[1].body.messages.at(-1);
  expect([role, content.match(/this model does not take it/g).length]).toEqual(['tool', 3]);
});

describe.each([
  [400, 'Failed to deserialize the JSON body: messages[0]: unknown variant `image_url`, expected `text`'],
  [404, 'No endpoints found that support image input'],
  [500, 'image input is not supported - hint: if this is unexpected, you may need to provide the mmproj'],
])('a server that refuses images with %i', (status, message) => {
  const blind = (respond) => (request) => (hasImage(request) ? refusal(status, message) : respond(request));

  test('fails that turn with an error for its customer, and no later one', async () => {
    provider.respond = blind(says('Fine.'));
    const ada = stack.actingFor('ada');
    const { thread } = await ada.play([], { attachments: [attachment('cat.png', 'image/png', png())] });
    expect((await ada.ok('GET', `/api/conversations/${thread}/state`)).turns).toMatchObject([
      { reason: 'unsupported_file', error: 'The model could not take the file "cat.png" (image/png).' },
    ]);
    expect((await stack.eventOf(thread, 'ThreadFailed')).data.error).toContain(message);
    expect((await ada.play([], { thread })).turn.response).toBe('Fine.');
    expect(provider.requests.map(hasImage)).toEqual([true, false]);
  });

  test("is asked again without a tool's image", async () => {
    provider.respond = blind(callsForImage);
    expect((await stack.play([], { agent: 'generic' })).turn.response).toBe('A logo.');
  });
});

test('a refusal of an image in unknown words breaks no later turn either', async () => {
  provider.respond = (request) =>
    hasImage(request) ? refusal(400, 'Invalid request.') : says('Fine.')(request);
  const { thread, turn } = await stack.play([], { images: [image(png())] });
  expect([turn.state, (await stack.play([], { thread })).turn.response]).toEqual(['Failed', 'Fine.']);
});
