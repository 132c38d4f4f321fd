import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readTranscripts } from '.';
import { MAX_RECORD_BYTES } from './limits';

const folder = mkdtempSync(join(tmpdir(), 'transcripts-'));
afterAll(() => rmSync(folder, { recursive: true }));

const messages = (content: string) => [{ role: 'user', content }];
const line = (content: string) => JSON.stringify({ messages: messages(content) });

/** Each record as "line: first user message", or "line! problem". */
async function read(content: string | Buffer, options?: Parameters<typeof readTranscripts>[1]) {
  const file = join(folder, 'input');
  writeFileSync(file, content);
  const seen: string[] = [];
  for await (const record of readTranscripts(file, options)) {
    seen.push(
      'problem' in record
        ? `${record.line}! ${record.problem}`
        : `${record.line}: ${record.transcript.turns[0]?.user}`,
    );
  }
  return seen;
}

test.each([
  ['a list of messages', JSON.stringify(messages('a'), null, 2), ['1: a']],
  ['an object', JSON.stringify({ messages: messages('a"]\\') }, null, 2), ['1: a"]\\']],
  ['a list of lists', JSON.stringify([messages('a'), messages('b')], null, 2), ['2: a', '8: b']],
  ['a list with an item a line', `[\n${line('a')},\n${line('b')}\n]`, ['2: a', '3: b']],
  ['JSON Lines', `${line('a')}\n${JSON.stringify(messages('b'))}\n`, ['1: a', '2: b']],
  [
    'JSON Lines with a BOM, CRLF and blank lines',
    `\uFEFF${line('é')}\r\n \r\n${line('b')}`,
    ['1: é', '3: b'],
  ],
  ['JSON with a BOM and CRLF', `\uFEFF\r\n[\r\n${line('a')}\r\n]\r\n`, ['3: a']],
])('reads %s', async (_form, content, expected) => {
  expect(await read(content)).toEqual(expected);
});

test.each<[string, string | Buffer, RegExp]>([
  ['cut off', line('secret').slice(0, -4), /not valid JSON.*cut off/],
  ['not JSON', 'secret', /not valid JSON/],
  ['not UTF-8', Buffer.from(line('é'), 'latin1'), /not UTF-8/],
  ['split by CR alone', `${line('a')}\r${line('a')}`, /CR alone/],
  ['too deep', '['.repeat(129) + ']'.repeat(129), /128 levels/],
  ['too large', 'x'.repeat(MAX_RECORD_BYTES + 1), /64 MiB/],
  ['without messages', '{"messages":[]}', /empty/],
  ['a single message', '{"role":"user","content":"secret"}', /single message/],
])('a first line that is %s spoils no other', async (_fault, bad, cause) => {
  const seen = await read(Buffer.concat([Buffer.from(bad), Buffer.from(`\n${line('b')}\n`)]));
  expect(seen).toEqual([expect.stringMatching(new RegExp(`^1! .*${cause.source}`)), '2: b']);
  expect(seen[0]).not.toContain('secret');
});

test('a bad item of a list, and bad JSON, are reported at their own lines', async () => {
  expect(await read(`[\n7,\n${line('b')}\n]`)).toEqual([
    expect.stringMatching(/^2! Conversation 1: /),
    '3: b',
  ]);
  expect(await read('{\n"a": 1\n"b": 2\n}')).toEqual([expect.stringMatching(/^3! .*not valid JSON/)]);
});

test('a nested list is suggested, then found', async () => {
  const content = JSON.stringify({ tags: ['x'], run: { log: messages('a') } });
  expect(await read(content)).toEqual([expect.stringContaining('--messages-path run.log')]);
  expect(await read(`[${content}]`, { messagesPath: 'run.log' })).toEqual(['1: a']);
});

test('characters survive chunk boundaries, and progress adds up to the size', async () => {
  const text = '€'.repeat(100_000);
  const content = `${line(text)}\n${line('b')}`;
  const onBytes = jest.fn();
  expect(await read(content, { onBytes })).toEqual([`1: ${text}`, '2: b']);
  expect(onBytes).toHaveBeenLastCalledWith(Buffer.byteLength(content));
});

test('an empty file is a problem, and a missing one throws', async () => {
  expect(await read('\n')).toEqual([expect.stringContaining('empty')]);
  const records = readTranscripts(join(folder, 'absent'))[Symbol.asyncIterator]();
  await expect(records.next()).rejects.toThrow(/Cannot read .*absent.*no such file/);
});
