// Reads a file of JSON objects that a person may have edited: one a line, spread over lines, in a list, or any mix.
import { isUtf8 } from 'node:buffer';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { isSafeNumber, LosslessNumber, parse as parseLosslessly } from 'lossless-json';
import { firstInexactNumber } from '@threadlog/turn';

export const MAX_RECORD_MIB = 64;
export const MAX_RECORD_BYTES = MAX_RECORD_MIB * 1024 * 1024;

interface Frame {
  line: number;
  bytes: Buffer | 'too large';
}

export type JsonValue = { line: number } & ({ value: unknown } | { problem: string });

const [NEWLINE, QUOTE, BACKSLASH, OPEN, CLOSE] = Buffer.from('\n"\\{}');
const BETWEEN_OBJECTS = new Set(Buffer.from(' \t\r\n[],\ufeff'));

/** One object is in memory at a time. It ends at the first that is no JSON, since the next one's start is then unknown. */
export async function* readJsonValues(chunks: AsyncIterable<Buffer>): AsyncGenerator<JsonValue> {
  for await (const frame of objectFrames(asUtf8(chunks))) {
    const parsed = parse(frame);
    yield parsed;
    if ('problem' in parsed) return;
  }
}

function parse({ line, bytes }: Frame): JsonValue {
  if (bytes === 'too large')
    return { line, problem: `it is over the limit of ${MAX_RECORD_MIB} MiB, or lacks a closing brace` };
  if (!isUtf8(bytes)) return { line, problem: 'the bytes are not UTF-8; save the file as UTF-8' };
  const text = bytes.toString();
  try {
    const value: unknown = JSON.parse(text);
    // The exact parser is many times slower.
    return { line, value: firstInexactNumber(text) === undefined ? value : parseExactly(text) };
  } catch (error) {
    // The parser's own message quotes the text, so only its position is passed on.
    const position = /JSON at position (\d+)/.exec(String(error))?.[1];
    const lines = text.slice(0, Number(position ?? 0)).split('\n');
    const where = lines.length > 1 ? ` at line ${line + lines.length - 1}` : '';
    const hint = 'look for a missing brace or quote, a stray or missing comma, or a comment';
    return { line, problem: `it is not valid JSON${where}; ${hint}` };
  }
}

const parseExactly = (text: string) =>
  parseLosslessly(text, null, {
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  });

/** Windows PowerShell's `>` writes UTF-16. */
async function* asUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
    yield decoder.encoding === 'utf-8' ? chunk : Buffer.from(decoder.decode(chunk, { stream: true }));
  }
}

async function* objectFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  const scanner = new Scanner();
  for await (const chunk of chunks) yield* scanner.framesEndingIn(chunk);
  yield* scanner.rest();
}

/** Finds where objects end. Any other text is a frame to the end of its line, which the parser then refuses. */
class Scanner {
  private line = 1;
  private open?: { line: number; parts: Buffer[]; size: number };
  private depth = 0;
  private isInString = false;
  private isEscaped = false;

  framesEndingIn(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] ?? 0;
      if (!this.open && !BETWEEN_OBJECTS.has(byte)) {
        this.open = { line: this.line, parts: [], size: 0 };
        start = at;
      }
      if (this.open && this.endsWith(byte)) {
        this.open.parts.push(chunk.subarray(start, at + 1));
        frames.push(...this.rest());
      }
      if (byte === NEWLINE) this.line++;
    }
    if (!this.open) return frames;
    this.open.parts.push(chunk.subarray(start));
    this.open.size += chunk.length - start;
    return this.open.size > MAX_RECORD_BYTES
      ? [...frames, { line: this.open.line, bytes: 'too large' }]
      : frames;
  }

  rest(): Frame[] {
    const { open } = this;
    this.open = undefined;
    return open ? [{ line: open.line, bytes: Buffer.concat(open.parts) }] : [];
  }

  private endsWith(byte: number): boolean {
    if (this.isInString) {
      if (byte === QUOTE && !this.isEscaped) this.isInString = false;
      this.isEscaped = byte === BACKSLASH && !this.isEscaped;
      return byte === NEWLINE;
    }
    if (byte === QUOTE) this.isInString = true;
    else if (byte === OPEN) this.depth++;
    else if (byte === CLOSE) this.depth--;
    return this.depth <= 0 && (byte === CLOSE || byte === NEWLINE);
  }
}
