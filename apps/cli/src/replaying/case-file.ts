import { createReadStream } from 'node:fs';
import { messageOf } from '@threadlog/log';
import { checkCase, turnOfCase } from '@threadlog/testing/replay';
import type { Case, RecordedTurn, Replay } from '@threadlog/testing/replay';
import { say } from '../output';
import { counted } from '../render';
import type { ChosenCases } from './chosen-cases';
import { readJsonValues } from './json-values';

const MOST_LISTED = 10;

/** Reads the whole file first, so that a mistake in its last line shows before anything is paid for. */
export async function readCases(
  file: string,
  chosen: ChosenCases<Case>,
  replayer: Replay,
  signal: AbortSignal,
) {
  const problemsIn = async (value: unknown, line: number) => {
    const read = checkCase(value);
    if ('problem' in read) return [read.problem];
    const isChosen = chosen.offer(read.checked, line);
    const namesTools = read.checked.expect ?? read.checked.results;
    return isChosen && namesTools ? replayer.mistakesIn(turnOfCase(read.checked, line)) : [];
  };
  let [all, bad] = [0, 0];
  for await (const record of readJsonValues(chunksOf(file))) {
    if (signal.aborted) return;
    all++;
    const problems = 'problem' in record ? [record.problem] : await problemsIn(record.value, record.line);
    if (problems.length === 0) continue;
    bad++;
    if (bad <= MOST_LISTED) say(`${file}:${record.line}: ${problems.join('; ')}.`);
  }
  if (bad > 0) throw new Error(`Correct ${counted(bad, 'case')} in ${file}. No turn was replayed.`);
  if (chosen.count === 0)
    say(all === 0 ? `${file} has no cases.` : `No case in ${file} matches. Check the filters.`);
}

export function* turnsOf(chosen: ChosenCases<Case>): Generator<RecordedTurn> {
  for (const { given, line } of chosen) yield turnOfCase(given, line);
}

async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>;
  } catch (cause) {
    throw new Error(`Cannot read the cases in ${file} (${messageOf(cause)}).`, { cause });
  }
}
