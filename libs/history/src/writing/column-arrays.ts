// A column's values travel as one array in PostgreSQL's binary form. JSON would add a third to the server's work.
import { storableJson, storableText } from '../rows/storable';

const TYPE_OID = { text: 25, uuid: 2950 };
const HEADER_BYTES = 20;
const LENGTH_BYTES = 4;
const ROOM_FOR_HEADER = ' '.repeat(HEADER_BYTES);
const ROOM_FOR_LENGTH = ' '.repeat(LENGTH_BYTES);
const NULL_LENGTH = -1;
const UUID_BYTES = 16;
/** Where each byte's two digits begin in a UUID's text. */
const UUID_DIGITS = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];

/** SQL that gives a row for each value of a parameter that `columnArray` made. */
export function unnested(type: string, parameter: number): string {
  return type === 'uuid' ? `unnest($${parameter}::uuid[])` : `unnest($${parameter}::text[])::${type}`;
}

/** `type` is the column's, in SQL. All but UUIDs go as text, which PostgreSQL then reads and checks as usual. */
export function columnArray(type: string, values: readonly unknown[]): Buffer {
  return type === 'uuid'
    ? uuidArray(values as (string | null)[])
    : textArray(values.map((value) => (value === null || value === undefined ? null : textOf(type, value))));
}

function textOf(type: string, value: unknown): string {
  if (type === 'jsonb') return storableJson(value);
  if (!Array.isArray(value)) return String(value);
  return `{${value.map((text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`).join()}}`;
}

/** One conversion to bytes is much faster than one for each text. So they are joined, with room for their lengths. */
function textArray(texts: (string | null)[]): Buffer {
  const joined = [ROOM_FOR_HEADER, ...texts].join(ROOM_FOR_LENGTH);
  const array = Buffer.from(storableText(joined));
  const isAscii = array.length === joined.length;
  let at = writeHeader(array, TYPE_OID.text, texts.length);
  for (const text of texts) {
    if (text === null) at = array.writeInt32BE(NULL_LENGTH, at);
    else {
      const length = isAscii ? text.length : Buffer.byteLength(storableText(text));
      at = array.writeInt32BE(length, at) + length;
    }
  }
  return array;
}

/** Each id has been checked with its event, or was derived. */
function uuidArray(ids: readonly (string | null)[]): Buffer {
  const array = Buffer.allocUnsafe(HEADER_BYTES + ids.length * (LENGTH_BYTES + UUID_BYTES));
  let at = writeHeader(array, TYPE_OID.uuid, ids.length);
  for (const id of ids) {
    at = array.writeInt32BE(id ? UUID_BYTES : NULL_LENGTH, at);
    if (id) for (const digit of UUID_DIGITS) array[at++] = hexDigit(id, digit) * 16 + hexDigit(id, digit + 1);
  }
  return array.subarray(0, at);
}

/** By character code. A table, since a processor cannot predict whether a random digit is a letter. */
const HEX_VALUES = Uint8Array.from({ length: 128 }, (_, code) => parseInt(String.fromCharCode(code), 16));

function hexDigit(text: string, index: number): number {
  return HEX_VALUES[text.charCodeAt(index)] ?? 0;
}

function writeHeader(array: Buffer, typeOid: number, count: number): number {
  const [dimensions, mayHaveNulls, firstIndex] = [1, 1, 1];
  const fields = [dimensions, mayHaveNulls, typeOid, count, firstIndex];
  return fields.reduce((at, field) => array.writeInt32BE(field, at), 0);
}
