import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { attachment, image, png } from '../support/files';
import { allRows, json, withOwnNats } from '../support/operations';
import { clientOf } from '../support/sse';
import { TOKEN, useStack, withStack } from '../support/stack';
import { until } from '../support/until';

const MIB = 1024 * 1024;
const stack = useStack({
  config: { agents: { default: {}, small: { maxContextCharacters: 20_000 } } },
});

const sentContent = ({ prompt }) => stack.world.requestsFor(prompt)[0].messages.at(-1).content;
const download = ({ url }, { token = TOKEN, gateway = stack.gateway } = {}) =>
  fetch(gateway.url + url, { headers: { authorization: `Bearer ${token}` } });
const bytesOf = async (response) => Buffer.from(await response.arrayBuffer());

async function bodiesOf(thread) {
  const { manager, names } = stack.log.broker;
  const subjects_filter = `$O.${names.bodies}.C.${thread}.*`;
  const { state } = await manager.streams.info(names.streams.bodies, { subjects_filter });
  return Object.keys(state.subjects ?? {}).length;
}

test('files are in the object store and not in events, and their owner gets them back as downloads', async () => {
  const ada = stack.as(await stack.user('ada'));
  const photo = png(randomBytes(3 * MIB));
  const page = '<script>alert(1)</script>';
  const name = '報告 "Q1"\r\nX-Evil: 1.html';
  const { thread, turn } = await ada.play(['Nice.'], {
    images: [image(photo)],
    attachments: [attachment(name, 'text/html', page)],
  });

  expect(JSON.stringify(await stack.events(thread)).length).toBeLessThan(10_000);
  expect(turn.files).toMatchObject([
    { media_type: 'image/png', bytes: photo.length },
    { media_type: 'text/html', filename: name },
  ]);
  const fetched = await clientOf(stack, ada.token).file(thread, turn.files[0].id);
  expect([fetched.type, photo.equals(await bytesOf(fetched))]).toEqual(['image/png', true]);
  const response = await download(turn.files[1], ada);
  expect(await response.text()).toBe(page);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-disposition': expect.stringMatching(/^attachment; .*UTF-8''%E5%A0%B1/),
    'x-content-type-options': 'nosniff',
  });
  expect(response.headers.has('x-evil')).toBe(false);
  const bob = await stack.user('bob');
  const inOwn = `/api/conversations/${await stack.newThread(bob)}/files/${turn.files[0].id}`;
  for (const file of [turn.files[0], { url: inOwn }]) expect((await download(file, bob)).status).toBe(404);
});

test('a file may be the whole message, and gives the conversation its title', async () => {
  const { thread, turn } = await stack.play(['A pixel.'], {
    prompt: '',
    attachments: [attachment('pixel.png', 'image/png', png())],
  });
  expect(turn.response).toBe('A pixel.');
  expect((await clientOf(stack).state(thread)).conversation.title).toBe('pixel.png');
});

const CSV = 'name,city\nZoë,Köln';
test.each([
  ['UTF-8', 'text/csv', Buffer.from(CSV)],
  ['UTF-8 with a BOM', 'text/csv', Buffer.from(`\ufeff${CSV}`)],
  ['UTF-16', 'TEXT/CSV', Buffer.from(`\ufeff${CSV}`, 'utf16le')],
  ['big-endian UTF-16', 'text/plain', Buffer.from(`\ufeff${CSV}`, 'utf16le').swap16()],
  ['an encoding that it names', 'text/csv; charset=windows-1252', Buffer.from(CSV, 'latin1')],
  ["Excel's type", 'application/vnd.ms-excel', Buffer.from(`\ufeff${CSV}`, 'utf16le')],
  ['no type', '', Buffer.from(CSV)],
])('a text file in %s reaches the model as text', async (_name, type, bytes) => {
  const played = await stack.play(['Read.'], { attachments: [attachment('list.csv', type, bytes)] });
  expect(sentContent(played).split('\n').slice(1)).toEqual([
    ...CSV.split('\n'),
    '[End of the file]',
    '',
    played.prompt,
  ]);
  expect(bytes.equals(await bytesOf(await download(played.turn.files[0])))).toBe(true);
});

test.each([
  ['a wrong type', 'image/jpg', (base64) => base64],
  ['a vague type', 'application/octet-stream', (base64) => base64],
  ['broken lines', 'image/png', (base64) => base64.replace(/.{76}/g, '$&\r\n')],
  ['a data URL', 'image/png', (base64) => `data:image/png;base64,${base64}`],
  ['base64url', 'image/png', (base64) => Buffer.from(base64, 'base64').toString('base64url')],
])('a picture with %s reaches the model as what it is', async (_name, media_type, spell) => {
  const base64 = png(randomBytes(100)).toString('base64');
  const played = await stack.play(['Seen.'], { images: [{ media_type, data: spell(base64) }] });
  expect(sentContent(played)[0]).toEqual({
    type: 'image_url',
    image_url: { url: `data:image/png;base64,${base64}` },
  });
});

test.each([
  [
    'what is not base64',
    { images: [{ media_type: 'image/png', data: 'not base64!' }] },
    400,
    'images[0] is not in base64',
  ],
  [
    'an empty file',
    { attachments: [attachment('a.txt', 'text/plain', '')] },
    400,
    'The file "a.txt" is empty',
  ],
  ['a type that is none', { images: [image(png(), 'png')] }, 400, 'media type'],
  ['a missing field', { images: [{ data: 'AAAA' }] }, 422, 'images[0].media_type'],
  [
    'text in an unknown encoding',
    { attachments: [attachment('a.csv', 'text/csv', Buffer.from(CSV, 'latin1'))] },
    400,
    'Save it as UTF-8',
  ],
  [
    'a type that the model cannot take',
    { images: [image(png())], attachments: [attachment('a.zip', 'application/zip', 'PK')] },
    400,
    '"a.zip" (application/zip). It takes text files, image/jpeg',
  ],
  [
    'eleven files',
    { images: Array(6).fill(image(png())), attachments: Array(5).fill(attachment('a', 'text/plain', 'a')) },
    400,
    'at most 10',
  ],
  ['over 10 MiB', { images: Array(2).fill(image(png(Buffer.alloc(5 * MIB)))) }, 413, '10 MiB'],
  [
    'a text over 1 MiB',
    { attachments: [attachment('a.txt', 'text/plain', 'x'.repeat(MIB + 1))] },
    413,
    '1 MiB',
  ],
])('%s is refused, leaves nothing behind, and breaks no later turn', async (_name, files, status, cause) => {
  const thread = await stack.newThread();
  const answer = await stack.http('POST', '/api/chat/send', {
    thread_id: thread,
    content: 'Look.',
    ...files,
  });
  expect(answer).toMatchObject({ status, body: expect.stringContaining(cause) });
  expect([await bodiesOf(thread), (await stack.events(thread)).length]).toEqual([0, 1]);
  expect((await stack.play(['Fine.'], { thread })).turn.response).toBe('Fine.');
});

test('a send to an agent that is forbidden, or with no engine, leaves no file behind', async () => {
  const ada = stack.actingFor('ada');
  const thread = await ada.newThread();
  const send = (agent) =>
    ada.http('POST', '/api/chat/send', {
      thread_id: thread,
      content: 'Look.',
      agent,
      images: [image(png())],
    });
  const forbidden = await send('small');
  await stack.engine.stop();
  const unheard = await send('default');
  await stack.run('engine');
  expect([forbidden.status, unheard.status, await bodiesOf(thread)]).toEqual([403, 503, 0]);
});

test('a send that is repeated keeps one copy, and its key is not good for other files', async () => {
  const [thread, photo, content] = [await stack.newThread(), png(), stack.world.script(['Seen.'])];
  const send = async (bytes) => {
    const body = { thread_id: thread, content, images: [image(bytes)] };
    return (await stack.http('POST', '/api/chat/send', body, { headers: { 'idempotency-key': 'k' } })).status;
  };
  expect([...(await Promise.all([send(photo), send(photo)])), await send(png())]).toEqual([202, 202, 409]);
  const [{ files }] = await stack.settled(thread);
  expect([await bodiesOf(thread), await bytesOf(await download(files[0]))]).toEqual([1, photo]);
});

test('older files leave a request when it is full, or when they are lost, and the model is told', async () => {
  const thread = await stack.newThread();
  const large = () => ({ thread, images: [image(png(randomBytes(5 * MIB)))] });
  for (let turn = 0; turn < 2; turn++) await stack.play(['Seen.'], large());
  const filesSent = ({ prompt }) =>
    stack.world
      .requestsFor(prompt)[0]
      .messages.flatMap(({ role, content }) =>
        role === 'user' ? (content[0].type ?? /left out|$/.exec(content)[0]) : [],
      );
  expect(filesSent(await stack.play(['Seen.'], large()))).toEqual(['left out', 'image_url', 'image_url']);
  await stack.log.bodies.remove((await stack.events(thread, 'MessageReceived'))[2].data.files[0].ref.key);
  // The engine that has sent the file still has it.
  await stack.engine.stop();
  await stack.run('engine');
  expect(filesSent(await stack.play(['Seen.'], { thread }))).toEqual([
    'left out',
    'image_url',
    'left out',
    '',
  ]);

  const text = await stack.play(['Read.'], {
    agent: 'small',
    attachments: [attachment('a.txt', 'text/plain', 'x'.repeat(30_000))],
  });
  const next = await stack.play(['Fine.'], { thread: text.thread, agent: 'small' });
  expect(stack.world.requestsFor(next.prompt)[0].messages[0].content).toContain(
    '"a.txt" (text/plain) is left out',
  );
});

test('files are exported, backed up and erased with their conversation', () =>
  withOwnNats(undefined, {}, async (own, nats) => {
    const marker = `marker-${randomUUID()}`;
    const photo = png(marker);
    const files = {
      images: [image(photo)],
      attachments: [attachment(`${marker}.txt`, 'text/plain', 'A note.')],
    };
    const { thread, turn } = await own.play(['Seen.'], files);
    await own.ok('PATCH', `/api/conversations/${thread}`, { title: marker });
    await own.ok('PUT', `/api/conversations/${thread}/turns/${turn.user_message_id}/feedback`, {
      score: 1,
      comment: marker,
    });
    const exported = async (format) => (await own.cli(['export', thread, '--format', format])).stdout;
    const base64 = photo.toString('base64');
    expect(JSON.parse(await exported('openai')).messages[0].content).toMatchObject([
      { image_url: { url: `data:image/png;base64,${base64}` } },
      { file: { filename: `${marker}.txt` } },
      { type: 'text' },
    ]);
    expect(JSON.parse(await exported('anthropic')).messages[0].content).toMatchObject([
      { type: 'image', source: { data: base64 } },
      { type: 'document', source: { data: 'A note.' } },
      { type: 'text' },
    ]);
    expect(JSON.parse((await exported('events')).split('\n')[1]).data.files[0].data_base64).toBe(base64);

    const backup = join(own.dir, 'backup');
    await json(own, ['backup', backup]);
    await withStack(
      { services: [], env: { THREADLOG_NAMESPACE: own.env.THREADLOG_NAMESPACE } },
      async (restored) => {
        await json(restored, ['restore', backup]);
        await Promise.all([restored.run('projector'), restored.run('gateway')]);
        await until(() => restored.history(thread));
        expect(await bytesOf(await download(turn.files[0], { gateway: restored.gateway }))).toEqual(photo);
      },
    );

    await until(() => nats.filesWith(photo).length > 0);
    await own.ok('DELETE', `/api/conversations/${thread}`);
    await until(() => nats.filesWith(marker).length === 0);
    expect(JSON.stringify(await allRows(own.storage))).not.toContain(marker.slice(-12));
    expect((await download(turn.files[0], { gateway: own.gateway })).status).toBe(404);
  }));
