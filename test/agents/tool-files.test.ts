import { namedBody } from '@threadlog/log';
import { deriveId } from '@threadlog/events';
import { calling, Desk } from '../support/long-work';
import { latch, until } from '../support/until';

let desk;
afterEach(() => desk.current.stop(0));

const open = async (execute, options, agent) =>
  (desk = await Desk.open(calling(['work']), {
    agents: { default: { ...agent, tools: { work: { execute, ...options } } } },
  }));
const downloads = () =>
  Promise.all(
    desk
      .all('FileAttached')
      .map(async ({ file }) => [
        file.filename,
        file.media_type,
        String(await desk.log.bodies.getBytes(file.ref)),
      ]),
  );

describe('downloads', () => {
  test('each kind of data is kept, awaited or not, and the model gets only the names', async () => {
    await open(async (_, ctx) => {
      await ctx.attach({ filename: 'a.csv', mediaType: 'Text/CSV', data: 'é,1' });
      await ctx.attach({ filename: 'a.csv', data: Buffer.from('...b...').subarray(3, 4) });
      void ctx.attach(new File(['c'], 'c.txt', { type: 'text/plain' }));
      return { report: new File(['d'], 'd.pdf', { type: 'application/pdf' }) };
    });
    await desk.ask('Go.');

    expect(await downloads()).toEqual([
      ['a.csv', 'text/csv', 'é,1'],
      ['a.csv', 'application/octet-stream', 'b'],
      ['c.txt', 'text/plain', 'c'],
      ['d.pdf', 'application/pdf', 'd'],
    ]);
    expect(desk.shown.at(-1)).toMatch(/"filename":"d.pdf".*\n\[The user was given as downloads: "a.csv"/);
    expect(desk.requests.at(-1).messages.at(-1).results[0].files).toBeUndefined();
  });

  test('a tool that is entered again attaches each once, whatever its bytes are then', async () => {
    let entries = 0;
    await open(
      async (_, ctx) => {
        entries++;
        await ctx.step('draft', () => ctx.attach({ filename: 'a.txt', data: 'draft' }));
        await ctx.attach({ filename: 'a.txt', data: `entry ${entries}` });
        await ctx.sleep(1000);
        await ctx.attach({ filename: 'a.txt', data: 'last' });
      },
      { durable: true },
    );
    await desk.ask('Go.');
    await desk.rest(1000);

    expect((await downloads()).map(([, , text]) => text)).toEqual(['draft', 'entry 1', 'last']);
  });

  test.each([
    [{ data: 'x' }, 'needs a filename'],
    [{ filename: 'a\r\nb', data: 'x' }, 'needs a filename'],
    [{ filename: 'a', mediaType: 'csv', data: 'x' }, 'takes a mediaType'],
    [{ filename: 'a', data: { type: 'Buffer', data: [1] } }, 'takes data as'],
    [{ filename: 'a', data: new Uint8Array(10 * 2 ** 20 + 1) }, 'at most 10 MiB'],
  ])('bad file %# is a clear error', async (file, error) => {
    await open((_, ctx) => ctx.attach(file));
    expect([await desk.ask('Go.'), await downloads()]).toEqual([expect.stringContaining(error), []]);
  });

  test('returned files past the limit do not fail a call that has had its effect', async () => {
    await open(() => Array.from({ length: 11 }, (_, index) => new File(['x'], `${index}.txt`)));
    expect(await desk.ask('Go.')).toContain('at most 10 files');
    expect([desk.all('ActionExecuted').length, (await downloads()).length]).toEqual([1, 10]);
  });
});

test("ctx.files reads the message's files, a text in its own encoding", async () => {
  await open((_, { files }) =>
    Promise.all(files.map(async ({ read, text, ...file }) => [file, (await read()).length, await text()])),
  );
  const body = namedBody(desk.conversationId, Buffer.from('café', 'latin1'));
  await desk.log.bodies.putOnce(body);
  const files = [
    { id: deriveId('a'), filename: 'a.csv', media_type: 'text/csv', charset: 'windows-1252', ref: body.ref },
  ];

  expect(JSON.parse(await desk.ask('Go.', { files }))).toEqual([
    [{ filename: 'a.csv', mediaType: 'text/csv', bytes: 4 }, 4, 'café'],
  ]);
});

describe('progress', () => {
  function listen() {
    const values = [];
    desk.server.connect().bus.onProgress('ada', ({ value }) => values.push(value));
    return values;
  }

  test('it is paced, redacted and not stored, and the last value is never dropped', async () => {
    const [key, done] = [`sk-ant-api03-${'a1B2'.repeat(23)}AA`, latch()];
    await open((_, ctx) => {
      for (let row = 1; row <= 10_000; row++) ctx.progress({ row, key });
      return done;
    });
    const values = listen();
    await desk.say('Go.');
    await until(() => values.at(-1)?.row === 10_000);
    done.open();
    await desk.rest();

    expect(values.length).toBeLessThan(50);
    expect(JSON.stringify(values)).not.toContain(key);
    expect(JSON.stringify(desk.logged)).not.toContain('row');
  });

  test.each([
    [{}, ['Early.']],
    [{ onResult: () => ({ output: 'Masked.' }) }, []],
  ])(
    "a generator's values are progress, unless onResult must see the result first",
    async (hooks, expected) => {
      await open(
        function* () {
          yield 'Early.';
          return 'Late.';
        },
        {},
        { hooks },
      );
      const values = listen();
      await desk.ask('Go.');
      expect(values).toEqual(expected);
    },
  );
});
