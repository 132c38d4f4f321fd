import fc from 'fast-check';
import { HistoryProjection, storableText, TABLES } from '@threadlog/history';
import { createLogger } from '@threadlog/service';
import { columnArray, unnested } from '../../libs/history/src/writing/column-arrays';
import { prepareTables } from '../../libs/projection/src/checkpoint';
import { Storage } from '../support/storage';

let storage, sql;
beforeAll(async () => {
  storage = await Storage.create();
  sql = await storage.pool.connect();
  const projection = new HistoryProjection(storage.log, storage.databaseUrl, createLogger('test'));
  await prepareTables(sql, projection, 'project');
});
afterAll(() => {
  sql.release();
  return storage.destroy();
});

test.each(TABLES)('each column of $name is sent as the type that it has', async ({ name, types }) => {
  const { rows } = await sql.query(
    'SELECT attname, atttypid::regtype::text AS type FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0',
    [name],
  );
  const stored = rows.map(({ attname, type }) => [attname, type.replace(' with time zone', 'tz')]);
  expect(Object.fromEntries(types)).toEqual(Object.fromEntries(stored));
});

const awkward = [...'a "\\{},\n\0é😀\uFFFD', '\ud83d', '\ude00', 'NULL', '\\u0000'];
const text = fc.oneof(fc.string(), fc.string({ unit: fc.constantFrom(...awkward) }));
const same = (value) => value;
const storable = (value) => {
  if (typeof value === 'string') return storableText(value);
  if (Array.isArray(value)) return value.map(storable);
  return typeof value === 'object' ? { note: storable(value.note) } : value;
};
const anyCase = fc.mixedCase(fc.stringMatching(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/));

test.each([
  ['text', text, storable],
  ['text[]', fc.array(text), storable],
  ['jsonb', fc.oneof(text, fc.array(text), fc.record({ note: text }), fc.integer(), fc.boolean()), storable],
  ['uuid', anyCase, (id) => id.toLowerCase()],
  ['bigint', fc.maxSafeInteger(), String],
  ['integer', fc.integer(), same],
  ['boolean', fc.boolean(), same],
])('values of type %s arrive whole and in order, among nulls', (type, value, expected) =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(value, value, fc.constantFrom(null, undefined))), async (values) => {
      const { rows } = await sql.query(`SELECT ${unnested(type, 1)} AS value`, [columnArray(type, values)]);
      expect(rows.map((row) => row.value)).toEqual(
        values.map((one) => (one === null || one === undefined ? null : expected(one))),
      );
    }),
    { seed: 1, numRuns: 100 },
  ),
);
