import { readCall, toolCallsContent } from '.';

const blank = { name: 'unknown', has_result: false, has_error: false };
const wrap = (body: string) => `<tool_output name="t">\n${body}\n</tool_output>`;

test.each<[string, unknown, object]>([
  ['a non-object is empty', ['x'], {}],
  ['null and mistyped fields are absent', { name: 1, result: null, error: null, rationale: 2 }, {}],
  ['empty and false values count', { result: '', error: false }, { has_result: true, has_error: true }],
  ['tool_call_id wins', { tool_call_id: 'a', call_id: 'b' }, { call_id: 'a' }],
  ['a null tool_call_id wins too', { tool_call_id: null, call_id: 'b' }, {}],
  ['call_id is the fallback', { call_id: 'b' }, { call_id: 'b' }],
  ['an empty error is kept', { error: '' }, { has_error: true, error: '' }],
  [
    'an error is unwrapped, not cut',
    { error: wrap('e'.repeat(1001)) },
    { has_error: true, error: 'e'.repeat(1001) },
  ],
  ['a rationale stays as it is', { rationale: wrap('r') }, { rationale: wrap('r') }],
])('%s', (_rule, entry, fields) => {
  expect(readCall(entry)).toStrictEqual({ ...blank, ...fields });
});

const image = { type: 'image_generated' };
const encode = (layers: number): unknown => (layers === 0 ? image : JSON.stringify(encode(layers - 1)));

test.each<[string, unknown, unknown]>([
  ['loses one wrapper', wrap(wrap('x')), wrap('x')],
  ['gets its closing tags back', wrap('<\u200B/b>'), '</b>'],
  ['is omitted when the wrapper is empty', wrap(' '), undefined],
  ['is trimmed of U+0085 but not U+FEFF', `\u0085${wrap('\uFEFFx\u0085')}`, '\uFEFFx'],
  ['stays untrimmed with no closing tag', ' <tool_output>x ', ' <tool_output>x '],
  ['stays when the opening tag never ends', '<tool_output</tool_output>', '<tool_output</tool_output>'],
  ['stays when the tag is in upper case', '<TOOL_OUTPUT>x</tool_output>', '<TOOL_OUTPUT>x</tool_output>'],
  ['is cut at 1000 bytes', wrap('x'.repeat(1001)), `${'x'.repeat(1000)}...`],
  ['has keys sorted by bytes', { '😀': 1, '～': [null], 9: 0, 10: 0 }, '{"10":0,"9":0,"～":[null],"😀":1}'],
  ['names an image', image, 'Generated image'],
  ['names an image under three encodings', encode(3), 'Generated image'],
  ['is plain text under four', encode(4), encode(4)],
])('a result %s', (_rule, value, shown) => {
  expect(readCall({ result: value }).result).toBe(shown);
  expect(readCall({ result_preview: value }).result_preview).toBe(shown);
});

test('a row is compact JSON with sorted keys and no absent ones', () => {
  expect(
    toolCallsContent([
      { tool_call_id: '1', name: 'a', result_preview: '"ok"', error: undefined },
      { tool_call_id: '2', name: 'b', error: 'no' },
    ]),
  ).toBe(
    '{"calls":[{"name":"a","result_preview":"\\"ok\\"","tool_call_id":"1"},{"error":"no","name":"b","tool_call_id":"2"}]}',
  );
});
