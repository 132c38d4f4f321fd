import { outlineJson } from './json-outline';
import { MAX_RECORD_BYTES } from './limits';

const NEWLINE = 0x0a;
const SAMPLE_LINES = 8;
const SAMPLE_BYTES = 64 * 1024;
/** Past this size three lines must do, so that a file of long lines is not held eight at a time. */
const LARGE_SAMPLE_BYTES = 1024 * 1024;
/** Console exporters and jq print indented objects one after another. No single document has this in it. */
const NEXT_DOCUMENT = /\n\}\s{0,4}\{/g;
const LONGEST_SEAM = 7;

/** The bytes of one record, and the line on which they start. */
export interface Frame {
  line: number;
  bytes: Buffer | 'too large';
}

/** Reads once, front to back, so that a pipe works as well as a file. */
export async function* frames(chunks: AsyncGenerator<Buffer>): AsyncGenerator<Frame> {
  try {
    const { sample, isWholeFile } = await takeSample(chunks);
    const areLines = isJsonLines(Buffer.concat(sample).toString(), isWholeFile);
    yield* (areLines ? splitLines : splitDocuments)(replay(sample, chunks));
  } finally {
    await chunks.return(undefined);
  }
}

async function takeSample(
  chunks: AsyncIterator<Buffer>,
): Promise<{ sample: Buffer[]; isWholeFile: boolean }> {
  const sample: Buffer[] = [];
  let bytes = 0;
  let lines = 0;
  const linesWanted = () => (bytes < LARGE_SAMPLE_BYTES ? SAMPLE_LINES : 3);
  while (bytes <= MAX_RECORD_BYTES && (bytes < SAMPLE_BYTES || lines < linesWanted())) {
    const next = await chunks.next();
    if (next.done) return { sample, isWholeFile: true };
    sample.push(next.value);
    bytes += next.value.length;
    lines += next.value.toString('latin1').split('\n').length - 1;
  }
  return { sample, isWholeFile: false };
}

async function* replay(sample: Buffer[], rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield* sample.splice(0);
  yield* rest;
}

/**
 * Inside one JSON document, a line that is a whole value is always followed by a comma or a closing bracket.
 * Later lines are tried too, so that a damaged first line does not condemn the others.
 */
function isJsonLines(sample: string, isWholeFile: boolean): boolean {
  const lines = sample
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '');
  // Nothing is known past an oversized first line, and only as JSON Lines can the rest still be read.
  if (lines.length === 1 || Buffer.byteLength(lines[0] ?? '') > MAX_RECORD_BYTES) return true;
  return lines.slice(0, SAMPLE_LINES).some((line, index) => {
    const next = lines[index + 1];
    const standsAlone = next === undefined ? isWholeFile : !/^[,\]}]/.test(next);
    return standsAlone && /^[[{]/.test(line) && /[\]}]$/.test(line) && outlineJson(line).balanced;
  });
}

/** node:readline would hold a line of any length, and hide bytes that are not UTF-8. */
async function* splitLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  const parts: Buffer[] = [];
  let size = 0;
  let line = 1;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline;
      if (size <= MAX_RECORD_BYTES) {
        parts.push(chunk.subarray(start, end));
        size += end - start;
        if (size > MAX_RECORD_BYTES) {
          parts.length = 0;
          yield { line, bytes: 'too large' };
        }
      }
      if (newline !== -1) {
        if (parts.length > 0) yield { line, bytes: Buffer.concat(parts.splice(0)) };
        size = 0;
        line++;
      }
      start = end + 1;
    }
  }
  if (parts.length > 0) yield { line, bytes: Buffer.concat(parts) };
}

async function* splitDocuments(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  const parts: Buffer[] = [];
  let size = 0;
  let line = 1;
  let tail = '';
  for await (const chunk of chunks) {
    const text = tail + chunk.toString('latin1');
    let start = 0;
    for (const { 0: seam, index } of text.matchAll(NEXT_DOCUMENT)) {
      const end = index + seam.length - 1 - tail.length;
      if (end < 0) continue;
      const bytes = Buffer.concat([...parts.splice(0), chunk.subarray(start, end)]);
      yield { line, bytes };
      for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) line++;
      size = 0;
      start = end;
    }
    parts.push(chunk.subarray(start));
    size += chunk.length - start;
    tail = text.slice(-LONGEST_SEAM);
    if (size > MAX_RECORD_BYTES) {
      yield { line, bytes: 'too large' };
      return;
    }
  }
  if (parts.length > 0) yield { line, bytes: Buffer.concat(parts) };
}
