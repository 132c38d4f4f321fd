import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { readTranscriptFiles } from '../../libs/transcripts/src';
import { findMessages } from '../../libs/transcripts/src/find-messages';
import { toTranscript } from '../../libs/transcripts/src/to-transcript';

export const read = (record, path?) => toTranscript(findMessages(JSON.parse(JSON.stringify(record)), path));

export const user = { role: 'user', content: 'Tide?' };
export const text = (text) => ({ type: 'text', text });
export const step = (text, calls = [], reasoning = []) => ({ text, reasoning, calls });
export const call = (id, result?, argumentsText = '{"port":1}') => ({
  id,
  name: 'tide',
  argumentsText,
  ...(result && { result }),
});
export const ok = (text) => ({ text, isError: false });
export const failed = (text) => ({ text, isError: true });
export const args = { port: 1 };

/** A row has a name, what follows the user's message, the steps that it makes, and a word from each warning. */
export function readsAs(rows) {
  test.each(rows.map(([name, messages, steps, warned = []]) => [name, messages, steps, warned]))(
    '%s',
    (_name, messages, steps, warned) => {
      const { transcript, warnings = [] } = read([user, ...messages]);
      expect(transcript).toStrictEqual({ turns: [{ user: 'Tide?', steps }] });
      expect(warnings).toEqual(warned.map((word) => expect.stringContaining(word)));
    },
  );
}

export const jsonLines = (records) => records.map((record) => JSON.stringify(record)).join('\n');

/** Writes the files, given by name, and gives all that is read from them. */
export async function readFiles(files, options?) {
  const folder = mkdtempSync(join(tmpdir(), 'transcripts-'));
  try {
    const paths = Object.keys(files).map((name) => join(folder, name));
    for (const path of paths) writeFileSync(path, files[basename(path)]);
    const records = [];
    for await (const record of readTranscriptFiles(paths, options)) records.push(record);
    return records;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
