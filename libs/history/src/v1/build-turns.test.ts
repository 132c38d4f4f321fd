import { apiTime, buildTurns, groupRows, type V1Row } from '.';

const rows = (...specs: [role: string, content?: string][]): V1Row[] =>
  specs.map(([role, content = ''], index) => ({
    id: `r${index}`,
    role,
    content,
    created_at: `2026-05-04T10:00:0${index}.000000Z`,
  }));
const at = (second: number) => `2026-05-04T10:00:0${second}+00:00`;
const withCalls = (...contents: string[]) =>
  buildTurns(
    rows(...contents.flatMap((content): [string, string?][] => [['user'], ['tool_calls', content]])),
  );

test.each([
  ['.000000', ''],
  ['.100000', '.100'],
  ['.000100', '.000100'],
  ['.123456', '.123456'],
])('the fraction %s is spelled "%s"', (stored, shown) => {
  expect(apiTime(`2026-05-04T10:00:00${stored}Z`)).toBe(`2026-05-04T10:00:00${shown}+00:00`);
});

test.each([
  'user tool_calls assistant|user assistant|user',
  'tool_calls|assistant|assistant',
  'user tool_calls|tool_calls|assistant',
  'user|Assistant|assistant',
  'user|user assistant|tool_calls',
])('rows group as %s', (expected) => {
  const groups = groupRows(rows(...expected.split(/[ |]/).map((role): [string] => [role])));
  expect(groups.map((group) => group.map((row) => row.role).join(' ')).join('|')).toBe(expected);
});

test('answered, unanswered and standalone turns take numbers; skipped rows do not', () => {
  expect(
    buildTurns(
      rows(
        ['user', 'a'],
        ['tool_calls', '[{"name":"t"}]'],
        ['assistant'],
        ['user', 'b'],
        ['note'],
        ['assistant', 'c'],
      ),
    ),
  ).toStrictEqual([
    {
      turn_number: 0,
      user_message_id: 'r0',
      user_input: 'a',
      response: '',
      state: 'Completed',
      started_at: at(0),
      completed_at: at(2),
      tool_calls: [{ name: 't', has_result: false, has_error: false }],
    },
    {
      turn_number: 1,
      user_message_id: 'r3',
      user_input: 'b',
      response: null,
      state: 'Failed',
      started_at: at(3),
      completed_at: null,
      tool_calls: [],
    },
    {
      turn_number: 2,
      user_input: '',
      response: 'c',
      state: 'Completed',
      started_at: at(5),
      completed_at: at(5),
      tool_calls: [],
    },
  ]);
});

test('bad, misshapen and bottomless JSON give no calls', () => {
  const bottomless = `[{"result":${'['.repeat(50_000)}${']'.repeat(50_000)}}]`;
  const turns = withCalls('{', '7', '{"calls":{}}', bottomless);
  expect(turns.map((turn) => turn.tool_calls)).toEqual([[], [], [], []]);
});

test('a string narrative is kept whatever the calls are', () => {
  const turns = withCalls('{"calls":1,"narrative":""}', '{"calls":[],"narrative":1}');
  expect(turns.map((turn) => turn.narrative)).toEqual(['', undefined]);
});

test('an image under result is listed by call id, or else by position', () => {
  const type = 'image_generated';
  const calls = [
    { result_preview: { type, data: 'preview' } },
    { call_id: 'c', result: { type, data: 'd', path: 'p' } },
    { call_id: '', result: { type, data: '' } },
  ];
  expect(withCalls('[]', JSON.stringify(calls))[1]?.generated_images).toStrictEqual([
    { event_id: 'c', data_url: 'd', path: 'p' },
    { event_id: 'turn-1-image-2' },
  ]);
});

test('image data is dropped above 512 KiB each, and beyond 1 MiB counting newest first', () => {
  const half = 512 * 1024;
  const turns = withCalls(
    ...[1, half, half, half + 1].map((bytes) =>
      JSON.stringify([{ result: { type: 'image_generated', data: 'x'.repeat(bytes) } }]),
    ),
  );
  expect(turns.map((turn) => turn.generated_images?.[0]?.data_url?.length)).toEqual([
    undefined,
    half,
    half,
    undefined,
  ]);
});
