import { createReadStream } from 'node:fs';
import { entriesIn, problemOf, type Entry, type Problem } from './entries';
import { FileKind } from './file-kind';
import type { FoundConversation } from './find-messages';
import { frames } from './framing';
import { applyToolRuns } from './spans/tool-runs';
import type { ToolRun } from './spans/read-span';
import { WaitingSpans } from './spans/waiting-spans';
import { StrandsSessions } from './strands-sessions';
import { toRecorded } from './to-recorded';
import type { Place, TranscriptRecord } from './types';

interface ReadOptions {
  /** Dotted path to the list of messages within each conversation; default `messages`. */
  messagesPath?: string;
  /** Told the total number of bytes read so far. */
  onBytes?: (bytesRead: number) => void;
  /** Told of a file that cannot be read, in place of a throw, so that the other files go on. */
  onUnreadable?: (file: string, error: unknown) => void;
}

/**
 * Reads conversations from JSON or JSON Lines, in bounded memory. A bad record yields a problem and the rest go on.
 * A file of an unknown kind yields one problem and nothing else. Only a file that cannot be read throws.
 */
export function readTranscripts(file: string, options: ReadOptions = {}): AsyncIterable<TranscriptRecord> {
  return readTranscriptFiles([file], options);
}

/** The spans of a conversation, and the messages of a Strands session, may be spread over the files. */
export async function* readTranscriptFiles(
  files: string[],
  options: ReadOptions = {},
): AsyncIterable<TranscriptRecord> {
  const spans = new WaitingSpans();
  const sessions = new StrandsSessions();
  for await (const entry of entriesOfFiles(files, options)) {
    const { file, line } = entry;
    if ('span' in entry) yield* spans.add(entry.span, { file, line }).map(recordOf);
    else if ('sessionMessage' in entry)
      yield* sessions.add(entry.sessionMessage, { file, line }).map(recordOf);
    else yield 'problem' in entry ? { file, line, problem: entry.problem } : entry;
  }
  for (const gathered of [...sessions.finish(), ...spans.finish()]) yield recordOf(gathered);
}

async function* entriesOfFiles(files: string[], options: ReadOptions): AsyncGenerator<Entry> {
  const { messagesPath, onBytes, onUnreadable } = options;
  let bytesRead = 0;
  const count = (bytes: number) => {
    bytesRead += bytes;
    onBytes?.(bytesRead);
  };
  for (const file of files) {
    const kind = new FileKind(file, messagesPath !== undefined);
    try {
      for await (const frame of frames(fileChunks(file, count))) {
        yield* kind.admit(entriesIn(frame, file, messagesPath), frame.bytes.length);
      }
      yield* kind.finish();
    } catch (error) {
      if (!onUnreadable) throw error;
      onUnreadable(file, error);
    }
  }
}

async function* fileChunks(file: string, onChunk: (bytes: number) => void): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
      onChunk(chunk.length);
      yield chunk;
    }
  } catch (cause) {
    throw new Error(
      `Cannot read ${file} (${String(cause)}). Give the path of a readable JSON or JSON Lines file.`,
      { cause },
    );
  }
}

function recordOf(
  gathered: Place & ((FoundConversation & { runs?: ToolRun[] }) | Problem),
): TranscriptRecord {
  if ('problem' in gathered) return gathered;
  const { file, line, runs = [] } = gathered;
  try {
    return { file, line, ...applyToolRuns(toRecorded(gathered), runs) };
  } catch (error) {
    return { file, line, ...problemOf(error) };
  }
}
